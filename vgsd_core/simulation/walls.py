"""Walls, glazing and doors."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from vgsd_core.arrays import Array
from vgsd_core.simulation.geometry import Material, Shapes, left_of
from vgsd_core.simulation.palette import Palette

THICKNESS = 0.12
DOOR_HEIGHT = 2.1
SWING_SECONDS = 1.0


@dataclass(frozen=True)
class Glazing:
    """One style of glass panel."""

    glass: Material
    frame: Material
    bar: float
    """Width of the frame's bars; a few millimetres is the joint of a frameless wall."""
    kick_plate: float
    transom: float | None
    band: tuple[float, float, Material] | None

    @classmethod
    def random(cls, palette: Palette, framed: bool) -> "Glazing":
        random = palette.random
        band_bottom = random.uniform(0.7, 1.4)
        band = (band_bottom, band_bottom + random.choice([0.06, 0.15, 0.6]), palette.frosted())
        return cls(
            glass=palette.frosted() if random.random() < 0.06 else palette.glass(),
            frame=palette.frame(),
            bar=random.uniform(0.03, 0.1) if framed else 0.008,
            kick_plate=random.uniform(0.12, 0.3) if framed and random.random() < 0.35 else 0.0,
            transom=random.choice([0.95, DOOR_HEIGHT]) if framed and random.random() < 0.4 else None,
            band=band if random.random() < 0.22 else None,
        )

    def build(self, shapes: Shapes, start: Array, end: Array, bottom: float, top: float, pane: float) -> None:
        """Fill an opening with panes about `pane` wide."""
        length = float(np.hypot(*(end - start)))
        if length < 0.02 or top - bottom < 0.05:
            return
        depth = max(self.bar, 0.014)
        joints = np.linspace(start, end, max(round(length / pane), 1) + 1)
        half_bar = (end - start) / length * self.bar / 2
        sill = bottom + max(self.bar, 0.015, self.kick_plate if bottom < 0.1 else 0)
        levels = [(sill, top, self.glass)]
        if self.band and sill < self.band[0] and self.band[1] < top:
            levels = [(sill, self.band[0], self.glass), self.band, (self.band[1], top, self.glass)]
        for left, right in pairwise(joints):
            for level in levels:
                shapes.sheet(left, right, *level)
        for joint in joints:
            shapes.slab(joint - half_bar, joint + half_bar, bottom, top, depth * 1.1, self.frame)
        shapes.slab(start, end, bottom, sill, depth, self.frame)
        shapes.slab(start, end, top - self.bar, top, depth, self.frame)
        if self.transom and sill < self.transom < top - 0.2:
            shapes.slab(start, end, self.transom, self.transom + self.bar, depth, self.frame)


@dataclass
class Door:
    """A doorway, and the leaf that may close it."""

    hinge: Array
    latch: Array
    leaf: Glazing | Material | None
    is_open: bool
    swing: float
    """The leaf's angle when open, in radians."""
    beside_glass: bool
    moves_at: float | None = None
    """When the door starts to change from `is_open` to the opposite."""

    @property
    def centre(self) -> Array:
        return (self.hinge + self.latch) / 2

    def openness(self, time: float) -> float:
        moved = 0.0 if self.moves_at is None else np.clip((time - self.moves_at) / SWING_SECONDS, 0, 1)
        return float(1 - moved if self.is_open else moved)

    def shapes(self, time: float) -> Shapes:
        shapes = Shapes()
        if self.leaf is None:
            return shapes
        angle, closed = self.swing * self.openness(time), self.latch - self.hinge
        leaf = np.cos(angle) * closed + np.sin(angle) * left_of(closed)
        if isinstance(self.leaf, Glazing):
            self.leaf.build(shapes, self.hinge, self.hinge + leaf, 0.01, DOOR_HEIGHT, pane=9)
        else:
            shapes.slab(self.hinge, self.hinge + leaf, 0.01, DOOR_HEIGHT, 0.04, self.leaf)
        grip = self.hinge + 0.87 * leaf
        shapes.slab(grip, grip + 0.03 * leaf, 0.9, 1.3, 0.12, Material((0.45, 0.45, 0.47)))
        return shapes


