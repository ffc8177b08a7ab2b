"""`vgsd bench`."""

import json
from pathlib import Path
from typing import Any

from vgsd_core.cli.options import Arguments, add_settings, at_least, command, given_settings
from vgsd_core.inference.settings import DetectorSettings

RELEASED = "released"


def register(commands: Any) -> None:
    parser = command(commands, "bench", bench)
    parser.add_argument(
        "--model", dest="models", action="append", metavar="M",
        help=(f"repeat it for several; '{RELEASED}' is the authors' network with random weights (default: "
        "accurate and fast)"),
    )  # fmt: skip
    parser.add_argument("--frames", type=at_least(1), default=30, help="timed frames for each model")
    parser.add_argument("--size", type=at_least(1), nargs=2, default=(640, 480), metavar=("WIDTH", "HEIGHT"))
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")
    add_settings(parser, names=("device", "runtime", "precision", "threads"))


def bench(arguments: Arguments) -> None:
    """Time a frame in to a mask out, beside the released network as its authors run it."""
    from vgsd_core.evaluation.timing import compare

    settings = DetectorSettings.checked(given_settings(arguments))
    models = [None if model == RELEASED else model for model in arguments.models or ("accurate", "fast")]
    rows = compare(settings, models, tuple(arguments.size), arguments.frames)
    for name in rows[-1]:
        cells = (
            f"{value:.1f}" if isinstance(value, float) else str(value)
            for value in (row.get(name, "") for row in rows)
        )
        print(f"{name:18}" + "".join(f"{cell:>22}" for cell in cells))
    if arguments.json:
        arguments.json.write_text(json.dumps(rows, indent=2))
