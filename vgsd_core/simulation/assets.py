"""Textures and panoramas: drawn from a seed, or read from the user's folders."""

from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from vgsd_core.arrays import Array
from vgsd_core.errors import InputError
from vgsd_core.photos import list_photos, read_photo

TEXTURE_SIZE = 128
PANORAMA_SIZE = (1024, 512)
# Files whose names hold one of these words are preferred for that use.
NAME_HINTS = {
    "floor": ("floor", "tile", "carpet", "terrazzo", "marble", "concrete", "plank", "granite"),
    "wall": ("wall", "brick", "plaster", "concrete", "travertine", "wood"),
    "ceiling": ("ceiling", "plaster"),
    "furniture": ("wood", "fabric", "metal"),
}


def to_linear(rgb: Array) -> Array:
    return cv2.LUT(rgb, (np.arange(256, dtype=np.float32) / 255) ** 2.2)


class Assets:
    def __init__(self, textures: Path | None = None, panoramas: Path | None = None) -> None:
        self._textures, self._panoramas = _listed(textures), _listed(panoramas)
        self._suited = {
            use: [path for path in self._textures if any(word in path.name.lower() for word in words)]
            for use, words in NAME_HINTS.items()
        }

    def texture(self, random: Generator, use: str) -> Array:
        """A square of linear albedo for a floor, wall, ceiling or furniture."""
        if not self._textures or random.random() < 0.15:
            return _drawn_texture(random)
        return _square(read_photo(_pick(random, self._suited[use] or self._textures)))

    def picture(self, random: Generator) -> Array:
        """What a poster or screen shows."""
        if not self._panoramas or random.random() < 0.3:
            return _square(_drawn_blocks(random, TEXTURE_SIZE, TEXTURE_SIZE, 25))
        photo = read_photo(_pick(random, self._panoramas))
        side = min(photo.shape[:2]) // 3
        left = random.integers(photo.shape[1] - side)
        return _square(photo[side : 2 * side, left : left + side])

    def panorama(self, random: Generator) -> Array:
        """Equirectangular linear radiance around the building."""
        rgb = read_photo(_pick(random, self._panoramas)) if self._panoramas else _skyline(random)
        rgb = cv2.resize(rgb, PANORAMA_SIZE, interpolation=cv2.INTER_AREA)
        return to_linear(np.roll(rgb, random.integers(PANORAMA_SIZE[0]), 1))


def _listed(folder: Path | None) -> list[Path]:
    photos = list_photos(folder, recursive=True) if folder else []
    if folder and not photos:
        raise InputError(f"{folder} holds no images")
    return photos


def _pick(random: Generator, paths: list[Path]) -> Path:
    return paths[random.integers(len(paths))]


def _square(rgb: Array) -> Array:
    return to_linear(cv2.resize(rgb, (TEXTURE_SIZE, TEXTURE_SIZE), interpolation=cv2.INTER_AREA))


def _noise(random: Generator, cells: tuple[int, int], size: tuple[int, int]) -> Array:
    return cv2.resize(random.standard_normal(cells, np.float32), size, interpolation=cv2.INTER_CUBIC)


def _drawn_texture(random: Generator) -> Array:
    size = (TEXTURE_SIZE, TEXTURE_SIZE)
    grain = (64, 3) if random.random() < 0.35 else (48, 48)
    shade = 1 + random.uniform(0.02, 0.15) * (_noise(random, grain, size) + _noise(random, (9, 9), size) / 3)
    if random.random() < 0.6:
        rows, columns = random.choice([1, 2, 4, 8], 2)
        tall, wide = TEXTURE_SIZE // rows, TEXTURE_SIZE // columns
        shade *= np.kron(random.uniform(0.85, 1.1, (rows, columns)), np.ones((tall, wide)))
        shade[::tall] *= 0.6
        shade[:, ::wide] *= 0.6
    colour = random.uniform(0.1, 0.6) * np.exp(random.normal(0.15, 0.25) * np.array([1, 0, -1]))
    return (shade[..., None] * colour).clip(0, 1).astype(np.float32)


def _drawn_blocks(random: Generator, height: int, width: int, count: int) -> Array:
    image = np.full((height, width, 3), random.integers(30, 255), np.uint8)
    for _ in range(count):
        top, left = random.integers(height), random.integers(width)
        tall, wide = random.integers(2, height // 3), random.integers(2, width // 2)
        image[top : top + tall, left : left + wide] = random.integers(0, 200) + random.integers(0, 55, 3)
    return image


def _skyline(random: Generator) -> Array:
    width, height = PANORAMA_SIZE
    horizon = height // 2
    blend = np.linspace(0, 1, height)[:, None, None]
    image = np.tile((1 - blend) * (90, 140, 230) + blend * (300, 290, 260), (1, width, 1))
    image += 15 * _noise(random, (24, 20), PANORAMA_SIZE)[..., None]
    image[horizon:] = random.uniform(70, 140) + random.uniform(-15, 15, 3)
    for _ in range(30):
        left, wide, tall = random.integers(width), random.integers(15, 70), random.integers(10, 90)
        facade = image[horizon - tall : horizon + 3, left : left + wide]
        facade[:] = random.uniform(60, 210) + random.uniform(-20, 20, 3)
        facade[np.ix_(np.arange(facade.shape[0]) % 7 < 3, np.arange(facade.shape[1]) % 6 < 3)] *= 0.55
    leaves = _noise(random, (200, 400), PANORAMA_SIZE)
    crowns = 25 * _noise(random, (8, 40), PANORAMA_SIZE) + 5 * leaves
    trees = np.abs(np.arange(height)[:, None] - horizon + 10) < crowns
    image[trees] = (1 + 0.3 * leaves[trees, None]) * (55, 90, 45)
    return image.clip(0, 255).astype(np.uint8)
