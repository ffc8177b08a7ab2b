"""The result for one frame. Full-size images are made only when asked for."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from vgsd_core.arrays import Array

GLASS_COLOUR = (0, 200, 255)


@dataclass(frozen=True)
class Detection:
    size: tuple[int, int]
    """The frame's width and height."""
    small: Array
    """Glass probability at the decoder's resolution."""
    unsmoothed: Array
    """The same, as the network gave it."""
    small_reflection: Array
    threshold: float = 0.5

    @classmethod
    def of_mask(cls, mask: Array, size: tuple[int, int]) -> "Detection":
        """A mask from elsewhere, for a frame of this width and height."""
        certain = mask.astype(np.float32)
        return cls(size, certain, certain, np.zeros((1, 1, 3), np.float32))

    @cached_property
    def probability(self) -> Array:
        """H x W float32 from 0 to 1."""
        return cv2.resize(self.small, self.size)

    @cached_property
    def mask(self) -> Array:
        """H x W bool."""
        return self.probability > self.threshold

    @cached_property
    def reflection(self) -> Array:
        """H x W x 3 uint8: the network's estimate of what the glass reflects."""
        return cv2.resize((self.small_reflection.clip(0, 1) * 255).astype(np.uint8), self.size)

    @property
    def evidence(self) -> Array:
        """For the map, which does its own averaging: unsmoothed uint8 with the threshold at 127.5."""
        glass, other = self.unsmoothed * (1 - self.threshold), (1 - self.unsmoothed) * self.threshold
        return np.rint(255 * glass / (glass + other)).astype(np.uint8)

    @property
    def mask_image(self) -> Array:
        """H x W uint8, 0 or 255."""
        return self.mask.view(np.uint8) * np.uint8(255)


def overlay(rgb: Array, mask: Array) -> Array:
    """The frame with its glass tinted and outlined."""
    glass = np.ascontiguousarray(mask).view(np.uint8)
    tinted = cv2.transform(rgb, np.column_stack([0.65 * np.eye(3), 0.35 * np.array(GLASS_COLOUR)]))
    picture = cv2.copyTo(tinted, glass, rgb.copy())
    outlines = cv2.findContours(glass, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]
    return cv2.drawContours(picture, outlines, -1, GLASS_COLOUR, max(rgb.shape[1] // 400, 1))
