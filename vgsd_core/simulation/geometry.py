"""What buildings are made of: rectangles with a material, and their footprints."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from vgsd_core.arrays import Array

UP = np.array([0.0, 0.0, 1.0])
ROBOT_HEIGHTS = (0.03, 0.6)


class Kind(IntEnum):
    OPAQUE = 0
    MIRROR = 1
    GLASS = 2
    FROSTED = 3


class Material(NamedTuple):
    colour: tuple[float, float, float]
    """Albedo, or what a pane lets through."""
    kind: Kind = Kind.OPAQUE
    texture: int = 0
    """Index into the building's textures; the first is plain white."""
    tile: float = 0.0
    """Metres to one repeat of the texture; zero stretches it over the rectangle."""
    shine: float = 0.0
    """Reflectance when seen head on."""
    glow: float = 0.0
    haze: float = 0.0
    """Share of a pane that scatters light as dust or frosting does."""


class Footprint(NamedTuple):
    """A line on the floor plan and the heights that it fills."""

    start: Array
    end: Array
    bottom: float
    top: float
    glass: bool

    @property
    def blocks_robot(self) -> bool:
        return self.bottom < ROBOT_HEIGHTS[1] and self.top > ROBOT_HEIGHTS[0]


@dataclass
class Shapes:
    rectangles: list[Array] = field(default_factory=list)
    """Each is a corner and two edges."""
    materials: list[Material] = field(default_factory=list)
    footprints: list[Footprint] = field(default_factory=list)

    def __add__(self, other: "Shapes") -> "Shapes":
        return Shapes(
            self.rectangles + other.rectangles,
            self.materials + other.materials,
            self.footprints + other.footprints,
        )

    def rectangle(self, corner: Array, across: Array, along: Array, material: Material) -> None:
        self.rectangles.append(np.array([corner, across, along]))
        self.materials.append(material)

    def level(self, low: Array, high: Array, z: float, material: Material) -> None:
        """A horizontal rectangle between two corners of the plan."""
        across, along = np.diag([*(high - low), 0.0])[:2]
        self.rectangle(np.array([*low, z]), across, along, material)

    def sheet(self, start: Array, end: Array, bottom: float, top: float, material: Material) -> None:
        """An upright rectangle with no thickness."""
        self.rectangle(np.array([*start, top]), np.array([*(end - start), 0]), UP * (bottom - top), material)
        self.footprints.append(Footprint(start, end, bottom, top, material.kind >= Kind.GLASS))

    def slab(
        self, start: Array, end: Array, bottom: float, top: float, thickness: float, material: Material
    ) -> None:
        """A box around a line of the plan."""
        length = np.hypot(*(end - start))
        if length < 1e-3 or top - bottom < 1e-3:
            return
        side = left_of(end - start) * thickness / length / 2
        corners = [start - side, end - side, end + side, start + side]
        for index in range(4):
            self.sheet(corners[index - 1], corners[index], bottom, top, material)
        for z in (bottom, top):
            edges = np.array([*(end - start), 0]), np.array([*(2 * side), 0])
            self.rectangle(np.array([*corners[0], z]), *edges, material)


def left_of(direction: Array) -> Array:
    return np.array([-direction[1], direction[0]])


def heading(angle: float) -> Array:
    return np.array([np.cos(angle), np.sin(angle)])


def along_lines(lines: Iterable[Footprint], step: float = 0.05) -> Array:
    """Points about `step` apart on each line."""
    points = [np.zeros((0, 2))]
    for start, end, *_ in lines:
        count = max(round(float(np.hypot(*(end - start))) / step), 1)
        points.append(start + (np.arange(count)[:, None] + 0.5) / count * (end - start))
    return np.concatenate(points)
