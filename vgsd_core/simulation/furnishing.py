"""Clutter, and the things on walls that get mistaken for glass."""

import numpy as np

from vgsd_core.arrays import Array
from vgsd_core.simulation.geometry import Kind, Material, Shapes, heading, left_of
from vgsd_core.simulation.palette import BLACK_FRAME, Palette
from vgsd_core.simulation.walls import THICKNESS


def hang_lookalike(shapes: Shapes, palette: Palette, start: Array, end: Array) -> None:
    """A mirror, screen, poster, whiteboard or framed panel on the left side of a wall."""
    random = palette.random
    length = float(np.hypot(*(end - start)))
    along = (end - start) / length
    width = random.uniform(0.5, min(length - 0.2, 2.2))
    left = start + along * random.uniform(0.1, length - width - 0.1) + left_of(along) * THICKNESS / 2
    right = left + along * width
    bottom, top = random.uniform(0.8, 1.3), random.uniform(1.7, 2.2)
    kind = random.choice(["mirror", "screen", "poster", "poster", "whiteboard", "panel"])
    frame = BLACK_FRAME if kind == "screen" else palette.frame()
    if kind == "mirror":
        face, bottom = Material((0.85, 0.88, 0.87), Kind.MIRROR), random.choice([0.15, bottom])
    elif kind == "screen":
        lit = random.random() < 0.5
        face = palette.picture()._replace(glow=0.8) if lit else BLACK_FRAME._replace(shine=0.04)
    elif kind == "poster":
        face = palette.picture()
    elif kind == "whiteboard":
        face = Material((0.85, 0.85, 0.85), shine=0.05)
    else:
        face, bottom = palette.furniture()._replace(shine=random.choice([0, 0.04])), 0.06
    border = random.uniform(0.015, 0.06)
    shapes.slab(left - along * border, right + along * border, bottom - border, top + border, 0.05, frame)
    shapes.sheet(left + left_of(along) * 0.03, right + left_of(along) * 0.03, bottom, top, face)


def place_furniture(shapes: Shapes, palette: Palette, centre: Array, ceiling: float) -> None:
    """One piece that stays within 0.8 m of `centre`."""
    random = palette.random
    along = heading(random.integers(4) * np.pi / 2 + random.normal(0, 0.15))
    material = palette.furniture()
    kind = random.choice(["desk", "desk", "chair", "chair", "shelf", "cabinet", "plant", "column"])
    if kind == "desk":
        _on_legs(shapes, centre, along * random.uniform(0.4, 0.7), 0.65, 0.74, material, palette.frame())
        if random.random() < 0.6:
            shapes.slab(centre - along * 0.26, centre + along * 0.26, 0.84, 1.16, 0.03, BLACK_FRAME)
            shapes.slab(centre - along * 0.03, centre + along * 0.03, 0.74, 0.84, 0.03, BLACK_FRAME)
    elif kind == "chair":
        _on_legs(shapes, centre, along * 0.22, 0.44, 0.46, material, palette.frame())
        back = centre + left_of(along) * 0.21
        shapes.slab(back - along * 0.22, back + along * 0.22, 0.46, random.uniform(0.8, 1.05), 0.05, material)
    elif kind == "shelf":
        for height in np.arange(0.1, random.uniform(1, 2), 0.38):
            _on_legs(shapes, centre, along * 0.5, 0.32, height, material, material)
            for offset in random.uniform(-0.45, 0.3, 3):
                start = centre + along * offset
                top = height + random.uniform(0.12, 0.3)
                shapes.slab(
                    start, start + along * random.uniform(0.05, 0.2), height, top, 0.2, palette.paint()
                )
    elif kind == "plant":
        shapes.slab(centre - along * 0.16, centre + along * 0.16, 0, 0.4, 0.32, material)
        for spot in random.uniform((-0.22, -0.22, 0.4), (0.22, 0.22, random.uniform(0.9, 1.7)), (50, 3)):
            green = random.uniform(0.05, 0.25)
            across = random.normal(0, 0.09, 3)
            edge = np.cross(across, random.normal(0, 0.4, 3))
            shapes.rectangle(spot + (*centre, 0), across, edge, Material((green / 2.5, green, green / 4)))
    else:
        half, top = (0.2, ceiling) if kind == "column" else random.uniform((0.15, 0.35), (0.7, 1.3))
        finish = palette.wall() if kind == "column" else material
        shapes.slab(centre - along * half, centre + along * half, 0, top, 0.4, finish)


def _on_legs(
    shapes: Shapes, centre: Array, half: Array, depth: float, height: float, top: Material, legs: Material
) -> None:
    shapes.slab(centre - half, centre + half, height - 0.04, height, depth, top)
    along = half / np.hypot(*half)
    for end in (-1, 1):
        for side in (-1, 1):
            foot = centre + end * (half - along * 0.03) + side * left_of(along) * (depth / 2 - 0.03)
            shapes.slab(foot - along * 0.018, foot + along * 0.018, 0, height - 0.04, 0.036, legs)
