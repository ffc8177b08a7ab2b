"""Painting glass into real photos, so that a pane is known by its look and not by its room.

The cues are those of a real pane: tint, haze or frost, and the reflection of another scene.
"""

import cv2
import numpy as np
from numpy.random import Generator

from vgsd_core.arrays import Array

RESTYLED_SHARE, JAMB_SHARE, WHOLE_VIEW_SHARE = 0.4, 0.3, 0.15


def overlaid(rgb: Array, glass: Array, sure: Array, other: Array, random: Generator) -> tuple[Array, ...]:
    """The view with its panes restyled, or with a pane or a bare door jamb close to the camera.

    `other` is a photo of the same size, to be reflected.
    """
    if random.random() < RESTYLED_SHARE and glass.any():
        # Only real panes are frosted: a frosted half of the view looks just like a wall.
        pane = _frosted(rgb, random) if random.random() < 0.3 else _seen_through_glass(rgb, other, random)
        return _blend(rgb, pane, glass), glass, sure
    side, bar = _upright_edge(glass.shape, random)
    framed = random.random() < JAMB_SHARE
    if not framed:
        if random.random() < WHOLE_VIEW_SHARE:
            side, bar = np.full_like(side, 255), np.zeros_like(bar)
        rgb = _blend(rgb, _seen_through_glass(rgb, other, random), side)
        glass, sure, framed = glass | side, sure | side, random.random() < 0.6
    if framed:
        top, bottom = random.uniform(0.7, 1.2, 2)
        shade = np.linspace(top, bottom, len(rgb))[:, None, None]
        colour = (random.choice([25, 50, 130, 200]) * random.uniform(0.9, 1.1, 3) * shade).clip(0, 255)
        rgb, glass, sure = _blend(rgb, colour, bar), glass & ~bar, sure | bar
    return rgb, glass, sure


def _blend(under: Array, over: Array, share: Array) -> Array:
    return (under + (over.astype(np.float32) - under) * (share[..., None] / np.float32(255))).astype(np.uint8)


def _upright_edge(shape: tuple[int, ...], random: Generator) -> tuple[Array, Array]:
    """One side of a line from top to bottom, and a bar along it. Near things fit any scene behind."""
    height, width = shape
    edge = width * (random.uniform(0.2, 0.8) + random.normal(0, 0.04) * np.linspace(-1, 1, height))
    across = (np.arange(width) - edge[:, None]) * random.choice([-1, 1])
    inside = (across, width * random.uniform(0.01, 0.05) - np.abs(across))
    side, bar = (((x + 0.5).clip(0, 1) * 255).astype(np.uint8) for x in inside)
    return side, bar


def _frosted(rgb: Array, random: Generator) -> Array:
    spread = (max(round(rgb.shape[1] * random.uniform(0.03, 0.15)), 1),) * 2
    blurred = cv2.blur(cv2.blur(rgb, spread), spread).astype(np.float32)
    return _tint(random) ** 0.5 * (blurred + random.uniform(0.1, 0.6) * (190 - blurred))


def _seen_through_glass(rgb: Array, other: Array, random: Generator) -> Array:
    behind, mirrored = (np.square(x / np.float32(255)) for x in (rgb, other))
    passed = random.uniform(0.08, 0.4) if random.random() < 0.15 else random.uniform(0.6, 0.95)
    # Lamps and windows are far brighter than a photo records, and show most in a reflection.
    mirrored += random.uniform(0, 4) * mirrored**4
    mirrored = cv2.GaussianBlur(mirrored, (0, 0), random.uniform(0.3, 1.2))
    light = passed * _tint(random) * behind + random.uniform(0.07, 0.25) * mirrored
    return 255 * np.sqrt(light.clip(0, 1))


def _tint(random: Generator) -> Array:
    return 1 - random.uniform(0, (0.25, 0.06, 0.15))
