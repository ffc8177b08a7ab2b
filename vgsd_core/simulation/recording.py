"""A drive as the messages that a real robot would publish, and as a bag of them."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation
from tqdm import tqdm

from vgsd_core.arrays import Array
from vgsd_core.bags.reader import TRANSFORMS
from vgsd_core.bags.writer import write_bag
from vgsd_core.mapping.grids import Geometry, write_plan
from vgsd_core.mapping.poses import pose
from vgsd_core.simulation.drives import Drive
from vgsd_core.simulation.sensors import LIDAR_HEIGHT, MAX_RANGE, SCAN_ANGLES, Rig, Shot
from vgsd_core.topics import Fields, image_fields, xyz

EPOCH = 1_700_000_000
IMAGE, INFO = "sensor_msgs/msg/Image", "sensor_msgs/msg/CameraInfo"
CAMERA_FRAME = "camera_optical"


class Publication(NamedTuple):
    topic: str
    kind: str
    fields: Fields


def header(time: float, frame: str) -> Fields:
    seconds, nanoseconds = divmod(round(time * 1e9), 10**9)
    return {"stamp": {"sec": EPOCH + seconds, "nanosec": nanoseconds}, "frame_id": frame}


def transform(time: float, parent: str, child: str, matrix: Array) -> Fields:
    placed = {
        "translation": xyz(matrix[:3, 3]),
        "rotation": xyz(Rotation.from_matrix(matrix[:3, :3]).as_quat()),
    }
    return {"header": header(time, parent), "child_frame_id": child, "transform": placed}


def mountings(rig: Rig) -> Publication:
    sensors = {CAMERA_FRAME: rig.mounting, "laser": pose((0, 0, LIDAR_HEIGHT), np.eye(3))}
    return Publication(
        "/tf_static", TRANSFORMS, {"transforms": [transform(0, "base_link", *s) for s in sensors.items()]}
    )


def publications(shot: Shot, odometry: Array, rig: Rig) -> Iterator[Publication]:
    """One moment's messages; the image comes last."""
    camera, at = rig.camera, header(shot.time, CAMERA_FRAME)
    yield Publication(
        "/tf", TRANSFORMS, {"transforms": [transform(shot.time, "odom", "base_link", odometry)]}
    )
    info = {
        "header": at,
        "width": camera.width,
        "height": camera.height,
        "distortion_model": camera.model,
        "d": list(camera.distortion or [0.0] * 5),
        "k": camera.matrix.ravel().tolist(),
        "r": list(camera.rectification),
        "p": np.column_stack([camera.matrix, np.zeros(3)]).ravel().tolist(),
    }
    yield Publication("/camera_info", INFO, info)
    yield Publication("/depth_camera_info", INFO, info)
    yield Publication("/depth", IMAGE, image_fields(at, (shot.depth * 1000).astype(np.uint16)))
    scan = {
        "header": header(shot.time, "laser"),
        "angle_min": float(SCAN_ANGLES[0]),
        "angle_max": float(SCAN_ANGLES[-1]),
        "angle_increment": float(SCAN_ANGLES[1] - SCAN_ANGLES[0]),
        "range_min": 0.05,
        "range_max": MAX_RANGE,
        "ranges": shot.scan,
    }
    yield Publication("/scan", "sensor_msgs/msg/LaserScan", scan)
    true_pose = {
        "position": xyz(shot.base_pose[:3, 3]),
        "orientation": xyz(Rotation.from_matrix(shot.base_pose[:3, :3]).as_quat()),
    }
    yield Publication(
        "/truth/pose",
        "geometry_msgs/msg/PoseStamped",
        {"header": header(shot.time, "odom"), "pose": true_pose},
    )
    yield Publication("/truth/mask", IMAGE, image_fields(at, shot.mask * np.uint8(255)))
    yield Publication("/truth/reflection", IMAGE, image_fields(at, shot.reflection))
    yield Publication("/image", IMAGE, image_fields(at, shot.rgb))


def record_drive(drive: Drive, folder: Path) -> None:
    """A bag folder, with the true floor plan in it."""
    with write_bag(folder) as bag:
        topic, kind, fields = mountings(drive.rig)
        bag.write(topic, kind, EPOCH, fields, latched=True)
        for shot, odometry in tqdm(drive, total=len(drive.poses), unit="frame", disable=None):
            for topic, kind, fields in publications(shot, odometry, drive.rig):
                bag.write(topic, kind, EPOCH + shot.time, fields)
    glass, walls = drive.building.plan_points()
    write_plan(folder / "floor_plan.yaml", Geometry.around(walls, 0.05), glass, walls)
