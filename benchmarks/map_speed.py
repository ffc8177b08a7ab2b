"""Time for a map update at 640 x 480, and time and memory over a drive of 10 km."""

import itertools
import time
from dataclasses import replace

import numpy as np

from vgsd_core.evaluation.drives import Observation
from vgsd_core.evaluation.timing import memory_megabytes
from vgsd_core.mapping.mapper import Mapper
from vgsd_core.mapping.poses import invert, planar_pose
from vgsd_core.mapping.settings import MapSettings
from vgsd_core.simulation.drives import Drive


def timed(observation: Observation, mapper: Mapper, drive: Drive, sensor: str) -> float:
    began = time.perf_counter()
    observation.feed(mapper, drive.rig, "exact", sensor)
    return 1000 * (time.perf_counter() - began)


drives = [Drive(seed, 40, (640, 480)) for seed in range(8000, 8004)]
recorded = [[Observation.of(*shot, drive.rig, None) for shot in drive] for drive in drives]
for sensor in ("camera", "scan", "depth"):
    times = []
    for drive, observations in zip(drives, recorded, strict=True):
        mapper = Mapper(MapSettings())
        times += [timed(observation, mapper, drive, sensor) for observation in observations]
    print(f"{sensor}: median {np.median(times):.1f} ms, 90% {np.percentile(times, 90):.1f} ms")

# The same buildings over and over, each moved to start where the last one ended.
mapper, clock, metres, end, times, reported = Mapper(MapSettings()), 0.0, 0.0, np.zeros(2), [], 0
for drive, observations in itertools.cycle(zip(drives, recorded, strict=True)):
    start, way = (
        observations[0].odometry,
        (invert(observations[0].odometry) @ observations[-1].odometry)[:2, 3],
    )
    shift = planar_pose(*end, -np.arctan2(way[1], way[0])) @ invert(start)
    for observation in observations[::4]:
        clock += 0.8
        moved = replace(observation, time=clock, odometry=shift @ observation.odometry)
        times.append(timed(moved, mapper, drive, "camera"))
        metres, end = metres + np.hypot(*(moved.odometry[:2, 3] - end)), moved.odometry[:2, 3]
    if metres // 2000 > reported:
        print(
            f"{metres / 1000:.0f} km: mean {np.mean(times):.1f} ms, {len(mapper.map)} cells, "
            f"{memory_megabytes()} MB"
        )
        reported, times = reported + 1, []
    if metres >= 10_000:
        break
