"""One camera's newest frame, and how well frames are arriving."""

import threading
import time
from collections import Counter
from typing import Any

from rclpy.node import Node

from vgsd_core.settings import CameraSettings
from vgsd_ros.subscriptions import COMPRESSED, RAW, MatchingSubscription

TRANSPORTS = {
    "raw": [("", RAW)],
    "compressed": [("/compressed", COMPRESSED), ("", COMPRESSED)],
    "auto": [("", RAW), ("", COMPRESSED), ("/compressed", COMPRESSED)],
}
TRANSPORT_REMEDY = (
    "large best-effort images get lost in DDS; publish them reliable or compressed, or start the camera "
    "with FASTRTPS_DEFAULT_PROFILES_FILE set to this package's config/fastdds_large_images.xml"
)
RATE_SECONDS = 2.0


def prefixed(camera: str, topic: str) -> str:
    return f"{camera}/{topic}" if camera else topic


class CameraInput:
    def __init__(self, node: Node, name: str, settings: CameraSettings, wake: threading.Event) -> None:
        self.name = name
        self.counts: Counter[str] = Counter(received=0, processed=0, dropped=0, rejected=0, announced=0)
        """`announced` counts CameraInfo messages, which are small enough always to arrive."""
        self.fault = ""
        """Why the latest frame gave no result."""
        self.latency = 0.0
        self.rates: dict[str, float] = dict.fromkeys(self.counts, 0.0)
        self._wake, self._lock = wake, threading.Lock()
        self._newest: tuple[Any, float] | None = None
        self._arrived = time.monotonic()
        self._counted = (self._arrived, self.counts.copy())
        self.subscription = MatchingSubscription(
            node, prefixed(name, "image"), TRANSPORTS[settings.image_transport], self._receive
        )

    def _receive(self, message: Any) -> None:
        self._arrived = time.monotonic()
        with self._lock:
            self.counts.update(received=1, dropped=int(self._newest is not None))
            self._newest = (message, self._arrived)
        self._wake.set()

    def take(self) -> tuple[Any, float] | None:
        """The newest frame that has not been taken, and when it came."""
        with self._lock:
            newest, self._newest = self._newest, None
        return newest

    def measure_rates(self) -> None:
        now, (then, before) = time.monotonic(), self._counted
        if now - then >= RATE_SECONDS:
            self._counted = (now, self.counts.copy())
            self.rates = {
                name: (count - before[name]) / (now - then) for name, count in self._counted[1].items()
            }

    def blindness(self, timeout: float) -> str:
        """Why this camera gives nothing now; empty if it works."""
        topic = self.subscription.topic
        if time.monotonic() - self._arrived <= timeout:
            return self.fault
        if not self.subscription.publishers:
            return (
                f"no frames: nothing publishes images on {topic}; start the camera, "
                "or remap `image` to its topic"
            )
        if self.subscription.reliable:
            return f"no frames: {topic} has a publisher, but it sends nothing; check the camera"
        return f"no frames arrive from the publisher of {topic}; if it is sending, {TRANSPORT_REMEDY}"

    def losses(self) -> str:
        announced, received = self.rates["announced"], self.rates["received"]
        if not self.subscription.reliable and announced > 2 and received < announced / 2:
            return f"most frames on {self.subscription.topic} are lost in transport: {TRANSPORT_REMEDY}"
        return ""
