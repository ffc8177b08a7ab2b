"""The glass map on simulated drives, and a robot that drives on it in closed loop."""

import argparse
import json
from collections import Counter, defaultdict
from functools import cache, partial
from typing import Any

from tqdm import tqdm

from vgsd_core import Detector
from vgsd_core.cli.simulate import add_scenery
from vgsd_core.concurrency import in_parallel
from vgsd_core.evaluation.closed_loop import drive_to_goal
from vgsd_core.evaluation.drives import Observation, Truth, percentages, score_drive
from vgsd_core.simulation.assets import Assets
from vgsd_core.simulation.drives import Drive

SIZE = (448, 336)


@cache
def detector_for(model: str) -> Detector | None:
    return None if model == "exact" else Detector(model, threads=1, smoothing=0)


def open_loop(arguments: argparse.Namespace, seed: int) -> dict[str, Counter[str]]:
    drive = Drive(seed, arguments.frames, SIZE, assets=Assets(arguments.textures, arguments.panoramas))
    detector = detector_for(arguments.model)
    observations = [
        Observation.of(shot, shot.base_pose if arguments.no_drift else odometry, drive.rig, detector)
        for shot, odometry in drive
    ]
    truth = Truth(drive)
    return {
        f"{masks} masks, {sensor}": score_drive(truth, drive.rig, observations, masks, sensor)
        for masks in observations[0].masks
        for sensor in ("camera", "scan", "depth")
    }


def closed_loop(arguments: argparse.Namespace, seed: int) -> dict[str, Counter[str]]:
    assets, detector = Assets(arguments.textures, arguments.panoramas), detector_for(arguments.model)
    return {
        "lidar alone": Counter([drive_to_goal(seed, None, None, assets, SIZE)]),
        "glass map": Counter([drive_to_goal(seed, "model" if detector else "exact", detector, assets, SIZE)]),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--closed-loop", action="store_true")
    parser.add_argument("--no-drift", action="store_true", help="give the open loop's map the true poses")
    parser.add_argument("--model", default="accurate", help="a model, or exact")
    parser.add_argument("--buildings", type=int, default=50)
    parser.add_argument("--frames", type=int, default=50)
    parser.add_argument("--workers", type=int, default=2)
    add_scenery(parser, seed=9000)
    arguments = parser.parse_args()
    work = partial(closed_loop if arguments.closed_loop else open_loop, arguments)
    totals: dict[str, Any] = defaultdict(Counter)
    seeds = range(arguments.seed, arguments.seed + arguments.buildings)
    for result in tqdm(in_parallel(work, seeds, arguments.workers), total=len(seeds)):
        for name, counts in result.items():
            totals[name].update(counts)
    for name, counts in totals.items():
        shown = counts if arguments.closed_loop else {**percentages(counts), "doorways": counts["doorways"]}
        print(f"{name}: {json.dumps(shown)}")
