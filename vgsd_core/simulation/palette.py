"""The random materials of one building."""

import cv2
import numpy as np
from numpy.random import Generator

from vgsd_core.arrays import Array
from vgsd_core.simulation.assets import TEXTURE_SIZE, Assets
from vgsd_core.simulation.geometry import Kind, Material

MIP_LEVELS = 5
WHITE = (1.0, 1.0, 1.0)
BLACK_FRAME = Material((0.015, 0.015, 0.017), shine=0.02)


class Palette:
    def __init__(self, random: Generator, assets: Assets) -> None:
        self.random, self._assets = random, assets
        self.textures: list[Array] = [np.ones((TEXTURE_SIZE, TEXTURE_SIZE, 3), np.float32)]
        self._furniture = [self._textured("furniture", 0.8) for _ in range(3)]

    def atlas(self) -> Array:
        """A row for each texture, blurred more from left to right for seeing it from afar."""
        blurs = [(2**level, 2**level) for level in range(MIP_LEVELS)]
        return np.vstack(
            [np.hstack([cv2.blur(texture, blur) for blur in blurs]) for texture in self.textures]
        )

    def _textured(self, use: str, tile: float) -> Material:
        self.textures.append(self._assets.texture(self.random, use))
        return Material(WHITE, texture=len(self.textures) - 1, tile=tile * self.random.uniform(0.7, 1.6))

    def paint(self, darkest: float = 0.03, brightest: float = 0.8, vivid: float = 0.4) -> Material:
        hue = np.exp(self.random.normal(0, vivid, 3))
        red, green, blue = self.random.uniform(darkest, brightest) * hue / hue.max()
        return Material((red, green, blue))

    def wall(self) -> Material:
        choice = self.random.random()
        if choice < 0.25:
            return self._textured("wall", 1.5)
        return self.paint(0.05, 0.7, 0.5) if choice < 0.42 else self.paint(0.5, 0.85, 0.05)

    def floor(self) -> Material:
        shine = self.random.uniform(0.015, 0.09) if self.random.random() < 0.55 else 0.0
        return self._textured("floor", 1.4)._replace(shine=shine)

    def ceiling(self) -> Material:
        return self._textured("ceiling", 2) if self.random.random() < 0.3 else self.paint(0.3, 0.85, 0.03)

    def furniture(self) -> Material:
        return self._furniture[self.random.integers(3)] if self.random.random() < 0.5 else self.paint()

    def frame(self) -> Material:
        choice = self.random.random()
        if choice < 0.35:
            return BLACK_FRAME
        return self.paint(0.15, 0.85, 0.03) if choice < 0.85 else self.furniture()

    def picture(self) -> Material:
        self.textures.append(self._assets.picture(self.random))
        return Material(WHITE, texture=len(self.textures) - 1)

    def glass(self) -> Material:
        random = self.random
        tinted = random.random() < 0.2
        clarity = random.uniform(0.3, 0.75) if tinted else random.uniform(0.8, 0.97)
        hue = (
            self.paint(1, 1, 0.15).colour if tinted else (random.uniform(0.86, 1), 1, random.uniform(0.92, 1))
        )
        red, green, blue = clarity * np.array(hue)
        shine, haze = random.uniform(0.05, 0.18), random.exponential(0.015)
        return Material((red, green, blue), Kind.GLASS, shine=shine, haze=haze)

    def frosted(self) -> Material:
        return Material((0.85, 0.92, 0.9), Kind.FROSTED, shine=0.04, haze=self.random.uniform(0.25, 0.6))
