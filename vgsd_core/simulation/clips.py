"""Training clips, written in the layout of VGSD-D."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from vgsd_core.concurrency import in_parallel
from vgsd_core.photos import write_image
from vgsd_core.simulation.assets import Assets
from vgsd_core.simulation.building import Building
from vgsd_core.simulation.routes import PlanGrid, clearance_of, glance
from vgsd_core.simulation.sensors import SCAN_ANGLES, Rig, Sensors

CLIPS_PER_BUILDING = 4


@dataclass(frozen=True)
class ClipWriter:
    folder: Path
    assets: Assets
    seed: int
    frames: int
    size: tuple[int, int]
    """Width and height."""
    rate: float = 5.0
    lighting: str | None = None

    def write(self, clips: int, workers: int) -> None:
        """The result does not depend on the number of workers."""
        starts = range(0, clips, CLIPS_PER_BUILDING)
        groups = [range(start, min(start + CLIPS_PER_BUILDING, clips)) for start in starts]
        with tqdm(total=clips, unit="clip", disable=None) as progress:
            for count in in_parallel(self.write_building, groups, workers):
                progress.update(count)

    def write_building(self, clips: range) -> int:
        """Render clips that share a building, and return how many."""
        seeds = [self.seed * 1_000_003 + number for number in clips]
        building = Building(seeds[0], self.assets, self.lighting)
        clearance = clearance_of(PlanGrid(building).obstacles(building))
        for number, seed in zip(clips, seeds, strict=True):
            random = np.random.default_rng([seed, 3])
            poses = glance(building, clearance, random, self.frames, self.rate)
            for door in building.doors:
                near = np.hypot(*(door.centre - poses[0][:2, 3])) < 4
                moves = near and random.random() < 0.25
                door.moves_at = random.uniform(-1.5, self.frames / self.rate) if moves else None
            self._write_clip(
                self.folder / f"{number:05d}", Sensors(building, Rig.random(seed, *self.size), seed), poses
            )
        return len(clips)

    def _write_clip(self, folder: Path, sensors: Sensors, poses: list[np.ndarray]) -> None:
        frames = []
        for index, pose in enumerate(poses):
            shot = sensors.shoot(index / self.rate, pose)
            write_image(folder / f"JPEGImages/{index}.jpg", shot.rgb)
            write_image(folder / f"SegmentationClassPNG/{index}.png", shot.mask * np.uint8(255))
            write_image(folder / f"Reflections/{index}.png", shot.reflection)
            write_image(folder / f"Depth/{index}.png", (shot.depth * 1000).astype(np.uint16))
            scan = [round(float(value), 3) if np.isfinite(value) else None for value in shot.scan]
            frames.append(
                {"time": shot.time, "camera_pose": (pose @ sensors.rig.mounting).tolist(), "scan": scan}
            )
        plan = [
            [
                *line.start.round(3),
                *line.end.round(3),
                round(line.bottom, 3),
                round(line.top, 3),
                bool(line.glass),
            ]
            for line in sensors.building.floor_plan()
            if line.blocks_robot or line.glass
        ]
        truth = {
            "camera_matrix": sensors.rig.camera.matrix.tolist(),
            "scan_angles": {"first": SCAN_ANGLES[0], "step": SCAN_ANGLES[1] - SCAN_ANGLES[0]},
            "floor_plan": plan,
            "frames": frames,
        }
        (folder / "truth.json").write_text(json.dumps(truth))
