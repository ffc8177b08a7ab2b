"""`vgsd detect`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tqdm import tqdm

from vgsd_core import Detector
from vgsd_core.arrays import Array
from vgsd_core.cli.inputs import Photos
from vgsd_core.cli.options import Arguments, add_overwrite, add_settings, command, given_settings
from vgsd_core.concurrency import read_ahead
from vgsd_core.files import protect
from vgsd_core.inference.detection import overlay
from vgsd_core.photos import PHOTO_SUFFIXES, write_image


def register(commands: Any) -> None:
    parser = command(commands, "detect", detect, out="folder for masks/ and overlays/")
    parser.add_argument("input", type=Path, help="a photo, a folder of photos, or a video")
    parser.add_argument("--sequence", action="store_true", help="the folder's photos are frames of one video")
    add_overwrite(parser)
    add_settings(parser)


def detect(arguments: Arguments) -> int:
    """Write glass masks and overlays for photos or a video."""
    source, out = arguments.input, arguments.out
    photos = Photos(source)
    is_video = source.is_file() and source.suffix.lower() not in PHOTO_SUFFIXES
    frames: Iterable[tuple[str, Array, float | None]]
    if is_video:
        from vgsd_core.video import read_video, video_length

        numbered = tqdm(
            enumerate(read_ahead(read_video(source))), total=video_length(source), unit="frame", disable=None
        )
        names, frames = (
            [f"{source.stem}_{0:06d}"],
            ((f"{source.stem}_{n:06d}", *frame) for n, frame in numbered),
        )
    else:
        names, frames = list(photos.names.values()), ((photos.names[path], rgb, None) for path, rgb in photos)
    protect((path for name in names for path in _results(out, name)), arguments.overwrite)
    detector, count = Detector(**given_settings(arguments)), 0
    for name, rgb, stamp in frames:
        if not (is_video or arguments.sequence):
            detector.reset()
        detection = detector.push(rgb, stamp)
        for path, image in zip(
            _results(out, name), (detection.mask_image, overlay(rgb, detection.mask)), strict=True
        ):
            write_image(path, image)
        count += 1
    print(
        f"wrote {count} masks and overlays to {out}"
        + (f"; {photos.unreadable} files were unreadable" if photos.unreadable else "")
    )
    return int(photos.unreadable > 0)


def _results(out: Path, name: str) -> tuple[Path, Path]:
    return out / "masks" / f"{name}.png", out / "overlays" / f"{name}.jpg"
