"""What our nodes share: the lifecycle, cameras, a worker on the newest frame, and diagnostics."""

import threading
import time
from contextlib import ExitStack
from typing import Any, Generic

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from rclpy.qos import DurabilityPolicy, QoSProfile

from vgsd_core.errors import InputError, VgsdError, first_line
from vgsd_core.pipeline import Frame
from vgsd_ros.camera import CameraInput
from vgsd_ros.messages import message_class
from vgsd_ros.parameters import SettingsT, declare
from vgsd_ros.subscriptions import MatchingSubscription

SUCCESS, FAILURE = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE
REMATCH_SECONDS, DIAGNOSTICS_SECONDS, IDLE_SECONDS = 0.25, 1.0, 0.05
REPEAT_LOG_SECONDS = 10.0


class CameraNode(LifecycleNode, Generic[SettingsT]):
    live_parameters: frozenset[str] = frozenset({"frame_timeout"})
    """Those that can change while the node is configured."""

    def __init__(self, name: str, kind: type[SettingsT]) -> None:
        super().__init__(name, automatically_declare_parameters_from_overrides=True)
        self.configured = False
        self.settings = declare(self, kind, self._change_parameters)
        self.inputs: list[CameraInput] = []
        self.wake = threading.Event()
        self.while_configured, self.while_active = ExitStack(), ExitStack()
        """What to undo on leaving each state."""
        self._matching: list[MatchingSubscription] = []
        self._stopping = False
        self._said: dict[str, float] = {}
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        # These must run even when simulated time stands still.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(REMATCH_SECONDS, self._rematch, clock=steady)
        self.create_timer(DIAGNOSTICS_SECONDS, self._diagnose, clock=steady)

    @property
    def camera_names(self) -> list[str]:
        return self.settings.cameras or [""]

    def load(self) -> None:
        """Load the model and create the publishers."""
        raise NotImplementedError

    def process(self, camera: CameraInput, frame: Frame) -> None:
        raise NotImplementedError

    def listen(self) -> None:
        """Subscribe to all but the images."""

    def retune(self) -> None:
        """Take over changed live parameters."""

    def between_frames(self) -> None:
        """Runs on the worker after each frame, and often while there is none."""

    def describe(self, camera: CameraInput) -> tuple[str, dict[str, str]]:
        """A warning, if any, and more values for diagnostics."""
        return "", {}

    def publisher(self, kind: str, topic: str, latched: bool = False, depth: int = 2) -> Any:
        """Reliable, so that any subscriber matches."""
        durability = DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE
        qos = QoSProfile(depth=1 if latched else depth, durability=durability)
        publisher = self.create_publisher(message_class(kind), topic, qos)
        self.while_configured.callback(self.destroy_publisher, publisher)
        return publisher

    def keep_matched(self, subscription: MatchingSubscription) -> None:
        self._matching.append(subscription)
        self.while_active.callback(subscription.close)

    def start(self) -> bool:
        return bool(self.trigger_configure() == SUCCESS and self.trigger_activate() == SUCCESS)

    def close(self) -> None:
        self.on_shutdown(None)
        self.destroy_node()

    def on_configure(self, state: Any) -> TransitionCallbackReturn:
        try:
            self.load()
        except Exception as error:  # rclpy would swallow it without a word.
            self.get_logger().error(str(error) if isinstance(error, VgsdError) else repr(error))
            self.while_configured.close()
            return FAILURE
        self.configured = True
        return SUCCESS

    def on_activate(self, state: Any) -> TransitionCallbackReturn:
        self.inputs = [CameraInput(self, name, self.settings, self.wake) for name in self.camera_names]
        for camera in self.inputs:
            self.keep_matched(camera.subscription)
        self.listen()
        self._stopping = False
        worker = threading.Thread(target=self._work, daemon=True)
        worker.start()
        self.while_active.callback(worker.join)
        self.get_logger().info(f"active, reading {', '.join(c.subscription.topic for c in self.inputs)}")
        return SUCCESS

    def on_deactivate(self, state: Any) -> TransitionCallbackReturn:
        self._stopping = True
        self.wake.set()
        self.while_active.close()
        self.inputs, self._matching = [], []
        return SUCCESS

    def on_cleanup(self, state: Any) -> TransitionCallbackReturn:
        self.while_configured.close()
        self.configured = False
        return SUCCESS

    def on_shutdown(self, state: Any) -> TransitionCallbackReturn:
        self.on_deactivate(state)
        return self.on_cleanup(state)

    def _change_parameters(self, changes: dict[str, Any]) -> None:
        changed = self.settings.updated(**changes)
        fixed = [
            n
            for n in changes
            if n not in self.live_parameters and getattr(changed, n) != getattr(self.settings, n)
        ]
        if self.configured and fixed:
            raise InputError(f"{fixed[0]} can only change while the node is unconfigured")
        self.settings = changed
        if self.configured:
            self.retune()

    def _work(self) -> None:
        while not self._stopping:
            self.wake.wait(IDLE_SECONDS)
            self.wake.clear()
            for camera in self.inputs:
                try:
                    if not self._stopping and (newest := camera.take()):
                        self._handle(camera, *newest)
                    self.between_frames()
                except Exception as error:  # Whatever a frame does, the next one gets its chance.
                    known = isinstance(error, VgsdError)
                    camera.fault = str(error) if known else f"{type(error).__name__}: {first_line(error)}"
                    camera.counts["rejected"] += 1
                    self._say(camera, f"frame skipped: {camera.fault}")

    def _handle(self, camera: CameraInput, message: Any, arrived: float) -> None:
        frame = Frame.of_message(message)
        if frame.is_black:  # An empty result would read as "nothing there".
            raise InputError("the camera is black or covered")
        self.process(camera, frame)
        camera.fault, camera.latency = "", time.monotonic() - arrived
        camera.counts["processed"] += 1

    def _rematch(self) -> None:
        for subscription in self._matching:
            subscription.rematch()

    def _diagnose(self) -> None:
        report = DiagnosticArray(status=[self._status(camera) for camera in self.inputs])
        if not self.inputs:
            report.status = [
                DiagnosticStatus(level=DiagnosticStatus.WARN, name=self.get_name(), message="not active")
            ]
        report.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(report)

    def _status(self, camera: CameraInput) -> DiagnosticStatus:
        camera.measure_rates()
        blind = camera.blindness(self.settings.frame_timeout)
        warning, values = self.describe(camera)
        problem = blind or camera.losses() or warning
        if problem and problem != camera.fault:
            self._say(camera, problem)
        values = {
            "input rate (Hz)": f"{camera.rates['received']:.1f}",
            "output rate (Hz)": f"{camera.rates['processed']:.1f}",
            "latency (ms)": f"{1000 * camera.latency:.1f}",
            **{
                f"frames {name}": str(camera.counts[name])
                for name in ("received", "processed", "dropped", "rejected")
            },
            **values,
        }
        return DiagnosticStatus(
            level=DiagnosticStatus.ERROR
            if blind
            else DiagnosticStatus.WARN
            if problem
            else DiagnosticStatus.OK,
            name=f"{self.get_name()}: {camera.name or 'camera'}",
            hardware_id=camera.subscription.topic,
            message=problem or "working",
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )

    def _say(self, camera: CameraInput, problem: str) -> None:
        """Log each kind of problem at once, and then only now and again."""
        now, kind = time.monotonic(), camera.name + "".join(filter(str.isalpha, problem))[:60]
        self._said = {
            said: when for said, when in self._said.copy().items() if now - when < REPEAT_LOG_SECONDS
        }
        if kind not in self._said:
            self._said[kind] = now
            self.get_logger().warning(f"{camera.name}: {problem}" if camera.name else problem)
