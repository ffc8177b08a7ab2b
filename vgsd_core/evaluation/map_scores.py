"""Scoring a glass map against a true floor plan."""

import numpy as np
from scipy.spatial import KDTree

from vgsd_core.arrays import Array

COUNTED_RANGE = 4.0
COVERED_WITHIN, FALSE_BEYOND = 0.15, 0.25


def distance_to(targets: Array, points: Array) -> Array:
    """From each point to its nearest target; inf when there are no targets."""
    if not len(targets) or not len(points):
        return np.full(len(points), np.inf)
    return np.asarray(KDTree(targets).query(points)[0])


def map_counts(marks: Array, glass: Array, structure: Array) -> dict[str, int]:
    """`glass` is what should be marked, and `structure` all glass and walls; each is N x 2."""
    return {
        "glass": len(glass),
        "covered": int((distance_to(marks, glass) <= COVERED_WITHIN).sum()),
        "marks": len(marks),
        "false": int((distance_to(structure, marks) > FALSE_BEYOND).sum()),
    }
