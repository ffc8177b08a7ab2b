"""Context-enhanced reflection integration (CRI): equations 5 to 7."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from vgsd_core.network.config import NetworkConfig
from vgsd_core.network.layers import mlp, unit

DILATIONS = (2, 4, 8)
GATED_RUN = 16
HEADS = 4


def _gate(inputs: int, hidden: int, outputs: int, groups: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, hidden, 1, groups=groups, bias=False),
        nn.ReLU(),
        nn.Conv2d(hidden, outputs, 1, groups=groups, bias=False),
        nn.Sigmoid(),
    )


class Contrast(nn.Module):
    """What is local, minus its surroundings at three distances."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        outputs = width * len(DILATIONS)
        runs = outputs // GATED_RUN
        self.local = unit(inputs, width)
        self.context = nn.ModuleList(unit(inputs, width, dilation=rate) for rate in DILATIONS)
        self.channel_gate = _gate(outputs, outputs // 4, outputs, groups=runs)
        self.run_gate = _gate(outputs, outputs // 2, runs)

    def forward(self, x: Tensor) -> Tensor:
        local = self.local(x)
        x = torch.cat([local - context(x) for context in self.context], 1)
        mean = x.mean((2, 3), keepdim=True)
        runs = self.run_gate(mean).expand(-1, -1, GATED_RUN, -1).reshape(mean.shape)
        return x * (self.channel_gate(mean) * runs)


class Integration(nn.Module):
    """Attention across frames, then across positions, with shared attention weights."""

    def __init__(self, width: int, config: NetworkConfig) -> None:
        super().__init__()
        self.width = width
        self.norm = nn.LayerNorm(width)
        self.qkv = nn.Linear(width, 3 * width)
        self.output = nn.Linear(width, width)
        self.temporal_mlp = mlp(width, config.mlp_ratio) if config.temporal else None
        self.spatial_mlp = mlp(width, config.mlp_ratio) if config.spatial else None

    def forward(self, window: Tensor, wanted: int) -> Tensor:
        """B x T x C x H x W in; the first `wanted` frames out, as (B * wanted) x C x H x W."""
        grid = [int(side) for side in window.shape[-2:]]
        tokens = window.flatten(3).transpose(2, 3)
        x = tokens[:, :wanted]
        if self.temporal_mlp is not None:
            query, key, value = self._heads(tokens)
            # With so few frames, broadcasting beats a matrix product for each position.
            scores = (query[:, :wanted, None] * key[:, None]).sum(-1, keepdim=True)
            weights = (scores * (self.width // HEADS) ** -0.5).softmax(2)
            x = x + self.output((weights * value[:, None]).sum(2).flatten(-2))
            x = x + self.temporal_mlp(x)
        x = x.flatten(0, 1)
        if self.spatial_mlp is not None:
            query, key, value = (part.transpose(1, 2) for part in self._heads(x))
            attended = F.scaled_dot_product_attention(query, key, value)
            x = x + self.output(attended.transpose(1, 2).flatten(2))
            x = x + self.spatial_mlp(x)
        return x.reshape(-1, *grid, self.width).permute(0, 3, 1, 2)

    def _heads(self, tokens: Tensor) -> tuple[Tensor, ...]:
        qkv = self.qkv(self.norm(tokens))
        return tuple(qkv.reshape(*qkv.shape[:-1], 3, HEADS, self.width // HEADS).unbind(-3))
