"""Locating panes from a camera and odometry alone.

A pane's lower edge is level, so one unknown places all of it: how far it lies below the camera.
The floor is the likeliest answer, but kick plates, sills and furniture raise the edge. Each
candidate is projected into earlier views, where the edge and the pane's sides must line up.
"""

from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vgsd_core.arrays import Array
from vgsd_core.mapping.view import BEARING_STEP, View

# Candidate drops from the camera to the edge, as shares of the camera's height.
SHARES = (1.03 ** np.arange(1, -75, -1)).astype(np.float32)
KEYFRAME_STEP, KEYFRAME_TURN, KEYFRAMES = 0.17, 0.3, 14
COMPARED_VIEWS = 5
SHORTEST_BASELINE = 0.08
SHORTEST_RUN = 3
SAMPLES_PER_RUN = 6
# Costs are in log likelihood: a mismatch costs at most OUTLIER, and an unseen point UNSEEN.
OUTLIER, UNSEEN = 3.0, 1.5
GROSS_ERROR = 0.5
FLOOR_SHARE, PLATE_SHARE, HIGH_SHARE = 0.6, 0.33, 0.07
FOOT_WEIGHT, SIDE_WEIGHT = 2.5, 0.7
SIDE_NOISE = 0.6
SIDE_ROWS = 12
HIGHEST_FOOT = 0.36


@dataclass
class Panes:
    """For each column of a view, the nearest pane."""

    distance: Array
    """NaN where none was located."""
    sigma: Array
    """One standard deviation of the distance."""
    assumed: Array
    """True where only the guess that the pane stands on the floor places it."""

    @classmethod
    def none(cls, columns: int) -> "Panes":
        return cls(np.full(columns, np.nan), np.full(columns, np.inf), np.zeros(columns, bool))


def runs_of(member: Array, breaks: Array) -> tuple[Array, Array]:
    """First and last columns of each stretch; `breaks[i]` parts column i from the next."""
    joined: Array = member[:-1] & member[1:] & ~breaks
    first, last = (
        np.flatnonzero(member & ~np.r_[False, joined]),
        np.flatnonzero(member & ~np.r_[joined, False]),
    )
    long_enough: Array = last - first + 1 >= SHORTEST_RUN
    return first[long_enough], last[long_enough]


def foot_steps(view: View) -> Array:
    """Where the lower edge jumps between columns, as no level edge would."""
    slope = view.foot_slope
    return np.abs(np.diff(slope)) > 0.004 + 0.05 * np.minimum(np.abs(slope[1:]), np.abs(slope[:-1]))


class Keyframe(NamedTuple):
    view: View
    sides: Array
    """2 x columns: the nearest right-hand and left-hand side of a pane, as fractional columns."""


def find_sides(view: View) -> Array:
    """2 x columns of bool: where a pane ends to the right and to the left, within the view."""
    row, column = np.minimum(view.foot_row + SIDE_ROWS, view.rows - 1), np.arange(view.columns)
    here = view.has_glass & (view.glass[row, column] > 127)
    sides = []
    for offset in (-1, 1):
        beside, further = ((column + n * offset).clip(0, view.columns - 1) for n in (1, 3))
        in_view = view.seen[further] & (view.first_row[further] < row) & (further == column + 3 * offset)
        sides.append(here & in_view & (view.glass[row, beside] <= 127))
    return np.array(sides)


