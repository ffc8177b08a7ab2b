import json

import numpy as np
import pytest

from vgsd_core.cli.main import main
from vgsd_core.evaluation.closed_loop import drive_to_goal
from vgsd_core.evaluation.map_scores import distance_to
from vgsd_core.mapping.planes import depth_points
from vgsd_core.mapping.poses import apply, planar_pose
from vgsd_core.simulation.assets import Assets
from vgsd_core.simulation.building import Building
from vgsd_core.simulation.geometry import left_of
from vgsd_core.simulation.routes import ROBOT_RADIUS, tour
from vgsd_core.simulation.sensors import Sensors, lidar_points
from vgsd_core.simulation.walls import Glazing
from vgsd_core.training.sources import find_videos


def test_clips_depend_on_the_seed_alone(tmp_path):
    def render(name, *options):
        arguments = [
            "simulate",
            "--out",
            str(tmp_path / name),
            "--clips",
            "5",
            "--frames",
            "2",
            "--size",
            "96",
            "72",
        ]
        assert main([*arguments, *options]) == 0
        return [frame.image.read_bytes() for video in find_videos(tmp_path / name) for frame in video]

    assert (
        render("a", "--workers", "1")
        == render("b", "--workers", "2")
        != render("c", "--workers", "1", "--seed", "1")
    )
    truth = json.loads((tmp_path / "a/00000/truth.json").read_text())
    assert len(truth["frames"]) == 2 and truth["floor_plan"] and find_videos(tmp_path / "a")[0][0].reflection
    assert main(["simulate", "--out", str(tmp_path / "a")]) == 2


def test_reflections_lie_on_glass_and_sensors_agree_with_the_plan(drive, shots):
    solid = drive.building.solid_points()
    for shot, _ in shots[::6]:
        assert shot.reflection[shot.mask].mean() > 5 and not shot.reflection[~shot.mask].any()
        scan = apply(shot.base_pose, lidar_points(shot.scan))
        assert np.quantile(distance_to(solid, scan[:, :2]), 0.95) < 0.08
        depth = apply(shot.base_pose @ drive.rig.mounting, depth_points(shot.depth, drive.rig.camera))
        assert abs(np.quantile(depth[:, 2], 0.1)) < 0.03


def test_a_glass_door_hides_nothing_from_depth_and_leaves_the_mask_when_it_opens(drive):
    building = Building(7)
    door = next(
        d
        for d in building.doors
        if isinstance(d.leaf, Glazing) and (d.centre > 1).all() and (d.centre < building.size - 1).all()
    )
    door.is_open, door.moves_at = False, 1.0
    away = left_of(door.latch - door.hinge) * -np.sign(door.swing)
    pose = planar_pose(*(door.centre + away), np.arctan2(*-away[::-1]))
    closed, opened = (Sensors(building, drive.rig, 0).shoot(time, pose) for time in (0, 3))
    centre = np.s_[120:130, 150:170]
    assert closed.mask[centre].all() and not opened.mask[centre].all()
    assert np.median(closed.depth[centre]) > 1.3


@pytest.mark.parametrize("seed", range(5))
def test_tours_move_and_hit_nothing(seed):
    building = Building(seed)
    path = np.array([pose[:2, 3] for pose in tour(building, np.random.default_rng(seed), 100, 5)])
    assert np.linalg.norm(np.diff(path, axis=0), axis=1).sum() > 4
    assert distance_to(building.solid_points(), path).min() > ROBOT_RADIUS - 0.05


def test_the_glass_map_saves_a_robot_that_would_crash():
    def outcome(seed, masks):
        return drive_to_goal(seed, masks, None, Assets(), (224, 168))

    seed = next(seed for seed in range(20) if outcome(seed, None) == "hit glass")
    assert outcome(seed, "exact") == "arrived"
