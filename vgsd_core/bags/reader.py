"""A recording as one stream of messages, however it is split, packed or cut short."""

import tempfile
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import zstandard
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from vgsd_core.bags.storage import ZSTD_MAGIC, Record, Storage, open_storage
from vgsd_core.errors import InputError, first_line
from vgsd_core.files import natural_key, read_yaml

SUFFIXES = (".mcap", ".db3", ".bag", ".zstd", ".active")
TRANSFORMS = "tf2_msgs/msg/TFMessage"


@cache
def typestore(encoding: str) -> Typestore:
    """Only standard messages are read, so a bag's own schemas, sound or not, are never parsed."""
    store = get_typestore(Stores.ROS1_NOETIC if encoding == "ros1" else Stores.ROS2_JAZZY)
    for name in {TRANSFORMS, "tf/msg/tfMessage"} - store.types.keys():
        store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", name))
    return store


def decode(record: Record) -> Any:
    if record.encoding not in ("cdr", "ros1"):
        raise InputError(f"the serialisation '{record.encoding}' is not supported")
    store, data = typestore(record.encoding), record.data
    try:
        if record.encoding == "ros1":
            return store.deserialize_ros1(data, record.kind)
        if data[:4] == ZSTD_MAGIC:
            data = zstandard.ZstdDecompressor().decompressobj().decompress(data)
        return store.deserialize_cdr(data, record.kind)
    except Exception as error:  # Generated code meets arbitrary bytes.
        raise InputError(f"the message is not a valid {record.kind}: {first_line(error)}") from error


class Bag:
    def __init__(self, path: Path, storages: list[Storage], notes: list[str]) -> None:
        self.path, self._storages, self._notes = path, storages, notes
        counts = sum((storage.counts() for storage in storages), Counter())
        self.kinds = dict(counts.keys())
        self.counts = {topic: count for (topic, _), count in counts.items()}

    @property
    def notes(self) -> list[str]:
        """What is wrong with the recording, as far as it has been read."""
        cut = [
            f"{s.path.name} is cut short or damaged; what it holds was read"
            for s in self._storages
            if s.damaged
        ]
        return self._notes + cut

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        for storage in self._storages:
            yield from storage.records(topics)

    def topics_of(self, *kinds: str) -> list[str]:
        return sorted(topic for topic, kind in self.kinds.items() if kind.rpartition("/")[2] in kinds)


@contextmanager
def open_bag(path: Path) -> Iterator[Bag]:
    if not path.exists():
        raise InputError(f"{path} does not exist")
    files = [path]
    notes: list[str] = []
    if path.is_dir() or path.name == "metadata.yaml":
        files, notes = _files_in(path if path.is_dir() else path.parent)
    with tempfile.TemporaryDirectory(prefix="vgsd-bag-") as scratch:
        storages, failures = [], []
        for file in files:
            try:
                storages.append(open_storage(file, Path(scratch)))
            except InputError as error:
                failures.append(str(error))
        if not storages:
            raise InputError(failures[0] if failures else f"{path} holds no .mcap, .db3 or .bag file")
        yield Bag(path, storages, notes + failures)


def _files_in(folder: Path) -> tuple[list[Path], list[str]]:
    """The metadata says which files belong; all else in it may disagree with them."""
    present = sorted(
        (p for p in folder.iterdir() if p.suffix in SUFFIXES and p.name[0] != "."), key=natural_key
    )
    try:
        names = read_yaml(folder / "metadata.yaml")["rosbag2_bagfile_information"]["relative_file_paths"]
        listed = [folder / Path(name).name for name in names]
    except (InputError, KeyError, TypeError):
        listed = []
    if found := [file for file in listed if file.is_file()]:
        return found, [
            f"{file.name} is listed in metadata.yaml but missing" for file in listed if file not in found
        ]
    return [file for file in present if file.suffix != ".zstd" or file.with_suffix("") not in present], []
