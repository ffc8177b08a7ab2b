"""What the window and the smoothing add over single frames: on a real walk, and on rendered drives."""

import argparse
from pathlib import Path

import cv2

from vgsd_core import Detector
from vgsd_core.evaluation.metrics import Flicker, Means, scores_at_label_size
from vgsd_core.photos import list_photos, read_photo
from vgsd_core.training.sources import find_videos

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("walk", type=Path, help="a folder of consecutive frames")
parser.add_argument("clips", type=Path, help="from `vgsd simulate`, with a seed that was not trained on")
parser.add_argument("--model", default="accurate")
arguments = parser.parse_args()
single, windowed = Detector(arguments.model), Detector(arguments.model)
walk = [((read_photo(path), None) for path in list_photos(arguments.walk))]
clips = [(frame.read() for frame in video) for video in find_videos(arguments.clips)]
for name, videos in (("walk", walk), ("clips", clips)):
    means = {way: Means() for way in ("single frames", "window", "window and smoothing")}
    for video in videos:
        windowed.reset()
        flickers = {way: Flicker() for way in means}
        for rgb, labels in video:
            single.reset()
            streamed = windowed.push(rgb)
            results = (single.push(rgb).small, streamed.unsmoothed, streamed.small)
            for way, probability in zip(means, results, strict=True):
                mask = cv2.resize(probability, streamed.size) > streamed.threshold
                means[way].add({"glass": mask.mean(), **flickers[way].update(rgb, mask)})
                means[way].add(
                    {} if labels is None else scores_at_label_size(probability, labels, streamed.threshold)
                )
    for way, mean in means.items():
        shown = {
            score: round(float(v), 4)
            for score, v in mean.result().items()
            if score in ("glass", "flicker", "iou")
        }
        print(f"{name}, {way}: {shown}")
