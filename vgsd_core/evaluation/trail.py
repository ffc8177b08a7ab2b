"""Where a robot went and what it faced, for drawing its map and scoring it on a floor plan."""

import cv2
import numpy as np
from scipy.spatial import KDTree

from vgsd_core.arrays import Array
from vgsd_core.evaluation.map_scores import COUNTED_RANGE, map_counts
from vgsd_core.mapping.poses import wrap_angle

MAX_POSES = 4000
PICTURE_SIDE = 640
SIGHT_BIN = np.radians(3)


class Trail:
    def __init__(self) -> None:
        self.poses: list[tuple[float, float, float, float]] = []
        """x, y, the camera's heading, and half its field of view."""
        self._spacing = 0.1

    def add(self, position: Array, heading: float, half_angle: float) -> None:
        if self.poses:
            x, y, before, _ = self.poses[-1]
            if np.hypot(position[0] - x, position[1] - y) + abs(wrap_angle(heading - before)) < self._spacing:
                return
        self.poses.append((position[0], position[1], heading, half_angle))
        if len(self.poses) > MAX_POSES:
            self.poses, self._spacing = self.poses[::2], 2 * self._spacing

    @property
    def path(self) -> Array:
        return np.reshape(self.poses, (-1, 4))[:, :2]

    def score(self, marks: Array, glass: Array, walls: Array) -> dict[str, float]:
        """Coverage counts the plan's glass that the camera faced within 4 m with nothing before it."""
        structure = np.concatenate([glass, walls])
        seen, tree = np.zeros(len(structure), bool), KDTree(structure)
        for x, y, heading, half_angle in self.poses:
            near = np.array(tree.query_ball_point((x, y), COUNTED_RANGE), int)
            offsets = structure[near] - (x, y)
            distance, bearing = (
                np.hypot(*offsets.T),
                wrap_angle(np.arctan2(offsets[:, 1], offsets[:, 0]) - heading),
            )
            bins = ((bearing + np.pi) / SIGHT_BIN).astype(int)
            nearest = np.full(round(2 * np.pi / SIGHT_BIN) + 1, np.inf)
            np.minimum.at(nearest, bins, distance)
            seen[near[(np.abs(bearing) < half_angle) & (distance < nearest[bins] + 0.25)]] = True
        counts = map_counts(marks, glass[seen[: len(glass)]], structure)
        shares = {"map_coverage": ("covered", "glass"), "map_false_marks": ("false", "marks")}
        return {name: counts[part] / counts[whole] for name, (part, whole) in shares.items() if counts[whole]}


def draw_map(marks: Array, path: Array, glass: Array, walls: Array, side: int = PICTURE_SIDE) -> Array:
    """Walls in grey, true glass in pale blue, marks in red and the path in green."""
    everything = np.concatenate([marks, path, glass, walls])
    centre, extent = (everything.min(0) + everything.max(0)) / 2, np.ptp(everything, axis=0).max() + 1.5
    scale = side / extent
    picture = np.full((side, side, 3), 255, np.uint8)

    def pixels(points: Array) -> Array:
        return np.rint((points - centre) * (scale, -scale) + side / 2).astype(np.int32)

    for points, colour, metres in (
        (walls, (130, 130, 130), 0.07),
        (glass, (150, 215, 255), 0.16),
        (marks, (220, 30, 50), 0.06),
    ):
        layer, width = np.zeros((side, side), np.uint8), max(round(metres * scale), 2)
        layer[tuple(pixels(points).T[::-1])] = 1
        picture[cv2.dilate(layer, np.ones((width, width), np.uint8)) > 0] = colour
    cv2.polylines(picture, [pixels(path)], False, (20, 150, 70), 2, cv2.LINE_AA)
    cv2.circle(picture, pixels(path[-1]).tolist(), 5, (20, 150, 70), -1, cv2.LINE_AA)
    bar = 10 ** np.floor(np.log10(extent / 2))
    cv2.line(picture, (10, side - 8), (10 + round(bar * scale), side - 8), (0, 0, 0), 2)
    cv2.putText(
        picture, f"{bar:g} m", (10, side - 14), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (0, 0, 0), 1, cv2.LINE_AA
    )
    return picture