class Wall:
    """One wall between two corners, in one of the styles that `build` knows."""

    def __init__(self, palette: Palette, start: Array, end: Array, height: float, style: str) -> None:
        self.palette, self.start, self.height, self.style = palette, start, height, style
        self.length = float(np.hypot(*(end - start)))
        self.direction = (end - start) / self.length
        self.finish, self.skirting = palette.wall(), palette.frame()
        self.glazing = Glazing.random(palette, framed=style not in ("frameless", "balustrade"))
        self.blank: list[tuple[Array, Array]] = []
        """Stretches of plain wall, on which things can hang."""

    def at(self, distance: float) -> Array:
        return self.start + distance * self.direction

    def build(self, shapes: Shapes, door_open: bool | None) -> Door | None:
        """Add the wall, with a doorway unless `door_open` is None."""
        random = self.palette.random
        if self.style == "none":
            return None
        if door_open is None:
            self._stretch(shapes, 0, self.length)
            return None
        jamb = self.glazing.bar
        width = (0.9 if random.random() < 0.7 else random.uniform(0.9, 1.3)) + jamb
        near = random.uniform(0.35, max(self.length - width - 0.35, 0.36))
        self._stretch(shapes, 0, near)
        self._stretch(shapes, near + width, self.length)
        sides = [self.at(near), self.at(near + width)]
        if self.style == "balustrade":
            return Door(sides[0], sides[1], None, True, 0.0, beside_glass=True)
        glass_wall = self.style in ("framed", "frameless")
        if glass_wall and random.random() < 0.6:
            self.glazing.build(shapes, sides[0], sides[1], DOOR_HEIGHT, self.height, pane=9)
        else:
            shapes.slab(sides[0], sides[1], DOOR_HEIGHT, self.height, THICKNESS, self.finish)
        if self.style != "frameless":
            half = self.direction * jamb / 2
            for side in sides:
                shapes.slab(side - half, side + half, 0, DOOR_HEIGHT, 0.15, self.glazing.frame)
            shapes.slab(sides[0], sides[1], DOOR_HEIGHT, DOOR_HEIGHT + jamb, 0.15, self.glazing.frame)
        glazed = random.random() < (0.9 if glass_wall else 0.45)
        leaf = self.glazing if glazed else self.palette.furniture()
        hinge, latch = sides if random.random() < 0.5 else sides[::-1]
        swing = random.choice([-1, 1]) * np.radians(random.uniform(92, 115))
        return Door(
            hinge, latch, None if door_open and random.random() < 0.45 else leaf, door_open, swing, glass_wall
        )

    def _stretch(self, shapes: Shapes, near: float, far: float) -> None:
        random = self.palette.random
        if self.style == "solid" or (self.style == "window" and far - near < 1.2):
            self._plain(shapes, near, far)
        elif self.style == "balustrade":
            self.glazing.build(shapes, self.at(near), self.at(far), 0.02, 1.05, random.uniform(1, 1.6))
            shapes.slab(self.at(near), self.at(far), 1.05, 1.09, 0.05, self.glazing.frame)
        elif self.style == "window":
            sill, top = random.uniform(0.65, 1.1), random.uniform(2, self.height - 0.1)
            pier = random.uniform(0.1, 0.45)
            for left, right in pairwise(np.linspace(near, far, int((far - near) / random.uniform(2, 5)) + 2)):
                self._plain(shapes, left, left + pier)
                self._plain(shapes, right - pier, right)
                self._opening(shapes, left + pier, right - pier, sill, top)
        else:
            plain = random.uniform(0.15, 0.5) * (far - near) if random.random() < 0.3 else 0.0
            inner = (near + plain, far) if near == 0 else (near, far - plain)
            self._plain(shapes, near, inner[0])
            self._plain(shapes, inner[1], far)
            self._opening(shapes, *inner, 0, random.choice([self.height, DOOR_HEIGHT + 0.1]))

    def _opening(self, shapes: Shapes, near: float, far: float, bottom: float, top: float) -> None:
        start, end = self.at(near), self.at(far)
        shapes.slab(start, end, 0, bottom, THICKNESS, self.finish)
        shapes.slab(start, end, top, self.height, THICKNESS, self.finish)
        self.glazing.build(shapes, start, end, bottom, top, self.palette.random.uniform(0.7, 1.7))

    def _plain(self, shapes: Shapes, near: float, far: float) -> None:
        shapes.slab(self.at(near), self.at(far), 0, self.height, THICKNESS, self.finish)
        shapes.slab(self.at(near), self.at(far), 0, 0.08, THICKNESS + 0.02, self.skirting)
        if far - near > 1:
            self.blank.append((self.at(near), self.at(far)))
