"""The authors' VGSD.pth, renamed to fit `VgsdNet`."""

import re
from pathlib import Path

import torch
from torch import Tensor

from vgsd_core.errors import ModelError

# Applied in order: (their pattern, our replacement).
RENAMES = (
    (r"^module\.", ""),
    (r"backbone\.layer0\.0", "backbone.conv1"),
    (r"backbone\.layer0\.1", "backbone.bn1"),
    (r"backbone\.layer1\.1\.", "backbone.layer1."),
    (r"(layer\d\.\d+)\.0\.0\.0\.0\.", r"\1.conv1."),
    (r"(layer\d\.\d+)\.0\.0\.0\.1\.", r"\1.bn1."),
    (r"(layer\d\.\d+)\.0\.0\.0\.3\.", r"\1.conv2."),
    (r"(layer\d\.\d+)\.0\.0\.0\.4\.", r"\1.bn2."),
    (r"(layer\d\.\d+)\.0\.0\.1\.", r"\1.conv3."),
    (r"(layer\d\.\d+)\.0\.0\.2\.", r"\1.bn3."),
    (r"(layer\d\.\d+)\.0\.1\.", r"\1.downsample."),
    (r"^encoder\.aspp", "pyramid"),
    (r"^refine_encoder1\.conv0_1", "extraction.embed"),
    *((rf"^refine_encoder1\.deform{n + 1}", f"extraction.blocks.{n}") for n in range(4)),
    (r"pos_embed", "position"),
    (r"deform\.lepe", "attention.local"),
    (r"deform\.(qkv|output)_linear", r"attention.\1"),
    (r"mlp\.3", "mlp.2"),
    (r"^contrast1_new\.local_1", "contrast.local"),
    *((rf"^contrast1_new\.context_{n + 1}", f"contrast.context.{n}") for n in range(3)),
    (r"^contrast1_new\.SELayer\.context_attention", "contrast.run_gate"),
    (r"^contrast1_new\.SELayer\.channel_attention", "contrast.channel_gate"),
    (r"^attn1_new\.attn\.in_proj_", "integration.qkv."),
    (r"^attn1_new\.attn\.out_proj", "integration.output"),
    (r"^attn1_new\.ln_1", "integration.norm"),
    (r"^attn1_new\.mlp1", "integration.temporal_mlp"),
    (r"^attn1_new\.mlp2", "integration.spatial_mlp"),
    (r"^refine_decoder1\.deconv0\.3", "decoder.output"),
    (r"^refine_decoder1\.deconv0", "decoder.head"),
    *((rf"^refine_decoder1\.deconv{4 - n}", f"decoder.stages.{n}") for n in range(4)),
    *((rf"^refine_decoder1\.conv{4 - n}", f"decoder.skips.{n}") for n in range(3)),
)


def released_state(path: Path) -> dict[str, Tensor]:
    try:
        theirs = torch.load(path, map_location="cpu", weights_only=True)["model"].items()
    except Exception as error:  # Unpickling a damaged file can raise nearly anything.
        raise ModelError(
            f"{path} is damaged or not the authors' VGSD.pth, which holds only tensors under "
            f"'model' ({type(error).__name__})"
        ) from error
    state = {}
    for name, tensor in theirs:
        for pattern, replacement in RENAMES:
            name = re.sub(pattern, replacement, name)
        state[name] = tensor
    return state
