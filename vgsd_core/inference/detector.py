"""The streaming glass detector."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from vgsd_core.arrays import Array
from vgsd_core.errors import InferenceError, InputError
from vgsd_core.inference.backend import Backend, create_backend, inference_errors
from vgsd_core.inference.detection import Detection
from vgsd_core.inference.settings import DetectorSettings
from vgsd_core.inference.smoothing import Smoother, shrink
from vgsd_core.inference.window import Window
from vgsd_core.network.config import NetworkConfig
from vgsd_core.photos import check_rgb


def fit_input(rgb: Array, config: NetworkConfig) -> Array:
    """Stretch a frame to the network's size, the way that model was trained."""
    height, width = config.input_size
    if config.resize == "antialiased":
        return np.asarray(Image.fromarray(rgb).resize((width, height), Image.Resampling.BILINEAR))
    return shrink(rgb, (width, height))


class Detector:
    """Finds glass in the frames of one camera. Keywords are those of `DetectorSettings`."""

    def __init__(
        self, model: str | Path = "accurate", *, backend: Backend | None = None, **settings: Any
    ) -> None:
        self.settings = DetectorSettings.checked({"model": str(model), **settings})
        self.backend = backend or create_backend(self.settings)
        self._window = Window(self.settings.window_length, self.settings.window_spacing)
        self._smoother = Smoother()
        self._shape: tuple[int, ...] = ()
        self._stamp: float | None = None

    def fork(self) -> "Detector":
        """A detector for another camera, on the same loaded model. Use both from one thread."""
        return Detector(backend=self.backend, **self.settings.model_dump())

    def reset(self) -> None:
        """Forget earlier frames, as before an unrelated photo."""
        self._window.clear()
        self._smoother.clear()

    def push(self, rgb: Array, stamp: float | None = None) -> Detection:
        """Detect glass in the next H x W x 3 uint8 frame, taken at `stamp` seconds."""
        return self.push_many([rgb], [stamp])[0]

    def push_many(self, frames: Sequence[Array], stamps: Sequence[float | None]) -> list[Detection]:
        """As `push` on each frame in turn; a GPU runs them as one batch."""
        for rgb, stamp in zip(frames, stamps, strict=True):
            check_rgb(rgb)
            if stamp is not None and not math.isfinite(stamp):
                raise InputError(f"a stamp must be a finite number of seconds, not {stamp}")
        detections: list[Detection] = []
        stretch: list[tuple[Array, float]] = []
        for rgb, stamp in zip(frames, stamps, strict=True):
            elapsed = 0.0 if stamp is None or self._stamp is None else stamp - self._stamp
            if rgb.shape != self._shape or not 0 <= elapsed <= self.settings.max_gap:
                detections += self._detect(stretch)
                stretch = []
                self.reset()
            self._shape, self._stamp = rgb.shape, stamp
            stretch.append((rgb, elapsed))
        return detections + self._detect(stretch)

    def _detect(self, stretch: list[tuple[Array, float]]) -> list[Detection]:
        """Frames with no break between them, each with the seconds since the one before."""
        if not stretch:
            return []
        images = [fit_input(rgb, self.backend.config) for rgb, _ in stretch]
        try:
            with inference_errors():
                outputs = self.backend.run(images, self._window)
            if not all(np.isfinite(output.probability).all() for output in outputs):
                raise InferenceError("the network gave NaN; on a GPU, try the precision 'float32'")
        except InferenceError:
            self.reset()
            raise
        detections = []
        for (rgb, elapsed), image, (raw, reflection) in zip(stretch, images, outputs, strict=True):
            keep, threshold = self.settings.smoothing, self.settings.threshold
            steady = self._smoother.update(image, raw, keep, elapsed, threshold) if keep else raw
            size = (rgb.shape[1], rgb.shape[0])
            detections.append(Detection(size, steady, raw, reflection, threshold))
        return detections
