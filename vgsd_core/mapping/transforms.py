"""A transform tree with history, fed by /tf messages from a live graph or a bag."""

import bisect
import math
import threading
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from vgsd_core.arrays import Array
from vgsd_core.errors import VgsdError
from vgsd_core.mapping.poses import invert, pose

HISTORY_SECONDS = 15.0
MAX_HISTORY = 4000
# A stamp this far back means that a bag has looped or a simulation restarted.
RESTART_SECONDS = 1.0
# The nearest transform stands in for stamps this close to the ends of the history.
SLACK_SECONDS = 0.01


class TransformError(VgsdError):
    """A transform is not known, or not yet. The message completes "waiting for"."""


class Sample(NamedTuple):
    stamp: float
    values: tuple[float, ...]
    """Translation, then the quaternion as x, y, z, w."""


class Link(NamedTuple):
    parent: str
    static: bool
    samples: list[Sample]


def stamp_of(message: Any) -> float:
    return float(message.header.stamp.sec + message.header.stamp.nanosec * 1e-9)


def frame_of(message: Any) -> str:
    return str(message.header.frame_id.lstrip("/"))


class TransformTree:
    def __init__(self) -> None:
        self._links: dict[str, Link] = {}
        self._lock = threading.Lock()

    def add_message(self, message: Any, static: bool = False) -> None:
        for entry in message.transforms:
            move, turn = entry.transform.translation, entry.transform.rotation
            values = (move.x, move.y, move.z, turn.x, turn.y, turn.z, turn.w)
            self.add(
                frame_of(entry), entry.child_frame_id.lstrip("/"), Sample(stamp_of(entry), values), static
            )

    def add(self, parent: str, child: str, sample: Sample, static: bool = False) -> None:
        if not math.isfinite(sum(sample.values)) or math.hypot(*sample.values[3:]) < 0.5:
            return
        with self._lock:
            link = self._links.get(child)
            same = link is not None and not static and (link.parent, link.static) == (parent, False)
            if link is None or not same or sample.stamp < link.samples[-1].stamp - RESTART_SECONDS:
                self._links[child] = Link(parent, static, [sample])
                return
            bisect.insort(link.samples, sample)
            while link.samples[1].stamp < sample.stamp - HISTORY_SECONDS or len(link.samples) > MAX_HISTORY:
                del link.samples[0]

    def connects(self, one: str, other: str) -> bool:
        with self._lock:
            return self._ancestry(one)[-1] == self._ancestry(other)[-1]

    def lookup(self, target: str, source: str, stamp: float, hold: bool = False) -> Array:
        """The pose of `source` in `target`. A zero stamp means the latest, as in tf2.

        With `hold`, the nearest transform stands in for any stamp outside the history.
        """
        with self._lock:
            up, down = self._ancestry(source), self._ancestry(target)
            if up[-1] != down[-1]:
                raise TransformError(f"a transform from '{source}' to '{target}'")
            shared = set(up) & set(down)
            in_ancestor = []
            for chain in (up, down):
                matrix = np.eye(4)
                for frame in chain[: len(chain) - len(shared)]:
                    matrix = self._at(frame, stamp or math.inf, hold or not stamp) @ matrix
                in_ancestor.append(matrix)
        return invert(in_ancestor[1]) @ in_ancestor[0]

    def _ancestry(self, frame: str) -> list[str]:
        chain = [frame]
        while (link := self._links.get(chain[-1])) and link.parent not in chain:
            chain.append(link.parent)
        return chain

    def _at(self, child: str, stamp: float, hold: bool) -> Array:
        parent, static, samples = self._links[child]
        index = bisect.bisect(samples, (stamp,))
        before, after = samples[max(index - 1, 0)], samples[min(index, len(samples) - 1)]
        values = np.array(after.values)
        if before is after:
            if not (static or hold) and abs(stamp - after.stamp) > SLACK_SECONDS:
                side = "behind" if stamp > after.stamp else "ahead of"
                raise TransformError(
                    f"a transform from '{child}' to '{parent}' at the image's stamp: "
                    f"the nearest is {abs(stamp - after.stamp):.2f} s {side} it"
                )
        elif hold:  # Blending across a jump of localisation would give a pose that never was.
            values = values if after.stamp == stamp else np.array(before.values)
        else:
            earlier = np.array(before.values)
            values[3:] *= 1 if values[3:] @ earlier[3:] >= 0 else -1
            values = earlier + (values - earlier) * (stamp - before.stamp) / (after.stamp - before.stamp)
        return pose(values[:3], Rotation.from_quat(values[3:]).as_matrix())
