"""Steadying the probability over time, along the optical flow."""

import math

import cv2
import numpy as np

from vgsd_core.arrays import Array

FLOW_SIZE = (128, 96)
# At low frame rates the past fades by the clock, so that the mask never lags for long.
MEMORY_SECONDS = 0.7
# The past counts as this much surer than it was, so that a doubtful pane stays as it was last called.
HYSTERESIS, HYSTERESIS_RAMP = 0.08, 12


def shrink(image: Array, size: tuple[int, int]) -> Array:
    """Resize without aliasing, several times faster than INTER_AREA at odd ratios."""
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        image = cv2.resize(image, (image.shape[1] // 2, image.shape[0] // 2))
    return cv2.resize(image, size)


def warp(image: Array, flow: Array, outside: float) -> Array:
    """Fetch each pixel from where the flow points."""
    height, width = image.shape[:2]
    source = cv2.resize(flow, (width, height))
    source[..., 0] = source[..., 0] * (width / flow.shape[1]) + np.arange(width, dtype=np.float32)
    source[..., 1] = source[..., 1] * (height / flow.shape[0]) + np.arange(height, dtype=np.float32)[:, None]
    return cv2.remap(image, source, None, cv2.INTER_LINEAR, borderValue=(outside,))


class Smoother:
    def __init__(self) -> None:
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._flow.setFinestScale(1)
        self._last: tuple[Array, Array] | None = None
        self._frames = 0

    def clear(self) -> None:
        self._last, self._frames = None, 0

    def update(
        self, rgb: Array, probability: Array, keep: float, elapsed: float, threshold: float = 0.5
    ) -> Array:
        grey = cv2.cvtColor(shrink(rgb, FLOW_SIZE), cv2.COLOR_RGB2GRAY)
        if self._last is not None:
            last_grey, last_probability = self._last
            flow = self._flow.calc(grey, last_grey, None)
            side = (HYSTERESIS_RAMP * (last_probability - threshold)).clip(-1, 1)
            carried = warp((last_probability + HYSTERESIS * side).clip(0, 1), flow, outside=np.nan)
            keep = min(keep, math.exp(-elapsed / MEMORY_SECONDS), self._frames / (self._frames + 1))
            probability = np.where(
                np.isnan(carried), probability, probability + keep * (carried - probability)
            )
        self._last, self._frames = (grey, probability), self._frames + 1
        return probability
