import numpy as np
import pytest
from scenes import PINHOLE, Pane, Robot, painter
from test_geometry import LENSES

from vgsd_core import ModelError
from vgsd_core.evaluation.drives import Observation, Truth, passable, percentages, score_drive
from vgsd_core.evaluation.map_scores import distance_to
from vgsd_core.mapping import map_file
from vgsd_core.mapping.grids import OCCUPIED, Geometry, occupancy, pane_segments
from vgsd_core.mapping.poses import planar_pose
from vgsd_core.mapping.triangulation import foot_corners, foot_steps
from vgsd_core.mapping.view import View

WALL = Pane(3.5)


@pytest.fixture
def robot():
    """It has driven up to 2 m from WALL."""
    robot = Robot()
    robot.drive([WALL], 0, 1.5)
    assert robot.coverage(WALL) == 1
    return robot


@pytest.mark.parametrize("camera", [PINHOLE, *(lens.resized(320, 240) for lens in LENSES)])
@pytest.mark.parametrize("roll", [0, 0.4, np.pi / 2, np.pi])
def test_a_wall_lands_in_its_cells_with_any_lens_and_roll(camera, roll):
    robot = Robot(camera, roll=roll)
    robot.drive([WALL], 0, 1.5)
    assert robot.coverage(WALL) >= 0.95 and robot.strays(WALL.x) == 0


@pytest.mark.parametrize("plate", [0.12, 0.25])
def test_a_kick_plate_does_not_push_the_pane_back(plate):
    robot, pane = Robot(), Pane(3.5, bottom=plate)
    robot.drive([pane], 0, 2)
    assert robot.coverage(pane) >= 0.95 and robot.strays(pane.x) == 0


@pytest.mark.parametrize("height", [0.5, 1.2])
@pytest.mark.parametrize("plate", [0.06, 0.15, 0.25])
@pytest.mark.parametrize("placement", [{}, {"frame": "base_link", "anchored": False}])
def test_a_kick_plate_that_shows_places_the_pane_without_any_motion(height, plate, placement):
    robot, pane = Robot(height=height), Pane(3, bottom=plate)
    robot.stay([pane], 4, paint=painter(Pane(3, top=plate)), **placement)
    assert robot.coverage(pane) == 1 and robot.strays(pane.x) == 0


def test_a_mat_taken_for_a_kick_plate_is_found_out_on_the_way():
    robot, pane = Robot(), Pane(3.5)
    robot.drive([pane], 0, 0.3, paint=painter(mat=2.7))
    misplaced = robot.strays(pane.x)
    robot.drive([pane], 0.4, 0.7, paint=painter(mat=2.7))
    for x in np.arange(0.8, 2, 0.1):
        robot.look([pane], x, paint=painter(mat=2.7))
        assert distance_to(robot.marks, np.array([[pane.x, 0]]))[0] < 0.3
    assert robot.coverage(pane) >= 0.95
    # The outermost marks are soon beside the pane, where a dark mat could as well be a wall.
    assert robot.strays(pane.x) < misplaced / 5


def test_two_walls_that_meet_keep_their_own_heights():
    view = View(PINHOLE, Robot().mounting, np.zeros((2, 2), np.uint8))
    view.foot_slope = -0.2 - 0.002 * np.abs(np.arange(view.columns) - 70)
    assert np.flatnonzero(foot_corners(view, foot_steps(view))).tolist() == [70]


def test_a_guess_made_at_rest_gives_way_once_the_robot_moves():
    robot, pane = Robot(), Pane(2.2, -0.5, 0.5, bottom=0.25)
    robot.stay([pane], 5)
    assert robot.strays(pane.x) > 0
    robot.drive([pane], 0, 1.3)
    assert robot.coverage(pane) >= 0.95 and robot.strays(pane.x) == 0


@pytest.mark.parametrize("height", [0.5, 1.3])
def test_a_window_over_a_sill_makes_no_phantom(height):
    robot = Robot(height=height)
    robot.drive([Pane(3.5, bottom=0.9)], 0, 2.2)
    assert robot.strays(3.5) == 0


def test_furniture_in_front_makes_no_phantom():
    robot = Robot(height=1.2, pitch=0.25)
    robot.drive([WALL], 0, 1.5, hidden_by=[Pane(2.9, -0.4, 0.4, top=0.75)])
    assert len(robot.marks) and robot.strays(WALL.x) == 0


def test_an_open_doorway_stays_passable():
    robot, sides = (
        Robot(),
        [Pane(3.5, -2, -0.45), Pane(3.5, 0.45, 2), Pane(3.5, -0.45, 0.45, bottom=2.1, top=3)],
    )
    robot.drive(sides, 0, 3)
    assert robot.coverage(Pane(3.5, 0.5, 1.5)) == 1
    assert passable(np.array([3.5, -0.45]), np.array([3.5, 0.45]), robot.marks)


