"""Labelling photos with a trained model, for a smaller one to learn from."""

import hashlib
from pathlib import Path

import numpy as np
from tqdm import tqdm

from vgsd_core.errors import InputError
from vgsd_core.files import atomic_path
from vgsd_core.inference.detector import Detector
from vgsd_core.photos import list_photos, read_photo, write_image
from vgsd_core.training.sources import Frame, Video


def taught_videos(photos: Path, teacher: str, cache: Path) -> list[Video]:
    """Soft labels, averaged over each photo and its mirror image, kept for a resumed run."""
    frames = [
        Frame(photo, cache / f"{hashlib.sha256(bytes(photo)).hexdigest()[:16]}.png")
        for photo in list_photos(photos, recursive=True)
    ]
    if not frames:
        raise InputError(f"{photos} holds no photos")
    waiting = [(f.image, f.label) for f in frames if isinstance(f.label, Path) and not f.label.exists()]
    if waiting:
        detector = Detector(teacher, window_length=1, smoothing=0)
        for photo, label in tqdm(waiting, "teacher", disable=None):
            rgb = read_photo(photo)
            both = detector.push(rgb).small + detector.push(rgb[:, ::-1]).small[:, ::-1]
            with atomic_path(label) as scratch:
                write_image(scratch, np.rint(both * 127.5).astype(np.uint8))
    return [[frame] for frame in frames]
