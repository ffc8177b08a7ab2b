"""Photos and masks on disk."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from vgsd_core.arrays import Array
from vgsd_core.errors import InputError, first_line
from vgsd_core.files import natural_key

PHOTO_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm"}
MAX_PIXELS = 64_000_000
GLASS, UNSURE = 255, 128


def list_photos(folder: Path, recursive: bool = False) -> list[Path]:
    """Photos in numeric order, without hidden files such as macOS's `._` companions."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    found = folder.rglob("*") if recursive else folder.iterdir()
    photos = (p for p in found if p.suffix.lower() in PHOTO_SUFFIXES and p.name[0] != ".")
    return sorted(photos, key=natural_key)


def check_size(width: int, height: int) -> None:
    if width <= 0 or height <= 0:
        raise InputError(f"the image is empty ({width} x {height})")
    if width * height > MAX_PIXELS:
        raise InputError(f"{width} x {height} is over the limit of {MAX_PIXELS // 10**6} megapixels")


def check_rgb(rgb: Array) -> None:
    if not isinstance(rgb, np.ndarray) or rgb.dtype != np.uint8 or rgb.shape[2:] != (3,):
        given = f"{rgb.shape} {rgb.dtype}" if isinstance(rgb, np.ndarray) else type(rgb).__name__
        raise InputError(f"a frame must be an H x W x 3 uint8 RGB array, not {given}")
    check_size(rgb.shape[1], rgb.shape[0])


def to_eight_bits(image: Array) -> Array:
    """Scale deep images by the bits in use: sensors put 10 or 12 in a 16-bit word."""
    if image.dtype == np.uint8:
        return image
    bits = max(int(image.max()).bit_length(), 8)
    return (image >> (bits + bits % 2 - 8)).astype(np.uint8)


def _open(path: Path) -> Image.Image:
    try:
        with Image.open(path) as image:
            check_size(*image.size)
            return ImageOps.exif_transpose(image) or image.copy()
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"cannot read {path}: {first_line(error)}") from error


def read_photo(path: Path) -> Array:
    """H x W x 3 uint8 RGB, turned as its EXIF says."""
    image = _open(path)
    if image.mode.startswith("I"):
        image = Image.fromarray(to_eight_bits(np.asarray(image)))
    return np.asarray(image.convert("RGB"))


def to_labels(values: Array) -> Array:
    """Grey levels of a 0/255 or 0/1 mask as 0, GLASS and UNSURE."""
    if values.dtype != np.uint8 and values.max() > 255:
        values = values >> 8
    labels = np.where(values > (UNSURE if values.max() > UNSURE else 0), GLASS, 0).astype(np.uint8)
    labels[values == UNSURE] = UNSURE
    return labels


def read_mask(path: Path) -> Array:
    """H x W uint8 of 0, GLASS and UNSURE, from a grey, colour or palette image."""
    image = _open(path)
    if image.mode in ("1", "L") or image.mode.startswith("I"):
        return to_labels(np.asarray(image if image.mode != "1" else image.convert("L")))
    rgba = np.asarray(image.convert("RGBA"))
    colour = rgba[..., :3] * (rgba[..., 3:] > 0)
    brightest = colour.max(2)
    # Labelling tools paint their first class (128, 0, 0); only a true grey means unsure.
    return to_labels(np.where((brightest >= UNSURE) & (brightest != colour.min(2)), GLASS, brightest))


def write_image(path: Path, image: Array) -> None:
    """Write grey or RGB in the format that the suffix names."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode_image(image, path.suffix))


def encode_image(image: Array, suffix: str) -> bytes:
    bgr = cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if image.ndim == 3 else image
    return cv2.imencode(suffix, bgr)[1].tobytes()
