"""Training material: windows that hold a glass, and whole pictures that hold none."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from vgsd_core.arrays import Array
from vgsd_core.glassware.coco import Annotated
from vgsd_core.glassware.descriptors import WINDOW
from vgsd_core.glassware.detector import FILL
from vgsd_core.glassware.rendering import PICTURE_SIDE, compose, trace_glass
from vgsd_core.inference.smoothing import shrink
from vgsd_core.photos import read_photo
from vgsd_core.simulation.drives import Drive

VIEWS_PER_GLASS = 4
LONGEST_SIDE = 640
MAX_PICTURES = 1000
RENDERED_ROOMS = 40


@dataclass
class Examples:
    glasses: list[Array]
    """Grey windows."""
    backgrounds: list[Array]
    """Grey pictures of any size."""


def _grey(rgb: Array) -> Array:
    scale = min(LONGEST_SIDE / max(rgb.shape), 1)
    size = (max(round(rgb.shape[1] * scale), 1), max(round(rgb.shape[0] * scale), 1))
    return cv2.cvtColor(shrink(rgb, size), cv2.COLOR_RGB2GRAY)


def gather(photos: list[Annotated], rendered: int, seed: int) -> Examples:
    """Boxes from labelled photos, and `rendered` glasses in front of the backgrounds."""
    random, examples = np.random.default_rng(seed), Examples([], [])
    paths = [photo.path for photo in photos if not photo.boxes]
    examples.backgrounds = [
        _grey(read_photo(paths[n])) for n in random.permutation(len(paths))[:MAX_PICTURES]
    ]
    if not paths:
        rooms = (
            Drive(seed * RENDERED_ROOMS + n, 1, (640, 480))
            for n in range(min(RENDERED_ROOMS, max(rendered // 10, 4)))
        )
        examples.backgrounds = [_grey(shot.rgb) for room in rooms for shot, _ in room]
    for photo in photos:
        grey = cv2.cvtColor(read_photo(photo.path), cv2.COLOR_RGB2GRAY)
        for box in (box for box, upright in zip(photo.boxes, photo.upright, strict=True) if upright):
            window = _window_around(grey, box)
            examples.glasses += [window, cv2.flip(window, 1)]
    for number in tqdm(range(rendered), "rendering", leave=False, disable=None):
        if number % VIEWS_PER_GLASS == 0:
            matte = trace_glass(random)
        picture, room = (examples.backgrounds[n] for n in random.integers(len(examples.backgrounds), size=2))
        examples.glasses.append(compose(matte, _backdrop(picture, random), room, random))
    return examples


def _backdrop(picture: Array, random: Generator) -> Array:
    side = max(round(min(picture.shape) * random.uniform(0.2, 1)), 1)
    top, left = (random.integers(size - side + 1) for size in picture.shape)
    return cv2.resize(
        picture[top : top + side, left : left + side], (PICTURE_SIDE,) * 2, interpolation=cv2.INTER_CUBIC
    )


def _window_around(grey: Array, box: list[float]) -> Array:
    x, y, width, height = box
    scale = height / (FILL[0] * WINDOW[0])
    size = (max(round(WINDOW[1] * scale), 1), max(round(WINDOW[0] * scale), 1))
    cut = cv2.getRectSubPix(grey, size, (x + width / 2, y + height / 2))
    return cv2.resize(cut, WINDOW[::-1], interpolation=cv2.INTER_AREA)
