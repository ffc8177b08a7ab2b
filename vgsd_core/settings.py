"""All parameters of the node, which bag replay takes too."""

import difflib
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator

from vgsd_core.errors import InputError
from vgsd_core.files import read_yaml
from vgsd_core.inference.settings import DetectorSettings
from vgsd_core.mapping.settings import MapSettings
from vgsd_core.schema import Config

NODE_NAME = "vgsd"
ROS_PARAMETERS = ("use_sim_time", "start_type_description_service", "qos_overrides")


class CameraSettings(Config):
    """What every node that reads cameras has."""

    autostart: bool = Field(True, description="Configure and activate on start, with no lifecycle manager")
    cameras: list[str] = Field(
        [], description="Names that prefix each camera's topics; none means one, unprefixed"
    )
    image_transport: Literal["auto", "raw", "compressed"] = Field(
        "auto", description="auto takes raw images, or image/compressed when only that is published"
    )
    frame_timeout: float = Field(
        3.0, gt=0, description="Seconds without a usable frame after which a camera counts as blind"
    )

    @field_validator("cameras", mode="before")
    @classmethod
    def _check_cameras(cls, names: Any) -> Any:
        # A parameter file cannot hold an empty list, so [""] stands for one.
        names = [name for name in ([names] if isinstance(names, str) else names) if name != ""]
        valid = all(
            isinstance(n, str) and re.fullmatch(r"/?[A-Za-z]\w*(/[A-Za-z]\w*)*", n, re.ASCII) for n in names
        )
        if not valid or len(set(names)) < len(names):
            raise ValueError("camera names must be distinct, and valid in a topic name")
        return names

    @classmethod
    def foreign_names(cls, names: Iterable[str]) -> list[str]:
        """The names that are not ours. Wildcards in parameter files bring those; near misses are errors."""
        foreign = [n for n in names if n not in cls.model_fields and n.split(".")[0] not in ROS_PARAMETERS]
        for name in foreign:
            if close := difflib.get_close_matches(name.lower(), cls.model_fields, 1, cutoff=0.78):
                raise InputError(f"unknown parameter '{name}' (did you mean '{close[0]}'?)")
        return foreign


class Settings(MapSettings, DetectorSettings, CameraSettings):
    map_file: str = Field(
        "~/.ros/glass_map.safetensors", description="File of the save_map and load_map services"
    )
    load_map_on_start: bool = Field(False, description="Load map_file when the node is configured")


def read_parameter_file(path: Path) -> tuple[dict[str, Any], list[str]]:
    """Our values in a ROS parameter file, and the names in it that are not ours."""
    sections = dict(_sections(read_yaml(path), ""))
    ours = [name for name in sections if name.rsplit("/", 1)[-1] in ("**", "*", NODE_NAME)]
    if not ours and len(sections) != 1:
        raise InputError(f"{path} has no `ros__parameters` for `/**` or the node '{NODE_NAME}'")
    values: dict[str, Any] = {}
    for name in ours or sections:
        values |= {str(key): value for key, value in sections[name].items()}
    known = {name: value for name, value in values.items() if name in Settings.model_fields}
    return known, Settings.foreign_names(values)


def _sections(content: Mapping[str, Any], prefix: str) -> Iterable[tuple[str, Mapping[str, Any]]]:
    for name, value in content.items():
        if isinstance(value, dict):
            yield from (
                [(prefix, value)] if name == "ros__parameters" else _sections(value, f"{prefix}/{name}")
            )
