"""The real node, as its own process, over real DDS."""

import json
import runpy
import subprocess
import sys
from functools import partial

import numpy as np
import pytest

pytest.importorskip("rclpy")

from lifecycle_msgs.msg import State, Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import DescribeParameters
from std_srvs.srv import Trigger
from talking import FAST, diagnosis, drive_through, image, mask_for, pixels, set_parameter

from vgsd_core import Detector
from vgsd_core.bags.reader import decode, open_bag
from vgsd_core.cli.main import main
from vgsd_core.evaluation.map_scores import distance_to
from vgsd_core.glassware import GlasswareDetector
from vgsd_core.images import decode_rgb
from vgsd_core.mapping.grids import read_plan
from vgsd_core.photos import encode_image, list_photos, read_photo
from vgsd_core.settings import Settings
from vgsd_core.simulation.recording import CAMERA_FRAME, IMAGE, header, publications
from vgsd_core.topics import IMAGE_TOPICS
from vgsd_ros.demo import CAMERA_ONLY, grid_marks, send_frame
from vgsd_ros.harness import Harness
from vgsd_ros.subscriptions import COMPRESSED


@pytest.fixture(scope="module")
def node():
    """One node for the tests that must leave it working."""
    with Harness(FAST | {"frame_timeout": 1}) as node:
        node.listen("/diagnostics", *IMAGE_TOPICS)
        yield node
        assert node.process.poll() is None and "Traceback" not in node.log


def test_default_node_follows_real_glass(shared):
    frames = [read_photo(path) for path in list_photos(shared / "data/office-walk")[140:152]]
    detector = Detector()
    with Harness() as node:
        node.listen("glass/mask")
        for number, frame in enumerate(frames):
            mask = pixels(mask_for(node, image(frame, number / 10))) > 0
            assert (mask != detector.push(frame, number / 10).mask).mean() < 0.001
    # These frames pass glazed doors on the left, and show carpet in the lower middle.
    assert mask[:, :200].mean() > 0.1 and not mask[-60:, 260:330].any()


def test_images_flow_without_calibration_and_the_grid_says_why_it_waits(node, rgb):
    mask = mask_for(node, image(rgb, 5.25))
    assert (mask.encoding, mask.header.frame_id, mask.header.stamp.nanosec) == (
        "mono8",
        CAMERA_FRAME,
        250_000_000,
    )
    assert set(np.unique(pixels(mask))) == {0, 255}
    node.wait(lambda: all(node.received[topic] for topic in IMAGE_TOPICS))
    assert all(decode_rgb(node.received[topic][-1]).shape == rgb.shape for topic in IMAGE_TOPICS)
    assert set_parameter(node, "frame_timeout", 30).successful
    values = {value.key: value.value for value in diagnosis(node, "waiting for camera_info").values}
    assert values["device"].startswith("cpu") and float(values["latency (ms)"]) > 0
    assert {"input rate (Hz)", "output rate (Hz)", "frames dropped", "transform"} <= values.keys()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"data": np.zeros(9, np.uint8)}, "truncated"), ({"width": 0, "height": 0}, "empty"),
     ({"width": 90_000, "height": 90_000}, "over the limit"), ({"encoding": "hsv8"}, "not supported"),
     ({"data": np.zeros(320 * 240 * 3, np.uint8)}, "black or covered")],
)  # fmt: skip
def test_a_bad_frame_is_named_and_gives_no_mask(node, rgb, changes, cause):
    node.received["glass/mask"].clear()
    node.publish("image", IMAGE, image(rgb, **changes))
    node.wait(lambda: cause in node.log)
    assert not node.received["glass/mask"]
    assert mask_for(node, image(rgb)).width == 320


def test_odd_stamps_and_sizes(node, rgb):
    zero = {"stamp": {"sec": 0, "nanosec": 0}, "frame_id": CAMERA_FRAME}
    for fields in (
        image(rgb, header=zero),
        image(rgb, 9),
        image(rgb, 9),
        image(rgb, 3),
        image(rgb[:231, :77], 3.1),
    ):
        mask = mask_for(node, fields)
        assert (mask.width, mask.height, mask.header.stamp.sec) == (
            fields["width"],
            fields["height"],
            fields["header"]["stamp"]["sec"],
        )


def test_a_camera_that_stops_and_returns(node, rgb):
    assert set_parameter(node, "frame_timeout", 0.5).successful
    assert diagnosis(node, "no frames").level == b"\x02"
    assert mask_for(node, image(rgb)).width == 320


