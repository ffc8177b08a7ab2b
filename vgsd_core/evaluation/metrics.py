"""The paper's four metrics, precision, recall and flicker."""

from collections.abc import Mapping

import cv2
import numpy as np

from vgsd_core.arrays import Array
from vgsd_core.inference.smoothing import shrink, warp
from vgsd_core.photos import GLASS

FLICKER_SIZE = (256, 192)
MASK_SCORES = ("iou", "accuracy", "ber", "mae", "precision", "recall", "false_glass")


def mask_scores(mask: Array, labels: Array) -> dict[str, float]:
    """Scores of one frame, without unsure pixels. One that the frame cannot define is left out.

    A frame without glass has `false_glass`, the share of it called glass, in place of IoU and recall.
    """
    glass, other = labels == GLASS, labels == 0
    positives, negatives = np.count_nonzero(glass), np.count_nonzero(other)
    hits, false_alarms = np.count_nonzero(mask & glass), np.count_nonzero(mask & other)
    if not positives + negatives:
        return {}
    errors = [(positives - hits, positives), (false_alarms, negatives)]
    mae = (positives - hits + false_alarms) / (positives + negatives)
    scores = {
        "accuracy": 1 - mae,
        "mae": mae,
        "ber": 100 * np.mean([wrong / total for wrong, total in errors if total]),
    }
    if positives:
        scores |= {"iou": hits / (positives + false_alarms), "recall": hits / positives}
    else:
        scores["false_glass"] = false_alarms / negatives
    if hits + false_alarms:
        scores["precision"] = hits / (hits + false_alarms)
    return {name: float(value) for name, value in scores.items()}


def scores_at_label_size(probability: Array, labels: Array, threshold: float) -> dict[str, float]:
    return mask_scores(cv2.resize(probability, labels.shape[::-1]) > threshold, labels)


class Means:
    """The mean of each score over the frames that have it."""

    def __init__(self) -> None:
        self._totals: dict[str, tuple[float, int]] = {}

    def add(self, scores: Mapping[str, float]) -> None:
        for name, value in scores.items():
            total, count = self._totals.get(name, (0.0, 0))
            self._totals[name] = (total + value, count + 1)

    def result(self) -> dict[str, float]:
        return {name: total / count for name, (total, count) in self._totals.items()}


class Flicker:
    """One minus the IoU of consecutive masks, once optical flow has lined them up."""

    def __init__(self) -> None:
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        self._last: tuple[Array, Array] | None = None

    def update(self, rgb: Array, mask: Array) -> dict[str, float]:
        """Empty for the first frame, and where neither mask has glass."""
        grey = cv2.cvtColor(shrink(rgb, FLICKER_SIZE), cv2.COLOR_RGB2GRAY)
        now = shrink(mask.view(np.uint8) * np.uint8(255), FLICKER_SIZE) > 127
        last, self._last = self._last, (grey, now)
        if last is None:
            return {}
        flow = self._flow.calc(grey, last[0], None)
        carried = warp(last[1].astype(np.float32), flow, outside=np.nan)
        before, now = carried > 0.5, now & ~np.isnan(carried)
        either = np.count_nonzero(before | now)
        return {"flicker": float(np.count_nonzero(before ^ now) / either)} if either else {}
