"""Finding model files and reading their headers. Importing this does not import torch."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from safetensors import SafetensorError, safe_open

from vgsd_core.errors import ModelError, first_line
from vgsd_core.network.config import RELEASED, NetworkConfig

WEIGHTS = Path(__file__).parent.parent / "weights"
SHIPPED = ("accurate", "fast")
FOLDER_FILE = "model.safetensors"
FORMAT, FORMAT_VERSION = "vgsd-model", 1
RELEASED_SUFFIXES = (".pth", ".pt")


class Header(NamedTuple):
    config: NetworkConfig
    base: str | None
    """`repository@revision` of the frozen encoder, when the file leaves that out."""


def locate(model: str | Path) -> Path:
    """The file for a shipped model's name, a model folder or a model file."""
    path = WEIGHTS / f"{model}.safetensors" if model in SHIPPED else Path(model).expanduser()
    if path.is_dir():
        path /= FOLDER_FILE
    if not path.is_file():
        raise ModelError(
            f"no model at {path}: use 'accurate' or 'fast', a folder made by `vgsd fetch` or "
            "`vgsd train`, or VGSD.pth from github.com/fawnliu/VGSD (release 1.0)"
        )
    return path


@contextmanager
def versioned_metadata(path: Path, kind: str, newest: int) -> Iterator[dict[str, str]]:
    """Yield the metadata of one of our safetensors files; faults in using it name the file."""
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
        if metadata.get("format") != kind:
            raise ModelError(f"{path} is not a {kind} file")
        if int(metadata["version"]) > newest:
            raise ModelError(f"{path} has format version {metadata['version']}; upgrade vgsd_ros")
        yield metadata
    except (SafetensorError, OSError, KeyError, ValueError) as error:
        raise ModelError(f"{path} is damaged or not a {kind} file: {first_line(error)}") from error


def read_header(path: Path) -> Header:
    if path.suffix in RELEASED_SUFFIXES:
        return Header(RELEASED, None)
    with versioned_metadata(path, FORMAT, FORMAT_VERSION) as metadata:
        return Header(NetworkConfig.checked(json.loads(metadata["config"])), metadata.get("base"))