def test_one_bad_frame_marks_nothing():
    robot = Robot()
    for panes in ([], [], [Pane(2)], [], []):
        robot.look(panes)
        assert len(robot.marks) == 0


def test_a_door_is_marked_within_half_a_second_and_clears_within_two():
    robot, door = Robot(), Pane(2, -0.45, 0.45)
    robot.stay([], 3)
    robot.stay([door], 3)
    assert robot.coverage(door) == 1
    robot.stay([door], 50)
    marked = robot.marks
    robot.stay([], 3)
    assert robot.coverage(door) == 1
    robot.stay([], 7)
    assert len(robot.marks) == 0 and distance_to(robot.mapper.cleared, marked).max() < 1e-6
    robot.stay([], 12)
    assert len(robot.mapper.cleared) == 0


def test_a_door_that_opens_right_in_front_of_a_waiting_robot_clears(robot):
    robot.drive([WALL], 1.5, 3)
    robot.stay([], 10, x=3)
    assert robot.coverage(Pane(3.5, -0.25, 0.25)) == 0


def test_a_pane_that_fills_the_view_or_is_lost_at_close_range_stays(robot):
    robot.drive([WALL], 1.5, 2.2)
    robot.drive([], 2.3, 3.1)
    robot.stay([], 30, x=3.1)
    assert robot.coverage(WALL) == 1
    robot.stay([WALL], 30, x=3.2)
    assert robot.coverage(WALL) == 1 and robot.strays(WALL.x) == 0


def test_a_wall_is_carried_on_below_the_image():
    robot, wall = Robot(height=1.3, pitch=0.1), Pane(1.2, -3, 3)
    robot.stay([wall], 6, yaw=0.6)
    assert robot.coverage(Pane(1.2, 0.3, 2)) == 1 and robot.strays(wall.x) == 0


def wall_readings(x, *stretches):
    """What a lidar finds of a wall that faces along x."""
    return np.vstack([np.arange(*ends, 0.01)[:, None] * (0, 1, 0) + (x, 0, 0.2) for ends in stretches])


@pytest.mark.parametrize("half_width", [0.45, 0.9])
def test_a_pane_too_near_for_its_edge_to_show_is_placed_in_the_wall_that_the_lidar_finds(half_width):
    robot, pane = Robot(height=1.3, pitch=0.1), Pane(0.8, -half_width, half_width)
    robot.stay([pane], 3)
    assert len(robot.marks) == 0
    post, wall = (-half_width - 0.04, -half_width), (half_width, half_width + 0.6)
    robot.stay([pane], 3, points=wall_readings(pane.x, post, wall))
    assert robot.coverage(Pane(0.8, -0.45, 0.45)) == 1 and robot.strays(pane.x) == 0


def test_glass_seen_through_a_doorway_does_not_carry_the_wall_across_it():
    robot, beyond = Robot(height=1.3, pitch=0.1), Pane(1.5, -1.5, -0.1)
    robot.stay([beyond], 6, points=wall_readings(0.7, (-1.5, -0.45), (0.45, 1.5)))
    assert passable(np.array([0.7, -0.45]), np.array([0.7, 0.45]), robot.marks)


def test_glass_stays_when_out_of_view_or_behind_a_wall(robot):
    robot.stay([], 20, x=1.5, yaw=np.pi)
    robot.time += 30
    robot.stay([], 20, x=6, yaw=np.pi)
    robot.time += 30
    blocked = np.linspace((2.3, -2, 0.2), (2.3, 2, 0.2), 300)
    robot.stay([], 20, x=1.5, points=blocked)
    assert robot.coverage(WALL) == 1


@pytest.mark.parametrize("step", [0.05, 0.5])
def test_driving_through_leaves_room_to_come_back(robot, step):
    for x in np.arange(1.7, 4, step):
        assert x > 3.4 or robot.coverage(WALL) == 1
        robot.look([], x, yaw=np.pi)
    assert passable(np.array([3.5, -0.45]), np.array([3.5, 0.45]), robot.marks)
    assert robot.coverage(Pane(3.5, 0.3, 1)) == 1


@pytest.mark.parametrize("seed", range(6))
def test_a_door_clears_for_a_robot_that_waits_where_it_first_stopped(seed):
    robot, door, random = Robot(), Pane(1.2, -0.45, 0.45), np.random.default_rng(seed)
    for x in np.linspace(1.32, 1.2, 6):  # Each sighting moves the marks a little nearer.
        robot.look([door._replace(x=x)], y=random.normal(0, 0.01))
    assert robot.coverage(door) == 1
    robot.stay([], 10)
    assert len(robot.marks) == 0


def test_the_cloud_holds_all_glass_that_a_correction_can_move(robot):
    robot.drive([], 1.5, -8, yaw=np.pi)
    robot.look([], -8, yaw=np.pi, frame="map", correction=planar_pose(0.3, 0, 0))
    np.testing.assert_array_equal(np.sort(robot.mapper.points, 0), np.sort(robot.marks, 0))
    assert len(robot.marks) > 30


