"""A bag's frames in order, each with the other messages that a live node would have by then."""

from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from vgsd_core.arrays import Array
from vgsd_core.bags.choosing import Topics
from vgsd_core.bags.reader import Bag, decode
from vgsd_core.bags.storage import Record
from vgsd_core.errors import InputError
from vgsd_core.images import decode_labels
from vgsd_core.mapping.transforms import stamp_of
from vgsd_core.pipeline import Frame

# Masks are recorded a model's latency after their frames; range readings, a moment.
LOOK_AHEAD, RANGE_LEAD = 2.0, 0.2
MAX_WAITING = 64
SAME_STAMP = 0.005


@dataclass(frozen=True)
class Span:
    """Seconds from the first message that is read, and every how many frames."""

    start: float = 0.0
    end: float = float("inf")
    stride: int = 1


@dataclass
class Step:
    index: int
    """The frame's number in the bag, from 0."""
    time: float
    messages: list[tuple[str, Any]]
    """Roles of `Topics`, or "tf" and "tf_static", each with its message."""
    frame: Frame | None = None
    mask: Array | None = None
    truth: Array | None = None


@dataclass
class FrameStream:
    bag: Bag
    topics: Topics
    span: Span = Span()
    skipped: Counter[str] = field(default_factory=Counter)
    """Frames by the reason for which they were left out."""

    def __iter__(self) -> Iterator[Step]:
        roles = [(role, topic) for role, topic in vars(self.topics).items() if topic]
        roles += [
            ("tf_static" if "static" in t else "tf", t) for t in self.bag.topics_of("TFMessage", "tfMessage")
        ]
        self._sides: deque[tuple[str, Record]] = deque()
        self._ready: list[tuple[str, Any]] = []
        self._labels: dict[str, deque[Any]] = {
            role: deque(maxlen=2 * MAX_WAITING) for role in ("mask", "truth")
        }
        waiting: deque[tuple[int, Record]] = deque()
        index, began, chosen, seen = 0, None, 0, set()
        for record in self.bag.records({topic for _, topic in roles}):
            began = record.time if began is None else began
            if record.time - began > self.span.end + LOOK_AHEAD:
                break
            for role in (role for role, topic in roles if topic == record.topic):
                if role == "image":
                    if self.span.start <= record.time - began <= self.span.end:
                        waiting.extend([(index, record)] if chosen % self.span.stride == 0 else [])
                        chosen += 1
                    index += 1
                elif role in self._labels:
                    with suppress(InputError):
                        self._labels[role].append(decode(record))
                elif role == "tf_static" or (role.endswith("info") and role not in seen):
                    seen.add(role)
                    self._release(role, record)  # These hold from the start, whenever they were recorded.
                else:
                    self._sides.append((role, record))
            while waiting and (record.time - waiting[0][1].time > LOOK_AHEAD or len(waiting) > MAX_WAITING):
                yield self._step(*waiting.popleft())
            while not waiting and self._sides and record.time - self._sides[0][1].time > LOOK_AHEAD:
                self._sides.popleft()  # No frame is near enough to need it.
        while waiting:
            yield self._step(*waiting.popleft())

    def _release(self, role: str, record: Record) -> None:
        with suppress(InputError):
            self._ready.append((role, decode(record)))

    def _step(self, index: int, record: Record) -> Step:
        later: deque[tuple[str, Record]] = deque()
        for role, side in self._sides:
            if role == "tf" or side.time <= record.time + (0 if role.endswith("info") else RANGE_LEAD):
                self._release(role, side)
            else:
                later.append((role, side))
        step, self._sides, self._ready = Step(index, record.time, self._ready), later, []
        try:
            frame = Frame.of_message(decode(record))
            step.mask, step.truth = (self._label(role, frame.stamp) for role in ("mask", "truth"))
            if self.topics.mask and step.mask is None:
                raise InputError(f"no mask on {self.topics.mask} has the frame's stamp")
            step.frame = frame
        except InputError as error:
            self.skipped[str(error).partition(":")[0]] += 1
        return step

    def _label(self, role: str, stamp: float) -> Array | None:
        """The first unused mask with this stamp."""
        queue = self._labels[role]
        for position, message in enumerate(queue):
            if abs(stamp_of(message) - stamp) < SAME_STAMP:
                del queue[position]
                return decode_labels(message)
        return None
