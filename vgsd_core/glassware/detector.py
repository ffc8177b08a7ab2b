"""A linear SVM in a sliding window over scales, and its model file."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from safetensors.torch import load_file, save
from torch import Tensor
from torchvision.ops import box_convert, nms

from vgsd_core.arrays import Array
from vgsd_core.errors import InputError, ModelError
from vgsd_core.files import atomic_path
from vgsd_core.glassware.descriptors import CELL, WINDOW
from vgsd_core.glassware.encoding import VARIANTS, Encoding
from vgsd_core.inference.backend import choose_device
from vgsd_core.inference.catalogue import WEIGHTS, versioned_metadata
from vgsd_core.photos import check_rgb

FORMAT, FORMAT_VERSION = "vgsd-glassware", 1
SHIPPED = WEIGHTS / "glassware.safetensors"
PAPER_SCALES = tuple(np.linspace(0.5, 1.5, 11).round(1).tolist())
# A glass fills this much of the window's height and width.
FILL = (0.85, 0.95)
# By default, glasses from a seventh of the photo's height (or 80 pixels) to all of it are looked for.
SMALLEST_SHARE, SCALE_STEP = 1 / 7, 1.13
LARGEST_LEVEL = 16_000_000
MARGIN = 3 * CELL
OVERLAP = 0.2
CANDIDATES_PER_SCALE = 60


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    score: float


class Level(NamedTuple):
    """The image at one scale."""

    features: Tensor
    zoom: tuple[float, float]
    """Image pixels to one pixel of this level, across and down."""

    def boxes(self, rows: Tensor, columns: Tensor) -> Tensor:
        """The corners, in the image, of the glasses in these windows."""
        centres = torch.stack([columns * CELL + WINDOW[1] / 2, rows * CELL + WINDOW[0] / 2], 1) - MARGIN
        half = centres.new_tensor([WINDOW[1] * FILL[1], WINDOW[0] * FILL[0]]) / 2
        return torch.cat([centres - half, centres + half], 1) * centres.new_tensor(self.zoom * 2)


def default_scales(height: int, width: int) -> list[float]:
    smallest = max(
        SMALLEST_SHARE * height / (FILL[0] * WINDOW[0]), 0.6, (height * width / LARGEST_LEVEL) ** 0.5
    )
    largest = min(height / (FILL[0] * WINDOW[0]), width / (FILL[1] * WINDOW[1]))
    return np.exp(np.arange(np.log(smallest), np.log(largest), np.log(SCALE_STEP))).tolist()


def levels(encoding: Encoding, grey: Array, scales: Sequence[float], device: torch.device) -> Iterator[Level]:
    """A scale is the size of a glass relative to the 160 x 72 pixel window."""
    height, width = grey.shape
    for scale in scales:
        if not scale > 0 or height * width > 1.01 * LARGEST_LEVEL * scale**2:
            raise InputError(f"the scale {scale} is too small for a {width} x {height} image")
        size = (round(width / scale), round(height / scale))
        if size[0] + 2 * MARGIN >= WINDOW[1] and size[1] + 2 * MARGIN >= WINDOW[0]:
            resized = cv2.resize(grey, size, interpolation=cv2.INTER_AREA if scale > 1 else cv2.INTER_LINEAR)
            padded = cv2.copyMakeBorder(resized, *[MARGIN] * 4, cv2.BORDER_REPLICATE)
            yield Level(encoding.encode(padded, device), (width / size[0], height / size[1]))


def window_scores(features: Tensor, template: Tensor) -> Tensor:
    """The template's dot product with every window.

    A convolution with one output wastes the processor's vectors, so each template row gets its own.
    """
    rows = template.shape[1]
    by_row = F.conv2d(features[None], template.transpose(0, 1)[:, :, None])[0].contiguous()
    _, height, width = by_row.shape
    return by_row.as_strided((rows, height - rows + 1, width), ((height + 1) * width, width, 1)).sum(0)


class GlasswareDetector:
    """Finds upright drinking glasses in a photo."""

    def __init__(self, model: str | Path | None = None, device: str = "auto") -> None:
        path = Path(model).expanduser() if model else SHIPPED
        if not path.is_file():
            raise ModelError(
                f"no glassware model at {path}; leave it out, or make one with `vgsd glassware train`"
            )
        self.device = torch.device(choose_device(device))
        with versioned_metadata(path, FORMAT, FORMAT_VERSION) as metadata:
            tensors = load_file(path, str(self.device))
            self.template, self.bias = tensors.pop("template").float(), float(tensors.pop("bias"))
            self.encoding = Encoding(VARIANTS[VARIANTS.index(metadata["variant"])], tensors)

    def detect(
        self, rgb: Array, threshold: float = 0.0, scales: Sequence[float] | None = None, limit: int = 20
    ) -> list[Box]:
        """The best boxes in an H x W x 3 uint8 image, best first. A score over 0 means a glass."""
        check_rgb(rgb)
        grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
        corners, scores = [torch.zeros(0, 4)], [torch.zeros(0)]
        for level in levels(self.encoding, grey, scales or default_scales(*grey.shape), self.device):
            grid = window_scores(level.features, self.template) + self.bias
            best = grid.flatten().topk(min(CANDIDATES_PER_SCALE, grid.numel()))
            corners.append(level.boxes(best.indices // grid.shape[1], best.indices % grid.shape[1]).cpu())
            scores.append(best.values.cpu())
        boxes, score = (
            torch.cat(corners).clamp(min=0).minimum(torch.tensor(grey.shape[::-1] * 2)),
            torch.cat(scores),
        )
        kept = nms(boxes, score, OVERLAP)[:limit]
        found = torch.cat([box_convert(boxes[kept], "xyxy", "xywh"), score[kept, None]], 1)
        return [Box(*values) for values in found.tolist() if values[4] > threshold]


def save_model(path: Path, encoding: Encoding, template: Tensor, bias: float) -> None:
    tensors = {**encoding.tensors, "template": template, "bias": torch.tensor(bias)}
    metadata = {"format": FORMAT, "version": str(FORMAT_VERSION), "variant": encoding.variant}
    with atomic_path(path) as scratch:
        scratch.write_bytes(
            save({name: tensor.cpu().contiguous() for name, tensor in tensors.items()}, metadata)
        )


def draw_boxes(rgb: Array, boxes: Sequence[Box]) -> Array:
    picture, weight = rgb.copy(), max(max(rgb.shape) // 400, 1)
    for box in boxes:
        x, y, width, height = map(round, box[:4])
        cv2.rectangle(picture, (x, y), (x + width, y + height), (0, 230, 90), weight)
        cv2.putText(
            picture, f"{box.score:.2f}", (x + 3, y + 14 * weight), 0, 0.45 * weight, (0, 230, 90), weight
        )
    return picture
