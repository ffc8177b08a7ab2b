"""Floor plans as grids, and the paths that a robot takes through them."""

from collections.abc import Iterable

import cv2
import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import dijkstra

from vgsd_core.arrays import Array
from vgsd_core.mapping.poses import planar_pose, wrap_angle
from vgsd_core.simulation.building import Building
from vgsd_core.simulation.geometry import Footprint, heading

CELL = 0.05
BORDER = 0.5
ROBOT_RADIUS = 0.25
SPEED = 0.5
TURN_RATE = 1.0


class PlanGrid:
    """5 cm cells over one building."""

    def __init__(self, building: Building) -> None:
        self.size = building.size
        self.shape = tuple(self.cells(building.size + BORDER)[::-1])

    def cells(self, points: Array) -> Array:
        """Column and row of each point."""
        return np.floor((points + BORDER) / CELL).astype(int)

    def points(self, cells: Array) -> Array:
        return (cells + 0.5) * CELL - BORDER

    def lookup(self, grid: Array, points: Array) -> Array:
        return grid[self._index(points)]

    def mark(self, grid: Array, points: Array) -> Array:
        grid[self._index(points)] = True
        return grid

    def _index(self, points: Array) -> tuple[Array, Array]:
        column, row = self.cells(points).T
        return row.clip(0, self.shape[0] - 1), column.clip(0, self.shape[1] - 1)

    def draw(self, footprints: Iterable[Footprint]) -> Array:
        grid = np.zeros(self.shape, np.uint8)
        lines = [self.cells(np.array([line.start, line.end])).astype(np.int32) for line in footprints]
        return cv2.polylines(grid, lines, False, (1,)) > 0

    def obstacles(self, building: Building, time: float = 0.0) -> Array:
        return self.draw(line for line in building.floor_plan(time) if line.blocks_robot)

    def route(self, clearance: Array, start: Array, goal: Array) -> Array | None:
        """A smooth path that keeps away from obstacles, or None if the robot does not fit."""
        cost = 1 + 8 * np.clip(1 - clearance / 0.8, 0, 1) ** 2 + 200 * (clearance < ROBOT_RADIUS + CELL)
        numbers = np.arange(clearance.size).reshape(self.shape)
        free = clearance >= ROBOT_RADIUS
        first, last = (int(self.lookup(numbers, point)) for point in (start, goal))
        # A robot that finds itself too near an obstacle may still back away.
        column, row = self.cells(start)
        near = np.s_[max(row - 4, 0) : row + 5, max(column - 4, 0) : column + 5]
        free[near] |= clearance[near] >= clearance.flat[first]
        free[[0, -1]] = free[:, [0, -1]] = False
        nodes, width, edges = np.flatnonzero(free), self.shape[1], []
        for step, length in ((1, 1), (width, 1), (width + 1, 2**0.5), (width - 1, 2**0.5)):
            here = nodes[free.flat[nodes + step]]
            edges.append((cost.flat[here] * length, here, here + step))
        weights, here, there = (np.concatenate(part) for part in zip(*edges, strict=True))
        graph = coo_matrix((weights, (here, there)), (clearance.size, clearance.size))
        total, towards = dijkstra(graph, directed=False, indices=last, return_predecessors=True)
        if not np.isfinite(total[first]):
            return None
        path = [first]
        while path[-1] != last:
            path.append(towards[path[-1]])
        cells = np.column_stack(np.unravel_index(path, self.shape)[::-1])
        return gaussian_filter1d(self.points(cells), 3, axis=0, mode="nearest")


def clearance_of(obstacles: Array) -> Array:
    """Metres from each cell to the nearest obstacle."""
    return cv2.distanceTransform((~obstacles).astype(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE) * CELL


def steer(state: Array, path: Array, seconds: float) -> Array:
    """One step of a differential drive along a path; the state is x, y, yaw."""
    nearest = int(np.linalg.norm(path - state[:2], axis=1).argmin())
    to_target = path[min(nearest + 6, len(path) - 1)] - state[:2]
    error = float(wrap_angle(np.arctan2(to_target[1], to_target[0]) - state[2]))
    turn = float(np.clip(error, -TURN_RATE * seconds, TURN_RATE * seconds))
    step = SPEED * seconds * max(1 - abs(error - turn) / 0.5, 0)
    return np.array([*(state[:2] + heading(state[2] + turn) * step), state[2] + turn])


def tour(building: Building, random: Generator, frames: int, rate: float) -> list[Array]:
    """Base poses of a robot that drives from room to room."""
    grid = PlanGrid(building)
    clearance = clearance_of(grid.obstacles(building))
    order = random.permutation(len(building.rooms))
    position, state = building.rooms[order[0]].centre, None
    poses: list[Array] = []
    for leg in range(1, frames + 2):
        goal = building.rooms[order[leg % len(order)]].centre
        path = grid.route(clearance, position, goal)
        if path is None or len(path) < 8:
            continue
        if state is None:
            state = np.array([*position, np.arctan2(*(path[7] - path[0])[::-1])])
        while len(poses) < frames and np.hypot(*(state[:2] - path[-1])) > 0.3:
            poses.append(planar_pose(*state))
            state = steer(state, path, 1 / rate)
        position = state[:2]
        if len(poses) == frames:
            return poses
    # Furniture has shut the robot in, so it looks around where it stands.
    return [planar_pose(position[0], position[1], index / rate * TURN_RATE / 2) for index in range(frames)]


def glance(building: Building, clearance: Array, random: Generator, frames: int, rate: float) -> list[Array]:
    """A short move from a random place, most often towards a doorway."""
    grid = PlanGrid(building)
    spots = random.uniform(0.3, building.size - 0.3, (400, 2))
    spots = spots[grid.lookup(clearance, spots) > 0.45]
    position, yaw = spots[0], random.uniform(-np.pi, np.pi)
    if building.doors and random.random() < 0.8:
        odds = np.array([4.0 if door.beside_glass else 1.0 for door in building.doors])
        offsets = building.doors[random.choice(len(odds), p=odds / odds.sum())].centre - spots
        chosen = np.abs(np.linalg.norm(offsets, axis=1) - random.uniform(0.8, 4.5)).argmin()
        position, yaw = spots[chosen], np.arctan2(*offsets[chosen][::-1]) + random.normal(0, 0.3)
    speed, turn, poses = random.uniform(0, 0.7), random.normal(0, 0.25), []
    for _ in range(frames):
        poses.append(planar_pose(position[0], position[1], yaw))
        ahead = position + heading(yaw) * speed / rate
        position = ahead if grid.lookup(clearance, ahead) > ROBOT_RADIUS else position
        yaw += turn / rate
    return poses


class Odometer:
    """Wheel odometry, with 1% errors of scale, a heading bias and noise."""

    def __init__(self, start: Array, random: Generator) -> None:
        self._true, self._estimate, self._random = start, start, random
        self._scale, self._turn_scale = 1 + random.normal(0, 0.01, 2)
        self._bias = random.normal(0, 0.003)

    def read(self, pose: Array) -> Array:
        step = np.linalg.solve(self._true, pose)
        forward, sideways, turn = step[0, 3], step[1, 3], np.arctan2(step[1, 0], step[0, 0])
        noise = self._random.normal(0, (0.005, 0.002, 0.004)) * np.sqrt(abs(forward) + abs(turn) / 4)
        measured = (forward * self._scale, sideways, turn * self._turn_scale + self._bias * forward)
        self._true, self._estimate = pose, self._estimate @ planar_pose(*(noise + measured))
        return self._estimate
