"""The decoder: a glass logit and an RGB reflection for each pixel."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from vgsd_core.network.config import NetworkConfig
from vgsd_core.network.layers import resize, unit


class Decoder(nn.Module):
    def __init__(self, inputs: int, level_widths: Sequence[int], config: NetworkConfig) -> None:
        """`level_widths` are those of the encoder levels to take in, deepest first."""
        super().__init__()
        self.skips, self.stages = nn.ModuleList(), nn.ModuleList()
        for level_width, width in zip(level_widths, config.decoder_widths, strict=True):
            self.skips.append(unit(level_width, width) if level_width > width else nn.Identity())
            self.stages.append(unit(inputs + min(level_width, width), width))
            inputs = width
        self.head = unit(inputs, config.head_width) if config.head_width else None
        self.output = nn.Conv2d(config.head_width or inputs, 4, 3, padding=1)

    def forward(self, x: Tensor, levels: Sequence[Tensor]) -> Tensor:
        for skip, stage, level in zip(self.skips, self.stages, levels, strict=True):
            x = stage(torch.cat([resize(x, level.shape[-2:]), skip(level)], 1))
        if self.head is not None:
            x = self.head(resize(x, [2 * side for side in x.shape[-2:]]))
        return self.output(x)
