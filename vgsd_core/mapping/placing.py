"""Where a camera is, from whichever transforms the robot has."""

import numpy as np

from vgsd_core.arrays import Array
from vgsd_core.mapping.mapper import Placement
from vgsd_core.mapping.poses import camera_mounting, planar_pose, pose, yaw_of
from vgsd_core.mapping.settings import MapSettings
from vgsd_core.mapping.transforms import TransformError, TransformTree

LOWEST_CAMERA = 0.03


class Placer:
    def __init__(self, settings: MapSettings) -> None:
        self.settings = settings
        self.transforms = TransformTree()

    def _carrier(self, camera_frame: str) -> tuple[str, Array]:
        """The frame that /tf must know, and the camera's pose in it."""
        given = self.settings
        if given.camera_height:
            return given.base_frame, camera_mounting(
                given.camera_height, given.camera_pitch, given.camera_roll
            )
        return camera_frame, np.eye(4)

    def _world(self, carrier: str) -> str:
        """The best frame without jumps that the carrier is joined to."""
        given = self.settings
        for frame in (given.odom_frame, given.map_frame, given.base_frame):
            if frame and self.transforms.connects(frame, carrier):
                return frame
        raise TransformError(
            f"a transform from '{carrier}' to '{given.odom_frame}' or '{given.base_frame}' on /tf, "
            "or the camera_height and camera_pitch parameters"
        )

    def _to_floor(self, world: str, stamp: float) -> Array:
        """Lowers `world` so that the floor under the robot is at z = 0."""
        given, floor_z = self.settings, self.settings.floor_z
        if given.floor_frame and self.transforms.connects(world, given.floor_frame):
            floor_z = self.transforms.lookup(world, given.floor_frame, stamp, hold=True)[2, 3]
        return pose((0, 0, -floor_z), np.eye(3))

    def place(self, camera_frame: str, stamp: float) -> Placement:
        given, tree = self.settings, self.transforms
        carrier, mounting = self._carrier(camera_frame)
        world = self._world(carrier)
        to_floor = self._to_floor(world, stamp)
        camera = to_floor @ tree.lookup(world, carrier, stamp) @ mounting
        if given.camera_height:
            camera[2, 3] = given.camera_height
        if camera[2, 3] < LOWEST_CAMERA:
            raise TransformError(
                f"a camera above the floor: /tf puts it at {camera[2, 3]:.2f} m; set floor_z or camera_height"
            )
        if abs(camera[2, 2]) > 0.999:
            raise TransformError(
                f"an optical frame: the z axis of '{camera_frame}' is vertical, not along the view"
            )
        robot = camera[:2, 3]
        if tree.connects(world, given.base_frame):
            robot = tree.lookup(world, given.base_frame, stamp, hold=True)[:2, 3]
        frame, correction = world, np.eye(4)
        if given.map_frame and tree.connects(world, given.map_frame):
            frame, correction = given.map_frame, tree.lookup(given.map_frame, world, stamp, hold=True)
        flat = planar_pose(correction[0, 3], correction[1, 3], yaw_of(correction))
        return Placement(
            camera, robot, frame, flat, frame != given.base_frame, float(correction[2, 3] - to_floor[2, 3])
        )

    def sensor_pose(self, sensor_frame: str, stamp: float, camera_frame: str, placement: Placement) -> Array:
        """A range sensor in the world of `placement`, at the time of its own reading."""
        tree = self.transforms
        # With a fixed mounting, /tf may join a depth camera to the colour camera and to nothing else.
        if tree.connects(camera_frame, sensor_frame) and not tree.connects(
            self._carrier(camera_frame)[0], sensor_frame
        ):
            return placement.camera @ tree.lookup(camera_frame, sensor_frame, stamp, hold=True)
        world = self._world(self._carrier(camera_frame)[0])
        return self._to_floor(world, stamp) @ self.transforms.lookup(world, sensor_frame, stamp)

    def quarter_turns(self, camera_frame: str) -> int:
        """How often `numpy.rot90` must turn this camera's images to stand them upright."""
        carrier, mounting = self._carrier(camera_frame)
        try:
            up = (self.transforms.lookup(self._world(carrier), carrier, 0) @ mounting)[2, :2]
        except TransformError:
            return 0
        return round(np.arctan2(up[0], -up[1]) / (np.pi / 2)) % 4 if np.hypot(*up) > 0.2 else 0