class Triangulator:
    """Remembers one camera's recent views."""

    def __init__(self) -> None:
        self._keyframes: deque[Keyframe] = deque(maxlen=KEYFRAMES)

    def clear(self) -> None:
        self._keyframes.clear()

    def locate(self, view: View) -> Panes:
        panes, sides = Panes.none(view.columns), find_sides(view)
        earlier = self._compared_with(view)
        level = np.abs(view.foot_slope) > 0.012
        first, last = runs_of(view.has_glass & ~view.cut & level, foot_steps(view))
        if len(first):
            self._place_runs(view, sides, earlier, first, last, panes)
        self._remember(view, sides)
        return panes

    def _compared_with(self, view: View) -> list[Keyframe]:
        useful = [
            keyframe for keyframe in self._keyframes
            if view.distance_from(keyframe.view) > SHORTEST_BASELINE and view.turned_from(keyframe.view) < 1.1
        ]  # fmt: skip
        spread = np.unique(np.linspace(0, len(useful) - 1, COMPARED_VIEWS).round().astype(int))
        return [useful[index] for index in spread] if useful else []

    def _remember(self, view: View, sides: Array) -> None:
        if self._keyframes:
            latest = self._keyframes[-1].view
            if view.distance_from(latest) < KEYFRAME_STEP and view.turned_from(latest) < KEYFRAME_TURN:
                return
        nearest = np.full((2, view.columns), -1e3, np.float32)
        for hand, found in enumerate(map(np.flatnonzero, sides)):
            if len(found):
                nearest[hand] = found[np.searchsorted((found[1:] + found[:-1]) / 2, np.arange(view.columns))]
        self._keyframes.append(Keyframe(view, nearest))

    def _place_runs(
        self, view: View, sides: Array, earlier: list[Keyframe], first: Array, last: Array, panes: Panes
    ) -> None:
        # Arrays below are runs x samples x candidates.
        sampled = np.rint(np.linspace(first + 1, last - 1, SAMPLES_PER_RUN, axis=1)).astype(np.intp)
        slope = view.foot_slope[sampled][..., None]
        drop = view.height * SHARES
        distance, rise = drop / np.abs(slope), np.sign(slope[:, :1]) * drop
        foot_height = view.height + rise[:, 0]
        prior = _foot_prior(foot_height, view.height)
        cost = np.zeros_like(prior)
        if earlier:
            ends = np.stack([_side_near(sides[0], first), _side_near(sides[1], last)], 1)
            bearing_columns = np.concatenate([sampled, ends.clip(0)], 1)
            reach = np.concatenate([distance, distance[:, [0, -1]]], 1)
            x, y = (
                float(view.position[axis])
                + view.directions[bearing_columns, axis, None].astype(np.float32) * reach
                for axis in (0, 1)
            )
            # Errors along one edge are far from independent, so even a long run counts as a few.
            independent = np.minimum((last - first + 1) / 12, 2)[:, None]
            noise = view.foot_noise[sampled][..., None]
            for keyframe in earlier:
                foot, side = _mismatch(keyframe, x, y, view.height + rise, noise)
                cost += FOOT_WEIGHT * independent * foot.mean(1) + SIDE_WEIGHT * (
                    side * (ends >= 0)[..., None]
                ).sum(1)
        belief = prior * np.exp(cost.min(1, keepdims=True) - cost)
        belief /= belief.sum(1, keepdims=True)
        offset = np.log(SHARES) - np.log(SHARES[belief.argmax(1)])[:, None]
        peak = belief * (np.abs(offset) < 0.1)
        centre = (peak * offset).sum(1) / peak.sum(1)
        spread = np.sqrt((belief * np.minimum(np.abs(offset - centre[:, None]), GROSS_ERROR) ** 2).sum(1))
        shares = SHARES[belief.argmax(1)] * np.exp(centre)
        for start, stop, share, doubt in zip(first, last + 1, shares, spread, strict=True):
            steepness = np.abs(view.foot_slope[start:stop])
            found = view.height * share / steepness
            # A higher edge is a sill or furniture, which a lidar sees, or else a fault of the mask.
            if view.height + view.foot_slope[start] * found[0] > HIGHEST_FOOT:
                continue
            panes.distance[start:stop] = found
            panes.sigma[start:stop] = found * np.hypot(doubt, view.foot_noise[start:stop] / steepness)
            panes.assumed[start:stop] = doubt > 0.1 and share > 0.85 and view.foot_slope[start] < 0


def _side_near(sides: Array, columns: Array) -> Array:
    """The column of a pane's side within two of each given column, or -1."""
    candidates = (columns[:, None] + np.array([0, -1, 1, -2, 2])).clip(0, len(sides) - 1)
    found = sides[candidates]
    return np.where(found.any(1), candidates[np.arange(len(columns)), found.argmax(1)], -1)


def _foot_prior(foot_height: Array, camera_height: float) -> Array:
    """Most panes start at the floor or on a thin frame, some on a kick plate, and a few anywhere."""
    on_floor = (
        FLOOR_SHARE / 0.07 * np.exp(-0.5 * ((foot_height - 0.015) / (0.022 + 0.008 * camera_height)) ** 2)
    )
    raised = np.where(foot_height < 0.35, PLATE_SHARE / 0.35, HIGH_SHARE / 0.7) * (foot_height > 0)
    return (on_floor + raised) * SHARES + 1e-9


def _mismatch(keyframe: Keyframe, x: Array, y: Array, z: Array, noise: Array) -> tuple[Array, Array]:
    """How badly candidate edge points, and then the two side points, fit an earlier view."""
    view = keyframe.view
    column, distance = view.polar(x, y)
    index, in_view = view.nearest_column(column)
    edge, slope = index[:, :-2], (z - view.height) / distance[:, :-2]
    error = (slope - view.foot_slope.take(edge)) / (noise + view.foot_noise.take(edge)) * 1.4
    foot = np.where(view.has_glass.take(edge), np.minimum(0.5 * error**2, OUTLIER), OUTLIER)
    below_image = slope < view.slope_at(view.first_row + 2).take(edge)
    foot = np.where(in_view[:, :-2] & ~below_image, foot, UNSEEN)
    error = (column[:, -2:] - keyframe.sides[np.arange(2)[:, None], index[:, -2:]]) / SIDE_NOISE
    error /= 1 + noise[:, [0, -1]] / BEARING_STEP / 2
    return foot, np.where(in_view[:, -2:], np.minimum(0.5 * error**2, OUTLIER), UNSEEN)
