"""Latency and frame rate through real DDS with the map on, beside the bare model in the same run."""

import argparse
import itertools
import json
import os
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from vgsd_core import Detector
from vgsd_core.mapping.transforms import stamp_of
from vgsd_core.simulation.drives import Drive
from vgsd_core.simulation.recording import CAMERA_FRAME, EPOCH, IMAGE, header, mountings, publications
from vgsd_core.topics import image_fields
from vgsd_ros.harness import Harness
from vgsd_ros.messages import fill, message_class

PROFILE = Path(__file__).resolve().parent.parent / "config/fastdds_large_images.xml"
SIZES = ((640, 480), (1280, 720), (1920, 1080))


def measure(arguments: argparse.Namespace, size: tuple[int, int]) -> dict[str, object]:
    drive = Drive(7, 20, (size[0] // 4, size[1] // 4), rate=30)
    shots = list(drive)
    frames = [cv2.resize(shot.rgb, size) for shot, _ in shots]
    order = list(itertools.islice(itertools.cycle([*range(19), *range(19, 0, -1)]), arguments.frames))
    detector, bare = Detector(arguments.model), []
    for index in order[:30]:
        began = time.perf_counter()
        _ = detector.push(frames[index]).mask
        bare.append(time.perf_counter() - began)
        time.sleep(max(1 / arguments.rate - bare[-1], 0))
    kind = message_class(IMAGE)
    images = [fill(kind(), image_fields({}, frame)) for frame in frames]
    sent, latencies = {}, []
    with Harness({"model": arguments.model}) as harness:
        harness.node.create_subscription(
            kind,
            "glass/mask",
            lambda m: latencies.append(time.perf_counter() - sent[round(stamp_of(m) - EPOCH, 3)]),
            5,
        )
        harness.listen("glass/points", "glass/cleared", "glass/grid")
        camera = harness.connect("image", IMAGE, reliable=not arguments.best_effort)
        harness.publish(*mountings(drive.rig))
        for message in list(publications(*shots[0], drive.rig))[:2]:
            harness.publish(*message)
        began = time.perf_counter()
        for number, index in enumerate(order):
            shot, odometry = shots[index]
            stamp = round((number + 1) / arguments.rate, 3)
            transform = next(publications(replace(shot, time=stamp), odometry, drive.rig))
            harness.publish(*transform)
            images[index].header = fill(kind().header, header(stamp, CAMERA_FRAME))
            sent[stamp] = time.perf_counter()
            camera.publish(images[index])
            harness.spin(began + stamp - time.perf_counter())
        seconds = time.perf_counter() - began
        harness.spin(1)
        clouds = len(harness.received["glass/points"])
    model_ms, node_ms = (1000 * float(np.median(times or [np.nan])) for times in (bare, latencies))
    figures = {
        "rate": len(latencies) / seconds,
        "model_ms": model_ms,
        "node_ms": node_ms,
        "added_ms": node_ms - model_ms,
    }
    return {
        "size": size,
        "masks": len(latencies),
        "clouds": clouds,
        **{n: round(v, 1) for n, v in figures.items()},
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="fast")
    parser.add_argument("--frames", type=int, default=150)
    parser.add_argument("--rate", type=float, default=30)
    parser.add_argument("--best-effort", action="store_true")
    parser.add_argument("--profile", action="store_true", help="use the shipped DDS profile")
    arguments = parser.parse_args()
    if arguments.profile:
        os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = str(PROFILE)
    for size in SIZES:
        print(json.dumps(measure(arguments, size)), flush=True)
