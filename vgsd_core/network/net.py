"""The whole network, split where frames first meet so that a stream encodes each frame once."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from vgsd_core.errors import InputError
from vgsd_core.network.config import NetworkConfig
from vgsd_core.network.decoder import Decoder
from vgsd_core.network.encoders import build_encoder, build_pyramid
from vgsd_core.network.extraction import ReflectionExtraction
from vgsd_core.network.integration import DILATIONS, Contrast, Integration
from vgsd_core.network.layers import resize, unit


class Encoded(NamedTuple):
    """All that depends on one frame alone."""

    feature: Tensor
    levels: list[Tensor]
    coarse: Tensor | None


class Prediction(NamedTuple):
    """One row for each frame, at the decoder's resolution."""

    logits: Tensor
    reflection: Tensor
    coarse: Tensor | None


class VgsdNet(nn.Module):
    mean: Tensor
    deviation: Tensor

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__()
        self.config = config
        self.encoder = build_encoder(config)
        *level_widths, deep_width = self.encoder.widths
        if len(config.decoder_widths) > len(level_widths):
            raise InputError(f"{config.encoder} has only {len(level_widths)} levels to decode")
        self.pyramid = build_pyramid(deep_width, config)
        combined = level_widths[0] + config.pyramid_width + 3
        self.coarse_head = None
        if config.coarse_width:
            self.coarse_head = nn.Sequential(
                unit(combined, config.coarse_width), nn.Conv2d(config.coarse_width, 1, 1)
            )
        if config.refine:
            self.extraction = ReflectionExtraction(combined, config)
            width = config.contrast_width * len(DILATIONS)
            self.contrast = (
                Contrast(config.lre_width, config.contrast_width)
                if config.contrast
                else nn.Conv2d(config.lre_width, width, 1)
            )
            self.integration = Integration(width, config)
            self.decoder = Decoder(width, level_widths[::-1][: len(config.decoder_widths)], config)
        for name, values in (("mean", (0.485, 0.456, 0.406)), ("deviation", (0.229, 0.224, 0.225))):
            self.register_buffer(name, 255 * torch.tensor(values)[:, None, None], persistent=False)

    def normalise(self, rgb: Tensor) -> Tensor:
        """... x H x W x 3 uint8 to the ... x 3 x H x W that the network takes."""
        channels_first = rgb.movedim(rgb.dim() - 1, rgb.dim() - 3)
        return (channels_first.to(self.mean.dtype) - self.mean) / self.deviation

    def encode(self, images: Tensor) -> Encoded:
        *levels, deep = self.encoder(images)
        grid = levels[-1].shape[-2:]
        combined = torch.cat([resize(x, grid) for x in (levels[0], self.pyramid(deep), images)], 1)
        coarse = None if self.coarse_head is None else self.coarse_head(combined)
        if not self.config.refine:
            assert coarse is not None
            return Encoded(coarse, [], coarse)
        feature = self.contrast(self.extraction(combined, coarse))
        return Encoded(feature, levels[::-1][: len(self.config.decoder_widths)], coarse)

    def decode(self, encoded: Encoded, window: Tensor) -> Prediction:
        """`window` is B x T x C x H x W features, each row starting with the `encoded` frames."""
        if not self.config.refine:
            logits = encoded.feature
            return Prediction(logits, torch.zeros_like(logits).expand(-1, 3, -1, -1), None)
        wanted = int(encoded.feature.shape[0]) // int(window.shape[0])
        output = self.decoder(self.integration(window, wanted), encoded.levels)
        return Prediction(output[:, :1], output[:, 1:], encoded.coarse)

    def forward(self, clips: Tensor) -> Prediction:
        """Predict every frame of B x T x 3 x H x W normalised clips."""
        encoded = self.encode(clips.flatten(0, 1))
        return self.decode(encoded, encoded.feature.unflatten(0, clips.shape[:2]))
