"""Fitting the words and the SVM, with rounds of hard-negative mining."""

from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from scipy import sparse
from sklearn.svm import LinearSVC
from torch import Tensor
from tqdm import tqdm

from vgsd_core.arrays import Array
from vgsd_core.errors import InputError
from vgsd_core.glassware.descriptors import WINDOW_PATCHES, describe
from vgsd_core.glassware.detector import levels, save_model, window_scores
from vgsd_core.glassware.encoding import Encoding
from vgsd_core.glassware.examples import Examples

MINING_SCALES = (0.7, 1.0, 1.4, 2.0)
PICTURES_PER_ROUND = 100
PER_LEVEL = 5
# The SVM's C times the number of glasses, so that a few examples are fitted as firmly as many.
FIRMNESS = 0.84
WORD_EXAMPLES = 800
# The default threshold lets through about one false box in this many background pictures.
PICTURES_PER_FALSE_BOX = 10


def train(examples: Examples, variant: str, path: Path, rounds: int, seed: int, device: torch.device) -> None:
    if not examples.glasses:
        raise InputError("there is no glass to learn from: give COCO boxes, or --rendered above 0")
    random = np.random.default_rng(seed)
    glass = [examples.glasses[n] for n in random.permutation(len(examples.glasses))[:WORD_EXAMPLES]]
    on_glass, elsewhere = (
        _some_patches(images, random).to(device) for images in (glass, examples.backgrounds[:200])
    )
    encoding = Encoding.fit(variant, on_glass, elsewhere, seed)
    windows = [encoding.encode(window, device) for window in examples.glasses]
    shape, positives = windows[0].shape, len(windows)
    rows, template, bias = [_as_rows(windows)], None, 0.0
    for number in tqdm(range(rounds + 2), f"training {variant}", leave=False, disable=None):
        count = len(examples.backgrounds)
        pictures = [
            examples.backgrounds[(number * PICTURES_PER_ROUND + n) % count]
            for n in range(min(PICTURES_PER_ROUND, count))
        ]
        mined, peaks = _mine(encoding, pictures, template, bias, random, device)
        if number > rounds:  # The last pictures only set the threshold.
            bias -= float(np.quantile(peaks, 1 - 1 / PICTURES_PER_FALSE_BOX))
        elif mined:
            rows.append(_as_rows(mined))
            features = sparse.vstack(rows, format="csr")
            svm = LinearSVC(
                C=FIRMNESS / positives, loss="hinge", tol=0.05, intercept_scaling=20, random_state=seed
            )
            svm.fit(features, np.arange(features.shape[0]) < positives)
            template = torch.from_numpy(svm.coef_).reshape(shape).float().to(device)
            bias = float(svm.intercept_[0])
        elif template is None:
            raise InputError("the background pictures are all smaller than the detector's window")
    assert template is not None
    save_model(path, encoding, template, bias)


def _as_rows(windows: list[Tensor]) -> sparse.csr_matrix:
    return sparse.vstack(
        [sparse.csr_matrix(window.reshape(1, -1).cpu().numpy()) for window in windows], format="csr"
    )


def _some_patches(images: list[Array], random: np.random.Generator, total: int = 30_000) -> Tensor:
    described = (describe(image).flatten(0, 1) for image in images if min(image.shape) >= 16)
    return torch.cat([rows[random.integers(len(rows), size=total // len(images))] for rows in described])


def _mine(
    encoding: Encoding, pictures: list[Array], template: Tensor | None, bias: float,
    random: np.random.Generator, device: torch.device,
) -> tuple[list[Tensor], list[float]]:  # fmt: skip
    """The windows inside the SVM's margin, or random ones at first, and each picture's best score."""
    tall, wide = WINDOW_PATCHES
    windows, peaks = [], []
    for picture in pictures:
        peaks.append(-1.0)
        for features, _ in levels(
            encoding, picture, np.multiply(MINING_SCALES, random.uniform(0.9, 1.25)).tolist(), device
        ):
            if template is None:
                scores = torch.from_numpy(
                    random.random((features.shape[1] - tall + 1, features.shape[2] - wide + 1))
                )
            else:
                scores = window_scores(features, template).cpu() + bias
            scores[scores < F.max_pool2d(scores[None], 5, 1, 2)[0]] = -np.inf
            best = scores.flatten().topk(min(PER_LEVEL, scores.numel()))
            peaks[-1] = max(peaks[-1], float(best.values[0]))
            for index in best.indices[best.values > -1].tolist():
                row, column = divmod(index, scores.shape[1])
                windows.append(features[:, row : row + tall, column : column + wide].clone())
    return windows, peaks
