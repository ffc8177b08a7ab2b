"""Small layers that several parts of the network share."""

from collections.abc import Sequence

import torch.nn.functional as F
from torch import Tensor, nn
from torchvision.ops import Conv2dNormActivation


def unit(
    inputs: int, outputs: int, kernel: int = 3, dilation: int = 1, stride: int = 1, bias: bool = True
) -> nn.Sequential:
    """Convolution, batch norm, ReLU."""
    return Conv2dNormActivation(inputs, outputs, kernel, stride, dilation=dilation, bias=bias)


def mlp(width: int, ratio: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(width, width * ratio), nn.GELU(), nn.Linear(width * ratio, width))


def resize(x: Tensor, size: Sequence[int]) -> Tensor:
    size = [int(side) for side in size]
    return x if list(x.shape[-2:]) == size else F.interpolate(x, size, mode="bilinear")
