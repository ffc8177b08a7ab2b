"""Rigid transforms as 4 x 4 matrices that take child coordinates to parent coordinates."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from vgsd_core.arrays import Array

# Optical axes (right, down, forward) in a body frame (forward, left, up).
OPTICAL_AXES = np.array([[0.0, 0, 1], [-1, 0, 0], [0, -1, 0]])


def pose(translation: Sequence[float] | Array, rotation: Array) -> Array:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = rotation, translation
    return matrix


def planar_pose(x: float, y: float, yaw: float) -> Array:
    cos, sin = np.cos(yaw), np.sin(yaw)
    return pose((x, y, 0), np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]))


def camera_mounting(height: float, pitch: float, roll: float = 0.0) -> Array:
    """The optical frame in a frame on the floor below it. Positive pitch looks down; radians."""
    return pose((0, 0, height), Rotation.from_euler("xy", (roll, pitch)).as_matrix() @ OPTICAL_AXES)


def invert(matrix: Array) -> Array:
    return pose(-matrix[:3, :3].T @ matrix[:3, 3], matrix[:3, :3].T)


def apply(matrix: Array, points: Array) -> Array:
    """Move ... x 3 points, or ... x 2 points in the plane."""
    size = points.shape[-1]
    return points @ matrix[:size, :size].T + matrix[:size, 3]


def yaw_of(matrix: Array) -> float:
    return float(np.arctan2(matrix[1, 0], matrix[0, 0]))


def wrap_angle(angle: Array | float) -> Array:
    return np.asarray((angle + np.pi) % (2 * np.pi) - np.pi)
