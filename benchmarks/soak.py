"""The real node's memory and latency over many frames, with faults mixed in."""

import argparse
import itertools
import time
from dataclasses import replace

import numpy as np
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState

from vgsd_core.evaluation.timing import memory_megabytes
from vgsd_core.simulation.drives import Drive
from vgsd_core.simulation.recording import header, mountings, publications
from vgsd_core.topics import image_fields
from vgsd_ros.harness import Harness

FAULT_EVERY, REPORTS = 50, 10

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--model", default="fast")
parser.add_argument("--frames", type=int, default=100_000)
arguments = parser.parse_args()
drive = Drive(7, 40, (160, 120))
shots = list(drive)
there_and_back = itertools.cycle([*shots[:-1], *shots[:0:-1]])
faults = itertools.cycle(
    ["truncated", "black", "resized", "zero stamp", "old stamp", "no transform", "uncalibrated", "frozen"]
)
with Harness({"model": arguments.model}, kept=1) as node:
    node.listen("glass/mask", "glass/points", "glass/cleared", "glass/grid")
    node.publish(*mountings(drive.rig))
    latencies, previous = [], shots[0][0].rgb
    for number, (shot, odometry) in zip(range(1, arguments.frames + 1), there_and_back, strict=False):
        tf, info, *_, image = publications(replace(shot, time=number / 5), odometry, drive.rig)
        fault, at = next(faults) if number % FAULT_EVERY == 0 else "", image.fields["header"]
        changes = {
            "truncated": {"step": 1},
            "black": image_fields(at, shot.rgb * 0),
            "resized": image_fields(at, shot.rgb[:99, :77]),
            "zero stamp": {"header": at | {"stamp": {"sec": 0, "nanosec": 0}}},
            "old stamp": {"header": header(0, at["frame_id"])},
            "frozen": image_fields(at, previous),
        }.get(fault, {})
        if fault != "no transform":
            node.publish(*tf)
        if number % FAULT_EVERY < 2:
            node.publish(
                info.topic, info.kind, info.fields | ({"k": [0.0] * 9} if fault == "uncalibrated" else {})
            )
        sent, previous = image._replace(fields=image.fields | changes), shot.rgb
        if fault in ("truncated", "black"):
            node.publish(*sent)
            node.spin(0.01)
        else:
            began = time.perf_counter()
            node.answer("glass/mask", lambda sent=sent: node.publish(*sent))
            latencies.append(1000 * (time.perf_counter() - began))
        if number % (arguments.frames // REPORTS) == 0:
            median, worst = np.percentile(latencies, (50, 99))
            print(
                f"{number} frames: {memory_megabytes(node.process.pid)} MB, median {median:.1f} ms, "
                f"99% {worst:.1f} ms",
                flush=True,
            )
            latencies = []
            for step in (Transition.TRANSITION_DEACTIVATE, Transition.TRANSITION_ACTIVATE):
                assert node.call("vgsd/change_state", ChangeState, transition=Transition(id=step)).success
            node.spin(0.6)
