"""The glass map on simulated drives, where every pane and doorway is known."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from vgsd_core.arrays import Array
from vgsd_core.evaluation.map_scores import COUNTED_RANGE, COVERED_WITHIN, distance_to, map_counts
from vgsd_core.inference.detector import Detector
from vgsd_core.mapping.mapper import Mapper, Placement
from vgsd_core.mapping.planes import depth_points
from vgsd_core.mapping.poses import apply, invert
from vgsd_core.mapping.settings import MapSettings
from vgsd_core.simulation.drives import Drive
from vgsd_core.simulation.geometry import ROBOT_HEIGHTS, left_of
from vgsd_core.simulation.routes import ROBOT_RADIUS
from vgsd_core.simulation.sensors import Rig, Shot, lidar_points
from vgsd_core.simulation.tracer import Tracer


@dataclass
class Observation:
    """One frame as the mapper gets it, from a robot that believes itself at `odometry`."""

    time: float
    rgb: Array
    odometry: Array
    masks: dict[str, Array]
    ranges: dict[str, Array]

    @classmethod
    def of(cls, shot: Shot, odometry: Array, rig: Rig, detector: Detector | None) -> "Observation":
        masks = {"exact": shot.mask * np.uint8(255)}
        if detector:
            masks["model"] = detector.push(shot.rgb, shot.time).evidence
        ranges = {
            "depth": apply(odometry @ rig.mounting, depth_points(shot.depth, rig.camera)),
            "scan": apply(odometry, lidar_points(shot.scan)),
        }
        return cls(shot.time, shot.rgb, odometry, masks, ranges)

    def feed(self, mapper: Mapper, rig: Rig, masks: str, sensor: str) -> None:
        placement = Placement(self.odometry @ rig.mounting, self.odometry[:2, 3])
        points = self.ranges.get(sensor)
        mapper.update(
            "", self.time, rig.camera, placement, self.masks[masks], rgb=self.rgb, range_points=points
        )


class Truth:
    """What a drive's map should hold. Only what the camera had in view within 4 m is counted."""

    def __init__(self, drive: Drive) -> None:
        building = drive.building
        self.all_glass, walls = building.plan_points()
        self.structure = np.concatenate([self.all_glass, walls])
        tracer = Tracer(building)
        self.glass = self.all_glass[_in_view(drive, tracer, self.all_glass)]
        doors = [door for door in building.doors if door.is_open]
        seen = _in_view(drive, tracer, np.reshape([door.centre for door in doors], (-1, 2)))
        self.doorways = [
            (door.hinge, door.latch) for door, counted in zip(doors, seen, strict=True) if counted
        ]
        self.solid = building.solid_points()

    def counts(self, marks: Array) -> Counter[str]:
        obstacles = np.concatenate([self.solid, marks])
        usable = [doorway for doorway in self.doorways if passable(*doorway, self.solid)]
        counts = Counter(map_counts(marks, self.glass, self.structure))
        counts.update(doorways=len(usable), passable=sum(passable(*doorway, obstacles) for doorway in usable))
        return counts


def _in_view(drive: Drive, tracer: Tracer, points: Array) -> Array:
    camera, seen = drive.rig.camera, np.zeros(len(points), bool)
    for pose in drive.poses:
        optical = pose @ drive.rig.mounting
        raised = np.column_stack([points, np.full(len(points), 0.75 * ROBOT_HEIGHTS[1])])
        local = apply(invert(optical), raised)
        near = np.flatnonzero(
            ~seen & (local[:, 2] > 0.1) & (np.hypot(*(points - pose[:2, 3]).T) < COUNTED_RANGE)
        )
        pixels = camera.project(local[near])
        near = near[((pixels >= 0) & (pixels < (camera.width, camera.height))).all(1)]
        if len(near):
            seen[near] = tracer.in_sight(optical[:3, 3], raised[near])
    return seen


def passable(one_side: Array, other_side: Array, obstacles: Array) -> bool:
    """Whether the robot can drive straight through, from half a metre before to half a metre after."""
    width = float(np.hypot(*(other_side - one_side)))
    across = (other_side - one_side) / width
    lanes = np.arange(ROBOT_RADIUS, width - ROBOT_RADIUS, 0.025)[:, None, None] * across
    places = one_side + lanes + np.linspace(-0.5, 0.5, 21)[:, None] * left_of(across)
    clearance = distance_to(obstacles, places.reshape(-1, 2)).reshape(places.shape[:2])
    return bool((clearance.min(1) >= ROBOT_RADIUS).any())


def score_drive(
    truth: Truth, rig: Rig, observations: list[Observation], masks: str, sensor: str
) -> Counter[str]:
    """Counts for the map at the drive's end, and for glass that was marked and then lost."""
    mapper, marks = Mapper(MapSettings()), np.zeros((0, 2))
    ever = np.zeros(len(truth.all_glass), bool)
    lost = ever.copy()
    for observation in observations:
        observation.feed(mapper, rig, masks, sensor)
        marks = mapper.map.centres(mapper.map.marked_cells())
        gap = distance_to(marks, truth.all_glass)
        lost |= ever & (gap > 2 * COVERED_WITHIN)
        ever |= gap <= COVERED_WITHIN
    counts = truth.counts(marks)
    counts.update(confirmed=int(ever.sum()), retracted=int(lost.sum()))
    return counts


def percentages(counts: Counter[str]) -> dict[str, float]:
    shares = {"covered": "glass", "false": "marks", "passable": "doorways", "retracted": "confirmed"}
    return {part: round(100 * counts[part] / max(counts[whole], 1), 1) for part, whole in shares.items()}
