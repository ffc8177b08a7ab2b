"""The node that publishes glass masks and the glass map."""

import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from nav_msgs.msg import OccupancyGrid
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger

from vgsd_core.errors import InputError, VgsdError
from vgsd_core.mapping.grids import Geometry
from vgsd_core.mapping.map_file import load_map, save_map
from vgsd_core.mapping.transforms import frame_of
from vgsd_core.pipeline import Frame, Pipeline
from vgsd_core.settings import NODE_NAME, Settings
from vgsd_core.topics import IMAGE_TOPICS, LATCHED, MAP_TOPICS, MapMessages, header_fields, image_fields
from vgsd_ros.camera import CameraInput, prefixed
from vgsd_ros.camera_node import CameraNode
from vgsd_ros.messages import fill, message_class
from vgsd_ros.subscriptions import COMPRESSED, RAW, MatchingSubscription

DEPTH_TRANSPORTS = [("", RAW), ("", COMPRESSED), ("/compressedDepth", COMPRESSED)]
CAMERA_INFO = [("", "sensor_msgs/msg/CameraInfo")]
# A grid the size of a building is costly to send, and Nav2 logs each one.
LATCHED_SECONDS = 0.2


class GlassNode(CameraNode[Settings]):
    live_parameters = CameraNode.live_parameters | {
        "threshold", "smoothing", "max_gap", "max_range", "robot_height", "robot_radius", "floor_z",
        "camera_height", "camera_pitch", "camera_roll", "transform_timeout", "map_file",
    }  # fmt: skip

    def __init__(self) -> None:
        super().__init__(NODE_NAME, Settings)
        self._map_lock = threading.Lock()

    def load(self) -> None:
        self._pipeline = Pipeline(self.settings, self.camera_names)
        self.while_configured.callback(delattr, self, "_pipeline")
        assert self._pipeline.detector is not None
        self._device = self._pipeline.detector.backend.description
        self.get_logger().info(f"model '{self.settings.model}' runs on {self._device}")
        self._images = {
            name: {topic: self.publisher(RAW, prefixed(name, topic)) for topic in IMAGE_TOPICS}
            for name in self.camera_names
        }
        self._map_publishers = {t: self.publisher(kind, t, t in LATCHED) for t, kind in MAP_TOPICS.items()}
        self._map_messages = MapMessages(self._pipeline.mapper)
        self._mapped_at: dict[str, float] = {}
        self._header: Any = None
        self._latched_at, self._readers = 0.0, dict.fromkeys(LATCHED, 0)
        for name, action in (("save_map", self._save), ("load_map", self._load), ("clear_map", self._clear)):
            service = self.create_service(Trigger, f"glass/{name}", partial(self._serve, action))
            self.while_configured.callback(self.destroy_service, service)
        if self.settings.load_map_on_start:
            self.get_logger().info(self._load())

    def retune(self) -> None:
        self._pipeline.retune(self.settings)

    def listen(self) -> None:
        pipeline = self._pipeline
        for camera in self.inputs:
            state, topic = pipeline.cameras[camera.name], partial(prefixed, camera.name)
            state.pending.clear()
            self.keep_matched(
                MatchingSubscription(
                    self, topic("camera_info"), CAMERA_INFO, partial(self._on_info, camera), latched=True
                )
            )
            if self.settings.mapping:
                self.keep_matched(
                    MatchingSubscription(
                        self,
                        topic("depth_camera_info"),
                        CAMERA_INFO,
                        state.depth_calibration.add,
                        latched=True,
                    )
                )
                self.keep_matched(
                    MatchingSubscription(self, topic("depth"), DEPTH_TRANSPORTS, state.depth.add, depth=2)
                )
        transforms = "tf2_msgs/msg/TFMessage"
        self.keep_matched(
            MatchingSubscription(self, "/tf", [("", transforms)], self._on_transforms, depth=100)
        )
        latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        subscriptions = [
            (
                message_class(transforms),
                "/tf_static",
                partial(pipeline.transforms.add_message, static=True),
                latched,
            ),
            (
                message_class("sensor_msgs/LaserScan"),
                "scan",
                pipeline.scans.add,
                QoSProfile(depth=5, reliability=ReliabilityPolicy.BEST_EFFORT),
            ),
        ]
        for arguments in subscriptions:
            self.while_active.callback(self.destroy_subscription, self.create_subscription(*arguments))
        self.keep_matched(
            MatchingSubscription(
                self, "map", [("", "nav_msgs/msg/OccupancyGrid")], self._on_map, latched=True
            )
        )

    def _on_info(self, camera: CameraInput, message: Any) -> None:
        camera.counts["announced"] += 1
        self._pipeline.cameras[camera.name].calibration.add(message)

    def _on_transforms(self, message: Any) -> None:
        self._pipeline.transforms.add_message(message)
        if any(state.pending for state in self._pipeline.cameras.values()):
            self.wake.set()

    def _on_map(self, message: OccupancyGrid) -> None:
        geometry = Geometry.of_message(message.info)
        if geometry.resolution > 0 and 0 < geometry.width * geometry.height == len(message.data):
            self._map_messages.reference = (frame_of(message), geometry)

    def process(self, camera: CameraInput, frame: Frame) -> None:
        (detection,) = self._pipeline.detect(camera.name, [frame])
        for topic, publisher in self._images[camera.name].items():
            if publisher.get_subscription_count():
                image = IMAGE_TOPICS[topic](frame, detection)
                publisher.publish(fill(Image(), image_fields(header_fields(frame.header), image)))
        self._pipeline.submit(camera.name, frame, detection)

    def between_frames(self) -> None:
        with self._map_lock:
            mapped, now = self._pipeline.update_map(), time.monotonic()
            for name, frame in mapped:
                self._mapped_at[name], self._header = now, frame.header
            # The clouds are Nav2's watchdog: one blind camera silences them.
            if mapped and all(
                now - self._mapped_at.get(name, 0) < self.settings.frame_timeout for name in self.camera_names
            ):
                self._publish("glass/points")
                self._publish("glass/cleared")
            if self._header is not None and now - self._latched_at > LATCHED_SECONDS:
                self._latched_at = now
                for topic in LATCHED:
                    readers = self._map_publishers[topic].get_subscription_count()
                    if readers > self._readers[topic]:  # A volatile reader is not sent the latched one.
                        self._map_messages.resend(topic)
                    self._readers[topic] = readers
                    self._publish(topic)

    def _publish(self, topic: str) -> None:
        publisher = self._map_publishers[topic]
        if publisher.get_subscription_count() and (fields := self._map_messages.fields(topic, self._header)):
            publisher.publish(fill(publisher.msg_type(), fields))

    def describe(self, camera: CameraInput) -> tuple[str, dict[str, str]]:
        state, mapper = self._pipeline.cameras[camera.name], self._pipeline.mapper
        placed = mapper.placement
        values = {"device": self._device, "glass cells": str(len(mapper.points)), "transform": "none yet"}
        if placed:
            values["transform"] = f"in '{placed.frame}'" + ("" if placed.anchored else ", with no odometry")
        if self.settings.mapping and state.waiting_for:
            values["transform"] += f"; waiting for {state.waiting_for}"
            return f"glass/grid is waiting for {state.waiting_for}", values
        if awaiting := mapper.awaiting:
            return f"the loaded map is waiting for a transform to '{awaiting[0]}'", values
        return state.range_problem, values

    def _serve(
        self, action: Callable[[], str], _: Trigger.Request, response: Trigger.Response
    ) -> Trigger.Response:
        try:
            with self._map_lock:
                response.success, response.message = True, action()
        except (VgsdError, OSError) as error:
            response.success, response.message = False, str(error)
        return response

    def _save(self) -> str:
        mapper, path = self._pipeline.mapper, Path(self.settings.map_file).expanduser()
        if mapper.awaiting or mapper.placement is None or not mapper.placement.anchored:
            raise InputError(f"nothing was saved to {path}: the robot has no pose in the map's frame yet")
        return f"saved {save_map(mapper.map, path)} cells in '{mapper.map.frame}' to {path}"

    def _load(self) -> str:
        path = Path(self.settings.map_file).expanduser()
        if not path.is_file():
            raise InputError(f"there is no glass map at {path}; set map_file")
        frame, points = load_map(path)
        self._pipeline.mapper.load(frame, points)
        return f"loaded {len(points)} cells in '{frame}' from {path}"

    def _clear(self) -> str:
        self._pipeline.mapper.clear()
        return "cleared the glass map"