def test_parameters_are_described_checked_and_live(node, rgb):
    described = node.call("vgsd/describe_parameters", DescribeParameters, names=list(Settings.model_fields))
    assert len(described.descriptors) == len(Settings.model_fields) and all(
        d.description for d in described.descriptors
    )
    assert "less than 1" in set_parameter(node, "threshold", 7.0).reason
    assert "unconfigured" in set_parameter(node, "model", "accurate").reason
    usual = pixels(mask_for(node, image(rgb, 100))).mean()
    assert set_parameter(node, "threshold", 0.01).successful
    assert pixels(mask_for(node, image(rgb, 200))).mean() > usual


def test_lifecycle_cycles(node, rgb):
    steps = [
        Transition.TRANSITION_DEACTIVATE,
        Transition.TRANSITION_CLEANUP,
        Transition.TRANSITION_CONFIGURE,
        Transition.TRANSITION_ACTIVATE,
    ]
    for _ in range(3):
        for step in steps:
            assert node.call("vgsd/change_state", ChangeState, transition=Transition(id=step)).success
        assert node.call("vgsd/get_state", GetState).current_state.id == State.PRIMARY_STATE_ACTIVE
        node.spin(1)
        assert mask_for(node, image(rgb)).width == 320


def test_a_slow_model_takes_the_newest_frame(rgb):
    with Harness({"device": "cpu", "threads": 1}) as node:
        node.listen("glass/mask")
        for number in range(30):
            node.publish("image", IMAGE, image(rgb, number / 100))
        masks = node.received["glass/mask"]
        node.wait(lambda: masks and masks[-1].header.stamp.nanosec == 290_000_000)
        assert len(masks) < 10


def test_live_node_and_replay_agree(drive, shots, drive_bag, tmp_path):
    with Harness(FAST | {"map_file": tmp_path / "map.safetensors"}) as node:
        node.listen("glass/mask", "glass/points", "glass/cleared", "glass/grid", "glass/markers")
        drive_through(node, drive, shots, (*CAMERA_ONLY, "/depth", "/depth_camera_info", "/scan"))
        node.spin(1)
        marks, masks = grid_marks(node.received["glass/grid"][-1]), list(node.received["glass/mask"])
        cloud = node.received["glass/points"][-1]
        assert cloud.header.frame_id == "odom" and node.received["glass/markers"][-1].markers[0].points
        assert distance_to(marks, np.frombuffer(cloud.data, "<f4").reshape(-1, 3)[:, :2]).max() < 1e-4

        def after(service):
            return grid_marks(node.answer("glass/grid", lambda: node.call(f"glass/{service}", Trigger)))

        assert node.call("glass/save_map", Trigger).success
        assert len(after("clear_map")) == 0
        np.testing.assert_allclose(after("load_map"), marks)

    assert (
        main(
            [
                "replay",
                str(drive_bag),
                "--out",
                str(tmp_path),
                "--model",
                "fast",
                "--device",
                "cpu",
                "--write-bag",
            ]
        )
        == 0
    )
    replayed = read_plan(tmp_path / "glass_map.yaml")[0]
    assert len(marks) == len(replayed) > 10 and distance_to(marks, replayed).max() < 1e-4
    with open_bag(tmp_path / "topics") as bag:
        for live, record in zip(masks, bag.records(["/glass/mask"]), strict=True):
            np.testing.assert_array_equal(pixels(live), pixels(decode(record)))


def test_clouds_stop_when_blind_and_the_grid_takes_the_maps_geometry(drive, shots):
    with Harness(FAST | {"transform_timeout": 0.5, "frame_timeout": 30}) as node:
        node.listen("glass/mask", "glass/points", "glass/grid", "/diagnostics")
        drive_through(node, drive, shots[:20])
        known, clouds, (shot, odometry) = (
            node.received["glass/points"][-1].width,
            node.received["glass/points"],
            shots[20],
        )
        tf, info, *_, picture = publications(shot, odometry, drive.rig)

        def silent(cause, *messages):
            count = len(clouds)
            for message in messages:
                node.publish(*message)
                node.spin(0.05)
            diagnosis(node, cause)
            assert len(clouds) == count

        silent("behind", picture)
        silent("not calibrated", tf, info._replace(fields=info.fields | {"k": [0.0] * 9}), picture)
        silent("that matches", info._replace(fields=info.fields | {"width": 900}), picture)
        silent("frozen", info, ("image", IMAGE, image(shots[19][0].rgb, shot.time)))
        silent("black or covered", ("image", IMAGE, image(shot.rgb * 0, shot.time)))
        tf, *_, picture = publications(*shots[21], drive.rig)
        node.answer("glass/mask", partial(node.publish, *picture))
        assert node.answer("glass/points", partial(node.publish, *tf)).width > 0.8 * known > 0

        geometry = {
            "resolution": 0.1,
            "width": 300,
            "height": 200,
            "origin": {"position": {"x": -2.0, "y": -3.0}},
        }
        world = {"header": header(0, "odom"), "info": geometry, "data": np.zeros(60_000, np.int8)}
        node.publish("map", "nav_msgs/OccupancyGrid", world)
        node.wait(lambda: node.received["glass/grid"][-1].info.width == 300)
        assert set(node.received["glass/grid"][-1].data) == {-1, 100}


