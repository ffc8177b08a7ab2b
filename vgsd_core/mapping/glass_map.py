"""The bounded store of glass: at most one point in a cell, each with its evidence."""

import numpy as np

from vgsd_core.arrays import Array
from vgsd_core.mapping.poses import apply

POINT = np.dtype([
    ("xy", np.float64, 2),
    ("score", np.float32),  # Evidence for glass.
    ("sigma", np.float32),  # Metres of doubt about where it is.
    ("marked", np.bool_),
    ("seen_from", np.uint64),  # One bit for each direction from which it has been seen.
    ("nearest", np.float32),  # The shortest and longest ranges at which it has been seen.
    ("farthest", np.float32),
    ("odometer", np.float64),  # How far the robot had driven when it last saw this.
], align=True)  # fmt: skip
# Only points within NEAR of the robot are worked on, so time does not grow with the map.
# They are drawn from those within AROUND, so that the whole map is seldom gone through.
NEAR, RESORT_AFTER = 18.0, 2.0
AROUND, RESPREAD_AFTER = 60.0, 40.0
# A full map forgets a little more than it must, so as not to do that again at once.
KEPT_WHEN_FULL = 0.95
CERTAIN = 5.0


def cell_keys(cells: Array) -> Array:
    """N x 2 integer cells as N sortable numbers."""
    return (cells[:, 0] << 32) + cells[:, 1]


class GlassMap:
    def __init__(self, resolution: float, max_cells: int) -> None:
        self.resolution, self._max_cells = resolution, max_cells
        self.frame = ""
        self.near, self._around, self._far = (np.zeros(0, POINT) for _ in range(3))
        self._sorted_at: Array | None = None
        self._spread_at = np.zeros(2)

    @property
    def _tiers(self) -> tuple[Array, ...]:
        return self.near, self._around, self._far

    def __len__(self) -> int:
        return sum(map(len, self._tiers))

    def cells_of(self, xy: Array) -> Array:
        return np.floor(xy / self.resolution).astype(np.int64)

    def centres(self, cells: Array) -> Array:
        return (cells + 0.5) * self.resolution

    def points(self) -> Array:
        return np.concatenate(self._tiers)

    def marked_cells(self, near_only: bool = False) -> Array:
        parts = (self.near,) if near_only else self._tiers
        return self.cells_of(np.concatenate([part["xy"][part["marked"]] for part in parts]))

    def replace(self, points: Array) -> None:
        self.near, self._around, self._far = points, np.zeros(0, POINT), np.zeros(0, POINT)
        self._sorted_at = None

    def centre_on(self, position: Array) -> None:
        if self._sorted_at is not None and np.hypot(*(position - self._sorted_at)) < RESORT_AFTER:
            return
        if self._sorted_at is None or np.hypot(*(position - self._spread_at)) > RESPREAD_AFTER:
            self._spread(position, self._max_cells)
        self._sorted_at = position.copy()
        staying, coming = (np.abs(p["xy"] - position).max(1) < NEAR for p in (self.near, self._around))
        leaving = self.near[~staying & self.near["marked"]]
        self.near = np.concatenate([self.near[staying], self._around[coming]])
        self._around = np.concatenate([self._around[~coming], leaving])
        if len(self) > self._max_cells:
            self._spread(position, max(int(KEPT_WHEN_FULL * self._max_cells) - len(self.near), 0))

    def _spread(self, position: Array, kept: int) -> None:
        """Part the points that are not near by their distance, and keep only the `kept` nearest."""
        points = np.concatenate([self._around, self._far])
        distance = np.abs(points["xy"] - position).max(1)
        if len(points) > kept:
            nearest = np.argsort(distance)[:kept]
            points, distance = points[nearest], distance[nearest]
        self._around, self._far = points[distance < AROUND], points[distance >= AROUND]
        self._spread_at = position.copy()

    def settle(self, added: Array) -> None:
        """Add points, drop those without evidence, and keep the best point of each cell."""
        points = np.concatenate([self.near, added]) if len(added) else self.near
        keys = cell_keys(self.cells_of(points["xy"]))
        order = np.lexsort((-points["score"], ~points["marked"], keys))
        order = order[points["score"].take(order) > 0]
        keys = keys.take(order)
        self.near = points.take(order[np.diff(keys, prepend=keys[:1] - 1) != 0])

    def move_recent(self, correction: Array, since: float) -> None:
        """Carry along the points seen since the odometer read `since`."""
        for part in self._tiers:
            recent = part["odometer"] >= since
            part["xy"][recent] = apply(correction, part["xy"][recent])
        self._sorted_at = None
