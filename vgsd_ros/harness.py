"""Running a node as its own process and talking to it: for the demo, the tests and the benchmarks."""

import json
import os
import subprocess
import sys
import tempfile
import time
import uuid
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions

from vgsd_core.topics import LATCHED, MAP_TOPICS, Fields
from vgsd_ros.messages import fill, message_class
from vgsd_ros.subscriptions import RAW

KINDS = {
    **MAP_TOPICS,
    "/diagnostics": "diagnostic_msgs/msg/DiagnosticArray",
    "glassware/detections": "vision_msgs/msg/Detection2DArray",
}
ABSOLUTE_TOPICS = ("/tf", "/tf_static", "/diagnostics")


def join_private_graph() -> None:
    """Loopback only, and a domain that a robot on this machine is unlikely to use."""
    if not rclpy.ok():
        os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", ROS_DOMAIN_ID=str(40 + os.getpid() % 60))
        os.environ.pop("ROS_STATIC_PEERS", None)
        rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)


class Harness:
    """The node gets a namespace of its own, in which relative topics here resolve too."""

    def __init__(
        self,
        parameters: dict[str, Any] | None = None,
        executable: str = "vgsd_node",
        arguments: Iterable[str] = (),
        environment: dict[str, str] | None = None,
        kept: int = 2000,
    ) -> None:
        join_private_graph()
        self.namespace = f"/n{uuid.uuid4().hex[:8]}"
        self.node = rclpy.create_node("harness", namespace=self.namespace)
        self.received: dict[str, deque[Any]] = defaultdict(lambda: deque(maxlen=kept))
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self._publishers: dict[str, Any] = {}
        self._subscriptions: list[Any] = []
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115
        command = [
            str(Path(sys.executable).with_name(executable)),
            "--ros-args",
            "-r",
            f"__ns:={self.namespace}",
            *arguments,
        ]
        for topic in ABSOLUTE_TOPICS:
            command += ["-r", f"{topic}:={self.namespace}{topic}"]
        for name, value in (parameters or {}).items():
            command += ["-p", f"{name}:={json.dumps(value, default=str)}"]
        self.process = subprocess.Popen(
            command, stdout=self._log, stderr=self._log, env=os.environ | (environment or {})
        )

    def __enter__(self) -> "Harness":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.wait(30)
        self._executor.shutdown()
        self.node.destroy_node()
        self._log.close()

    @property
    def log(self) -> str:
        return Path(self._log.name).read_text(errors="replace")

    def wait(self, condition: Callable[[], Any], seconds: float = 60.0) -> None:
        deadline = time.monotonic() + seconds
        while not condition():
            if time.monotonic() > deadline or (self.process.poll() is not None and not condition()):
                raise TimeoutError(f"the node did not answer; it said:\n{self.log}")
            self._executor.spin_once(timeout_sec=0.01)

    def spin(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self._executor.spin_once(timeout_sec=left)

    def listen(self, *topics: str) -> None:
        """Collect these in `received`, once the node publishes them."""
        for topic in topics:
            kind = next((kind for name, kind in KINDS.items() if topic.endswith(name)), RAW)
            qos = _qos(reliable=True, latched=topic in LATCHED)
            self._subscriptions.append(
                self.node.create_subscription(
                    message_class(kind), topic.lstrip("/"), partial(self._keep, topic), qos
                )
            )
        self.wait(lambda: all(s.get_publisher_count() for s in self._subscriptions), 300)
        self.spin(0.2)  # The node learns of the match a moment after we do.

    def _keep(self, topic: str, message: Any) -> None:
        self.received[topic].append(message)

    def connect(self, topic: str, kind: str, reliable: bool = True) -> Any:
        """A publisher, once the node reads it."""
        if topic not in self._publishers:
            qos = _qos(reliable, latched=topic in ("/tf_static", "map"))
            publisher = self._publishers[topic] = self.node.create_publisher(
                message_class(kind), topic.lstrip("/"), qos
            )
            self.wait(publisher.get_subscription_count, 300)
            self.spin(0.1)
        return self._publishers[topic]

    def publish(self, topic: str, kind: str, fields: Fields) -> None:
        self.connect(topic, kind).publish(fill(message_class(kind)(), fields))

    def answer(self, topic: str, action: Callable[[], Any], seconds: float = 60.0) -> Any:
        """Do something and return the next message on a topic."""
        inbox = self.received[topic]
        before = inbox[-1] if inbox else None
        action()
        self.wait(lambda: inbox and inbox[-1] is not before, seconds)
        return inbox[-1]

    def call(self, service: str, kind: Any, **request: Any) -> Any:
        client = self.node.create_client(kind, service)
        self.wait(client.service_is_ready)
        self.spin(0.1)
        future = client.call_async(kind.Request(**request))
        self.wait(future.done)
        self.node.destroy_client(client)
        return future.result()


def _qos(reliable: bool, latched: bool) -> QoSProfile:
    return QoSProfile(
        depth=10,
        reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
    )
