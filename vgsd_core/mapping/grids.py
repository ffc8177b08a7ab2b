"""The glass map as an occupancy grid, as line segments, and in map_server's files."""

from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import yaml

from vgsd_core.arrays import Array
from vgsd_core.errors import InputError
from vgsd_core.files import read_yaml
from vgsd_core.mapping.poses import apply, invert, planar_pose
from vgsd_core.photos import read_photo, write_image

OCCUPIED, UNKNOWN = 100, -1
WINDOW_METRES, WINDOW_STEP_CELLS = 20.0, 40
MAX_SIDE = 8000
# Grey levels in map_server images. It reads the first as occupied and the last as unknown.
GLASS_GREY, WALL_GREY, UNKNOWN_GREY = 0, 100, 205


class Geometry(NamedTuple):
    resolution: float
    width: int
    height: int
    x: float
    y: float
    yaw: float = 0.0

    @classmethod
    def of_message(cls, info: Any) -> "Geometry":
        at, turn = info.origin.position, info.origin.orientation
        return cls(
            info.resolution, info.width, info.height, at.x, at.y, float(2 * np.arctan2(turn.z, turn.w))
        )

    @classmethod
    def window(cls, centre: Array, resolution: float) -> "Geometry":
        """Around the robot, moving in steps so that it seldom changes."""
        side = round(WINDOW_METRES / resolution)
        x, y = (np.rint(centre / resolution / WINDOW_STEP_CELLS) * WINDOW_STEP_CELLS - side // 2) * resolution
        return cls(resolution, side, side, float(x), float(y))

    @classmethod
    def around(cls, points: Array, resolution: float) -> "Geometry":
        """All the points and a metre more, in coarser cells if the image would be huge."""
        resolution *= int((np.ptp(points, axis=0).max() + 2) / resolution / MAX_SIDE) + 1
        low, high = np.floor((points.min(0) - 1) / resolution), np.ceil((points.max(0) + 1) / resolution)
        width, height = (high - low).astype(int).tolist()
        return cls(resolution, width, height, *(low * resolution).round(6).tolist())

    def cells(self, points: Array) -> Array:
        """Column and row of each point that is inside."""
        local = apply(invert(planar_pose(self.x, self.y, self.yaw)), points)
        cells = np.floor(local / self.resolution).astype(np.int64)
        return cells[((cells >= 0) & (cells < (self.width, self.height))).all(1)]

    def centres(self, chosen: Array) -> Array:
        """The points of the true cells in a height x width array."""
        return apply(
            planar_pose(self.x, self.y, self.yaw), (np.argwhere(chosen)[:, ::-1] + 0.5) * self.resolution
        )


def occupancy(geometry: Geometry, marks: Array, resolution: float) -> Array:
    """Height x width int8. What is not glass is unknown, never free."""
    grid = np.full((geometry.height, geometry.width), UNKNOWN, np.int8)
    parts = min(int(np.ceil(resolution / geometry.resolution - 0.01)), 10)
    offsets = (np.mgrid[:parts, :parts].reshape(2, -1).T + 0.5 - parts / 2) * resolution / parts
    column, row = geometry.cells((marks[:, None] + offsets).reshape(-1, 2)).T
    grid[row, column] = OCCUPIED
    return grid


def pane_segments(marks: Array, resolution: float) -> Array:
    """N x 2 x 2: straight stretches of marks, for display."""
    if not len(marks):
        return np.zeros((0, 2, 2))
    geometry = Geometry.around(marks, resolution)
    image = (occupancy(geometry, marks, resolution) == OCCUPIED).astype(np.uint8)
    image = cv2.dilate(image, np.ones((2, 2), np.uint8), anchor=(1, 1))
    lines = cv2.HoughLinesP(image, 1.5, np.pi / 90, threshold=8, minLineLength=4, maxLineGap=3)
    ends = np.zeros((0, 2, 2)) if lines is None else lines.reshape(-1, 2, 2)
    return ends * geometry.resolution + (geometry.x, geometry.y)


def write_plan(path: Path, geometry: Geometry, glass: Array, walls: Array | None = None) -> None:
    """Write a map_server YAML file and the PGM beside it."""
    image = np.full((geometry.height, geometry.width), UNKNOWN_GREY, np.uint8)
    for points, grey in ((walls, WALL_GREY), (glass, GLASS_GREY)):
        if points is not None:
            column, row = geometry.cells(points).T
            image[row, column] = grey
    write_image(path.with_suffix(".pgm"), image[::-1])
    description = {
        "image": path.with_suffix(".pgm").name,
        "mode": "trinary",
        "resolution": geometry.resolution,
        "origin": [geometry.x, geometry.y, geometry.yaw],
        "negate": 0,
        "occupied_thresh": 0.65,
        "free_thresh": 0.19,
    }
    path.write_text(yaml.safe_dump(description, sort_keys=False, default_flow_style=None))


def read_plan(path: Path) -> tuple[Array, Array]:
    """Points of glass (black) and of walls (mid grey) in a map_server file."""
    content = read_yaml(path)
    try:
        grey = read_photo(path.parent / content["image"])[::-1].mean(2)
        grey = 255 - grey if int(content.get("negate", 0)) else grey
        x, y, yaw = map(float, content["origin"])
        geometry = Geometry(float(content["resolution"]), grey.shape[1], grey.shape[0], x, y, yaw)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a usable map_server file: {error}") from error
    return geometry.centres(grey < 50), geometry.centres((grey >= 50) & (grey < 180))
