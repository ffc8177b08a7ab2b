"""The three storage formats: in time order by their index, or front to back when a crash left none."""

import bz2
import io
import shutil
import sqlite3
import struct
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import closing
from pathlib import Path
from typing import BinaryIO, NamedTuple

import lz4.frame
import zstandard
from mcap.exceptions import McapError
from mcap.reader import SeekingReader
from mcap.records import Channel, Message, Schema
from mcap.stream_reader import StreamReader
from rosbags import rosbag1

from vgsd_core.errors import InputError

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
DAMAGE = (
    McapError, sqlite3.DatabaseError, rosbag1.ReaderError, zstandard.ZstdError, struct.error,
    EOFError, KeyError, OSError, OverflowError, RuntimeError, ValueError,
)  # fmt: skip


class Record(NamedTuple):
    topic: str
    kind: str
    """As `package/msg/Name`."""
    encoding: str
    time: float
    data: bytes


def _kind(name: str) -> str:
    return name if name.count("/") != 1 else name.replace("/", "/msg/")


def _absolute(topic: str) -> str:
    return "/" + topic.lstrip("/")


class Storage(ABC):
    def __init__(self, path: Path) -> None:
        self.path = path
        self.damaged = False
        self._indexed = True

    def records(self, topics: Collection[str] | None = None) -> Iterator[Record]:
        try:
            found = self._in_time_order(topics) if self._indexed and topics else self._as_written()
            yield from (record for record in found if topics is None or record.topic in topics)
        except DAMAGE:
            self.damaged = True

    def counts(self) -> Counter[tuple[str, str]]:
        """Messages for each topic and type."""
        try:
            return self._index()
        except DAMAGE:
            self._indexed = False
            return Counter((record.topic, record.kind) for record in self.records())

    @abstractmethod
    def _in_time_order(self, topics: Collection[str]) -> Iterator[Record]: ...

    @abstractmethod
    def _as_written(self) -> Iterator[Record]: ...

    @abstractmethod
    def _index(self) -> Counter[tuple[str, str]]: ...


class Sqlite(Storage):
    def __init__(self, path: Path, scratch: Path) -> None:
        super().__init__(path)
        self._uri = f"{path.resolve().as_uri()}?immutable=1"
        log = path.with_name(f"{path.name}-wal")
        if log.is_file() and log.stat().st_size:  # Applying the log writes, so that is done on a copy.
            for file in (path, log):
                shutil.copyfile(file, scratch / file.name)
            self._uri = (scratch / path.name).as_uri()

    def _query(self, sql: str, *values: str) -> Iterator[tuple]:
        with closing(sqlite3.connect(self._uri, uri=True, check_same_thread=False)) as database:
            database.execute("PRAGMA writable_schema = ON")  # Opens a file that is shorter than it claims.
            yield from database.execute(sql, values)

    def _in_time_order(self, topics: Collection[str]) -> Iterator[Record]:
        return self._select(f"WHERE name IN ({', '.join('?' * len(topics))}) ORDER BY timestamp", *topics)

    def _as_written(self) -> Iterator[Record]:
        return self._select("ORDER BY messages.id")

    def _select(self, clauses: str, *values: str) -> Iterator[Record]:
        rows = self._query(
            "SELECT name, type, serialization_format, timestamp, data FROM messages "
            f"CROSS JOIN topics ON topics.id = topic_id {clauses}",
            *values,
        )
        return (
            Record(name, _kind(kind), encoding, time / 1e9, data) for name, kind, encoding, time, data in rows
        )

    def _index(self) -> Counter[tuple[str, str]]:
        rows = self._query("SELECT name, type FROM messages JOIN topics ON topics.id = topic_id")
        return Counter((name, _kind(kind)) for name, kind in rows)


