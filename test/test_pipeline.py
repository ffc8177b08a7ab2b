import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from vgsd_core import Detection, Detector, InputError
from vgsd_core.evaluation.map_scores import distance_to
from vgsd_core.mapping.camera import Camera
from vgsd_core.mapping.mapper import Mapper, Placement
from vgsd_core.mapping.planes import depth_points
from vgsd_core.mapping.poses import apply, pose
from vgsd_core.mapping.transforms import Sample
from vgsd_core.photos import list_photos, read_photo
from vgsd_core.pipeline import Frame, Pipeline
from vgsd_core.settings import Settings, read_parameter_file


def put(pipeline, parent, child, stamp, matrix, static=False):
    values = (*matrix[:3, 3], *Rotation.from_matrix(matrix[:3, :3]).as_quat())
    pipeline.transforms.add(parent, child, Sample(stamp, values), static)


@pytest.fixture
def pipeline(drive):
    pipeline = Pipeline(Settings(), with_model=False)
    pipeline.cameras[""].calibration._fixed = drive.rig.camera
    put(pipeline, "base_link", "camera", 0, drive.rig.mounting, static=True)
    return pipeline


def show(pipeline, stamp, base_pose, rgb, mask):
    if base_pose is not None:
        put(pipeline, "odom", "base_link", stamp, base_pose)
    pipeline.submit("", Frame(rgb, stamp, "camera"), Detection.of_mask(mask, (320, 240)))
    return bool(pipeline.update_map())


def test_a_mask_waits_for_its_transform(pipeline, shots):
    (first, _), (second, _) = shots[:2]
    assert show(pipeline, 1, first.base_pose, first.rgb, first.mask)
    assert not show(pipeline, 1.2, None, second.rgb, second.mask)
    put(pipeline, "odom", "base_link", 1.3, second.base_pose)
    assert len(pipeline.update_map()) == 1


def test_identical_frames_add_nothing_and_mean_frozen_only_on_the_move(pipeline, shots):
    shot = shots[0][0]
    assert all(show(pipeline, 1 + n / 5, shot.base_pose, shot.rgb, shot.mask) for n in range(10))
    assert len(pipeline.mapper.points) == 0
    assert not show(pipeline, 4, shots[5][0].base_pose, shot.rgb, shot.mask)
    assert "frozen" in pipeline.cameras[""].waiting_for


@pytest.mark.parametrize("level", [3, 200])
def test_a_covered_camera_erases_nothing(pipeline, shots, level):
    for shot, _ in shots:
        show(pipeline, 1 + shot.time, shot.base_pose, shot.rgb, shot.mask)
    known, noise = pipeline.mapper.points, np.random.default_rng(0)
    for n in range(20):
        covered = (level + noise.integers(0, 6, shot.rgb.shape)).astype(np.uint8)
        assert not show(pipeline, 7 + n / 5, shot.base_pose, covered, np.zeros_like(shot.mask))
    assert len(known) and np.array_equal(pipeline.mapper.points, known)


def test_the_floor_is_where_base_footprint_is(pipeline):
    put(pipeline, "odom", "base_link", 1, np.eye(4))
    put(pipeline, "base_link", "base_footprint", 0, pose((0, 0, -0.1), np.eye(3)), static=True)
    placed = pipeline.placer.place("camera", 1)
    assert (placed.camera[2, 3], placed.floor_z) == pytest.approx((0.9, -0.1))


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_the_model_sees_a_rolled_camera_upright(shots, turns):
    rgb = shots[0][0].rgb
    rolled = Pipeline(Settings(model="fast", camera_height=1, camera_roll=float(np.angle(1j**turns))))
    (found,) = rolled.detect("", [Frame(np.ascontiguousarray(np.rot90(rgb, turns)), 1, "camera")])
    np.testing.assert_allclose(
        np.rot90(found.probability, -turns), Detector("fast").push(rgb).probability, atol=1e-3
    )


def test_no_open_floor_is_marked_on_a_real_walk(shared):
    walk = shared / "data/rgbd-walk"
    (fx, _, cx), (_, fy, cy), _ = np.loadtxt(walk / "K.txt")
    camera, detector = Camera(540, 360, fx, fy, cx, cy), Detector()
    z_up = pose((0, 0, 1.53), np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]]))
    mappers, solid, marks = {"camera": Mapper(Settings()), "depth": Mapper(Settings())}, [], []
    files = zip(
        list_photos(walk / "images"), list_photos(walk / "depth"), np.loadtxt(walk / "poses.txt"), strict=True
    )
    for number, (photo, depth, values) in enumerate(files):
        optical, rgb = z_up @ values.reshape(4, 4), read_photo(photo)
        points = apply(optical, depth_points(cv2.imread(str(depth), cv2.IMREAD_UNCHANGED), camera))
        solid.append(points[points[:, 2] > 0.15, :2])
        evidence = detector.push(rgb, number / 5).evidence
        for name, mapper in mappers.items():
            placement = Placement(optical, optical[:2, 3])
            mapper.update(
                "",
                number / 5,
                camera,
                placement,
                evidence,
                rgb=rgb,
                range_points=points if name == "depth" else None,
            )
            marks.append(mapper.points)
    assert (distance_to(np.concatenate(solid), np.concatenate(marks)) <= 0.25).all()


def test_the_shipped_parameter_file_holds_every_default(request):
    values, foreign = read_parameter_file(request.config.rootpath / "config/vgsd.yaml")
    assert not foreign and values.keys() == Settings.model_fields.keys()
    assert Settings.checked(values) == Settings()


def test_parameter_files_of_whole_robots(tmp_path):
    path = tmp_path / "robot.yaml"
    path.write_text(
        "amcl: {ros__parameters: {threshold: 9}}\nbot: {vgsd: {ros__parameters: {threshold: 0.4, wheels: 2}}}"
    )
    assert read_parameter_file(path) == ({"threshold": 0.4}, ["wheels"])
    path.write_text("/**: {ros__parameters: {camera_hieght: 1}}")
    with pytest.raises(InputError, match="did you mean 'camera_height'"):
        read_parameter_file(path)
