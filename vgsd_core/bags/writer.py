"""Writing a ROS 2 MCAP bag from the dictionaries of `vgsd_core.topics`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from rosbags.interfaces import (
    Nodetype,
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from vgsd_core.bags.reader import typestore
from vgsd_core.topics import Fields

NO_LIMIT = QosTime(0, 0)
LATCHED_QOS = Qos(
    QosHistory.KEEP_LAST, 1, QosReliability.RELIABLE, QosDurability.TRANSIENT_LOCAL,
    NO_LIMIT, NO_LIMIT, QosLiveliness.AUTOMATIC, NO_LIMIT, False,
)  # fmt: skip


def build(kind: str, fields: Fields) -> Any:
    """A message with these fields, and zeros for the others."""
    store = typestore("cdr")
    return store.types[kind](
        **{name: _value(shape, fields.get(name)) for name, shape in store.fielddefs[kind][1]}
    )


def _value(shape: Any, given: Any) -> Any:
    node, detail = shape
    if node == Nodetype.NAME:
        return build(detail, given or {})
    if node == Nodetype.BASE:
        return given if given is not None else "" if detail[0] == "string" else 0
    element, length = detail
    if element[0] == Nodetype.NAME or element[1][0] == "string":
        return [_value(element, item) for item in given or ()]
    return np.zeros(length, element[1][0]) if given is None else np.asarray(given, element[1][0])


class BagWriter:
    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._connections: dict[str, Any] = {}

    def write(self, topic: str, kind: str, time: float, fields: Fields, latched: bool = False) -> None:
        store = typestore("cdr")
        if topic not in self._connections:
            offered = [LATCHED_QOS] if latched else []
            self._connections[topic] = self._writer.add_connection(
                topic, kind, typestore=store, offered_qos_profiles=offered
            )
        self._writer.write(
            self._connections[topic], round(time * 1e9), store.serialize_cdr(build(kind, fields), kind)
        )


@contextmanager
def write_bag(folder: Path) -> Iterator[BagWriter]:
    writer = Writer(folder, version=8, storage_plugin=StoragePlugin.MCAP)
    writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
    with writer:
        yield BagWriter(writer)
