"""Dense descriptors: 4 x 4 cells of 9 orientations, one cell apart, so neighbours share 75%."""

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from vgsd_core.arrays import Array

CELL, PATCH_CELLS, ORIENTATIONS = 4, 4, 9
LENGTH = PATCH_CELLS**2 * ORIENTATIONS
WINDOW_PATCHES = (37, 15)
WINDOW = tuple((patches + PATCH_CELLS - 1) * CELL for patches in WINDOW_PATCHES)
"""Height and width in pixels: 160 x 72."""
WORDS_PER_PATCH = 400.0
"""LDA takes a descriptor as edge counts, and this is how many a patch with strong edges has."""
# A patch whose gradients sum to less than this is mostly noise, and gets fewer counts.
FAINT = 24.0


def cell_histograms(grey: Array) -> Tensor:
    """9 x H/4 x W/4 edge energy from a uint8 image."""
    across, down = (cv2.Sobel(grey, cv2.CV_32F, dx, 1 - dx, ksize=1) for dx in (1, 0))
    magnitude, angle = map(torch.from_numpy, cv2.cartToPolar(across, down))
    # The root lets a faint rim count beside a strong edge of the background.
    magnitude, position = magnitude.sqrt(), angle * (ORIENTATIONS / np.pi)
    lower = position.floor()
    upper_share, bins = (position - lower) * magnitude, lower.long()[None]
    votes = torch.zeros(ORIENTATIONS, *grey.shape)
    votes.scatter_(0, bins % ORIENTATIONS, (magnitude - upper_share)[None])
    votes.scatter_(0, (bins + 1) % ORIENTATIONS, upper_share[None])
    return F.avg_pool2d(votes, CELL)


def descriptors(cells: Tensor) -> Tensor:
    """Rows x columns x 144 counts, ordered as cell row, cell column, orientation."""
    patches = cells.permute(1, 2, 0).unfold(0, PATCH_CELLS, 1).unfold(1, PATCH_CELLS, 1)
    energy = patches.permute(0, 1, 3, 4, 2).flatten(2)
    return energy * (WORDS_PER_PATCH / (energy.sum(2, keepdim=True) + FAINT))


def describe(grey: Array) -> Tensor:
    return descriptors(cell_histograms(grey))
