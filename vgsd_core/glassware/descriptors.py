"""Dense descriptors: 4 x 4 cells of 9 orientations, one cell apart, so neighbours share 75%."""

import cv2
import numpy as np
import torch
from torch import Tensor

from vgsd_core.arrays import Array

CELL, PATCH_CELLS, ORIENTATIONS = 4, 4, 9
WINDOW_PATCHES = (37, 15)
WINDOW = tuple((patches + PATCH_CELLS - 1) * CELL for patches in WINDOW_PATCHES)
"""Height and width in pixels: 160 x 72."""
WORDS_PER_PATCH = 400.0
"""LDA takes a descriptor as edge counts, and this is how many a patch with strong edges has."""
# A patch whose gradients sum to less than this is mostly noise, and gets fewer counts.
FAINT = 24.0


def cell_histograms(grey: Array) -> Tensor:
    """H/4 x W/4 x 9 edge energy from a uint8 image."""
    rows, columns = grey.shape[0] // CELL, grey.shape[1] // CELL
    across, down = (
        cv2.Sobel(grey, cv2.CV_32F, dx, 1 - dx, ksize=1)[: rows * CELL, : columns * CELL] for dx in (1, 0)
    )
    magnitude, angle = map(torch.from_numpy, cv2.cartToPolar(across, down))
    # The root lets a faint rim count beside a strong edge of the background.
    magnitude, position = magnitude.sqrt_().div_(CELL**2), angle.mul_(ORIENTATIONS / np.pi)
    position.sub_((position / ORIENTATIONS).floor_(), alpha=ORIENTATIONS)
    upper = position.frac().mul_(magnitude)
    cell = torch.arange(rows * CELL)[:, None] // CELL * columns + torch.arange(columns * CELL) // CELL
    slots = position.clamp_(0, ORIENTATIONS - 1).long().add_(cell, alpha=ORIENTATIONS).flatten()
    lower_votes, upper_votes = (
        torch.bincount(slots, share.flatten(), rows * columns * ORIENTATIONS).view(
            rows, columns, ORIENTATIONS
        )
        for share in (magnitude.sub_(upper), upper)
    )
    return lower_votes.add_(upper_votes.roll(1, 2))


def descriptors(cells: Tensor) -> Tensor:
    """Rows x columns x 144 counts, ordered as cell row, cell column, orientation."""
    strips = cells.flatten(1).unfold(1, PATCH_CELLS * ORIENTATIONS, ORIENTATIONS)
    energy = strips.unfold(0, PATCH_CELLS, 1).transpose(2, 3).contiguous().flatten(2)
    return energy.mul_(WORDS_PER_PATCH / (energy.sum(2, keepdim=True) + FAINT))


def describe(grey: Array) -> Tensor:
    return descriptors(cell_histograms(grey))
