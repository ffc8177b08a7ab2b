"""`vgsd replay`."""

import itertools
import json
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from vgsd_core.cli.options import (
    Arguments,
    add_overwrite,
    add_settings,
    at_least,
    command,
    given_settings,
    name_and_value,
)
from vgsd_core.errors import InputError
from vgsd_core.files import protect
from vgsd_core.settings import Settings, read_parameter_file

ROLES = {
    "image": "the camera", "camera_info": "its calibration", "depth": "a depth image, or none",
    "depth_camera_info": "its calibration", "scan": "a laser scan, or none",
    "mask": "recorded masks to use in place of the network's", "truth": "true masks to score against",
}  # fmt: skip
RESULTS = (
    "summary.json",
    "report.html",
    "frames.csv",
    "overlay.mp4",
    "glass_map.yaml",
    "glass_map.pgm",
    "topics",
    "runs",
)
MAX_RUNS = 16


def register(commands: Any) -> None:
    parser = command(commands, "replay", replay, out="folder for the summary, report and map")
    parser.add_argument(
        "bags", type=Path, nargs="+", metavar="BAG", help="ROS 2 folders or files, or ROS 1 bags"
    )
    parser.add_argument(
        "--model", dest="models", action="append", metavar="M", help="repeat it to compare models"
    )
    parser.add_argument("--params", type=Path, metavar="FILE", help="the node's parameter file")
    parser.add_argument(
        "-p", "--param", action="append", default=[], metavar="NAME=VALUE", help="any parameter of the node"
    )
    add_settings(
        parser,
        Settings,
        ("calibration_file", "camera_height", "camera_pitch", "camera_roll", "device", "threads"),
    )
    for role, text in ROLES.items():
        parser.add_argument(f"--{role.replace('_', '-')}-topic", default="", metavar="T", help=text)
    parser.add_argument("--start", type=float, default=0.0, help="seconds into the bag")
    parser.add_argument("--end", type=float, default=float("inf"), help="seconds into the bag")
    parser.add_argument("--stride", type=at_least(1), default=1, help="take every Nth frame")
    parser.add_argument(
        "--truth-folder", type=Path, metavar="DIR", help="true masks named by frame number or stamp"
    )
    parser.add_argument(
        "--floor-plan", type=Path, metavar="YAML", help="map_server file: glass black, walls mid grey"
    )
    for bound in ("min", "max"):
        parser.add_argument(
            f"--{bound}",
            action="append",
            default=[],
            metavar="SCORE=X",
            help=f"exit with 1 if a score is past this {bound}imum",
        )
    parser.add_argument(
        "--write-bag", action="store_true", help="record the node's topics in topics/, as MCAP"
    )
    parser.add_argument(
        "--suggest-labels",
        type=at_least(0),
        default=0,
        metavar="N",
        help="put N frames with draft polygons in to_label/",
    )
    add_overwrite(parser)


def replay(arguments: Arguments) -> int:
    """Run the node's pipeline over recorded bags, and score it."""
    from vgsd_core.bags.choosing import Topics
    from vgsd_core.bags.frames import Span
    from vgsd_core.bags.reader import open_bag
    from vgsd_core.bags.replay import Replay, ReplayOptions
    from vgsd_core.evaluation.report import ROWS, write_report

    out, settings, limits = arguments.out, _settings(arguments), _limits(arguments, ROWS)
    runs = list(itertools.product(arguments.bags, arguments.models or [settings.model]))
    if len(runs) > MAX_RUNS:
        raise InputError(f"{len(runs)} runs are more than the {MAX_RUNS} that fit in one report")
    protect((out / name for name in RESULTS), arguments.overwrite)
    for folder in (out / "to_label", *out.glob("runs/*/to_label")):
        if folder.exists() and (arguments.suggest_labels or folder.parent != out):
            raise InputError(f"{folder} may hold your corrections; move it, or choose another --out")
    if any(
        bag.resolve().is_relative_to((out / name).resolve()) for bag in arguments.bags for name in RESULTS
    ):
        raise InputError(f"a bag is among the results in {out}; choose another --out")
    options = ReplayOptions(
        Topics(**{role: getattr(arguments, f"{role}_topic") for role in ROLES}),
        Span(arguments.start, arguments.end, arguments.stride),
        arguments.truth_folder,
        arguments.floor_plan,
        arguments.write_bag,
        arguments.suggest_labels,
        len(runs),
    )
    out.mkdir(parents=True, exist_ok=True)
    # Earlier results are replaced only once the new ones are whole.
    with tempfile.TemporaryDirectory(prefix=".replay-", dir=out) as name:
        scratch, reports = Path(name), []
        for number, (path, model) in enumerate(runs, 1):
            folder = (
                scratch
                if len(runs) == 1
                else scratch / "runs" / f"{number}-{path.resolve().stem}-{Path(model).stem}"
            )
            folder.mkdir(parents=True, exist_ok=True)
            with open_bag(path) as bag:
                reports.append(Replay(bag, settings.updated(model=model), options).run(folder))
        summaries = [report.summary for report in reports]
        if len(runs) > 1:
            (scratch / "summary.json").write_text(
                json.dumps({"frames": sum(s["frames"] for s in summaries), "runs": summaries}, indent=2)
            )
        write_report(scratch / "report.html", reports)
        for earlier in (out / name for name in RESULTS):
            shutil.rmtree(earlier) if earlier.is_dir() else earlier.unlink(missing_ok=True)
        for result in scratch.iterdir():
            result.rename(out / result.name)
    failures = sum(_tell(summary, limits) for summary in summaries)
    print(f"wrote {out / 'report.html'}")
    return int(failures > 0)


def _settings(arguments: Arguments) -> Settings:
    values, foreign = read_parameter_file(arguments.params) if arguments.params else ({}, [])
    for name in foreign:
        print(f"warning: the parameter '{name}' is unknown and has no effect", file=sys.stderr)
    return Settings.checked(
        values | dict(map(name_and_value, arguments.param)) | given_settings(arguments, Settings)
    )


def _limits(arguments: Arguments, scores: dict[str, str]) -> list[tuple[str, str, float]]:
    limits = []
    for bound in ("min", "max"):
        for name, value in map(name_and_value, getattr(arguments, bound)):
            if name not in scores:
                raise InputError(f"--{bound} takes one of {', '.join(scores)}, not '{name}'")
            try:
                limits.append((bound, name, float(value)))
            except ValueError:
                raise InputError(f"--{bound} {name} needs a number, not '{value}'") from None
    return limits


def _tell(summary: dict[str, Any], limits: list[tuple[str, str, float]]) -> int:
    """Print a run's outcome, and return how many limits it fails."""
    shown = ("iou", "flicker", "map_cells", "map_coverage", "map_false_marks")
    scores = "".join(f", {name} {summary[name]:.4g}" for name in shown if summary[name] is not None)
    print(f"{summary['bag']}, {summary['model']}: {summary['frames']} frames{scores}")
    for note in (
        *(f"{count} frames skipped: {why}" for why, count in summary["skipped"].items()),
        *summary["notes"],
    ):
        print(f"  {note}")
    failed = 0
    for bound, name, limit in limits:
        value = summary[name]
        if value is None or not (value >= limit if bound == "min" else value <= limit):
            failed += 1
            print(
                f"failed: {name} is {'not measured' if value is None else f'{value:.4g}'}; "
                f"its {bound}imum is {limit:g}",
                file=sys.stderr,
            )
    return failed
