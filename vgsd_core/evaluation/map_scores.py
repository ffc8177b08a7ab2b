"""Scoring a glass map against a true floor plan."""

from collections.abc import Iterable

import numpy as np
from scipy.spatial import KDTree

from vgsd_core.arrays import Array

COVERED_WITHIN, FALSE_BEYOND = 0.15, 0.25


def distance_to(targets: Array, points: Array) -> Array:
    """From each point to its nearest target; inf when there are no targets."""
    if not len(targets) or not len(points):
        return np.full(len(points), np.inf)
    return np.asarray(KDTree(targets).query(points)[0])


def along_lines(lines: Iterable[tuple[Array, Array]], step: float = 0.05) -> Array:
    """Points about `step` apart on each line."""
    points = [np.zeros((0, 2))]
    for start, end in lines:
        count = max(round(float(np.hypot(*(end - start))) / step), 1)
        points.append(start + (np.arange(count)[:, None] + 0.5) / count * (end - start))
    return np.concatenate(points)


def map_counts(marks: Array, glass: Array, structure: Array) -> dict[str, int]:
    """`glass` is what should be marked, and `structure` all glass and walls; each is N x 2."""
    return {
        "glass": len(glass),
        "covered": int((distance_to(marks, glass) <= COVERED_WITHIN).sum()),
        "marks": len(marks),
        "false": int((distance_to(structure, marks) > FALSE_BEYOND).sum()),
    }
