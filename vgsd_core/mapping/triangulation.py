"""Locating panes from a camera and odometry alone.

A pane's lower edge is level, so one unknown places all of it: how far it lies below the camera.
The floor is the likeliest answer, but kick plates, sills and furniture raise the edge. Each
candidate is projected into earlier views, where the edge and the pane's sides must line up.
"""

from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from vgsd_core.arrays import Array
from vgsd_core.mapping.footing import SHARES, footing_odds
from vgsd_core.mapping.view import BEARING_STEP, View, spread_over

KEYFRAME_STEP, KEYFRAME_TURN, KEYFRAMES = 0.17, 0.3, 14
SHORTEST_BASELINE = 0.08
SHORTEST_RUN = 3
SAMPLES_PER_RUN = 6
CORNER_COLUMNS, CORNER_NOISE = 8, 4.0
# Costs are in log likelihood: a mismatch costs at most OUTLIER, and an unseen point UNSEEN.
OUTLIER, UNSEEN = 3.0, 1.5
GROSS_ERROR = 0.5
FOOT_WEIGHT, SIDE_WEIGHT = 0.7, 0.35
SIDE_NOISE = 0.6
SIDE_ROWS = 12
# A higher edge is a sill or furniture, which a lidar sees, or else a fault of the mask.
HIGHEST_FOOT = 0.38
NEAREST, FARTHEST = 0.5, 10.0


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
    changes = np.flatnonzero(np.concatenate([joined[:1], joined[1:] != joined[:-1], joined[-1:]]))
    first, last = changes[::2], changes[1::2]
    long_enough: Array = last - first + 1 >= SHORTEST_RUN
    return first[long_enough], last[long_enough]


def may_stand_low(view: View) -> Array:
    """Columns whose glass is low enough to matter, at some range that it could have."""
    rise = HIGHEST_FOOT - view.height
    return view.has_glass & (view.foot_slope < max(rise / NEAREST, rise / FARTHEST))


def foot_steps(view: View) -> Array:
    """Where the lower edge jumps between columns, as no level edge would."""
    slope = view.foot_slope
    return np.abs(np.diff(slope)) > 0.004 + 0.05 * np.minimum(np.abs(slope[1:]), np.abs(slope[:-1]))


def foot_corners(view: View, steps: Array) -> Array:
    """Where the lower edge bends between steps: two walls meet, whose edges may differ in height."""
    slope, arm, stretch = view.foot_slope, CORNER_COLUMNS, np.concatenate([[0], steps.cumsum()])
    bend = np.zeros((1, len(steps)), np.float32)
    middle, before, after = np.s_[arm:-arm], np.s_[: -2 * arm], np.s_[2 * arm :]
    bend[0, arm : 1 - arm] = np.abs(slope[before] - 2 * slope[middle] + slope[after]) * (
        stretch[before] == stretch[after]
    )
    sharpest = bend == cv2.dilate(bend, np.ones((1, 2 * arm + 1), np.uint8))
    return (sharpest & (bend > CORNER_NOISE * view.foot_noise[:-1] + 0.01 * np.abs(slope[:-1])))[0]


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

    def locate(self, view: View, rgb: Array | None) -> Panes:
        panes, sides = Panes.none(view.columns), find_sides(view)
        level = np.abs(view.foot_slope) > 0.012
        steps = foot_steps(view)
        first, last = runs_of(may_stand_low(view) & ~view.cut & level, steps | foot_corners(view, steps))
        if len(first):
            self._place_runs(view, rgb, sides, first, last, panes)
        self._remember(view, sides)
        return panes

    def _compared_with(self, view: View) -> list[Keyframe]:
        useful = [
            keyframe for keyframe in self._keyframes
            if view.distance_from(keyframe.view) > SHORTEST_BASELINE and view.turned_from(keyframe.view) < 1.1
        ]  # fmt: skip
        return useful if len(useful) <= 3 else [useful[0], useful[len(useful) // 2], useful[-1]]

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
        self, view: View, rgb: Array | None, sides: Array, first: Array, last: Array, panes: Panes
    ) -> None:
        # Arrays below are runs x samples x candidates.
        sampled = spread_over(first + 1, last - 1, SAMPLES_PER_RUN).T
        slope = view.foot_slope[sampled][..., None]
        drop = view.height * SHARES
        distance, rise = drop / np.abs(slope), np.sign(slope[:, :1]) * drop
        foot_height = view.height + rise[:, 0]
        prior = footing_odds(view, rgb, first, last, foot_height)
        cost = np.zeros_like(prior)
        if earlier := self._compared_with(view):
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
