"""Writing the streaming step as ONNX."""

import logging
import re
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch

from vgsd_core.inference.onnx_backend import open_session
from vgsd_core.inference.step import StreamingStep
from vgsd_core.network.config import DINOV2_HIDDEN
from vgsd_core.network.net import VgsdNet

INPUTS, OUTPUTS = ["image", "past", "first"], ["probability", "reflection", "feature"]


def export_step(network: VgsdNet, path: Path, window_length: int, int8: bool = False) -> None:
    step = StreamingStep(network).eval()
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")  # Tracing warns that sizes become constants, as intended.
        torch.onnx.export(
            step, step.example(window_length), str(path), input_names=INPUTS, output_names=OUTPUTS,
            opset_version=17, dynamo=False,
        )  # fmt: skip
    if int8:
        _quantise_encoder(path, pruned=network.config.encoder_hidden < DINOV2_HIDDEN)


def _quantise_encoder(path: Path, pruned: bool) -> None:
    """The transformer's linear layers hold most of the work, and need no calibration images."""
    from onnxruntime.quantization import quantize_dynamic

    model = onnx.load(path)
    layers = [node.name for node in model.graph.node if node.op_type == "MatMul" and "/encoder/" in node.name]
    if pruned:  # The refitted output layers of the first blocks lose up to 0.02 IoU in int8.
        layers = [name for name in layers if not re.search(r"/blocks\.[012]/mlp/fc2/", name)]
    logging.disable(logging.WARNING)
    try:
        # Seven-bit weights cannot overflow the 16-bit sums of processors without VNNI.
        quantize_dynamic(
            model, path, ["MatMul"], per_channel=True, reduce_range=True, nodes_to_quantize=layers
        )
    finally:
        logging.disable(logging.NOTSET)


@torch.no_grad()
def largest_difference(network: VgsdNet, path: Path, window_length: int) -> float:
    """Between the probabilities of the export and of torch, over a short stream of noise."""
    step, session = StreamingStep(network), open_session(path, threads=0)
    image, past, _ = step.example(window_length)
    random, worst = torch.Generator().manual_seed(0), 0.0
    for index in range(3):
        inputs = (image.random_(0, 256, generator=random), past, torch.tensor([index == 0]))
        exported = session.run(None, {name: x.numpy() for name, x in zip(INPUTS, inputs, strict=True)})
        probability, _, feature = step(*inputs)
        worst = max(worst, float(np.abs(exported[0] - probability.numpy()).max()))
        past = torch.cat([feature[None], past[:-1]])
    return worst
