"""`vgsd simulate`."""

import os
from pathlib import Path
from typing import Any

from vgsd_core.cli.options import Arguments, at_least, command
from vgsd_core.errors import InputError

LARGEST_SIDE = 4096


def register(commands: Any) -> None:
    parser = command(commands, "simulate", simulate, out="a new folder for the clips or the bag")
    parser.add_argument(
        "--bag", action="store_true", help="write one drive as a ROS 2 bag, not training clips"
    )
    parser.add_argument("--clips", type=at_least(1), default=20)
    parser.add_argument(
        "--frames", type=at_least(1), help="in each clip (default: 6) or in the drive (default: 100)"
    )
    parser.add_argument("--size", type=at_least(32), nargs=2, default=(448, 336), metavar=("WIDTH", "HEIGHT"))
    parser.add_argument("--rate", type=at_least(1), default=5, help="frames a second (default: 5)")
    parser.add_argument("--lighting", choices=("day", "night", "backlight"), help="default: a mix")
    parser.add_argument("--workers", type=at_least(1), default=len(os.sched_getaffinity(0)))
    add_scenery(parser, seed=0)


def add_scenery(parser: Any, seed: int) -> None:
    parser.add_argument("--seed", type=at_least(0), default=seed)
    parser.add_argument("--textures", type=Path, metavar="DIR", help="photos of floors, walls and furniture")
    parser.add_argument(
        "--panoramas", type=Path, metavar="DIR", help="equirectangular views for outdoors and posters"
    )


def simulate(arguments: Arguments) -> None:
    """Render random buildings with glass, as training clips or as a bag."""
    from vgsd_core.simulation.assets import Assets
    from vgsd_core.simulation.clips import ClipWriter
    from vgsd_core.simulation.drives import Drive
    from vgsd_core.simulation.recording import record_drive

    out, size, rate = arguments.out, (arguments.size[0], arguments.size[1]), arguments.rate
    if max(size) > LARGEST_SIDE:
        raise InputError(f"--size is limited to {LARGEST_SIDE} pixels a side")
    if out.is_dir() and any(out.iterdir()):
        raise InputError(f"{out} is not empty; choose another --out")
    assets = Assets(arguments.textures, arguments.panoramas)
    if arguments.bag:
        if out.is_dir():
            out.rmdir()  # The bag writer insists on creating it.
        record_drive(
            Drive(
                arguments.seed,
                arguments.frames or 100,
                size,
                rate=rate,
                assets=assets,
                lighting=arguments.lighting,
            ),
            out,
        )
    else:
        ClipWriter(out, assets, arguments.seed, arguments.frames or 6, size, rate, arguments.lighting).write(
            arguments.clips, arguments.workers
        )
    print(f"wrote {out}")
