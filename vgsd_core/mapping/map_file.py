"""Saving a glass map, and loading it in a later run."""

from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save

from vgsd_core.arrays import Array
from vgsd_core.files import atomic_path
from vgsd_core.inference.catalogue import versioned_metadata
from vgsd_core.mapping.glass_map import POINT, GlassMap

FORMAT, FORMAT_VERSION = "vgsd-glass-map", 1
FIELDS = ("xy", "score", "sigma", "seen_from", "nearest", "farthest")


def save_map(glass_map: GlassMap, path: Path) -> int:
    """Write the marked points and return how many. A crash leaves the earlier file whole."""
    points = glass_map.points()
    points = points[points["marked"]]
    metadata = {"format": FORMAT, "version": str(FORMAT_VERSION), "frame": glass_map.frame}
    with atomic_path(path) as scratch:
        scratch.write_bytes(save({name: points[name].copy() for name in FIELDS}, metadata))
    return len(points)


def load_map(path: Path) -> tuple[str, Array]:
    """The map's frame and its points."""
    with versioned_metadata(path, FORMAT, FORMAT_VERSION) as metadata:
        stored = load_file(path)
        points = np.zeros(len(stored["xy"]), POINT)
        for name in FIELDS:
            points[name] = stored[name]
        if not np.isfinite(points["xy"]).all():
            raise ValueError("a point is not finite")
        points["marked"], points["odometer"] = True, -np.inf
        return metadata["frame"], points
