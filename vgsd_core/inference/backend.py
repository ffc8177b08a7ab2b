"""What runs the network, and which one suits this machine."""

import ctypes
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from vgsd_core.arrays import Array
from vgsd_core.errors import InferenceError, ModelError, first_line
from vgsd_core.inference import catalogue
from vgsd_core.inference.settings import DetectorSettings
from vgsd_core.inference.window import Window
from vgsd_core.network.config import DINOV2, NetworkConfig

DEFAULT_THREADS = 4
INT8_FLAGS, BFLOAT16_FLAG = ("avx2", "asimddp"), "avx512_bf16"


class Output(NamedTuple):
    probability: Array
    reflection: Array


class Backend(ABC):
    config: NetworkConfig
    description: str
    batch_size = 1
    """How many frames are worth running at once."""

    @abstractmethod
    def step(self, image: Array, past: list[Any]) -> tuple[Output, Any]:
        """The output for a frame of the network's size, and its feature for later windows."""

    def run(self, images: Sequence[Array], window: Window) -> list[Output]:
        """Consecutive frames, each added to the window."""
        outputs = []
        for image in images:
            output, feature = self.step(image, window.past())
            window.add(feature)
            outputs.append(output)
        return outputs


@contextmanager
def inference_errors() -> Iterator[None]:
    """Running out of memory, and whatever else a runtime raises, costs a frame and no more."""
    try:
        yield
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        raise InferenceError(f"the network failed: {first_line(error)}") from error


def thread_count(requested: int) -> int:
    return requested or min(len(os.sched_getaffinity(0)), DEFAULT_THREADS)


def choose_device(requested: str) -> str:
    if requested == "cpu":
        return "cpu"
    try:
        ctypes.CDLL("libcuda.so.1")  # Without a driver, skip torch's seconds and memory.
    except OSError:
        gpus = 0
    else:
        import torch

        gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if requested == "auto":
        return "cuda" if gpus else "cpu"
    if int(requested.partition(":")[2] or 0) >= gpus:
        raise ModelError(
            f"device '{requested}' was requested but {gpus} GPUs are usable: check the driver and "
            "that torch is a CUDA build, or set the device to 'auto'"
        )
    return requested


def cpu_has(*flags: str) -> bool:
    """Whether the processor has any of these instruction sets."""
    return not set(flags).isdisjoint(Path("/proc/cpuinfo").read_text().split())


def create_backend(settings: DetectorSettings) -> Backend:
    device = choose_device(
        "cpu" if (settings.runtime, settings.device) == ("onnx", "auto") else settings.device
    )
    if device != "cpu" and settings.runtime == "onnx":
        raise ModelError("the onnx runtime is for CPUs; set the runtime to 'auto' to use a GPU")
    runtime, reduced = settings.runtime, settings.precision != "float32"
    if device == "cpu":
        # Transformers take int8 without calibration; convolutional networks need bfloat16, so torch.
        transformer = catalogue.read_header(catalogue.locate(settings.model)).config.encoder == DINOV2
        if settings.precision == "auto":
            reduced = runtime != "torch" and (cpu_has(*INT8_FLAGS) if transformer else cpu_has(BFLOAT16_FLAG))
        if runtime == "onnx" or (runtime == "auto" and (transformer or not reduced)):
            from vgsd_core.inference.onnx_backend import OnnxBackend

            return OnnxBackend(settings, int8=reduced and transformer)
    from vgsd_core.inference.torch_backend import TorchBackend

    return TorchBackend.load(settings, device, reduced)
