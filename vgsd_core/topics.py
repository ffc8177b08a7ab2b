"""What is published, as nested dictionaries that both rclpy and a bag writer can fill in."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from vgsd_core.arrays import Array
from vgsd_core.inference.detection import Detection, overlay
from vgsd_core.mapping.grids import Geometry, occupancy, pane_segments
from vgsd_core.mapping.mapper import Mapper
from vgsd_core.pipeline import Frame

Fields = dict[str, Any]
# Both lie in the band that Nav2's collision monitor takes by default.
CLOUD_HEIGHTS = (0.15, 0.4)
PANE_HEIGHT = 1.2
FLOAT32, TRIANGLE_LIST, DELETE = 7, 11, 2

IMAGE_TOPICS: dict[str, Callable[[Frame, Detection], Array]] = {
    "glass/mask": lambda _, found: found.mask_image,
    "glass/probability": lambda _, found: cv2.convertScaleAbs(found.probability, alpha=255),
    "glass/overlay": lambda frame, found: overlay(frame.rgb, found.mask),
    "glass/reflection": lambda _, found: found.reflection,
}
MAP_TOPICS = {
    "glass/points": "sensor_msgs/msg/PointCloud2",
    "glass/cleared": "sensor_msgs/msg/PointCloud2",
    "glass/grid": "nav_msgs/msg/OccupancyGrid",
    "glass/markers": "visualization_msgs/msg/MarkerArray",
}
LATCHED = ("glass/grid", "glass/markers")


def header_fields(header: Any, frame_id: str | None = None) -> Fields:
    stamp = {"sec": int(header.stamp.sec), "nanosec": int(header.stamp.nanosec)}
    return {"stamp": stamp, "frame_id": header.frame_id if frame_id is None else frame_id}


def xyz(values: Any) -> Fields:
    return dict(zip("xyzw", map(float, values), strict=False))


def image_fields(header: Fields, image: Array) -> Fields:
    encoding = "16UC1" if image.itemsize == 2 else "rgb8" if image.ndim == 3 else "mono8"
    data = np.ascontiguousarray(image).view(np.uint8).ravel()
    height, width = image.shape[:2]
    return {
        "header": header,
        "height": height,
        "width": width,
        "encoding": encoding,
        "step": len(data) // height,
        "data": data,
    }


def cloud_fields(header: Fields, xy: Array, heights: Array) -> Fields:
    points = np.column_stack([np.repeat(xy, len(heights), 0), np.tile(heights, len(xy))]).astype("<f4")
    fields = [
        {"name": name, "offset": 4 * i, "datatype": FLOAT32, "count": 1} for i, name in enumerate("xyz")
    ]
    return {
        "header": header, "height": 1, "width": len(points), "fields": fields, "point_step": 12,
        "row_step": 12 * len(points), "is_dense": True, "data": points.view(np.uint8).ravel(),
    }  # fmt: skip


class MapMessages:
    """The map's topics, stamped with the frame that last changed or confirmed it."""

    def __init__(self, mapper: Mapper) -> None:
        self._mapper = mapper
        self.reference: tuple[str, Geometry] | None = None
        """The frame and geometry of the robot's own map, which the grid then shares."""
        self._sent: dict[str, object] = {}

    def resend(self, topic: str) -> None:
        self._sent.pop(topic, None)

    def fields(self, topic: str, frame_header: Any) -> Fields | None:
        """None for a latched topic that has not changed."""
        mapper = self._mapper
        assert mapper.placement is not None
        header, floor_z = header_fields(frame_header, mapper.map.frame), mapper.placement.floor_z
        if topic == "glass/points":
            return cloud_fields(header, mapper.points, floor_z + np.array(CLOUD_HEIGHTS))
        if topic == "glass/cleared":
            return cloud_fields(header, mapper.cleared, floor_z + np.array(CLOUD_HEIGHTS[:1]))
        geometry = Geometry.window(mapper.position, mapper.map.resolution)
        if self.reference and self.reference[0] == mapper.map.frame:
            geometry = self.reference[1]
        state = (mapper.revision, mapper.map.frame, geometry)
        if self._sent.get(topic) == state:
            return None
        self._sent[topic] = state
        return (
            self._grid(header, geometry, floor_z) if topic == "glass/grid" else self._markers(header, floor_z)
        )

    def _grid(self, header: Fields, geometry: Geometry, floor_z: float) -> Fields:
        glass_map = self._mapper.map
        grid = occupancy(geometry, glass_map.centres(glass_map.marked_cells()), glass_map.resolution)
        turn = xyz((0, 0, np.sin(geometry.yaw / 2), np.cos(geometry.yaw / 2)))
        info = {
            "map_load_time": header["stamp"], "resolution": float(geometry.resolution),
            "width": geometry.width, "height": geometry.height,
            "origin": {"position": xyz((geometry.x, geometry.y, floor_z)), "orientation": turn},
        }  # fmt: skip
        return {"header": header, "info": info, "data": grid.ravel()}

    def _markers(self, header: Fields, floor_z: float) -> Fields:
        corners = [
            xyz((*ends[end], floor_z + raised * PANE_HEIGHT))
            for ends in pane_segments(self._mapper.points, self._mapper.map.resolution)
            for end, raised in ((0, 0), (1, 0), (1, 1), (0, 0), (1, 1), (0, 1))
        ]
        marker = {
            "header": header, "ns": "panes", "type": TRIANGLE_LIST, "action": 0 if corners else DELETE,
            "pose": {"orientation": xyz((0, 0, 0, 1))}, "scale": xyz((1, 1, 1)), "points": corners,
            "color": {"r": 0.0, "g": 0.8, "b": 1.0, "a": 0.4},
        }  # fmt: skip
        return {"markers": [marker]}
