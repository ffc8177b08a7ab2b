"""Subscribing with whatever type and QoS a topic's publisher offers."""

from collections.abc import Callable, Sequence
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import SubscriptionEventCallbacks

from vgsd_ros.messages import message_class

RAW, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"


class MatchingSubscription:
    """A reliable reader misses best-effort cameras, and a best-effort one loses large images."""

    def __init__(
        self, node: Node, topic: str, choices: Sequence[tuple[str, str]], callback: Callable[[Any], None],
        depth: int = 1, latched: bool = False,
    ) -> None:  # fmt: skip
        """`choices` are topic suffixes with their types, best first. `latched` also takes old messages."""
        self.topic = node.resolve_topic_name(topic)
        self.publishers = 0
        self.reliable = True
        self._node, self._choices, self._callback = node, choices, callback
        self._depth, self._latched = depth, latched
        self._subscription: Any = None
        self._matched: tuple[object, ...] = ()
        # Subscribing at once lets publishers that wait for a reader start.
        self._subscribe(self.topic + choices[0][0], choices[0][1], reliable=True, latched=False)
        self.rematch()

    def rematch(self) -> None:
        for suffix, kind in self._choices:
            found = self._node.get_publishers_info_by_topic(self.topic + suffix)
            offers = [publisher.qos_profile for publisher in found if publisher.topic_type == kind]
            self.publishers = len(offers)
            if offers:
                reliable = all(qos.reliability == ReliabilityPolicy.RELIABLE for qos in offers)
                latched = self._latched and all(
                    qos.durability == DurabilityPolicy.TRANSIENT_LOCAL for qos in offers
                )
                self._subscribe(self.topic + suffix, kind, reliable, latched)
                return

    def _subscribe(self, topic: str, kind: str, reliable: bool, latched: bool) -> None:
        if (topic, kind, reliable, latched) == self._matched:
            return
        self.close()
        qos = QoSProfile(
            depth=self._depth,
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )
        # rclpy would warn of a mismatch that the next `rematch` mends.
        quiet = SubscriptionEventCallbacks(use_default_callbacks=False)
        self._subscription = self._node.create_subscription(
            message_class(kind), topic, self._callback, qos, event_callbacks=quiet
        )
        self._matched, self.reliable = (topic, kind, reliable, latched), reliable

    def close(self) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
        self._subscription, self._matched = None, ()
