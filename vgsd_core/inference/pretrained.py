"""Pretrained encoder weights, from the model hub or from a folder."""

import re
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from safetensors import SafetensorError
from safetensors.torch import load_file
from timm.layers import resample_abs_pos_embed
from torch import Tensor

from vgsd_core.errors import ModelError, first_line
from vgsd_core.inference.catalogue import FOLDER_FILE
from vgsd_core.network.config import DINOV2, RESNEXT, NetworkConfig
from vgsd_core.network.encoders import PATCH

PINNED = {
    DINOV2: "facebook/dinov2-small@ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "mobilenetv4_conv_small": "timm/mobilenetv4_conv_small.e2400_r224_in1k"
    "@331fb803779522b685cf942e15f914fb6741c1eb",
    RESNEXT: "timm/resnext101_32x4d.gluon_in1k@main",
}
DINO_NAMES = {
    r"^embeddings\.patch_embeddings\.projection": "patch_embed.proj",
    r"^embeddings\.position_embeddings": "pos_embed",
    r"^embeddings\.": "",
    r"^encoder\.layer": "blocks",
    r"attention\.output\.dense": "attn.proj",
    r"layer_scale(\d)\.lambda1": r"ls\1.gamma",
    r"^layernorm": "norm",
}


def default_base(config: NetworkConfig) -> str:
    return PINNED.get(config.encoder, f"timm/{config.encoder}@main")


def backbone_state(config: NetworkConfig, base: str, folder: Path | None) -> dict[str, Tensor]:
    """The backbone's tensors, named as in `VgsdNet`."""
    path = folder / FOLDER_FILE if folder else _download(base)
    try:
        state = load_file(path)
        if config.encoder == DINOV2:
            state = _dino_to_timm(state, [side // PATCH for side in config.input_size])
    except (OSError, SafetensorError, KeyError) as error:
        raise ModelError(f"{path} does not hold {base}: {first_line(error)}") from error
    return {f"encoder.backbone.{name}": tensor for name, tensor in state.items()}


def _download(base: str) -> Path:
    repository, revision = base.split("@")
    cached = try_to_load_from_cache(repository, FOLDER_FILE, revision=revision)
    try:
        if isinstance(cached, str):
            return Path(cached)
        return Path(hf_hub_download(repository, FOLDER_FILE, revision=revision))
    except Exception as error:  # The hub's client raises those of several HTTP libraries.
        raise ModelError(
            f"cannot download {repository} ({type(error).__name__}): run `vgsd fetch --out DIR` on "
            "a machine with a network and use DIR as the model, or use the model 'fast'"
        ) from error


def _dino_to_timm(published: dict[str, Tensor], grid: list[int]) -> dict[str, Tensor]:
    state = {}
    for name, tensor in published.items():
        if ".query." in name:
            parts = [published[name.replace("query", part)] for part in ("query", "key", "value")]
            name, tensor = name.replace("attention.attention.query", "attn.qkv"), torch.cat(parts)
        for pattern, replacement in DINO_NAMES.items():
            name = re.sub(pattern, replacement, name)
        state[name] = tensor
    state["pos_embed"] = resample_abs_pos_embed(state["pos_embed"], grid)
    return state
