"""Reading and writing video files."""

from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from vgsd_core.arrays import Array
from vgsd_core.errors import InputError


def video_length(path: Path) -> int | None:
    try:
        with av.open(str(path)) as container:
            return container.streams.video[0].frames or None
    except (av.FFmpegError, IndexError) as error:
        raise InputError(f"cannot read {path}: it is not a photo or a video") from error


def read_video(path: Path) -> Iterator[tuple[Array, float | None]]:
    """RGB frames, turned as a player would show them, with their times."""
    try:
        with av.open(str(path)) as container:
            for frame in container.decode(video=0):
                yield np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90)), frame.time
    except av.FFmpegError as error:
        raise InputError(f"cannot read the rest of {path}: {error.strerror}") from error


class VideoWriter:
    """H.264 in MP4, which every browser plays. The first frame sets the shape."""

    def __init__(self, path: Path, rate: float, width: int, bits_per_frame: int = 100_000) -> None:
        self._container = av.open(str(path), "w", options={"movflags": "faststart"})
        limit = str(round(bits_per_frame * rate))
        options = {"preset": "ultrafast", "crf": "26", "maxrate": limit, "bufsize": limit, "threads": "1"}
        self._stream = self._container.add_stream(
            "libx264", Fraction(rate).limit_denominator(100), options=options
        )
        self._width, self._size = width, (0, 0)

    def write(self, rgb: Array) -> None:
        if not self._size[0]:
            scale = self._width / max(rgb.shape[:2])
            width, height = (2 * max(round(side * scale / 2), 1) for side in rgb.shape[1::-1])
            self._size = self._stream.width, self._stream.height = width, height
        frame = av.VideoFrame.from_ndarray(cv2.resize(rgb, self._size), format="rgb24")
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        if self._size[0]:
            self._container.mux(self._stream.encode())
        self._container.close()
