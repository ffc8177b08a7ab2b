"""The self-contained HTML report of one or more replays."""

import base64
from pathlib import Path
from typing import Any, NamedTuple

from jinja2 import Environment, FileSystemLoader

from vgsd_core.arrays import Array
from vgsd_core.photos import encode_image

ROWS = {
    "frames": "Frames",
    "frames_with_truth": "Frames with truth",
    "iou": "IoU",
    "accuracy": "Accuracy",
    "ber": "Balanced error rate (%)",
    "mae": "Mean absolute error",
    "precision": "Precision",
    "recall": "Recall",
    "false_glass": "Called glass in frames without any",
    "flicker": "Flicker",
    "glass_share": "Share of glass",
    "uncertainty": "Uncertainty",
    "map_cells": "Marked cells",
    "map_coverage": "Glass with a mark within 0.15 m",
    "map_false_marks": "Marks over 0.25 m from glass or wall",
    "frames_per_second": "Frames a second",
}
CURVES = {"iou": "#0072b2", "flicker": "#d55e00", "glass_share": "#009e73", "uncertainty": "#cc79a7"}
CHART_WIDTH, CHART_HEIGHT = 900, 180


class RunReport(NamedTuple):
    summary: dict[str, Any]
    video: bytes
    map_picture: Array | None
    chart: list[tuple[int, dict[str, float]]]
    worst: list[tuple[str, bytes]]


def _curves(chart: list[tuple[int, dict[str, float]]]) -> list[tuple[str, str, str]]:
    """The label, colour and SVG points of each score that the run has."""
    first, span = chart[0][0], max(chart[-1][0] - chart[0][0], 1)
    curves = []
    for name, colour in CURVES.items():
        points = [
            f"{(index - first) / span * CHART_WIDTH:.1f},{(1 - scores[name]) * CHART_HEIGHT:.1f}"
            for index, scores in chart
            if name in scores
        ]
        curves += [(ROWS[name], colour, " ".join(points + points[-1:]))] if points else []
    return curves


def write_report(path: Path, runs: list[RunReport]) -> None:
    environment = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True)
    environment.filters |= {
        "base64": lambda data: base64.b64encode(data).decode(),
        "png": lambda image: encode_image(image, ".png"),
        "figure": lambda value: (
            "" if value is None else f"{value:.3f}" if isinstance(value, float) else value
        ),
        "curves": _curves,
    }
    rows = {name: label for name, label in ROWS.items() if any(run.summary[name] is not None for run in runs)}
    page = environment.get_template("report.html").render(
        runs=runs, rows=rows, width=CHART_WIDTH, height=CHART_HEIGHT
    )
    path.write_text(page, encoding="utf-8", errors="replace")
