"""Scoring a detector on labelled photos and videos."""

from tqdm import tqdm

from vgsd_core.concurrency import read_ahead
from vgsd_core.evaluation.metrics import Flicker, Means, scores_at_label_size
from vgsd_core.inference.detector import Detector
from vgsd_core.training.sources import Video


def score_videos(detector: Detector, videos: list[Video]) -> dict[str, float]:
    """Each video is streamed from an empty window; a photo is a video of one frame."""
    means = Means()
    loaded = ((index, *frame.read()) for video in videos for index, frame in enumerate(video))
    total = sum(map(len, videos))
    for index, rgb, labels in tqdm(read_ahead(loaded), total=total, unit="frame", leave=False, disable=None):
        if index == 0:
            detector.reset()
            flicker = Flicker()
        detection = detector.push(rgb)
        means.add(scores_at_label_size(detection.small, labels, detection.threshold))
        means.add(flicker.update(rgb, detection.mask))
    return {"frames": total, **means.result()}
