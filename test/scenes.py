"""Exact masks of panes in an otherwise empty world, computed without the simulator."""

from functools import cache
from typing import NamedTuple

import numpy as np

from vgsd_core.mapping.camera import Camera
from vgsd_core.mapping.mapper import Mapper, Placement
from vgsd_core.mapping.poses import camera_mounting, planar_pose
from vgsd_core.mapping.settings import MapSettings

PINHOLE = Camera.from_field_of_view(320, 240, 85)
rays_of = cache(Camera.pixel_rays)


class Pane(NamedTuple):
    """Upright, facing along x."""

    x: float
    right: float = -1.0
    left: float = 1.0
    bottom: float = 0.0
    top: float = 2.2

    def mask(self, camera, pose):
        rays = rays_of(camera) @ pose[:3, :3].T
        with np.errstate(all="ignore"):
            reach = (self.x - pose[0, 3]) / rays[..., 0]
            y, z = (pose[axis, 3] + reach * rays[..., axis] for axis in (1, 2))
            return (reach > 0) & (self.right < y) & (y < self.left) & (self.bottom < z) & (z < self.top)


def painter(plate=None, mat=None):
    """Pictures of a speckled floor, with a dark upright `plate` and a dark floor beyond x = `mat`."""

    def paint(camera, pose):
        rgb = np.random.default_rng(0).integers(110, 170, (camera.height, camera.width, 3), np.uint8)
        if mat:
            rgb[Pane(mat, -9, 9, top=9).mask(camera, pose)] = 60
        if plate:
            rgb[plate.mask(camera, pose)] = 30
        return rgb

    return paint


class Robot:
    def __init__(self, camera=PINHOLE, height=0.5, pitch=0.1, roll=0.0, **settings):
        self.camera, self.mounting = camera, camera_mounting(height, pitch, roll)
        self.mapper, self.time = Mapper(MapSettings(**settings)), 0.0

    def look(
        self, panes, x=0.0, y=0.0, yaw=0.0, hidden_by=(), name="", points=None, paint=None, probability=1.0,
        **placement,
    ):  # fmt: skip
        """One frame, a fifth of a second after the last. `paint` makes its picture from the camera's pose."""
        pose = planar_pose(x, y, yaw) @ self.mounting
        mask = np.zeros((self.camera.height, self.camera.width), bool)
        for pane in panes:
            mask |= pane.mask(self.camera, pose)
        for solid in hidden_by:
            mask &= ~solid.mask(self.camera, pose)
        self.time += 0.2
        placed = Placement(pose, np.array([x, y]), **placement)
        seen = {"rgb": paint and paint(self.camera, pose), "range_points": points}
        self.mapper.update(name, self.time, self.camera, placed, mask * np.uint8(255 * probability), **seen)

    def drive(self, panes, start, end, **options):
        for x in np.linspace(start, end, round(abs(end - start) / 0.1) + 1):
            self.look(panes, x, **options)

    def stay(self, panes, frames, x=0.0, **options):
        for _ in range(frames):
            self.look(panes, x, **options)

    @property
    def marks(self):
        return self.mapper.map.centres(self.mapper.map.marked_cells())

    def coverage(self, pane):
        line = np.linspace((pane.x, pane.right), (pane.x, pane.left), 40)
        return np.mean(np.linalg.norm(line[:, None] - self.marks, axis=2).min(1, initial=9) <= 0.15)

    def strays(self, x):
        return int((np.abs(self.marks[:, 0] - x) > 0.25).sum())