def test_a_doubtful_mask_takes_longer_to_mark_than_a_sure_one():
    sure, doubtful = Robot(), Robot()
    sure.stay([Pane(2)], 4)
    doubtful.stay([Pane(2)], 4, probability=0.85)
    assert sure.coverage(Pane(2)) == 1 and len(doubtful.marks) == 0
    doubtful.stay([Pane(2)], 10, probability=0.85)
    assert doubtful.coverage(Pane(2)) == 1


def test_range_readings_place_a_raised_pane_at_once_and_those_behind_it_are_ignored():
    robot, pane = Robot(), Pane(2.5, bottom=0.25)
    plate, behind = (
        np.linspace((2.5, -1.3, 0.15), (2.5, 1.3, 0.15), 150),
        np.linspace((4, -1.4, 0.8), (4, 1.4, 0.8), 150),
    )
    robot.stay([pane], 3, points=np.vstack([plate, behind]))
    assert robot.coverage(pane) == 1 and robot.strays(pane.x) == 0


def test_two_cameras_feed_one_map():
    robot, behind = Robot(), Pane(-2)
    for _ in range(4):
        robot.look([Pane(2)], name="front")
        robot.look([behind], yaw=np.pi, name="rear")
    assert robot.coverage(Pane(2)) == robot.coverage(behind) == 1


def test_a_jump_in_localisation_leaves_no_ghost(robot):
    before = robot.marks
    robot.look([WALL], 1.5, frame="map", correction=planar_pose(0.4, 0, 0))
    assert robot.coverage(Pane(3.9)) == 1 and robot.strays(3.9) == 0
    assert distance_to(robot.mapper.cleared, before).max() < 1e-6


def test_a_reset_of_odometry_leaves_no_ghost(robot):
    robot.look([Pane(-3)], -5)
    assert robot.coverage(Pane(-3)) == 1 and robot.strays(-3) == 0


@pytest.mark.parametrize(("probability", "frames"), [(1, 5), (0.85, 8)])
def test_without_odometry_marks_follow_the_frames(probability, frames):
    robot = Robot()
    for x in (3, 2):
        robot.stay([Pane(x)], frames, probability=probability, frame="base_link", anchored=False)
        assert robot.coverage(Pane(x)) == 1 and robot.strays(x) == 0


def test_the_map_is_bounded():
    robot = Robot(max_cells=1000)
    for start in range(0, 400, 10):
        robot.time += 10
        robot.stay([Pane(start + 2, -1.5, 1.5)], 4, x=start)
    assert 800 < len(robot.mapper.map) < 1100 and len(robot.mapper.map.near) < 200
    assert robot.coverage(Pane(392)) == 1 and robot.coverage(Pane(2)) == 0


def test_glass_left_far_behind_is_there_on_the_way_back(robot):
    before = robot.mapper.points
    for x in [*range(5, 150, 3), *range(150, 1, -3)]:
        robot.time += 10
        robot.look([], x, y=8)
        assert len(robot.marks) == len(before) and (x < 25 or len(robot.mapper.map.near) == 0)
    robot.time += 10
    robot.look([], 1.5, yaw=np.pi)
    np.testing.assert_array_equal(robot.mapper.points, before)


def test_a_saved_map_loads_once_its_frame_is_known_and_survives_a_failed_save(robot, tmp_path, monkeypatch):
    path = tmp_path / "glass.safetensors"
    map_file.save_map(robot.mapper.map, path)
    monkeypatch.setattr("os.fsync", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        map_file.save_map(Robot().mapper.map, path)
    later = Robot()
    later.mapper.load(*map_file.load_map(path))
    later.look([], yaw=np.pi, frame="elsewhere")
    assert len(later.marks) == 0
    later.look([], yaw=np.pi)
    np.testing.assert_array_equal(later.marks, robot.marks)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(ModelError, match="damaged"):
        map_file.load_map(path)


def test_grids_of_other_geometry_and_segments(robot):
    for geometry in (
        Geometry(0.05, 200, 200, -5, -5),
        Geometry(0.02, 600, 600, 0, -7, 0.7),
        Geometry(0.2, 50, 50, -5, -5),
    ):
        grid = occupancy(geometry, robot.marks, 0.05)
        assert set(np.unique(grid)) == {-1, OCCUPIED}
        assert distance_to(geometry.centres(grid == OCCUPIED), robot.marks).max() <= geometry.resolution
    ends = pane_segments(robot.marks, 0.05).reshape(-1, 2)
    assert np.abs(ends[:, 0] - WALL.x).max() < 0.15 and np.ptp(ends[:, 1]) > 1.7


@pytest.mark.parametrize("sensor", ["", "scan", "depth"])
def test_a_simulated_drive(drive, shots, sensor):
    observations = [Observation.of(shot, odometry, drive.rig, None) for shot, odometry in shots]
    scores = percentages(score_drive(Truth(drive), drive.rig, observations, "exact", sensor))
    assert scores["covered"] > 75 and scores["false"] < 5
