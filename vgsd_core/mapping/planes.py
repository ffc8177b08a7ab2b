"""Locating panes with a depth camera or a lidar, through the frame and wall around them."""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from vgsd_core.arrays import Array
from vgsd_core.mapping.camera import Camera
from vgsd_core.mapping.triangulation import HIGHEST_FOOT, Panes, foot_steps, may_stand_low, runs_of
from vgsd_core.mapping.view import View, spread_over

DEPTH_GRID = (160, 40)
"""Columns and rows of a depth image that are used."""
SOLID_HEIGHTS = (0.07, 2.6)
BESIDE_COLUMNS, FEWEST_COLUMNS = 10, 8
# A plane would not improve on ranges as sharp as this.
SHARP_ENOUGH = 0.05
ANCHORS = 12
POST_COLUMNS, POST_DEPTH = 15, 0.3
UNSUPPORTED_FOOT = 0.1
UNCHECKED_READINGS = 14
STANDING_SHARE = 0.6
LEAST_SCORE = 0.45
OUTLINE_RANGE, FAR = 4.0, 50.0
_ONE, _OTHER = np.triu_indices(ANCHORS, 1)


@lru_cache(maxsize=8)
def _depth_samples(camera: Camera) -> tuple[Array, Array, Array]:
    sides = zip((camera.width, camera.height), DEPTH_GRID, strict=True)
    columns, rows = np.meshgrid(*(np.linspace(0, size - 1, min(n, size)).astype(int) for size, n in sides))
    rays = camera.rays(np.column_stack([columns.ravel(), rows.ravel()]))
    return rows.ravel(), columns.ravel(), (rays / rays[:, 2:]).astype(np.float32)


def depth_points(depth: Array, camera: Camera) -> Array:
    """N x 3 in the depth camera's optical frame, from millimetres (integers) or metres."""
    rows, columns, rays = _depth_samples(camera)
    metres = depth[rows, columns].astype(np.float32) * np.float32(0.001 if depth.dtype.kind == "u" else 1)
    valid = np.flatnonzero((metres > 0.1) & (metres < FAR) & np.isfinite(rays[:, 0]))
    return rays.take(valid, 0) * metres.take(valid)[:, None]


def scan_points(ranges: Array, first_angle: float, step: float, nearest: float, farthest: float) -> Array:
    valid = np.flatnonzero((ranges > max(nearest, 0)) & (ranges < min(farthest, FAR)))
    angles = first_angle + step * valid
    return np.column_stack([np.cos(angles), np.sin(angles), np.zeros(len(valid))]) * ranges[valid, None]


class Solids(NamedTuple):
    """What range sensors found in each column of a view."""

    nearest: Array
    """Range to the nearest reading at the robot's height; NaN with none."""
    opaque: Array
    """Range to the nearest reading that is not seen through glass."""
    support: Array
    """The same, with thin frames that the mask covers: all that may hold a pane."""
    outline: Array
    """N x 2 from the camera: the nearest reading of each column, and the readings outside the view."""


def find_solids(view: View, points: Array, robot_height: float) -> Solids:
    """`points` is N x 3 in the view's world frame."""
    standing = np.flatnonzero((points[:, 2] > SOLID_HEIGHTS[0]) & (points[:, 2] < SOLID_HEIGHTS[1]))
    x, y, z = points.take(standing, 0).T.astype(np.float32, order="C")
    column, distance = view.polar(x, y)
    index, in_view = view.nearest_column(column)
    aside = points[standing[~in_view & (distance < OUTLINE_RANGE)], :2] - view.position
    index, distance, z = index[in_view], distance[in_view], z[in_view]
    row = view.row_at((z - view.height) / distance)
    row = np.maximum(row, view.first_row[index]).clip(0, view.rows - 1)
    through_glass = view.glass[row, index] > 127

    def nearest(chosen: Array) -> Array:
        ranges = np.full(view.columns, np.inf, np.float32)
        np.minimum.at(ranges, index[chosen], distance[chosen])
        ranges[np.isinf(ranges)] = np.nan
        return ranges

    low, opaque = nearest(z < max(robot_height, 1.0)), nearest(~through_glass)
    # Masks often cover a thin frame; its readings stand out in front of their neighbours.
    everything = nearest(np.ones(len(z), bool))
    filled = np.fmax(everything, 0)[None]
    behind = cv2.morphologyEx(filled, cv2.MORPH_CLOSE, np.ones((1, POST_COLUMNS), np.uint8))[0]
    support = np.where(behind - everything > POST_DEPTH, everything, opaque)
    # Sensors with coarser beams than our columns leave gaps that hide nothing.
    low[1:-1] = np.where(np.isnan(low[1:-1]), np.fmin(low[:-2], low[2:]), low[1:-1])
    found = np.flatnonzero(everything < OUTLINE_RANGE)
    outline = np.concatenate([view.directions[found] * everything[found, None], aside])
    return Solids(low, opaque, support, outline)


