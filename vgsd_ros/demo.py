"""`make demo`: the real node on a rendered drive, saved as a video and a picture."""

import argparse
import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from tqdm import tqdm

from vgsd_core import Detector, ModelError
from vgsd_core.arrays import Array
from vgsd_core.evaluation.trail import draw_map
from vgsd_core.images import decode_rgb
from vgsd_core.mapping.camera import Camera
from vgsd_core.mapping.grids import OCCUPIED, Geometry
from vgsd_core.mapping.poses import camera_mounting
from vgsd_core.photos import write_image
from vgsd_core.simulation.drives import Drive
from vgsd_core.simulation.recording import Publication, mountings, publications
from vgsd_core.simulation.sensors import Rig
from vgsd_core.video import VideoWriter
from vgsd_ros.harness import Harness

SEED, FRAMES, SIZE = 7, 60, (640, 480)
CAMERA_ONLY = ("/tf", "/camera_info", "/image")


def send_frame(
    harness: Harness, messages: Iterable[Publication], topics: Iterable[str] = CAMERA_ONLY
) -> None:
    *before, image = (message for message in messages if message.topic in topics)
    for message in before:
        harness.publish(*message)
    harness.spin(0.02)  # As on a robot, where these arrive while the model runs.
    harness.publish(*image)


def grid_marks(grid: Any) -> Array:
    geometry = Geometry.of_message(grid.info)
    return geometry.centres(np.reshape(grid.data, (geometry.height, geometry.width)) == OCCUPIED)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("demo"))
    parser.add_argument("--model", default="accurate")
    parser.add_argument("--seed", type=int, default=SEED)
    parser.add_argument("--frames", type=int, default=FRAMES)
    arguments = parser.parse_args()
    try:
        Detector(arguments.model)  # Downloads and prepares it here, where progress shows.
    except ModelError as error:
        print(f"{error}\ngoing on with the model 'fast'", file=sys.stderr)
        arguments.model = "fast"
    rig = Rig(Camera.from_field_of_view(*SIZE, 85), camera_mounting(0.8, 0.15))
    drive = Drive(arguments.seed, arguments.frames, SIZE, lighting="day", rig=rig)
    plan, path, marks, best = drive.building.plan_points(), [], np.zeros((0, 2)), (-1.0, np.zeros(0))
    arguments.out.mkdir(parents=True, exist_ok=True)
    video = VideoWriter(arguments.out / "demo.mp4", drive.rate, sum(SIZE), bits_per_frame=600_000)
    with Harness({"model": arguments.model}, kept=2) as harness:
        harness.listen("glass/overlay", "glass/grid")
        harness.publish(*mountings(rig))
        for shot, odometry in tqdm(drive, "driving", total=arguments.frames, unit="frame"):
            overlay = harness.answer(
                "glass/overlay", partial(send_frame, harness, publications(shot, odometry, rig))
            )
            harness.spin(0.05)
            marks = grid_marks(grids[-1]) if (grids := harness.received["glass/grid"]) else marks
            path.append(odometry[:2, 3])
            picture = np.hstack([decode_rgb(overlay), draw_map(marks, np.array(path), *plan, side=SIZE[1])])
            for text, left in (("glass/overlay", 8), ("glass/grid in red, true glass in blue", SIZE[0] + 8)):
                cv2.putText(
                    picture, text, (left, 18), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (0, 0, 0), 1, cv2.LINE_AA
                )
            video.write(picture)
            # The still is a view that is about half glass, once the map has grown.
            best = max(
                best,
                (len(marks) * shot.mask.mean() * (1 - shot.mask.mean()) ** 2, picture),
                key=lambda b: b[0],
            )
    video.close()
    write_image(arguments.out / "demo.png", best[1])
    print(
        f"the node marked {len(marks)} cells of glass; "
        f"see {arguments.out}/demo.png and {arguments.out}/demo.mp4"
    )


if __name__ == "__main__":
    main()
