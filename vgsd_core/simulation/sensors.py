"""A robot's camera, depth camera and lidar, with the faults of real ones."""

from dataclasses import dataclass

import cv2
import numpy as np

from vgsd_core.arrays import Array
from vgsd_core.mapping.camera import Camera
from vgsd_core.mapping.planes import scan_points
from vgsd_core.mapping.poses import camera_mounting, wrap_angle, yaw_of
from vgsd_core.simulation.building import Building
from vgsd_core.simulation.tracer import Tracer

LIDAR_HEIGHT = 0.2
SCAN_ANGLES = np.linspace(-np.pi, np.pi, 720, endpoint=False)
MAX_RANGE = 12.0


def lidar_points(scan: Array) -> Array:
    """N x 3 in the robot's base frame."""
    return scan_points(scan, SCAN_ANGLES[0], SCAN_ANGLES[1] - SCAN_ANGLES[0], 0, MAX_RANGE) + (
        0,
        0,
        LIDAR_HEIGHT,
    )


@dataclass(frozen=True)
class Rig:
    camera: Camera
    mounting: Array
    """The optical frame in the robot's base frame, which is on the floor."""

    @classmethod
    def random(cls, seed: int, width: int, height: int) -> "Rig":
        random = np.random.default_rng([seed, 1])
        camera = Camera.from_field_of_view(width, height, random.uniform(65, 95))
        above = random.uniform(0.3, 1.4)
        pitch = np.radians(random.uniform(-4, 6) + 9 * above)
        return cls(camera, camera_mounting(above, pitch, random.normal(0, 0.015)))


@dataclass(frozen=True)
class Shot:
    time: float
    base_pose: Array
    rgb: Array
    mask: Array
    reflection: Array
    depth: Array
    """Metres along the optical axis; zero where there is no reading."""
    scan: Array
    """Ranges at SCAN_ANGLES; inf where there is no return."""


class Sensors:
    """Takes shots in order; exposure adapts from one to the next."""

    def __init__(self, building: Building, rig: Rig, seed: int) -> None:
        self.building, self.rig = building, rig
        self._random = random = np.random.default_rng([seed, 2])
        self._rays = np.nan_to_num(rig.camera.pixel_rays(), nan=3**-0.5).astype(np.float32)
        dark = building.lighting == "night" and random.random() < 0.6
        self._brightness = random.uniform(0.02, 0.08) if dark else random.uniform(0.13, 0.32)
        self._noise = random.uniform(2, 6) if dark else random.uniform(0.5, 2.5)
        self._balance = np.exp(random.normal(0, 0.05, 3)).astype(np.float32)
        self._vignette = self._rays[..., 2:] ** np.float32(random.uniform(0, 1.2))
        self._softness, self._gamma = random.uniform(0.45, 0.8), random.uniform(1.8, 2.3)
        self._doors: list[float] = []
        self._tracer: Tracer | None = None
        self._previous: tuple[float, float, float] | None = None

    def tracer(self, time: float) -> Tracer:
        doors = [door.openness(time) for door in self.building.doors]
        if self._tracer is None or doors != self._doors:
            self._tracer, self._doors = Tracer(self.building, time), doors
        return self._tracer

    def scan(self, time: float, base_pose: Array) -> Array:
        angles = SCAN_ANGLES + yaw_of(base_pose)
        directions = np.column_stack([np.cos(angles), np.sin(angles), np.zeros(len(angles))])
        ranges = self.tracer(time).ranges(base_pose[:3, 3] + (0, 0, LIDAR_HEIGHT), directions)
        ranges += self._random.normal(0, 0.01, len(ranges))
        return np.where(ranges < MAX_RANGE, ranges, np.inf).astype(np.float32)

    def shoot(self, time: float, base_pose: Array) -> Shot:
        optical, camera = (base_pose @ self.rig.mounting).astype(np.float32), self.rig.camera
        rays = cv2.transform(self._rays, optical[:3, :3])
        traced = self.tracer(time).trace(optical[:3, 3], rays, 1 / camera.fx)
        radiance = traced.radiance * self._vignette
        gain = self._brightness / float(np.sqrt(radiance[::4, ::4].clip(0)).mean() ** 2 + 1e-6)
        smear = 0.0
        if self._previous:
            before, old_yaw, old_gain = self._previous
            gain = old_gain * (gain / old_gain) ** min(2 * (time - before), 1)
            turn_rate = abs(wrap_angle(yaw_of(base_pose) - old_yaw)) / max(time - before, 1e-3)
            smear = min(float(turn_rate), 1.5) * camera.fx / 120  # A 1/120 s shutter.
        self._previous = (time, yaw_of(base_pose), gain)
        gain *= float(np.exp(self._random.normal(0, 0.03)))
        image = self._develop(radiance, gain)
        image = cv2.GaussianBlur(image, (0, 0), self._softness + smear / 3, sigmaY=self._softness)
        image += self._noise * self._random.standard_normal((*image.shape[:2], 1), np.float32)
        depth = np.where(traced.distance < MAX_RANGE, traced.distance, 0) * self._rays[..., 2]
        depth = depth + 0.002 * depth**2 * self._random.standard_normal(depth.shape, np.float32)
        rgb, reflection = (
            values.clip(0, 255).astype(np.uint8) for values in (image, self._develop(traced.reflection, gain))
        )
        return Shot(time, base_pose, rgb, traced.glass, reflection, depth, self.scan(time, base_pose))

    def _develop(self, radiance: Array, gain: float) -> Array:
        exposed = cv2.transform(radiance, np.diag(-1.3 * gain * self._balance))
        return 255 * cv2.pow(np.maximum(1 - cv2.exp(exposed), np.float32(1e-6)), 1 / self._gamma)
