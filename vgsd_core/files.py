"""Writing files so that a crash loses nothing, and reading settings files."""

import os
import re
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from vgsd_core.errors import InputError


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only once it is whole and on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        yield scratch
        with scratch.open("rb") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def protect(results: Iterable[Path], overwrite: bool) -> None:
    """Refuse to write over earlier results unasked."""
    if not overwrite and (earlier := next((path for path in results if path.exists()), None)):
        raise InputError(f"{earlier} already exists; choose another --out or pass --overwrite")


def natural_key(path: Path) -> list[tuple[int, str]]:
    """Sort 2.jpg before 10.jpg."""
    parts = re.split(r"([0-9]+)", path.as_posix())
    return [(int(part), "") if index % 2 else (0, part) for index, part in enumerate(parts)]


def read_yaml(path: Path) -> dict[str, Any]:
    """Read a YAML (or JSON) file whose top level is a mapping."""
    try:
        content = yaml.safe_load(path.read_bytes())
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"cannot read {path}: {' '.join(str(error).split())}") from error
    if not isinstance(content, dict):
        raise InputError(f"{path} should hold `name: value` entries")
    return content
