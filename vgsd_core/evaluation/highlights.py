"""The few frames of a long run that are worth a look, kept in bounded memory."""

import heapq
import json
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from vgsd_core.arrays import Array
from vgsd_core.inference.detection import Detection, overlay
from vgsd_core.photos import GLASS, encode_image
from vgsd_core.training.polygons import labelme_draft

PICTURE_WIDTH = 480
TRUTH_COLOUR = (255, 60, 160)
# Thumbnails that correlate more than this show the same view.
SIMILAR = 0.8


def uncertainty(detection: Detection) -> float:
    """From 0 for a sure mask to 1 for a probability of a half everywhere."""
    return float(4 * (detection.unsmoothed * (1 - detection.unsmoothed)).mean())


def preview(rgb: Array, detection: Detection, truth: Array | None = None) -> Array:
    """A small overlay, with the true glass outlined."""
    scale = PICTURE_WIDTH / max(rgb.shape[:2])
    size = (max(round(rgb.shape[1] * scale), 1), max(round(rgb.shape[0] * scale), 1))
    picture = overlay(cv2.resize(rgb, size), cv2.resize(detection.small, size) > detection.threshold)
    if truth is not None:
        glass = (cv2.resize(truth, size, interpolation=cv2.INTER_NEAREST) == GLASS).view(np.uint8)
        cv2.drawContours(
            picture, cv2.findContours(glass, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0], -1, TRUTH_COLOUR
        )
    return picture


class WorstFrames:
    def __init__(self, count: int = 8) -> None:
        self._count = count
        self._heap: list[tuple[float, int, str, bytes]] = []

    def offer(
        self, index: int, scores: dict[str, float], rgb: Array, detection: Detection, truth: Array | None
    ) -> None:
        # Frames that are known to be wrong come before those that merely look doubtful.
        if "mae" in scores:
            name = "iou" if "iou" in scores else "false_glass"
            badness = 2 - scores[name] if name == "iou" else 1 + scores[name]
        else:
            name, badness = "uncertainty", scores["uncertainty"]
        if len(self._heap) < self._count or badness > self._heap[0][0]:
            caption = f"frame {index}: {name.replace('_', ' ')} {scores[name]:.2f}"
            heapq.heappush(
                self._heap, (badness, index, caption, encode_image(preview(rgb, detection, truth), ".jpg"))
            )
            if len(self._heap) > self._count:
                heapq.heappop(self._heap)

    def pictures(self) -> list[tuple[str, bytes]]:
        return [(caption, jpeg) for _, _, caption, jpeg in sorted(self._heap, reverse=True)]


class _Suggestion(NamedTuple):
    doubt: float
    index_in_bag: int
    look: Array
    rgb: Array
    detection: Detection


class LabelSuggestions:
    """The most uncertain frames, no two of which look alike."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._kept: list[_Suggestion] = []

    def offer(self, index: int, doubt: float, thumbnail: Array, rgb: Array, detection: Detection) -> None:
        if not self._count:
            return
        look = cv2.resize(thumbnail, (16, 12), interpolation=cv2.INTER_AREA).astype(np.float32)
        look = (look - look.mean((0, 1))).ravel()
        look /= np.linalg.norm(look) + 1e-6
        if any(kept.look @ look > SIMILAR and kept.doubt >= doubt for kept in self._kept):
            return
        others = [kept for kept in self._kept if kept.look @ look <= SIMILAR]
        candidates = [*others, _Suggestion(doubt, index, look, rgb, detection)]
        self._kept = heapq.nlargest(self._count, candidates, key=lambda kept: kept.doubt)

    def write(self, folder: Path) -> None:
        for kept in self._kept:
            photo = folder / f"{kept.index_in_bag:06d}.jpg"
            folder.mkdir(exist_ok=True)
            photo.write_bytes(encode_image(kept.rgb, ".jpg"))
            photo.with_suffix(".json").write_text(
                json.dumps(labelme_draft(kept.detection.mask, photo.name), indent=1)
            )
