"""The base of every configuration: frozen, typed, and strict about names."""

import difflib
from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from vgsd_core.errors import InputError

ConfigT = TypeVar("ConfigT", bound="Config")


class Config(BaseModel):
    """A configuration that checks itself."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def checked(cls: type[ConfigT], values: Mapping[str, Any]) -> ConfigT:
        """Build from a user's values, with one readable line for what is wrong."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise InputError("; ".join(map(cls._explain, error.errors()))) from None

    def updated(self: ConfigT, **changes: Any) -> ConfigT:
        return self.checked({**self.model_dump(), **changes})

    @classmethod
    def _explain(cls, problem: Mapping[str, Any]) -> str:
        name = ".".join(map(str, problem["loc"]))
        if problem["type"] == "extra_forbidden":
            close = difflib.get_close_matches(name, cls.model_fields, 1)
            return f"unknown setting '{name}'" + (f" (did you mean '{close[0]}'?)" if close else "")
        message = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "missing":
            return f"{name} is required"
        return f"{name} = {problem['input']!r}: {message}" if name else str(message)
