"""Precision and recall at an overlap of 0.3."""

from typing import NamedTuple

import numpy as np
import torch
from torchvision.ops import box_convert, box_iou

from vgsd_core.arrays import Array
from vgsd_core.glassware.coco import Annotated
from vgsd_core.glassware.detector import Box

OVERLAP = 0.3
FALSE_BOXES = 5


class Curve(NamedTuple):
    """One entry for each box, from the best score down."""

    score: Array
    precision: Array
    recall: Array
    background_boxes: Array
    """How many boxes so far lie in photos without any glass."""

    def summary(self) -> dict[str, float]:
        envelope = np.maximum.accumulate(self.precision[::-1])[::-1]
        return {
            "average_precision": float((envelope * np.diff(self.recall, prepend=0)).sum()),
            f"recall_at_{FALSE_BOXES}_background_boxes": float(
                self.recall[self.background_boxes <= FALSE_BOXES].max(initial=0)
            ),
            "recall_at_default_threshold": float(self.recall[self.score > 0].max(initial=0)),
            "background_boxes_at_default_threshold": int(
                self.background_boxes[self.score > 0].max(initial=0)
            ),
        }


def precision_recall(photos: list[Annotated], detections: list[list[Box]]) -> Curve:
    """Each glass is found once; a second box on it is false. Boxes on glasses that lie down are ignored."""
    outcomes = []
    for photo, boxes in zip(photos, detections, strict=True):
        boxes = sorted(boxes, key=lambda box: -box.score)
        found, truth = (
            box_convert(torch.tensor(values, dtype=torch.float32).reshape(-1, 4), "xywh", "xyxy")
            for values in ([box[:4] for box in boxes], photo.boxes)
        )
        upright = np.array(photo.upright, bool)
        unclaimed = upright.copy()
        for box, overlaps in zip(boxes, box_iou(found, truth).numpy(), strict=True):
            hit = bool(((overlaps >= OVERLAP) & unclaimed).any())
            if hit:
                unclaimed[(overlaps * unclaimed).argmax()] = False
            if hit or not ((overlaps >= OVERLAP) & ~upright).any():
                outcomes.append((box.score, hit, not photo.boxes))
    score, hits, in_background = np.array(sorted(outcomes, key=lambda outcome: -outcome[0])).reshape(-1, 3).T
    glasses = max(sum(sum(photo.upright) for photo in photos), 1)
    return Curve(
        score, hits.cumsum() / np.arange(1, len(hits) + 1), hits.cumsum() / glasses, in_background.cumsum()
    )
