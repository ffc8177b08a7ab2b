"""Distilling a DINOv2 network into one with narrower MLPs, block by block and in closed form."""

from typing import Any

import torch
from timm.layers import resample_abs_pos_embed
from torch import Tensor

from vgsd_core.errors import InputError
from vgsd_core.network.adapter import merge_adapters
from vgsd_core.network.config import DINOV2, NetworkConfig
from vgsd_core.network.encoders import PATCH
from vgsd_core.network.net import VgsdNet

CHUNK = 16
PICKED_AT_ONCE = 16
RIDGE = 1e-3


@torch.no_grad()
def pruned(teacher: VgsdNet, config: NetworkConfig, rgb: Tensor) -> VgsdNet:
    """`rgb` is N x H x W x 3 at the new input size. Adapters start anew.

    Each MLP keeps the neurons that best explain the teacher's tokens after that block, and its
    output layer is fitted to them, which also makes up for the errors of the blocks before.
    """
    if config.encoder != DINOV2:
        raise InputError(f"only a {DINOV2} network can be pruned")
    merge_adapters(teacher.eval())
    student = VgsdNet(config).eval()
    large: Any = teacher.encoder.backbone
    small: Any = student.encoder.backbone
    state, shapes = teacher.state_dict(), student.state_dict()
    grid = [side // PATCH for side in config.input_size]
    position = resample_abs_pos_embed(large.pos_embed, grid, large.patch_embed.grid_size)
    state["encoder.backbone.pos_embed"] = position
    student.load_state_dict({n: t for n, t in state.items() if t.shape == shapes[n].shape}, strict=False)
    wanted = tokens = student.encoder.embed(student.normalise(rgb))[0]  # type: ignore[operator]
    for old, new in zip(large.blocks, small.blocks, strict=True):
        wanted = torch.cat([old(part) for part in wanted.split(CHUNK)])
        tokens = torch.cat([part + new.ls1(new.attn(new.norm1(part))) for part in tokens.split(CHUNK)])
        hidden = old.mlp.act(old.mlp.fc1(new.norm2(tokens))).flatten(0, 1)
        kept, weight, bias = _fit_few(hidden, (wanted - tokens).flatten(0, 1), config.encoder_hidden)
        new.mlp.fc1.weight.copy_(old.mlp.fc1.weight[kept])
        new.mlp.fc1.bias.copy_(old.mlp.fc1.bias[kept])
        # The layer scale is chosen anew, as some of the teacher's are too near zero to divide by.
        new.ls2.gamma.copy_(weight.norm(dim=1) / old.mlp.fc2.weight.norm(dim=1) + 1e-6)
        new.mlp.fc2.weight.copy_(weight / new.ls2.gamma[:, None])
        new.mlp.fc2.bias.copy_(bias / new.ls2.gamma)
        tokens = tokens + (hidden[:, kept] @ weight.T + bias).view_as(tokens)
    return student


def _fit_few(inputs: Tensor, targets: Tensor, count: int) -> tuple[Tensor, Tensor, Tensor]:
    """Least squares on `count` inputs, found by dropping those that are missed least."""
    centred = inputs - inputs.mean(0)
    covariance, cross = (centred.T @ centred).double(), (centred.T @ targets).double()
    covariance += RIDGE * covariance.diagonal().mean() * torch.eye(len(covariance))
    inverse, kept = covariance.inverse(), torch.arange(len(covariance))
    weight = inverse @ cross
    while len(kept) > count:
        order = (weight.square().sum(1) / inverse.diagonal()).argsort()
        gone, rest = order[:PICKED_AT_ONCE], order[PICKED_AT_ONCE:]
        takeover = torch.linalg.solve(inverse[gone][:, gone], inverse[gone][:, rest]).T
        weight = weight[rest] - takeover @ weight[gone]
        inverse, kept = inverse[rest][:, rest] - takeover @ inverse[gone][:, rest], kept[rest]
    weight = weight.T.float()
    return kept, weight, targets.mean(0) - weight @ inputs.mean(0)[kept]
