"""Options that several commands share."""

import argparse
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from vgsd_core.errors import InputError
from vgsd_core.inference.settings import DetectorSettings
from vgsd_core.schema import Config

Arguments = argparse.Namespace


def command(
    commands: Any, name: str, run: Callable[[Arguments], int | None], out: str = ""
) -> argparse.ArgumentParser:
    """A subcommand described by the docstring of `run`; `out` describes its --out."""
    parser: argparse.ArgumentParser = commands.add_parser(name, help=run.__doc__, description=run.__doc__)
    parser.set_defaults(run=run)
    if out:
        parser.add_argument("--out", type=Path, required=True, help=out)
    return parser


def add_overwrite(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--overwrite", action="store_true", help="replace earlier results")


def add_settings(
    parser: argparse.ArgumentParser, kind: type[Config] = DetectorSettings, names: Iterable[str] = ()
) -> None:
    """An option for each named setting, or for all; the settings class checks the values."""
    for name in names or kind.model_fields:
        field = kind.model_fields[name]
        default = f" (default: {field.default})" if field.default != "" else ""
        parser.add_argument(f"--{name.replace('_', '-')}", metavar="X", help=f"{field.description}{default}")


def given_settings(arguments: Arguments, kind: type[Config] = DetectorSettings) -> dict[str, Any]:
    return {
        name: value
        for name, value in vars(arguments).items()
        if name in kind.model_fields and value is not None
    }


def at_least(lowest: int) -> Callable[[str], int]:
    def integer(text: str) -> int:
        if int(text) < lowest:
            raise argparse.ArgumentTypeError(f"must be at least {lowest}")
        return int(text)

    return integer


def name_and_value(text: str) -> tuple[str, str]:
    name, separator, value = text.replace(":=", "=", 1).partition("=")
    if not separator:
        raise InputError(f"'{text}' should be NAME=VALUE")
    return name.strip(), value.strip()
