"""The latest calibration and range readings, matched to a frame when it is mapped."""

from collections import deque
from pathlib import Path
from typing import Any

import numpy as np

from vgsd_core.arrays import Array
from vgsd_core.errors import InputError
from vgsd_core.images import decode_depth
from vgsd_core.mapping.camera import Camera
from vgsd_core.mapping.planes import depth_points, scan_points
from vgsd_core.mapping.transforms import stamp_of

MATCH_SECONDS = 0.15
KEPT_READINGS = 48


class Calibration:
    def __init__(self, topic: str, rectified: bool = False, file: str = "") -> None:
        self._topic, self._rectified = topic, rectified
        self._fixed = Camera.from_file(Path(file).expanduser(), rectified) if file else None
        self.info: Any = None

    def add(self, info: Any) -> None:
        self.info = info

    def camera(self, width: int, height: int) -> Camera:
        """The camera that took an image of this size."""
        if self._fixed is None and self.info is None:
            raise InputError(f"{self._topic}, or the calibration_file parameter")
        try:
            camera = self._fixed or Camera.from_info(self.info, self._rectified)
        except InputError as error:
            raise InputError(f"a usable {self._topic}: {error}") from error
        # A scaled copy of the calibrated image is fine; another shape could be any crop.
        if abs(camera.width * height / (camera.height * width) - 1) > 0.01:
            raise InputError(
                f"{self._topic} that matches: it is for {camera.width} x {camera.height}, "
                f"but the image is {width} x {height}"
            )
        return camera.resized(width, height)


class Readings:
    """Recent messages of one range sensor; only those that a frame needs are decoded."""

    def __init__(self, calibration: Calibration | None = None) -> None:
        """A depth camera has a calibration, and a lidar has none."""
        self.calibration = calibration
        self._messages: deque[tuple[float, Any]] = deque(maxlen=KEPT_READINGS)

    def add(self, message: Any) -> None:
        self._messages.append((stamp_of(message), message))

    def nearest(self, stamp: float) -> Any:
        recent = list(self._messages)[::-1]  # A copy, as another thread may be adding.
        taken, message = min(recent, key=lambda item: abs(item[0] - stamp), default=(stamp, None))
        return message if abs(taken - stamp) <= MATCH_SECONDS else None

    def points(self, message: Any) -> Array:
        """N x 3 in the sensor's frame."""
        if self.calibration is None:
            ranges = np.asarray(message.ranges, np.float32)
            return scan_points(
                ranges, message.angle_min, message.angle_increment, message.range_min, message.range_max
            )
        depth = decode_depth(message)
        return depth_points(depth, self.calibration.camera(depth.shape[1], depth.shape[0]))