class Mcap(Storage):
    def _in_time_order(self, topics: Collection[str]) -> Iterator[Record]:
        with self.path.open("rb") as file:
            for schema, channel, message in SeekingReader(file, validate_crcs=True).iter_messages(topics):
                kind = _kind(schema.name if schema else "")
                yield Record(
                    channel.topic, kind, channel.message_encoding, message.log_time / 1e9, message.data
                )

    def _as_written(self) -> Iterator[Record]:
        kinds, channels = {0: ""}, {}
        with self.path.open("rb") as file:
            for item in StreamReader(file, validate_crcs=True).records:
                if isinstance(item, Schema):
                    kinds[item.id] = _kind(item.name)
                elif isinstance(item, Channel):
                    channels[item.id] = (item.topic, kinds[item.schema_id], item.message_encoding)
                elif isinstance(item, Message):
                    yield Record(*channels[item.channel_id], item.log_time / 1e9, item.data)

    def _index(self) -> Counter[tuple[str, str]]:
        with self.path.open("rb") as file:
            summary = SeekingReader(file).get_summary()
        if not (
            summary
            and summary.chunk_indexes
            and summary.statistics
            and summary.statistics.channel_message_counts
        ):
            raise ValueError("no summary")
        counts: Counter[tuple[str, str]] = Counter()
        for number, count in summary.statistics.channel_message_counts.items():
            channel = summary.channels[number]
            counts[channel.topic, _kind(summary.schemas[channel.schema_id].name)] += count
        return counts


class Ros1(Storage):
    MESSAGE, CHUNK, CONNECTION = b"\x02", b"\x05", b"\x07"

    def _index(self) -> Counter[tuple[str, str]]:
        counts: Counter[tuple[str, str]] = Counter()
        try:
            with rosbag1.Reader(self.path) as reader:
                for connection in reader.connections:
                    counts[_absolute(connection.topic), connection.msgtype] += connection.msgcount
        except rosbag1.ReaderError:
            self.damaged = True
            raise
        return counts

    def _in_time_order(self, topics: Collection[str]) -> Iterator[Record]:
        with rosbag1.Reader(self.path) as reader:
            wanted = [link for link in reader.connections if _absolute(link.topic) in topics]
            for link, time, data in reader.messages(wanted) if wanted else ():
                yield Record(_absolute(link.topic), link.msgtype, "ros1", time / 1e9, data)

    def _as_written(self) -> Iterator[Record]:
        """rosbags needs the index, which a crash never writes; the records themselves are simple."""
        connections = {}
        with self.path.open("rb") as file:
            file.readline(32)
            for header, data in self._entries(file):
                if header[b"op"] == self.CONNECTION:
                    kind = _kind(_fields(data)[b"type"].decode())
                    connections[header[b"conn"]] = (_absolute(header[b"topic"].decode()), kind, "ros1")
                elif header[b"op"] == self.MESSAGE:
                    seconds, nanoseconds = struct.unpack("<II", header[b"time"])
                    yield Record(*connections[header[b"conn"]], seconds + nanoseconds / 1e9, data)

    def _entries(self, file: BinaryIO | io.BufferedReader) -> Iterator[tuple[dict[bytes, bytes], bytes]]:
        while size := file.read(4):
            header = _fields(file.read(int.from_bytes(size, "little")))
            (length,) = struct.unpack("<I", file.read(4))
            if header[b"op"] == self.CHUNK and header[b"compression"] == b"none":
                continue  # Its records follow in place, also where a crash left its length unset.
            if len(data := file.read(length)) < length:
                raise EOFError
            if header[b"op"] == self.CHUNK:
                unpack = {b"bz2": bz2.decompress, b"lz4": lz4.frame.decompress}[header[b"compression"]]
                yield from self._entries(io.BytesIO(unpack(data)))
            else:
                yield header, data


def _fields(data: bytes) -> dict[bytes, bytes]:
    fields, stream = {}, io.BytesIO(data)
    while size := stream.read(4):
        name, _, value = stream.read(int.from_bytes(size, "little")).partition(b"=")
        fields[name] = value
    return fields


def open_storage(path: Path, scratch: Path) -> Storage:
    """By the file's content. Unpacked copies go in `scratch`."""
    with path.open("rb") as file:
        start = file.read(16)
    if start.startswith(ZSTD_MAGIC):
        unpacked = scratch / f"{path.name}.unpacked"
        with path.open("rb") as source, unpacked.open("wb") as target:
            try:
                zstandard.ZstdDecompressor().copy_stream(source, target)
            except zstandard.ZstdError as error:
                raise InputError(f"{path} cannot be decompressed: {error}") from error
        return open_storage(unpacked, scratch)
    if start.startswith(b"SQLite format 3"):
        return Sqlite(path, scratch)
    if start.startswith(b"\x89MCAP"):
        return Mcap(path)
    if start.startswith(b"#ROSBAG V2.0"):
        return Ros1(path)
    raise InputError(f"{path} is {'not an MCAP, SQLite or ROS 1 bag' if start else 'empty'}")
