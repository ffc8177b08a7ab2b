"""Equations 8 to 10. Unsure pixels count in none of them."""

import torch
import torch.nn.functional as F
from torch import Tensor

from vgsd_core.network.layers import resize
from vgsd_core.network.net import Prediction
from vgsd_core.training.recipe import LossWeights

EDGE_WINDOW, EDGE_WEIGHT = 31, 5
PIXELS = (1, 2, 3)


def _box_mean(x: Tensor) -> Tensor:
    """The zero-padded mean over EDGE_WINDOW squared, by running sums."""
    half = EDGE_WINDOW // 2
    sums = F.pad(x, (half + 1, half, half + 1, half)).cumsum(2).cumsum(3)
    rows = sums[:, :, EDGE_WINDOW:] - sums[:, :, :-EDGE_WINDOW]
    return (rows[..., EDGE_WINDOW:] - rows[..., :-EDGE_WINDOW]) / EDGE_WINDOW**2


def position_weights(glass: Tensor, sure: Tensor) -> Tensor:
    """Pixels that differ from their surroundings weigh more (Wei, Wang and Huang 2020)."""
    return (1 + EDGE_WEIGHT * (_box_mean(glass) - glass).abs()) * sure


def mask_loss(logits: Tensor, glass: Tensor, weights: Tensor, slack: float = 0.0) -> Tensor:
    """Weighted cross entropy plus weighted IoU."""
    logits = resize(logits.float(), glass.shape[-2:])
    entropy = F.binary_cross_entropy_with_logits(logits, glass, weights, reduction="none")
    probability = logits.sigmoid()
    both = (probability * glass * weights).sum(PIXELS)
    either = ((probability + glass) * weights).sum(PIXELS) - both
    added = 1 + slack * glass[0].numel()
    overlap = (both + added) / (either + added)
    return (entropy.sum(PIXELS) / weights.sum(PIXELS).clamp(min=1) + 1 - overlap).mean()


def loss_terms(
    prediction: Prediction,
    glass: Tensor,
    sure: Tensor,
    target: Tensor,
    has_target: Tensor,
    scale: LossWeights,
) -> dict[str, Tensor]:
    """Masks are N x 1 x H x W and the reflection target N x 3 x H x W, all from 0 to 1."""
    weights = position_weights(glass, sure)
    terms = {"mask": mask_loss(prediction.logits, glass, weights, scale.iou_slack)}
    if prediction.coarse is not None:
        terms["coarse"] = scale.coarse * mask_loss(prediction.coarse, glass, weights, scale.iou_slack)
    reflection = prediction.reflection.float()
    layers = torch.cat([target * glass, glass, sure], 1)
    target, glass, sure = F.adaptive_avg_pool2d(layers, reflection.shape[-2:]).split([3, 1, 1], 1)  # type: ignore[arg-type]
    error = ((reflection - target).square() * sure).mean(PIXELS)
    terms["reflection"] = scale.reflection * (error * has_target).mean()
    terms["penalty"] = scale.penalty * ((reflection * (1 - glass)).square() * sure).mean()
    return terms
