"""A simple robot that drives to a goal on its lidar, with or without the glass map."""

from collections import deque

import numpy as np

from vgsd_core.arrays import Array
from vgsd_core.evaluation.drives import Observation
from vgsd_core.evaluation.map_scores import distance_to
from vgsd_core.inference.detector import Detector
from vgsd_core.mapping.mapper import Mapper
from vgsd_core.mapping.poses import apply, invert, planar_pose, yaw_of
from vgsd_core.mapping.settings import MapSettings
from vgsd_core.simulation.assets import Assets
from vgsd_core.simulation.building import Building
from vgsd_core.simulation.routes import (
    CELL,
    ROBOT_RADIUS,
    SPEED,
    TURN_RATE,
    Odometer,
    PlanGrid,
    clearance_of,
    steer,
)
from vgsd_core.simulation.sensors import Rig, Sensors, lidar_points

STEP_SECONDS = 0.2
"""Both the camera's period and how late its masks come."""
# The robot has no map, so it gets several times as long as the true route takes.
DETOUR, SPARE_SECONDS = 3.0, 30.0
REPLAN_STEPS = 5
ARRIVED_WITHIN = 0.4
LIDAR_RANGE = 6.0
# The planner and the brake keep the same margin, or the robot would wait for ever at a narrow gap.
MARGIN = CELL / 2


def drive_to_goal(
    seed: int, masks: str | None, detector: Detector | None, assets: Assets, size: tuple[int, int]
) -> str:
    """From the middle of a room to that of a random one that can be reached.

    Returns "arrived", "hit glass", "hit other", "stuck" or "no route".
    `masks` is "exact", "model", or None for a robot with no glass map.
    """
    building, random = Building(seed, assets), np.random.default_rng([seed, 6])
    grid, rig = PlanGrid(building), Rig.random(seed, *size)
    start = building.rooms[random.integers(len(building.rooms))].centre
    truly_clear = clearance_of(grid.obstacles(building)) - MARGIN
    ways = [
        grid.route(truly_clear, start, room.centre) for room in building.rooms if (room.centre != start).any()
    ]
    if all(way is None for way in ways):
        return "no route"
    routes = [way for way in ways if way is not None]
    route = routes[random.integers(len(routes))]
    goal, limit = route[-1], SPARE_SECONDS + DETOUR * np.hypot(*np.diff(route, axis=0).T).sum() / SPEED
    glass, _ = building.plan_points()
    solid = building.solid_points()
    pose = planar_pose(start[0], start[1], np.arctan2(*(goal - start)[::-1]))
    sensors, odometer, mapper = Sensors(building, rig, seed), Odometer(pose, random), Mapper(MapSettings())
    seen, path = np.zeros(grid.shape, bool), None
    late: deque[Observation] = deque()
    if detector:
        detector.reset()
    for step in range(round(limit / STEP_SECONDS)):
        time, odometry = step * STEP_SECONDS, odometer.read(pose)
        state = np.array([*odometry[:2, 3], yaw_of(odometry)])
        if np.hypot(*(state[:2] - goal)) < ARRIVED_WITHIN:
            return "arrived"
        hits = lidar_points(sensors.scan(time, pose))[:, :2]
        grid.mark(seen, apply(odometry, hits[np.hypot(*hits.T) < LIDAR_RANGE]))
        if masks:
            if late:
                late.popleft().feed(mapper, rig, masks, "scan")
            late.append(Observation.of(sensors.shoot(time, pose), odometry, rig, detector))
        clearance = clearance_of(grid.mark(seen.copy(), mapper.points)) - MARGIN
        if path is None or step % REPLAN_STEPS == 0 or _blocked(grid, clearance, path, state):
            path = grid.route(clearance, state[:2], goal)
        # With no way on, it turns on the spot, which lets the camera see what has cleared.
        moved = state + (0, 0, TURN_RATE * STEP_SECONDS) if path is None else steer(state, path, STEP_SECONDS)
        if grid.lookup(clearance, moved[:2]) < min(ROBOT_RADIUS, grid.lookup(clearance, state[:2])):
            moved[:2] = state[:2]
        pose = pose @ invert(odometry) @ planar_pose(*moved)
        if (gap := distance_to(solid, pose[None, :2, 3])[0]) < ROBOT_RADIUS:
            return "hit glass" if distance_to(glass, pose[None, :2, 3])[0] < gap + CELL else "hit other"
    return "stuck"


def _blocked(grid: PlanGrid, clearance: Array, path: Array, state: Array) -> bool:
    ahead = path[np.linalg.norm(path - state[:2], axis=1).argmin() :][6:]
    return bool((grid.lookup(clearance, ahead) < ROBOT_RADIUS).any())
