"""Encoders. Each gives feature maps from fine to deep, and lists their `widths`."""

import timm
import torch
from timm.layers import resample_abs_pos_embed
from timm.models.vision_transformer import VisionTransformer
from torch import Tensor, nn
from torchvision.models.segmentation.deeplabv3 import ASPP

from vgsd_core.network.adapter import add_adapters
from vgsd_core.network.config import DINOV2, RESNEXT, NetworkConfig
from vgsd_core.network.layers import unit

PATCH = 14
TAPPED_BLOCKS = (5, 8, 11)


class DinoEncoder(nn.Module):
    """A frozen DINOv2-small for meaning, beside a few convolutions for sharp edges."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.backbone = VisionTransformer(
            config.input_size,
            PATCH,
            embed_dim=384,
            mlp_ratio=config.encoder_hidden / 384,
            num_heads=6,
            init_values=1.0,
            num_classes=0,
            weight_init="skip",
        )
        self.backbone.requires_grad_(False)
        for block in self.backbone.blocks[len(self.backbone.blocks) - config.adapter_blocks :]:
            add_adapters(block, config.adapter_rank)
        self.fine = nn.Sequential(unit(3, 8, stride=2), unit(8, 16, stride=2))
        self.middle = unit(16, 32, stride=2)
        self.fuse = unit(384 * len(TAPPED_BLOCKS), config.pyramid_width, kernel=1)
        self.widths = [16, 32, config.pyramid_width, config.pyramid_width]

    def embed(self, image: Tensor) -> tuple[Tensor, list[int]]:
        """The tokens that enter the first block, and the rows and columns of patches."""
        vit = self.backbone
        patches = vit.patch_embed.proj(image)
        grid, own_grid = [int(side) for side in patches.shape[-2:]], list(vit.patch_embed.grid_size)
        position, class_token = vit.get_parameter("pos_embed"), vit.get_parameter("cls_token")
        if grid != own_grid:
            position = resample_abs_pos_embed(position, grid, own_grid)
        tokens = patches.flatten(2).transpose(1, 2)
        return torch.cat([class_token.expand(tokens.shape[0], -1, -1), tokens], 1) + position, grid

    def forward(self, image: Tensor) -> list[Tensor]:
        vit, (tokens, grid), taps = self.backbone, self.embed(image), []
        for index, block in enumerate(vit.blocks):
            tokens = block(tokens)
            if index in TAPPED_BLOCKS:
                taps.append(vit.norm(tokens)[:, 1:])
        deep = self.fuse(torch.cat(taps, 2).unflatten(1, grid).permute(0, 3, 1, 2))
        fine = self.fine(image)
        return [fine, self.middle(fine), deep, deep]


class ConvEncoder(nn.Module):
    """Any timm network with five levels."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        dilated = config.encoder == RESNEXT
        self.backbone: nn.Module = timm.create_model(
            config.encoder, features_only=True, output_stride=16 if dilated else 32
        )
        self.widths: list[int] = self.backbone.feature_info.channels()  # type: ignore[union-attr, operator]
        if dilated:  # The authors dilate the last stage's first block too; timm does not.
            first = self.backbone.get_submodule("layer4.0.conv2")
            first.dilation = first.padding = (2, 2)  # type: ignore[assignment]

    def forward(self, image: Tensor) -> list[Tensor]:
        return list(self.backbone(image))


def build_encoder(config: NetworkConfig) -> DinoEncoder | ConvEncoder:
    return DinoEncoder(config) if config.encoder == DINOV2 else ConvEncoder(config)


def build_pyramid(inputs: int, config: NetworkConfig) -> nn.Module:
    """Context on the deepest level: atrous pooling, or one plain unit without dilations."""
    if config.pyramid_dilations:
        return ASPP(inputs, config.pyramid_dilations, config.pyramid_width)
    return unit(inputs, config.pyramid_width, kernel=1)
