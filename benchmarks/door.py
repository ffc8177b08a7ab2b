"""How many frames the mask lags behind a glass door that swings open, in rendered buildings."""

import argparse
import itertools

import numpy as np

from vgsd_core import Detector
from vgsd_core.cli.simulate import add_scenery
from vgsd_core.mapping.poses import planar_pose
from vgsd_core.simulation.assets import Assets
from vgsd_core.simulation.building import Building
from vgsd_core.simulation.geometry import left_of
from vgsd_core.simulation.sensors import Rig, Sensors
from vgsd_core.simulation.walls import Glazing

RATE, FRAMES, OPENS_AT, AWAY = 5, 14, 3, 2.0


def cleared_at(masks: list[np.ndarray], opening: np.ndarray) -> float:
    """The first frame in which under half of the opening is glass."""
    return next((n for n in range(OPENS_AT, FRAMES) if masks[n][opening].mean() < 0.5), np.inf)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--model", default="accurate")
parser.add_argument("--doors", type=int, default=12)
add_scenery(parser, seed=9000)
arguments = parser.parse_args()
assets, detector, lags = Assets(arguments.textures, arguments.panoramas), Detector(arguments.model), []
for seed in itertools.count(arguments.seed):
    building = Building(seed, assets)
    door = next((d for d in building.doors if not d.is_open and isinstance(d.leaf, Glazing)), None)
    if door is None:
        continue
    door.moves_at, across = OPENS_AT / RATE, door.latch - door.hinge
    facing = np.sign(door.swing) * left_of(across) / np.hypot(*across)
    pose = planar_pose(*(door.centre - AWAY * facing), np.arctan2(facing[1], facing[0]))
    sensors = Sensors(building, Rig.random(seed, 448, 336), seed)
    shots = [sensors.shoot(number / RATE, pose) for number in range(FRAMES)]
    opening = shots[0].mask & ~shots[-1].mask
    if opening.mean() < 0.03:  # Something hides the door, or more glass stands behind it.
        continue
    detector.reset()
    masks = [detector.push(shot.rgb, shot.time).mask for shot in shots]
    seen = masks[OPENS_AT - 1][opening].mean() > 0.5
    lags.append(cleared_at(masks, opening) - cleared_at([s.mask for s in shots], opening) if seen else np.nan)
    if len(lags) == arguments.doors:
        break
print("frames of lag (inf: never cleared, nan: the closed door was missed):", *np.sort(lags))
