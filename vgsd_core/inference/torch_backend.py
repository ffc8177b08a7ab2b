"""Running in torch: eagerly on a CPU, and as a replayed CUDA graph on a GPU."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from vgsd_core.arrays import Array
from vgsd_core.errors import ModelError, first_line
from vgsd_core.inference.backend import Backend, Output, thread_count
from vgsd_core.inference.model_file import load_for_inference
from vgsd_core.inference.settings import DetectorSettings
from vgsd_core.inference.step import StreamingStep, as_images
from vgsd_core.inference.window import Window
from vgsd_core.network.net import VgsdNet

GPU_BATCH = 8


class TorchBackend(Backend):
    def __init__(self, network: VgsdNet, window_length: int) -> None:
        self.config, self._network, self._window_length = network.config, network, window_length
        self._step = StreamingStep(network)
        self._inputs = self._step.example(window_length)
        self._device = network.mean.device
        self.description = f"{self._device}, torch, {str(network.mean.dtype).removeprefix('torch.')}"
        self._graph: torch.cuda.CUDAGraph | None = None

    @classmethod
    def load(cls, settings: DetectorSettings, device: str, reduced: bool) -> "TorchBackend":
        torch.set_num_threads(thread_count(settings.threads))
        network = load_for_inference(settings)
        if device == "cpu":
            return cls(network.bfloat16() if reduced else network, settings.window_length)
        try:
            network.to(device, torch.float16 if reduced else torch.float32)
            backend = cls(network, settings.window_length)
            backend._capture()
        except RuntimeError as error:
            raise ModelError(f"cannot start the model on {device}: {first_line(error)}") from error
        return backend

    @torch.no_grad()
    def _capture(self) -> None:
        with torch.cuda.device(self._device):
            stream = torch.cuda.Stream()
            stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(stream):  # Libraries must pick their kernels before capture.
                for _ in range(3):
                    self._step(*self._inputs)
            torch.cuda.current_stream().wait_stream(stream)
            self._graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._graph, stream=stream):
                self._outputs = self._step(*self._inputs)
        self.batch_size = GPU_BATCH
        self.description += ", CUDA graph"

    @torch.no_grad()
    def step(self, image: Array, past: list[Any]) -> tuple[Output, Tensor]:
        image_input, past_input, first_input = self._inputs
        image_input.copy_(torch.tensor(image))
        first_input.fill_(not past)
        if past:
            torch.stack(past, out=past_input)
        if self._graph is None:
            self._outputs = self._step(*self._inputs)
        else:
            self._graph.replay()
        probability, reflection, feature = self._outputs
        return Output(probability.cpu().numpy(), reflection.cpu().numpy()), feature.clone()

    @torch.no_grad()
    def run(self, images: Sequence[Array], window: Window) -> list[Output]:
        if len(images) == 1:
            return super().run(images, window)
        batch = torch.from_numpy(np.stack(images)).to(self._device)
        encoded = self._network.encode(self._network.normalise(batch))
        windows = []
        for feature in encoded.feature:
            windows.append(torch.stack([feature, *(window.past() or [feature] * (self._window_length - 1))]))
            window.add(feature)
        results = as_images(self._network.decode(encoded, torch.stack(windows)))
        return list(map(Output, *(result.cpu().numpy() for result in results)))
