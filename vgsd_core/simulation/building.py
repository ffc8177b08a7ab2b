"""A random building: a grid of rooms that are all joined by open doorways."""

from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree

from vgsd_core.arrays import Array
from vgsd_core.simulation.assets import Assets
from vgsd_core.simulation.furnishing import hang_lookalike, place_furniture
from vgsd_core.simulation.geometry import Footprint, Material, Shapes, along_lines
from vgsd_core.simulation.palette import WHITE, Palette
from vgsd_core.simulation.walls import Door, Wall

INNER_STYLES = {
    "solid": 0.28,
    "framed": 0.33,
    "frameless": 0.17,
    "window": 0.1,
    "balustrade": 0.05,
    "none": 0.07,
}
OUTER_STYLES = {"solid": 0.52, "framed": 0.2, "frameless": 0.03, "window": 0.25}
# Outdoor radiance, relative to a lit room.
DAYLIGHT = {"day": (1.5, 4.0), "backlight": (5.0, 12.0), "night": (0.01, 0.1)}
LIGHT_CELL = 0.1
MARGIN = 1.0


@dataclass(frozen=True)
class Room:
    low: Array
    high: Array

    @property
    def centre(self) -> Array:
        return (self.low + self.high) / 2


class Building:
    """Its corner is the world's origin, with the floor at z = 0."""

    def __init__(self, seed: int, assets: Assets | None = None, lighting: str | None = None) -> None:
        assets = assets or Assets()
        self._random = random = np.random.default_rng([seed, 0])
        self.palette = Palette(random, assets)
        self.lighting = lighting or str(random.choice(list(DAYLIGHT), p=(0.5, 0.2, 0.3)))
        self.daylight = random.uniform(*DAYLIGHT[self.lighting])
        self.sky = assets.panorama(random) * np.float32(self.daylight * 1.5)
        self.height = random.uniform(2.6, 3.8)
        self.fixed = Shapes()
        self.doors: list[Door] = []
        self.walls: list[Wall] = []
        self._lamps: list[Array] = []
        columns, rows = random.integers(2, 4), 2
        xs, ys = (np.cumsum([0, *random.uniform(2.6, 6.5, count)]) for count in (columns, rows))
        self.size = np.array([xs[-1], ys[-1]])
        self.rooms = [
            Room(np.array([xs[i], ys[j]]), np.array([xs[i + 1], ys[j + 1]]))
            for i, j in product(range(columns), range(rows))
        ]
        self._build_walls(xs, ys)
        self._structure = list(self.fixed.footprints)
        shared_floor = self.palette.floor()
        for room in self.rooms:
            self._fit_out(room, shared_floor if random.random() < 0.7 else self.palette.floor())
        self.fixed.level(np.full(2, -2.5), self.size + 2.5, -0.02, self.palette.floor()._replace(shine=0))
        self.atlas = self.palette.atlas()
        self.light = self._light_map()
        self.shade = self._shade_map()

    def shapes(self, time: float = 0.0) -> Shapes:
        return sum((door.shapes(time) for door in self.doors), self.fixed)

    def floor_plan(self, time: float = 0.0) -> list[Footprint]:
        return self.shapes(time).footprints

    def solid_points(self) -> Array:
        """Points on all that a robot can hit, furniture included."""
        return along_lines(line for line in self.floor_plan() if line.blocks_robot)

    def plan_points(self, time: float = 0.0) -> tuple[Array, Array]:
        """Points on the glass and on the walls and doors that stand at a robot's height."""
        lines = self._structure + [line for door in self.doors for line in door.shapes(time).footprints]
        low = [line for line in lines if line.blocks_robot]
        return along_lines(line for line in low if line.glass), along_lines(
            line for line in low if not line.glass
        )

    def _build_walls(self, xs: Array, ys: Array) -> None:
        random, columns, rows = self._random, len(xs) - 1, len(ys) - 1
        # Each wall: its ends, and the grid places on its two sides.
        spans = [((xs[i], ys[j]), (xs[i], ys[j + 1]), (i - 1, j), (i, j))
                 for i, j in product(range(columns + 1), range(rows))]  # fmt: skip
        spans += [((xs[i], ys[j]), (xs[i + 1], ys[j]), (i, j - 1), (i, j))
                  for i, j in product(range(columns), range(rows + 1))]  # fmt: skip
        numbers = {place: n for n, place in enumerate(product(range(columns), range(rows)))}
        links = np.zeros((len(numbers), len(numbers)))
        for *_, one, other in spans:
            if one in numbers and other in numbers:
                links[numbers[one], numbers[other]] = random.uniform(1, 2)
        must_open = minimum_spanning_tree(links).toarray() > 0
        for start, end, one, other in spans:
            inner = one in numbers and other in numbers
            styles = INNER_STYLES if inner else OUTER_STYLES
            style = str(random.choice(list(styles), p=list(styles.values())))
            door_open = False if random.random() < (0.8 if inner else 0.2) else None
            if inner and must_open[numbers[one], numbers[other]]:
                door_open = True
            wall = Wall(self.palette, np.array(start), np.array(end), self.height, style)
            door = wall.build(self.fixed, None if style == "balustrade" and not door_open else door_open)
            self.walls.append(wall)
            self.doors += [door] if door else []
            for near, far in wall.blank:
                for ends in ((near, far), (far, near)):
                    if random.random() < 0.55:
                        hang_lookalike(self.fixed, self.palette, *ends)

    def _fit_out(self, room: Room, floor: Material) -> None:
        random, extent = self._random, room.high - room.low
        self.fixed.level(room.low, room.high, 0, floor)
        self.fixed.level(room.low, room.high, self.height, self.palette.ceiling())
        lamp = np.array([(0.3, 0.3), (0.6, 0.07), (0.07, 0.6), (0.08, 0.08)][random.integers(4)])
        counts = np.ceil(extent / random.uniform(1.8, 3)).astype(int)
        for place in product(*map(range, counts)):
            centre = room.low + (np.array(place) + 0.5) / counts * extent
            self.fixed.level(centre - lamp, centre + lamp, self.height - 0.02, Material(WHITE, glow=9))
            self._lamps.append(centre)
        taken = [door.centre for door in self.doors]
        for _ in range(int(extent.prod() * random.uniform(0.1, 0.7))):
            spot = random.uniform(room.low + 0.65, room.high - 0.65)
            # Doorways and the way from each to the room's middle stay clear.
            aisles = np.linspace(
                room.centre, [d.centre for d in self.doors if self._serves(d, room)] or [room.centre], 8
            )
            clear = np.linalg.norm(aisles - spot, axis=-1).min() > 1.25
            if clear and all(np.hypot(*(spot - other)) > 0.9 for other in taken):
                place_furniture(self.fixed, self.palette, spot, self.height)
                taken.append(spot)

    @staticmethod
    def _serves(door: Door, room: Room) -> bool:
        return bool(((door.centre > room.low - 0.01) & (door.centre < room.high + 0.01)).all())

    def light_cell(self, points: Array) -> Array:
        """Column and row in `light` and `shade` of points on the plan."""
        return ((points + MARGIN) / LIGHT_CELL).astype(np.int32)

    def _light_map(self) -> Array:
        """RGB irradiance over the plan: lamps, and daylight that falls in through outer glass."""
        random, shape = self._random, tuple(self.light_cell(self.size + MARGIN)[::-1])
        pools, windows = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
        for column, row in self.light_cell(np.array(self._lamps)):
            pools[row, column] = 1
        for wall in self.walls:
            middle = wall.at(wall.length / 2)
            if wall.style != "solid" and min(*middle, *(self.size - middle)) < 0.01:
                ends = self.light_cell(np.array([wall.start, wall.at(wall.length)])).tolist()
                cv2.line(windows, ends[0], ends[1], (1.0,))
        pools = cv2.GaussianBlur(pools, (0, 0), random.uniform(6, 11))
        pools = 0.4 + 0.9 * pools / pools.max()
        windows = cv2.GaussianBlur(windows, (0, 0), 14) * 9 * self.daylight
        light = np.full((*shape, 3), self.daylight * 0.7, np.float32)
        for room in self.rooms:
            (left, top), (right, bottom) = self.light_cell(np.array([room.low, room.high]))
            area = np.s_[top:bottom, left:right]
            dim = random.random() < (0.35 if self.lighting == "night" else 0.1)
            level = random.uniform(0.08, 0.3) if dim else random.uniform(0.6, 1.4)
            warmth = np.exp(random.normal(0.05, 0.1) * np.array([1, 0, -1.3]))
            light[area] = pools[area][..., None] * level * warmth + windows[area][..., None] * (0.9, 1, 1.1)
        return cv2.GaussianBlur(light, (0, 0), 1.2)

    def _shade_map(self) -> Array:
        """How much of the light near the floor is blocked by what stands around."""
        blocked = np.zeros(self.light.shape[:2], np.float32)
        for line in self.fixed.footprints:
            if not line.glass and line.bottom < 0.8 and line.top > 0.3:
                ends = self.light_cell(np.array([line.start, line.end])).tolist()
                cv2.line(blocked, ends[0], ends[1], (1.0,))
        return cv2.GaussianBlur(blocked, (0, 0), 2.2).clip(0, 0.7)
