"""Changes of viewpoint and of light that make few photos stand for many cameras."""

import cv2
import numpy as np
from numpy.random import Generator

from vgsd_core.arrays import Array

SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float32)
MIRRORED = [1, 0, 3, 2]


def random_view(random: Generator) -> Array:
    """The corners of a view, as fractions of the photo: zoomed, stretched, rolled and tilted."""
    zoom = 1 - 0.55 * random.random() ** 1.5
    extent = np.minimum(zoom * np.exp(random.normal(0, 0.13) * np.array([1, -1])), 1)
    roll = random.normal(0, 0.04)
    turn = np.array([(np.cos(roll), np.sin(roll)), (-np.sin(roll), np.cos(roll))])
    corners = (SQUARE - 0.5 + random.normal(0, 0.025, (4, 2))) * extent @ turn
    return corners + random.uniform(extent / 2, 1 - extent / 2)


def moved_view(corners: Array, random: Generator, steps: float) -> Array:
    """The view of a robot's camera some frames earlier, panning and driving forward."""
    pan = random.normal(0, (0.015, 0.004)) * steps
    return corners + pan + (corners - corners.mean(0)) * random.normal(0.008, 0.008) * steps


def cut_view(image: Array, corners: Array, size: tuple[int, int]) -> Array:
    """The view at `size`, a height and a width."""
    height, width = size
    span = np.ptp(corners, axis=0) * image.shape[1::-1]
    if (reduction := min(span[0] / width, span[1] / height)) > 1.7:
        image = cv2.resize(image, None, fx=0.5, fy=0.5) if reduction < 3 else cv2.resize(
            image, None, fx=1 / reduction, fy=1 / reduction, interpolation=cv2.INTER_AREA
        )  # fmt: skip
    source, target = corners * image.shape[1::-1] - 0.5, SQUARE * (width, height) - 0.5
    homography = cv2.getPerspectiveTransform(source.astype(np.float32), target.astype(np.float32))
    return cv2.warpPerspective(image, homography, (width, height), borderMode=cv2.BORDER_REFLECT)


class Lighting:
    """One camera in one light; exposure and noise still vary from frame to frame."""

    def __init__(self, random: Generator) -> None:
        self._random = random
        dark = random.random() < 0.25
        self._gain = random.uniform(0.25, 0.7) if dark else np.exp(random.normal(0, 0.17))
        self._gamma = random.uniform(1, 1.6) if dark else np.exp(random.normal(0, 0.2))
        self._haze = random.uniform(0, 0.12) if random.random() < 0.2 else 0.0
        saturation = 0.0 if random.random() < 0.07 else random.uniform(0.6, 1.35)
        mixing = saturation * np.eye(3) + (1 - saturation) / 3
        if random.random() < 0.15:
            mixing = mixing[::-1]
        self._colours = mixing * np.exp(random.normal(0, 0.06 * (saturation > 0), (3, 1)))
        self._blur = random.uniform(0.3, (1.6, 0.9)) if random.random() < 0.25 else None
        self._noise = random.uniform(1, 6) if random.random() < 0.35 else 0.0

    def apply(self, rgb: Array) -> Array:
        gain = self._gain * np.exp(self._random.normal(0, 0.04))
        curve = self._haze + (1 - self._haze) * gain * np.linspace(0, 1, 256) ** self._gamma
        rgb = cv2.LUT(cv2.transform(rgb, self._colours), (255 * curve.clip(0, 1)).astype(np.uint8))
        if self._blur is not None:
            rgb = cv2.GaussianBlur(rgb, (0, 0), self._blur[0], sigmaY=self._blur[1])
        if self._noise:
            noise = self._noise * self._random.standard_normal((*rgb.shape[:2], 1), np.float32)
            rgb = (rgb + noise).clip(0, 255).astype(np.uint8)
        return rgb