def test_a_fixed_mounting_needs_no_transforms(drive, shots):
    with Harness(FAST | {"camera_height": 0.8, "camera_pitch": 0.15}) as node:
        node.listen("glass/points", "glass/grid")
        for shot, odometry in shots:
            node.answer(
                "glass/points",
                partial(
                    send_frame, node, publications(shot, odometry, drive.rig), ("/camera_info", "/image")
                ),
            )
        node.spin(0.5)
        grids = node.received["glass/grid"]
        assert grids[-1].header.frame_id == "base_link" and max(len(grid_marks(grid)) for grid in grids) > 5


def test_best_effort_and_compressed_cameras_share_a_model(shots):
    front, rear, small = shots[0][0].rgb, shots[20][0].rgb, np.s_[::2, ::2]
    with Harness(FAST | {"cameras": ["front", "rear"], "frame_timeout": 1}) as node:
        node.listen("front/glass/mask", "rear/glass/mask", "/diagnostics")
        diagnosis(node, "nothing publishes")
        node.connect("front/image", IMAGE, reliable=False)
        diagnosis(node, "fastdds_large_images.xml")
        packed = {
            "header": header(1.1, "rear"),
            "format": "png",
            "data": np.frombuffer(encode_image(rear, ".png"), np.uint8),
        }
        node.publish("rear/image/compressed", COMPRESSED, packed | {"data": packed["data"][:99]})
        node.wait(lambda: "corrupt" in node.log)
        masks = [
            mask_for(node, image(front[small]), "front/image", output="front/glass/mask"),
            mask_for(node, packed, "rear/image/compressed", COMPRESSED, "rear/glass/mask"),
        ]
    for mask, frame in zip(masks, (front[small], rear), strict=True):
        np.testing.assert_array_equal(pixels(mask), Detector(**FAST).push(frame).mask_image)


def test_the_dds_profile_carries_large_best_effort_images(request):
    script = request.config.rootpath / "benchmarks/node.py"
    printed = subprocess.check_output(
        [sys.executable, script, "--best-effort", "--profile", "--frames", "10", "--rate", "4"], text=True
    )
    assert all(json.loads(line)["masks"] >= 8 for line in printed.splitlines())


def test_the_glassware_node(rgb):
    with Harness({"threshold": -9}, "vgsd_glassware_node") as node:
        node.listen("glassware/detections", "glassware/overlay")
        found = mask_for(node, image(rgb), output="glassware/detections")
        node.wait(lambda: node.received["glassware/overlay"])
    best, box = GlasswareDetector().detect(rgb, -9)[0], found.detections[0]
    assert found.header.frame_id == CAMERA_FRAME and box.results[0].hypothesis.class_id == "drinking_glass"
    assert (box.bbox.center.position.x, box.bbox.size_y) == pytest.approx(
        (best.x + best.width / 2, best.height)
    )


@pytest.mark.parametrize("library", ["cv_bridge", "sensor_msgs_py"])
def test_standard_libraries_read_our_topics(library, drive, shots, request):
    pytest.importorskip(library)
    with Harness(FAST) as node:
        node.listen("glass/points", "glass/mask")
        drive_through(node, drive, shots)
        cloud, mask = node.received["glass/points"][-1], node.received["glass/mask"][-1]
        if library == "sensor_msgs_py":
            from sensor_msgs_py.point_cloud2 import read_points_numpy

            assert read_points_numpy(cloud, ["x", "y", "z"]).shape == (cloud.width, 3) != (0, 3)
        else:
            consumer = runpy.run_path(request.config.rootpath / "examples/consumer.py")
            consumer["on_mask"](mask)
            consumer["on_points"](cloud)
            np.testing.assert_array_equal(consumer["CvBridge"]().imgmsg_to_cv2(mask, "mono8"), pixels(mask))


def test_the_demo(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "vgsd_ros.demo", "--out", tmp_path, "--model", "fast", "--frames", "14"],
        check=True,
    )
    picture = read_photo(tmp_path / "demo.png")
    assert (picture[:, 640:] == (220, 30, 50)).all(2).any() and (
        tmp_path / "demo.mp4"
    ).stat().st_size > 10_000
