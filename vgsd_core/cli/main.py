"""Argument parsing, and turning errors into one line."""

import argparse
import sys
from collections.abc import Sequence

from vgsd_core import __version__
from vgsd_core.cli import bench, detect, glassware, models, replay, simulate, train
from vgsd_core.errors import VgsdError

ERROR_STATUS, INTERRUPTED_STATUS = 2, 130


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="vgsd", description="Find glass in images, and map it for robots.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (detect, replay, simulate, train, models, bench, glassware):
        module.register(commands)
    arguments = parser.parse_args(argv)
    try:
        return int(arguments.run(arguments) or 0)
    except (VgsdError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
    except ModuleNotFoundError as error:
        print(
            f"error: this command needs '{error.name}'; "
            "run `pip install '.[tools]'` in the vgsd_ros checkout",
            file=sys.stderr,
        )
    except KeyboardInterrupt:
        return INTERRUPTED_STATUS
    return ERROR_STATUS
