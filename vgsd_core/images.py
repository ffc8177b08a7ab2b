"""Pixels of sensor_msgs/Image and CompressedImage, from rclpy or from a bag."""

import io
import struct
from typing import Any

import cv2
import numpy as np
from PIL import Image

from vgsd_core.arrays import Array
from vgsd_core.errors import InputError
from vgsd_core.photos import check_size, to_eight_bits, to_labels

# OpenCV names a Bayer pattern by its second row, so the names look swapped.
_BAYER = {
    "rggb": cv2.COLOR_BayerBG2RGB, "bggr": cv2.COLOR_BayerRG2RGB,
    "gbrg": cv2.COLOR_BayerGR2RGB, "grbg": cv2.COLOR_BayerGB2RGB,
}  # fmt: skip
_COLOURS: dict[str, tuple[int, int | None]] = {
    "rgb": (3, None), "bgr": (3, cv2.COLOR_BGR2RGB), "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB), "mono": (1, cv2.COLOR_GRAY2RGB),
    **{f"bayer_{pattern}": (1, code) for pattern, code in _BAYER.items()},
}  # fmt: skip
# Each encoding's element type, channels, and conversion to RGB.
ENCODINGS: dict[str, tuple[str, int, int | None]] = {
    **{f"{name}{bits}": (f"u{bits // 8}", *how) for name, how in _COLOURS.items() for bits in (8, 16)},
    **dict.fromkeys(("yuv422", "uyvy"), ("u1", 2, cv2.COLOR_YUV2RGB_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), ("u1", 2, cv2.COLOR_YUV2RGB_YUY2)),
    "nv12": ("u1", 1, cv2.COLOR_YUV2RGB_NV12),
    "nv21": ("u1", 1, cv2.COLOR_YUV2RGB_NV21),
    "8uc1": ("u1", *_COLOURS["mono"]),
    "8uc3": ("u1", *_COLOURS["bgr"]),
    "8uc4": ("u1", *_COLOURS["bgra"]),
    "16uc1": ("u2", *_COLOURS["mono"]),
    "32fc1": ("f4", 1, None),
}
DEPTH_HEADER = struct.Struct("<iff")


def is_compressed(message: Any) -> bool:
    return hasattr(message, "format")


def encoding_of(message: Any) -> str:
    return str(message.format.split(";")[0] if is_compressed(message) else message.encoding).strip().lower()


def is_depth(message: Any) -> bool:
    return encoding_of(message) in ("16uc1", "32fc1") or "compressedDepth" in getattr(message, "format", "")


def _raw_pixels(message: Any) -> Array:
    encoding = encoding_of(message)
    if encoding not in ENCODINGS:
        raise InputError(f"the image encoding '{message.encoding[:40]}' is not supported")
    check_size(message.width, message.height)
    kind, channels, _ = ENCODINGS[encoding]
    element = np.dtype((">" if message.is_bigendian else "<") + kind)
    rows = message.height * 3 // 2 if encoding.startswith("nv") else message.height
    row_bytes = message.width * channels * element.itemsize
    data, step = np.frombuffer(message.data, np.uint8), message.step or row_bytes
    if encoding.startswith("nv") and len(data) == step * message.height:
        step = len(data) // rows  # Some drivers count the chroma plane into the step.
    if step < row_bytes or len(data) < (rows - 1) * step + row_bytes:
        raise InputError(
            f"the image is truncated: {len(data)} bytes with step {message.step} cannot hold "
            f"{message.width} x {message.height} {encoding}"
        )
    strides = (step, channels * element.itemsize, element.itemsize)
    pixels: Array = np.ndarray((rows, message.width, channels), element, data.data, strides=strides)
    return np.ascontiguousarray(pixels[..., 0] if channels == 1 else pixels, element.newbyteorder("="))


def _decompress(data: Any) -> Array:
    try:
        with Image.open(io.BytesIO(data)) as image:
            check_size(*image.size)
            plain = image.mode in ("L", "RGB") or image.mode.startswith("I")
            pixels = np.asarray(image if plain else image.convert("RGB"))
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError("the compressed image is corrupt, truncated, or not a JPEG or PNG") from error
    return pixels.astype(np.uint16) if pixels.itemsize > 1 else pixels


def decode_rgb(message: Any) -> Array:
    """H x W x 3 uint8."""
    encoding = encoding_of(message)
    if is_compressed(message):
        pixels = _decompress(message.data)
        mosaic = encoding.startswith("bayer") and encoding in ENCODINGS
        code = None if pixels.ndim == 3 else ENCODINGS[encoding if mosaic else "mono8"][2]
    else:
        pixels = _raw_pixels(message)
        code = ENCODINGS[encoding][2]
    if pixels.dtype.kind == "f":
        raise InputError("this is a depth image (32FC1), not a camera frame")
    try:
        return to_eight_bits(pixels) if code is None else cv2.cvtColor(to_eight_bits(pixels), code)
    except cv2.error as error:
        raise InputError(
            f"a {encoding} image cannot be {pixels.shape[1]} wide and {pixels.shape[0]} high"
        ) from error


def decode_labels(message: Any) -> Array:
    """A mask as 0, GLASS and UNSURE."""
    pixels = _decompress(message.data) if is_compressed(message) else _raw_pixels(message)
    return to_labels(pixels[..., :3].max(2) if pixels.ndim == 3 else pixels)


def decode_depth(message: Any) -> Array:
    """H x W: uint16 millimetres or float32 metres."""
    if not is_compressed(message):
        depth = _raw_pixels(message)
    elif "compressedDepth" not in message.format:
        depth = _decompress(message.data)
    elif "rvl" in message.format:
        raise InputError("RVL-compressed depth is not supported; set compressedDepth's format to png")
    else:
        depth = _decompress(message.data[DEPTH_HEADER.size :])
        if encoding_of(message) == "32fc1":  # Stored as quantised inverse depth.
            _, scale, offset = DEPTH_HEADER.unpack_from(message.data)
            depth = np.where(depth > 0, scale / np.maximum(depth - offset, 1e-6), 0).astype(np.float32)
    if depth.ndim != 2 or depth.itemsize == 1:
        raise InputError(f"depth must be 16UC1 or 32FC1, not {encoding_of(message)}")
    return depth
