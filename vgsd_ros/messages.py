"""Turning the dictionaries of `vgsd_core.topics` into rclpy messages."""

import importlib
import re
from typing import Any

import numpy as np

from vgsd_core.topics import Fields


def message_class(name: str) -> Any:
    """The class for `package/Name` or `package/msg/Name`."""
    package, *_, kind = name.split("/")
    return getattr(importlib.import_module(f"{package}.msg"), kind)


def fill(message: Any, fields: Fields) -> Any:
    for name, value in fields.items():
        if isinstance(value, dict):
            fill(getattr(message, name), value)
        elif isinstance(value, np.ndarray):
            # Assigning would convert the elements one by one, hundreds of times slower.
            getattr(message, name).frombytes(value.view(np.uint8).data)
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            element = message_class(re.findall(r"\w+/\w+", message.get_fields_and_field_types()[name])[0])
            setattr(message, name, [fill(element(), item) for item in value])
        else:
            setattr(message, name, value)
    return message
