"""A mask redrawn on an upright cylinder, where each column is one bearing on the floor.

Lens, pitch and roll end here: all that follows sees only bearings and slopes.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from vgsd_core.arrays import Array
from vgsd_core.mapping.camera import Camera
from vgsd_core.mapping.poses import planar_pose

BEARING_STEP, ELEVATION_STEP = float(np.radians(0.5)), float(np.radians(0.25))
WIDEST, LOWEST, HIGHEST = np.radians([80, -66, 20]).tolist()
# Rows of glass that make a pane, and not a speck.
PANE_ROWS = 7
EDGE_ROWS = 8
SHARP_NOISE, SOFT_NOISE = 0.0015, 0.4


class Cylinder(NamedTuple):
    """Row 0 is the lowest elevation and column 0 the rightmost bearing."""

    pixels: Array
    """Where each cell is in the image, as fractions of its width and height."""
    in_view: Array
    first_bearing: float
    lowest: float


@lru_cache(maxsize=16)
def _half_angle(camera: Camera) -> float:
    """How far off the axis the lens model holds; beyond, polynomials fold back into the image."""
    return float(np.arccos(np.nanmin(camera.resized(64, 48).pixel_rays()[..., 2]))) + 0.03


@lru_cache(maxsize=16)
def _cylinder(camera: Camera, tilt: tuple[float, ...]) -> Cylinder:
    # The lens is evaluated every two degrees and interpolated, so a rocking camera stays cheap.
    step = 4 * BEARING_STEP
    bearings = np.arange(-WIDEST, WIDEST + step / 2, step)
    elevations = np.arange(LOWEST, HIGHEST + step / 2, step)[:, None]
    flat = np.cos(elevations)
    level = np.broadcast_arrays(flat * np.cos(bearings), flat * np.sin(bearings), np.sin(elevations))
    rays = np.stack(level, -1) @ np.reshape(tilt, (3, 3))
    modelled = rays[..., 2] > max(np.cos(_half_angle(camera) + step), 0.05)
    coarse = np.full((*modelled.shape, 2), -1e3, np.float32)
    if modelled.any():
        coarse[modelled] = (camera.project(rays[modelled]) + 0.5) / (camera.width, camera.height)
    near = cv2.dilate((np.abs(coarse - 0.5).max(2) < 0.5).astype(np.uint8), np.ones((3, 3), np.uint8))
    left, top, columns, rows = cv2.boundingRect(near) if near.any() else (0, 0, 3, 3)
    pixels = cv2.warpAffine(
        coarse[top : top + rows, left : left + columns], np.array([[4.0, 0, 0], [0, 8, 0]]),
        (4 * columns - 3, 8 * rows - 7), borderMode=cv2.BORDER_REPLICATE,
    )  # fmt: skip
    return Cylinder(
        pixels, cv2.inRange(pixels, (0, 0), (1, 1)), float(bearings[left]), float(elevations[top, 0])
    )  # type: ignore[call-overload]


def spread_over(first: Array | int, last: Array | int, count: int) -> Array:
    """`count` rows of evenly spaced indices; several times quicker than `linspace` on few values."""
    return (first + 0.5 + np.multiply.outer(np.arange(count) / (count - 1), last - first)).astype(np.intp)


def _sample(image: Array, fractions: Array) -> Array:
    height, width = image.shape[:2]
    source = cv2.transform(fractions, np.array([[width, 0, -0.5], [0, height, -0.5]]))
    return cv2.remap(image, source, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


class View:
    """One frame's glass, seen from a pose whose floor is at z = 0."""

    def __init__(self, camera: Camera, pose: Array, probability: Array) -> None:
        """`probability` is uint8 and covers the camera's image at any resolution."""
        self.position, self.height = pose[:2, 3], float(pose[2, 3])
        self.yaw = float(np.arctan2(pose[1, 2], pose[0, 2]))
        tilt = planar_pose(0, 0, -self.yaw)[:3, :3] @ pose[:3, :3]
        self._cylinder = _cylinder(camera, tuple(tilt.round(4).ravel()))
        in_view = self._cylinder.in_view
        self.rows, self.columns = in_view.shape
        self.bearings = self.yaw + self._cylinder.first_bearing + BEARING_STEP * np.arange(self.columns)
        self.directions = np.column_stack([np.cos(self.bearings), np.sin(self.bearings)])
        # Hairline joints between frameless panes are closed; they come and go between frames.
        self.glass = (
            cv2.morphologyEx(self.redraw(probability), cv2.MORPH_CLOSE, np.ones((1, 3), np.uint8)) & in_view
        )
        self.seen = np.asarray(in_view.any(0))
        self.first_row = in_view.argmax(0)
        """The lowest row in view."""
        self._find_feet()

    def redraw(self, image: Array, step: int = 1) -> Array:
        """The image on every `step`th row and column of the cylinder."""
        return _sample(image, self._cylinder.pixels[::step, ::step])

    def colours_at(self, rgb: Array, rows: Array, columns: Array) -> Array:
        """The frame's colours at fractional cells of the cylinder."""
        x, y = (a.astype(np.float32).reshape(-1, rows.shape[-1]) for a in np.broadcast_arrays(columns, rows))
        pixels = cv2.remap(self._cylinder.pixels, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return _sample(rgb, pixels).reshape(*rows.shape, 3)

    def _find_feet(self) -> None:
        """The foot of a column is the lower edge of its lowest glass."""
        upwards = np.ones((PANE_ROWS, 1), np.uint8)
        solid = cv2.erode(self.glass, upwards, anchor=(0, 0), borderValue=(0,)) > 127
        row, column = solid.argmax(0), np.arange(self.columns)
        self.has_glass = solid[row, column]
        self.foot_row = np.where(self.has_glass, row, self.rows)
        self.cut = self.has_glass & (row <= self.first_row + 2)
        """Columns whose glass runs out of the bottom of the image."""
        rows = (row + np.arange(-EDGE_ROWS, EDGE_ROWS)[:, None]).clip(0, self.rows - 1)
        around = self.glass.take(rows * self.columns + column) / np.float32(255)
        below, above = around[EDGE_ROWS - 1], around[EDGE_ROWS]
        crossing = row - ((above - 0.5) / np.maximum(above - below, 1e-3)).clip(0, 1)
        self.foot_slope = self.slope_at(np.where(self.cut, self.first_row, crossing)).astype(np.float32)
        # A soft edge is the network's own doubt about where the pane ends.
        softness = (around * (1 - around)).sum(0) * ELEVATION_STEP
        self.foot_noise = ((SHARP_NOISE + SOFT_NOISE * softness) * (1 + self.foot_slope**2)).astype(
            np.float32
        )
        self.confidence = 2 * around[EDGE_ROWS:].max(0) - 1
        """From 0 for a mask at its threshold to 1 for a sure one."""

    def slope_at(self, row: Array) -> Array:
        return np.tan(self._cylinder.lowest + row * ELEVATION_STEP)

    def fractional_row(self, slope: Array) -> Array:
        return (np.arctan(slope) - self._cylinder.lowest) / ELEVATION_STEP

    def row_at(self, slope: Array) -> Array:
        return np.rint(self.fractional_row(slope)).astype(np.intp)

    def polar(self, x: Array, y: Array) -> tuple[Array, Array]:
        """The fractional column and the range of points on the plan."""
        x, y = x - float(self.position[0]), y - float(self.position[1])
        cos, sin = float(np.cos(self.yaw)), float(np.sin(self.yaw))
        bearing = np.arctan2(y * cos - x * sin, x * cos + y * sin)
        return (bearing - self._cylinder.first_bearing) / BEARING_STEP, np.sqrt(x * x + y * y) + 1e-6

    def nearest_column(self, column: Array) -> tuple[Array, Array]:
        """A valid index for each fractional column, and whether it is in view."""
        index = np.rint(column).astype(np.intp)
        clipped = np.minimum(np.maximum(index, 0), self.columns - 1)
        return clipped, (index == clipped) & self.seen.take(clipped)

    def columns_near(self, column: Array, distance: Array, metres: float) -> Array:
        """Which columns pass within `metres` of these points."""
        half = (metres / BEARING_STEP / distance).astype(np.intp)
        opens, closes = ((column + offset).clip(0, self.columns) for offset in (-half, half + 1))
        edges = self.columns + 1
        return (np.bincount(opens, minlength=edges) - np.bincount(closes, minlength=edges)).cumsum()[:-1] > 0

    def turned_from(self, other: "View") -> float:
        return abs(math.remainder(self.yaw - other.yaw, math.tau))

    def distance_from(self, other: "View") -> float:
        return math.dist(self.position.tolist(), other.position.tolist())
