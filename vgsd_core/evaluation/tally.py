"""What is kept of each replayed frame: a CSV row, and bounded material for the report."""

import csv
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from vgsd_core.arrays import Array
from vgsd_core.evaluation.highlights import LabelSuggestions, WorstFrames, preview, uncertainty
from vgsd_core.evaluation.metrics import MASK_SCORES, Flicker, Means, scores_at_label_size
from vgsd_core.inference.detection import Detection
from vgsd_core.pipeline import Frame
from vgsd_core.video import VideoWriter

SCORES = ("glass_share", "uncertainty", "flicker", *MASK_SCORES)
COLUMNS = ("frame", "stamp", *SCORES, "marked_cells", "read_ms", "model_ms", "map_ms")
CHART_POINTS = 400
VIDEO_FRAMES, VIDEO_RATE = 900, 10


class Tally:
    def __init__(
        self, rows: Any, video: VideoWriter, expected: int, video_frames: int, suggestions: int
    ) -> None:
        self.frames = self.labelled = 0
        self.means, self.worst, self.suggestions = Means(), WorstFrames(), LabelSuggestions(suggestions)
        self.chart: list[tuple[int, Means]] = []
        """The first frame and the mean scores of each stretch."""
        self._rows, self._video, self._flicker = rows, video, Flicker()
        self._chart_stride, self._video_stride = (
            max(math.ceil(expected / n), 1) for n in (CHART_POINTS, video_frames)
        )
        self._filmed_at = -math.inf

    def add(
        self, index: int, frame: Frame, detection: Detection, truth: Array | None, costs: dict[str, float]
    ) -> None:
        small_mask = detection.small > detection.threshold
        scores = {"glass_share": float(np.mean(small_mask)), "uncertainty": uncertainty(detection), **costs}
        scores |= self._flicker.update(frame.rgb, small_mask)
        if truth is not None:
            scores |= scores_at_label_size(detection.small, truth, detection.threshold)
            self.labelled += 1
        self._rows.writerow(
            {"frame": index, "stamp": f"{frame.stamp:.6f}"} | {n: f"{v:.6g}" for n, v in scores.items()}
        )
        if self.frames % self._chart_stride == 0:
            self.chart.append((index, Means()))
        for means in (self.means, self.chart[-1][1]):
            means.add(scores)
        if self.frames % self._video_stride == 0 and not 0 < frame.stamp - self._filmed_at < 0.9 / VIDEO_RATE:
            self._video.write(preview(frame.rgb, detection, truth))
            self._filmed_at = frame.stamp
        self.worst.offer(index, scores, frame.rgb, detection, truth)
        self.suggestions.offer(index, scores["uncertainty"], frame.thumbnail, frame.rgb, detection)
        self.frames += 1


@contextmanager
def open_tally(folder: Path, expected: int, runs: int, suggestions: int) -> Iterator[Tally]:
    """The runs of one report share its budget for video."""
    video = VideoWriter(folder / "overlay.mp4", VIDEO_RATE, width=480)
    try:
        with (folder / "frames.csv").open("w", newline="") as file:
            rows = csv.DictWriter(file, COLUMNS)
            rows.writeheader()
            yield Tally(rows, video, expected, max(VIDEO_FRAMES // runs, 1), suggestions)
    finally:
        video.close()
