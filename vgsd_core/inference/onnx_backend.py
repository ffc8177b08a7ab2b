"""Running in ONNX Runtime, from a cached export so that later starts never import torch."""

import hashlib
import os
import platform
from pathlib import Path
from typing import Any

import numpy as np
from platformdirs import user_cache_path

from vgsd_core.arrays import Array
from vgsd_core.errors import ModelError
from vgsd_core.files import atomic_path
from vgsd_core.inference import catalogue
from vgsd_core.inference.backend import Backend, Output, thread_count
from vgsd_core.inference.settings import DetectorSettings

# It reports to Microsoft unless this is set before it loads.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
import onnxruntime  # noqa: E402

PACKAGE = Path(__file__).parent.parent


def open_session(path: Path, threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = thread_count(threads)
    options.log_severity_level = 4
    # Spinning between frames would hold cores that the robot needs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])


def _cache_path(model: Path, *variant: object) -> Path:
    """Named by all that shapes the export: the weights, the variant and our own source."""
    digest = hashlib.sha256(repr((variant, platform.machine(), onnxruntime.__version__)).encode())
    sources = [PACKAGE / "inference" / name for name in ("step.py", "export.py")]
    for path in (model, *sources, *sorted(PACKAGE.glob("network/*.py"))):
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    return user_cache_path("vgsd") / f"{digest.hexdigest()[:24]}.onnx"


class OnnxBackend(Backend):
    def __init__(self, settings: DetectorSettings, int8: bool) -> None:
        model = catalogue.locate(settings.model)
        self.config = catalogue.read_header(model).config
        self.description = f"cpu, onnx, {'int8' if int8 else 'float32'}"
        cached = _cache_path(model, settings.window_length, settings.encoder_folder, int8)
        try:
            self._session = open_session(cached, settings.threads)
        except Exception:  # Not there yet, or damaged: either way it is made anew.
            self._export(settings, cached, int8)
            self._session = open_session(cached, settings.threads)
        self._no_past = np.zeros(self._session.get_inputs()[1].shape, np.float32)

    @staticmethod
    def _export(settings: DetectorSettings, path: Path, int8: bool) -> None:
        from vgsd_core.inference.export import export_step
        from vgsd_core.inference.model_file import load_for_inference

        network = load_for_inference(settings)
        try:
            with atomic_path(path) as scratch:
                export_step(network, scratch, settings.window_length, int8)
        except OSError as error:
            raise ModelError(
                f"cannot write to {path.parent} ({error.strerror}): point XDG_CACHE_HOME at a "
                "writable folder, or set the runtime to 'torch'"
            ) from error

    def step(self, image: Array, past: list[Any]) -> tuple[Output, Array]:
        inputs = {
            "image": image,
            "past": np.stack(past) if past else self._no_past,
            "first": np.array([not past]),
        }
        probability, reflection, feature = self._session.run(None, inputs)
        return Output(probability, reflection), feature
