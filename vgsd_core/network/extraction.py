"""Location-aware reflection extraction (LRE): equations 1 to 4."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from vgsd_core.network.config import NetworkConfig
from vgsd_core.network.layers import mlp

# Stands for the paper's minus infinity; finite in half precision.
EXCLUDED = -1e4


class Regions:
    """Cuts a feature map into regions of tokens, zero-padding the last row and column."""

    def __init__(self, height: int, width: int, count: int) -> None:
        self.height, self.width = height, width
        self.tall, self.wide = max(height // count, 1), max(width // count, 1)
        self.rows, self.columns = -(-height // self.tall), -(-width // self.wide)

    def split(self, x: Tensor) -> Tensor:
        """B x C x H x W to B x regions x tokens x C."""
        below, right = self.rows * self.tall - self.height, self.columns * self.wide - self.width
        if below or right:
            x = F.pad(x, (0, right, 0, below))
        channels = int(x.shape[1])
        x = x.reshape(-1, channels, self.rows, self.tall, self.columns, self.wide)
        x = x.permute(0, 2, 4, 3, 5, 1)
        return x.reshape(-1, self.rows * self.columns, self.tall * self.wide, channels)

    def join(self, x: Tensor) -> Tensor:
        channels = int(x.shape[-1])
        x = x.reshape(-1, self.rows, self.columns, self.tall, self.wide, channels)
        x = x.permute(0, 5, 1, 3, 2, 4)
        x = x.reshape(-1, channels, self.rows * self.tall, self.columns * self.wide)
        return x[:, :, : self.height, : self.width]


class RoutedAttention(nn.Module):
    """Each region attends to the glass tokens of the few regions that suit it best."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        width = config.lre_width
        self.regions, self.top = config.regions, config.top_regions
        self.qkv = nn.Conv2d(width, 3 * width, 1)
        self.local = nn.Conv2d(width, width, 3, padding=1, groups=width)
        self.output = nn.Conv2d(width, width, 1)

    def forward(self, x: Tensor, glass: Tensor | None) -> Tensor:
        """`glass` is B x 1 x H x W, one on glass and zero elsewhere."""
        width = self.output.out_channels
        regions = Regions(int(x.shape[2]), int(x.shape[3]), self.regions)
        qkv = self.qkv(x)
        query, key, value = regions.split(qkv).split(width, -1)
        real_tokens = regions.split(torch.ones_like(x[:1, :1])).sum(2)
        affinity = (query.sum(2) / real_tokens) @ (key.sum(2) / real_tokens).transpose(1, 2)
        if glass is not None:
            glass = regions.split(glass)
            affinity = affinity + (1 - glass.amax(2)).transpose(1, 2) * EXCLUDED
        routes = affinity.topk(min(self.top, regions.rows * regions.columns)).indices
        first_region = torch.arange(x.shape[0], device=x.device) * (regions.rows * regions.columns)
        routes = routes + first_region[:, None, None]

        def routed(tokens: Tensor) -> Tensor:
            # Plain indexing would sum its gradients in an order that varies between runs.
            chosen = tokens.flatten(0, 1).index_select(0, routes.flatten())
            return chosen.reshape(routes.shape[0], routes.shape[1], -1, tokens.shape[-1])

        scores = (query * width**-0.5) @ routed(key).transpose(2, 3)
        if glass is not None:
            is_glass = routed(glass).transpose(2, 3)
            # A query with no glass key attends to all of its keys, where the paper has 0 / 0.
            scores = scores + (is_glass.amax(3, keepdim=True) - is_glass) * EXCLUDED
        attended = regions.join(scores.softmax(-1) @ routed(value))
        return self.output(attended + self.local(qkv[:, 2 * width :]))


class ExtractionBlock(nn.Module):
    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        width = config.lre_width
        self.position = nn.Conv2d(width, width, 3, padding=1, groups=width)
        self.norm1 = nn.LayerNorm(width, eps=1e-6)
        self.attention = RoutedAttention(config)
        self.norm2 = nn.LayerNorm(width, eps=1e-6)
        self.mlp = mlp(width, config.mlp_ratio)

    def forward(self, x: Tensor, glass: Tensor | None) -> Tensor:
        x = x + self.position(x)
        x = x + self.attention(self.norm1(x.permute(0, 2, 3, 1)).permute(0, 3, 1, 2), glass)
        return x + self.mlp(self.norm2(x.permute(0, 2, 3, 1))).permute(0, 3, 1, 2)


class ReflectionExtraction(nn.Module):
    def __init__(self, inputs: int, config: NetworkConfig) -> None:
        super().__init__()
        self.mask_use = config.mask_use
        inputs += self.mask_use == "concatenate"
        self.embed = nn.Conv2d(inputs, config.lre_width, config.lre_kernel, padding=config.lre_kernel // 2)
        self.blocks = nn.ModuleList(ExtractionBlock(config) for _ in range(config.lre_blocks))

    def forward(self, x: Tensor, coarse_logits: Tensor | None) -> Tensor:
        glass = None
        if coarse_logits is not None and self.mask_use == "keys":
            glass = (coarse_logits > 0).to(x.dtype)
        elif coarse_logits is not None and self.mask_use == "concatenate":
            x = torch.cat([x, coarse_logits.sigmoid()], 1)
        x = self.embed(x)
        for block in self.blocks:
            x = block(x, glass)
        return x
