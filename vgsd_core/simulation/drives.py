"""Whole drives through a building, with the pose that wheel odometry would report."""

from collections.abc import Iterator

import numpy as np

from vgsd_core.arrays import Array
from vgsd_core.simulation.assets import Assets
from vgsd_core.simulation.building import Building
from vgsd_core.simulation.routes import Odometer, tour
from vgsd_core.simulation.sensors import Rig, Sensors, Shot


class Drive:
    def __init__(
        self, seed: int, frames: int, size: tuple[int, int], *, rate: float = 5.0,
        assets: Assets | None = None, lighting: str | None = None, rig: Rig | None = None,
    ) -> None:  # fmt: skip
        """`size` is the camera's width and height."""
        self.seed, self.rate = seed, rate
        self.building = Building(seed, assets, lighting)
        self.rig = rig or Rig.random(seed, *size)
        self.poses = tour(self.building, np.random.default_rng([seed, 4]), frames, rate)

    def __iter__(self) -> Iterator[tuple[Shot, Array]]:
        """Each shot, and the robot's pose by odometry."""
        sensors = Sensors(self.building, self.rig, self.seed)
        odometer = Odometer(self.poses[0], np.random.default_rng([self.seed, 5]))
        for index, pose in enumerate(self.poses):
            yield sensors.shoot(index / self.rate, pose), odometer.read(pose)