def fit_planes(view: View, solids: Solids, panes: Panes, max_range: float) -> None:
    """Replace the camera's estimate wherever an upright plane fits the readings around a pane."""
    steps = foot_steps(view) & ~view.cut[1:] & ~view.cut[:-1]
    for first, last in zip(*runs_of(may_stand_low(view), steps), strict=True):
        pending = [(first, last + 1)]
        while pending:  # A run may turn a corner, so what one plane leaves is tried again.
            start, stop = pending.pop()
            if stop - start < FEWEST_COLUMNS or panes.sigma[start:stop].max() < SHARP_ENOUGH:
                continue
            if covered := _fit_plane(view, solids, panes, start, stop, max_range):
                pending += [(start, covered[0]), (covered[1], stop)]


def _fit_plane(
    view: View, solids: Solids, panes: Panes, start: int, stop: int, max_range: float
) -> tuple[int, int] | None:
    run, support = np.arange(start, stop), solids.support
    slope, noise = view.foot_slope[run], view.foot_noise[run]
    # A pane cannot stand beyond the floor that is seen through its lower edge.
    farthest = view.height / np.maximum(-slope - 2.5 * noise, view.height / FAR) + 0.08
    around = np.arange(max(start - BESIDE_COLUMNS, 0), min(stop + BESIDE_COLUMNS, view.columns))
    around = around[support[around] < np.minimum(1.25 * farthest[(around - start).clip(0, len(run) - 1)], 8)]
    if len(around) < 2 or support[around].min() > max_range:
        return None
    rays = view.directions.astype(np.float32)
    points = rays[around] * support[around, None]
    anchors = points[spread_over(0, len(points) - 1, ANCHORS)]
    along = anchors[_OTHER] - anchors[_ONE]
    length = np.hypot(*along.T)
    apart = np.flatnonzero(length > 0.3)
    if not len(apart):
        return None
    normals = along[apart, ::-1] * np.array([1, -1], np.float32) / length[apart, None]
    offsets = (normals * anchors[_ONE[apart]]).sum(1)
    inliers = np.abs(normals @ points.T - offsets[:, None]) < 0.07 + 0.004 * support[around] ** 2
    with np.errstate(divide="ignore", invalid="ignore"):
        distance = offsets[:, None] / (normals @ rays[start:stop].T)
    # The plane holds between its outermost readings, and a little beyond.
    rightmost, leftmost = around[inliers.argmax(1)], around[::-1][inliers[:, ::-1].argmax(1)]
    held = (
        (run >= rightmost[:, None] - 4)
        & (run <= leftmost[:, None] + 4)
        & (distance > 0.1)
        & (distance < farthest)
    )
    distance = np.where(held, distance, 0)
    # The pane's lower edge must come out level.
    foot, visible = view.height + slope * distance, held & ~view.cut[run]
    checked, readings = visible.sum(1, np.float32), inliers.sum(1)
    mean_foot = ((foot * visible).sum(1) / np.maximum(checked, 1))[:, None]
    askew = visible & (np.abs(foot - mean_foot) > 0.02 + 1.5 * noise * distance)
    held &= ~askew
    columns = held.sum(1)
    contradicted = np.abs(distance - panes.distance[run]) > 0.15 + 3 * panes.sigma[run]
    # Something solid that shows behind the plane, and not through glass, means an opening.
    opening = solids.opaque[run] > 1.04 * distance + 0.25
    share = (held * (np.int8(1) - contradicted - np.int8(2) * opening) - askew).sum(1) / len(run)
    # A raised pane stands on something, which the sensor must have found.
    found = held & (np.abs(solids.opaque[run] - distance) < 0.1 + 0.03 * distance)
    standing = (found.sum(1) > STANDING_SHARE * columns) & (mean_foot[:, 0] < HIGHEST_FOOT)
    share *= standing | (mean_foot[:, 0] < UNSUPPORTED_FOOT)
    # Any two readings fit a plane; with no lower edge to check it against, it takes many more.
    share *= (checked > 0.3 * columns) | (readings >= UNCHECKED_READINGS)
    score = share * (1 + 0.15 * np.log1p(readings) - 0.3 * np.abs(mean_foot[:, 0]))
    best = int(score.argmax())
    if score[best] < LEAST_SCORE:
        return None
    located = run[held[best]]
    panes.distance[located] = distance[best, held[best]]
    facing = np.abs(view.directions[located] @ normals[best])
    panes.sigma[located] = (0.025 + 0.002 * panes.distance[located] ** 2) / np.maximum(facing, 0.3)
    panes.assumed[located] = False
    return int(located[0]), int(located[-1]) + 1
