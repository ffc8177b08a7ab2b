"""Placing glass whose lower edge is out of the image, by carrying on the wall that it belongs to."""

from typing import NamedTuple

import numpy as np

from vgsd_core.arrays import Array
from vgsd_core.mapping.planes import Solids
from vgsd_core.mapping.triangulation import Panes, runs_of
from vgsd_core.mapping.view import BEARING_STEP, View, spread_over

SHARP = 0.15
FEWEST_COLUMNS, END_COLUMNS = 6, 8
# How far past the unseen floor a wall is looked for, and how far it is carried past its last sign.
SURROUNDINGS, REACH = 1.2, 0.8
WIDEST_PANE = 2.0
NEAREST, SHORTEST = 0.15, 0.3
STRAIGHT_WITHIN, SPACING = 0.06, 0.07
DIRECTIONS, FEWEST_SIGNS = 32, 5
# The best wall must have this many times the signs of any that runs another way.
LEAD = 1.3


class _Signs(NamedTuple):
    """Where glass, frames and walls are known to stand, from the camera."""

    xy: Array
    column: Array
    distance: Array
    is_glass: Array


def extend_panes(view: View, panes: Panes, marks: Array, solids: Solids | None) -> None:
    """`marks` are known glass, in the view's world."""
    unplaced = view.cut & np.isnan(panes.distance)
    if unplaced.sum() < FEWEST_COLUMNS:
        return
    # The floor at the bottom of the image is seen through the pane, so the pane is nearer.
    farthest = view.height / np.maximum(-view.foot_slope, 0.1) + 0.1
    located = np.flatnonzero(panes.sigma < SHARP)
    glass = np.concatenate([view.directions[located] * panes.distance[located, None], marks - view.position])
    signs = _signs(view, glass, solids.outline if solids else glass[:0], farthest[unplaced].max())
    if len(signs.xy) < FEWEST_SIGNS:
        return
    # Known glass explains its own columns. Else an open door would carry its wall across the doorway.
    column, in_view = view.nearest_column(signs.column)
    known = signs.is_glass & in_view & (signs.distance < farthest[column])
    unplaced &= ~view.columns_near(column[known], signs.distance[known], 0.6 * SPACING)
    for first, last in zip(*runs_of(unplaced, np.zeros(view.columns - 1, bool)), strict=True):
        run = np.arange(first, last + 1)
        if len(run) >= FEWEST_COLUMNS and len(wall := _wall_of(view, signs, run, farthest[run])):
            distance, beyond = _along_wall(view.directions[run], wall)
            fits = (distance > NEAREST) & (distance < farthest[run]) & (beyond < REACH)
            panes.distance[run[fits]], panes.sigma[run[fits]] = distance[fits], 0.08 + 0.1 * beyond[fits]


def _signs(view: View, glass: Array, solid: Array, farthest: float) -> _Signs:
    """One sign to a cell, so that their number measures a wall's length."""
    xy = np.concatenate([glass, solid])
    near = np.flatnonzero(np.hypot(*xy.T) < farthest + SURROUNDINGS)
    near = near[np.unique(np.floor(xy[near] / SPACING) @ (1, 1e4), return_index=True)[1]]
    return _Signs(xy[near], *view.polar(*(xy[near] + view.position).T), near < len(glass))


def _wall_of(view: View, signs: _Signs, run: Array, farthest: Array) -> Array:
    """The signs of the one straight wall that can hold this run of glass; none if that is in doubt."""
    xy = signs.xy
    at_end = np.abs(signs.column - run[[0, -1], None]) < END_COLUMNS + SPACING / BEARING_STEP / signs.distance
    at_end &= signs.distance < farthest[[0, -1], None]
    pivots = np.where(at_end, signs.distance, np.inf).argmin(1)[at_end.any(1)]
    if not len(pivots):
        return xy[:0]
    origin = xy[pivots].repeat(DIRECTIONS, 0)
    along = np.tile(xy[spread_over(0, len(xy) - 1, DIRECTIONS)], (len(pivots), 1)) - origin
    length = np.hypot(*along.T)
    normals = along[:, ::-1] * (1, -1) / np.maximum(length, 1e-6)[:, None]
    offsets = (normals * origin).sum(1, keepdims=True)
    on_line = np.abs(normals @ xy.T - offsets) < STRAIGHT_WITHIN
    with np.errstate(divide="ignore", invalid="ignore"):
        distance = offsets / (normals @ view.directions[run].T)
    possible = ((distance > NEAREST) & (distance < farthest)).mean(1) > 0.7
    # A pane that does not leave the view ends at a frame, a wall or other glass.
    leaves = (run[0] < END_COLUMNS, run[-1] >= view.columns - END_COLUMNS)
    held = ((on_line[:, None] & at_end).any(2) | leaves).all(1)
    score = on_line.sum(1) * ((length > SHORTEST) & possible & held)
    best = score.argmax()
    rivals = score[np.abs(normals @ normals[best]) < 0.9]
    return xy[on_line[best]] if score[best] >= max(FEWEST_SIGNS, LEAD * rivals.max(initial=0)) else xy[:0]


def _along_wall(rays: Array, wall: Array) -> tuple[Array, Array]:
    """Where each ray meets the wall's line, and how far that is past what the wall's signs span."""
    centre = wall.mean(0)
    normal, direction = np.linalg.eigh((wall - centre).T @ (wall - centre))[1].T
    with np.errstate(divide="ignore", invalid="ignore"):
        distance = centre @ normal / (rays @ normal)
        gaps = (rays @ direction * distance)[:, None] - wall @ direction
    before, after = (np.where(side >= 0, side, np.inf).min(1) for side in (gaps, -gaps))
    nearest = np.minimum(before, after)
    return distance, np.where(before + after < WIDEST_PANE, nearest / 2, nearest)
