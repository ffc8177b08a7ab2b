"""Frame to mask to panes to map. The node and bag replay both drive this."""

import time
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import cv2
import numpy as np

from vgsd_core.arrays import Array
from vgsd_core.errors import InputError
from vgsd_core.images import decode_rgb
from vgsd_core.inference.detection import Detection
from vgsd_core.inference.detector import Detector
from vgsd_core.inference.settings import DetectorSettings
from vgsd_core.mapping.feeds import Calibration, Readings
from vgsd_core.mapping.mapper import Mapper, Placement
from vgsd_core.mapping.placing import Placer
from vgsd_core.mapping.poses import apply
from vgsd_core.mapping.transforms import TransformError, frame_of, stamp_of
from vgsd_core.settings import Settings

THUMBNAIL = (160, 120)
# Grey levels, after averaging away the sensor's noise.
LEAST_CONTRAST, DARK = 1.5, 24
MAX_PENDING = 64
FROZEN_MOVE = 0.05


@dataclass(frozen=True)
class Frame:
    rgb: Array
    stamp: float
    frame_id: str
    header: Any = None
    thumbnail: Array = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "thumbnail", cv2.resize(self.rgb, THUMBNAIL))

    @classmethod
    def of_message(cls, message: Any) -> "Frame":
        return cls(decode_rgb(message), stamp_of(message), frame_of(message), message.header)

    @property
    def is_blank(self) -> bool:
        blocks = cv2.resize(self.thumbnail, None, fx=0.125, fy=0.125, interpolation=cv2.INTER_AREA)
        return bool(cv2.meanStdDev(blocks)[1].max() < LEAST_CONTRAST)

    @property
    def is_black(self) -> bool:
        return max(cv2.mean(self.thumbnail)) < DARK and self.is_blank


@dataclass
class _Pending:
    frame: Frame
    evidence: Array
    recorded: bool
    queued_at: float


class CameraState:
    """All that the pipeline keeps for one camera."""

    def __init__(self, settings: Settings, detector: Detector | None) -> None:
        self.detector = detector
        self.calibration = Calibration("camera_info", settings.rectified, settings.calibration_file)
        self.depth_calibration = Calibration("depth_camera_info")
        self.depth = Readings(self.depth_calibration)
        self.waiting_for = "a frame"
        """Why the latest frame did not reach the map; empty if it did."""
        self.range_problem = ""
        self.pending: deque[_Pending] = deque()
        self.last_new: tuple[Array, Array] | None = None
        """The last picture that differed from the one before, and the camera's pose then."""


class Pipeline:
    """Messages may be added from one thread while another calls `detect` and `update_map`."""

    def __init__(self, settings: Settings, cameras: Sequence[str] = ("",), with_model: bool = True) -> None:
        self.settings = settings
        self.placer, self.mapper, self.scans = Placer(settings), Mapper(settings), Readings()
        self.transforms = self.placer.transforms
        own = settings.model_dump(include=set(DetectorSettings.model_fields))
        self.detector = Detector(**own) if with_model else None
        self.cameras = {
            name: CameraState(settings, self.detector and self.detector.fork()) for name in cameras
        }
        self.unmapped: Counter[str] = Counter()
        """Frames that gave a mask but no evidence, by the kind of cause."""

    def retune(self, settings: Settings) -> None:
        """Take over the settings that are read anew for each frame."""
        self.settings = self.placer.settings = self.mapper.settings = settings
        for state in self.cameras.values():
            if state.detector:
                state.detector.settings = settings

    def detect(self, name: str, frames: Sequence[Frame]) -> list[Detection]:
        """Run the model on consecutive frames of one camera, which it sees upright."""
        detector = self.cameras[name].detector
        assert detector is not None
        turns = self.placer.quarter_turns(frames[0].frame_id)
        upright = [_turned(frame.rgb, turns) for frame in frames]
        found = detector.push_many(upright, [frame.stamp or None for frame in frames])
        return [_turned_back(detection, turns) for detection in found]

    def submit(self, name: str, frame: Frame, detection: Detection, recorded: bool = False) -> None:
        """Queue a mask for the map. A `recorded` one is trusted whatever its image looks like."""
        if self.settings.mapping:
            self.cameras[name].pending.append(_Pending(frame, detection.evidence, recorded, time.monotonic()))

    def update_map(self, wait: bool = True) -> list[tuple[str, Frame]]:
        """Map the queued frames whose transforms have come, and return those that showed a working camera."""
        mapped = []
        for name, state in self.cameras.items():
            while state.pending:
                item = state.pending.popleft()
                try:
                    self._map(name, state, item)
                except TransformError as error:
                    young = time.monotonic() - item.queued_at < self.settings.transform_timeout
                    if wait and young and len(state.pending) < MAX_PENDING:
                        state.pending.appendleft(item)
                        break
                    state.waiting_for = str(error)
                    self.unmapped["no transform"] += 1
                except InputError as error:
                    state.waiting_for = str(error)
                    self.unmapped["no calibration, or a blind camera"] += 1
                else:
                    state.waiting_for = ""
                    mapped.append((name, item.frame))
        return mapped

    def _map(self, name: str, state: CameraState, item: _Pending) -> None:
        frame = item.frame
        if not item.recorded and frame.is_blank:
            raise InputError("a picture: the camera is black or covered")
        camera = state.calibration.camera(frame.rgb.shape[1], frame.rgb.shape[0])
        placement = self.placer.place(frame.frame_id, frame.stamp)
        if not item.recorded and state.last_new and np.array_equal(state.last_new[0], frame.thumbnail):
            if np.abs(placement.camera - state.last_new[1]).max() > FROZEN_MOVE:
                raise InputError("a new picture: the camera is frozen while the robot moves")
            self.mapper.follow(placement, frame.stamp)
            self.mapper.refresh()
            return
        state.last_new = (frame.thumbnail, placement.camera)
        points = self._range_points(state, frame, placement)
        rgb = None if item.recorded and frame.is_blank else frame.rgb
        self.mapper.update(name, frame.stamp, camera, placement, item.evidence, rgb=rgb, range_points=points)

    def _range_points(self, state: CameraState, frame: Frame, placement: Placement) -> Array | None:
        """Range sensors only help, so a fault in one is reported and the frame still counts."""
        clouds, state.range_problem = [], ""
        for kind, readings in (("depth", state.depth), ("scan", self.scans)):
            if (message := readings.nearest(frame.stamp)) is not None:
                try:
                    pose = self.placer.sensor_pose(
                        frame_of(message), stamp_of(message), frame.frame_id, placement
                    )
                    clouds.append(apply(pose, readings.points(message)))
                except (InputError, TransformError) as error:
                    state.range_problem = f"{kind} is not used: {error}"
        return np.concatenate(clouds) if clouds else None


def _turned(image: Array, turns: int) -> Array:
    codes = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}
    return cv2.rotate(image, codes[turns % 4]) if turns else image


def _turned_back(detection: Detection, turns: int) -> Detection:
    width, height = detection.size
    return replace(
        detection,
        size=(height, width) if turns % 2 else (width, height),
        small=_turned(detection.small, -turns),
        unsmoothed=_turned(detection.unsmoothed, -turns),
        small_reflection=_turned(detection.small_reflection, -turns),
    )
