from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vgsd_core import InputError
from vgsd_core.mapping.camera import Camera
from vgsd_core.mapping.feeds import Calibration
from vgsd_core.mapping.poses import yaw_of
from vgsd_core.mapping.transforms import Sample, TransformError, TransformTree

LENSES = [
    Camera(640, 480, 400, 410, 322, 236, "plumb_bob", (-0.2, 0.05, 0.001, -0.002, 0)),
    Camera(640, 480, 330, 330, 318, 243, "rational_polynomial", (2.1, 0.6, 0, 0, 0.01, 2.4, 1.2, 0.1)),
    Camera(640, 480, 270, 270, 320, 240, "equidistant", (-0.02, 0.01, -0.004, 0)),
]


@given(st.sampled_from(LENSES), st.floats(20, 620), st.floats(20, 460))
def test_rays_project_back_to_their_pixels(camera, x, y):
    np.testing.assert_allclose(camera.project(camera.rays(np.array([[x, y]]))), [[x, y]], atol=0.01)


def test_real_calibration_files(shared):
    for path in (shared / "data/calibration").iterdir():
        for rectified in (False, True):
            camera = Camera.from_file(path, rectified)
            pixel = np.array([[0.3 * camera.width, 0.7 * camera.height]])
            np.testing.assert_allclose(camera.project(camera.rays(pixel)), pixel, atol=0.01)


def info(binning=0, roi=(0, 0, 0, 0), focal=500.0):
    return SimpleNamespace(
        width=640, height=480, distortion_model="plumb_bob", d=[0.1, 0, 0, 0, 0], r=np.eye(3).ravel(),
        k=[focal, 0, 320, 0, focal, 240, 0, 0, 1], p=[450, 0, 310, 0, 0, 450, 230, 0, 0, 0, 1, 0],
        binning_x=binning, binning_y=binning,
        roi=SimpleNamespace(**dict(zip(("x_offset", "y_offset", "width", "height"), roi, strict=True))),
    )  # fmt: skip


def test_binning_and_roi_keep_the_rays():
    full, part = Camera.from_info(info()), Camera.from_info(info(2, (100, 40, 400, 300)))
    assert (part.width, part.height) == (200, 150)
    np.testing.assert_allclose(
        part.rays(np.array([[10, 20]])), full.rays(np.array([[120.5, 80.5]])), atol=1e-6
    )


def test_rectified_images_use_the_projection_matrix():
    np.testing.assert_allclose(
        Camera.from_info(info(), rectified=True).project(np.array([[1.0, 0, 1]])), [[760, 230]]
    )


def test_missing_uncalibrated_and_mismatched_calibration():
    calibration = Calibration("camera_info")
    for given_info, cause in (
        (None, "camera_info"),
        (info(focal=0), "not calibrated"),
        (info(), "640 x 480"),
    ):
        calibration.info = given_info
        with pytest.raises(InputError, match=cause):
            calibration.camera(1280, 720)
    assert calibration.camera(320, 240).fx == 250


def at(stamp, x, yaw=0.0, sign=1):
    return Sample(stamp, (x, 0, 0, 0, 0, sign * np.sin(yaw / 2), sign * np.cos(yaw / 2)))


def test_transforms_are_interpolated_along_a_chain():
    tree = TransformTree()
    tree.add("base", "camera", at(0, 1), static=True)
    tree.add("odom", "base", at(11, 2, np.pi, sign=-1))
    tree.add("odom", "base", at(10.5, 0, 0.0001))
    halfway = tree.lookup("odom", "camera", 10.75)
    np.testing.assert_allclose([*halfway[:2, 3], yaw_of(halfway)], [1, 1, np.pi / 2], atol=1e-3)
    np.testing.assert_allclose(tree.lookup("camera", "odom", 10.75) @ halfway, np.eye(4), atol=1e-9)
    with pytest.raises(TransformError, match=r"1\.00 s behind"):
        tree.lookup("odom", "camera", 12)
    with pytest.raises(TransformError, match="'camera' to 'map'"):
        tree.lookup("map", "camera", 11)


def test_transforms_survive_a_looping_bag_nan_and_cycles():
    tree = TransformTree()
    for sample in (at(100, 9), at(5, 1), at(6, np.nan)):
        tree.add("odom", "base", sample)
    assert tree.lookup("odom", "base", 0)[0, 3] == 1
    tree.add("base", "odom", at(5, 1))
    assert not tree.connects("base", "elsewhere")
