"""The paper's figures 2, 3 and 5: topics, word maps, and precision against recall."""

from pathlib import Path

import cv2
import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from vgsd_core.arrays import Array
from vgsd_core.glassware.descriptors import ORIENTATIONS, PATCH_CELLS
from vgsd_core.glassware.detector import GlasswareDetector
from vgsd_core.glassware.evaluation import OVERLAP, Curve


def plot_curves(curves: dict[str, Curve], path: Path) -> None:
    figure = Figure(figsize=(6, 4.5), layout="constrained")
    axes = figure.subplots()
    for name, curve in curves.items():
        label = f"{name} (AP {curve.summary()['average_precision']:.2f})"
        axes.plot(curve.recall, curve.precision, label=label.replace("$", r"\$"))
    axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1.01), ylim=(0, 1.02), title=f"Overlap {OVERLAP}")
    axes.legend()
    figure.savefig(path, dpi=110)


def plot_topics(detector: GlasswareDetector, path: Path) -> None:
    """Each topic as strokes along the edges that it expects in each cell."""
    figure = Figure(figsize=(6, 6), layout="constrained")
    row, column, orientation = np.indices((PATCH_CELLS, PATCH_CELLS, ORIENTATIONS)).reshape(3, -1)
    angle = orientation * np.pi / ORIENTATIONS + np.pi / 2
    centres, half = np.column_stack([column, row]), 0.45 * np.column_stack([np.cos(angle), np.sin(angle)])
    for axes, topic in zip(
        figure.subplots(5, 5).flat, detector.encoding.tensors["topics"].cpu().numpy(), strict=True
    ):
        colours = np.column_stack([np.ones((len(topic), 3)), topic / topic.max()])
        axes.add_collection(
            LineCollection(list(np.stack([centres - half, centres + half], 1)), colors=colours)
        )
        axes.set(xlim=(-0.5, 3.5), ylim=(3.5, -0.5), xticks=[], yticks=[], facecolor="black", aspect="equal")
    figure.savefig(path, dpi=100)


def plot_words(detector: GlasswareDetector, rgb: Array, path: Path) -> None:
    """Where each topic's word is on, in the order of `plot_topics`."""
    scale = 480 / max(rgb.shape)
    grey = cv2.resize(
        cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA
    )
    figure = Figure(figsize=(10 * grey.shape[1] / 480, 10 * grey.shape[0] / 480), layout="constrained")
    words = detector.encoding.encode(grey, detector.device).cpu().numpy()
    for axes, word in zip(figure.subplots(5, 5).flat, words, strict=True):
        axes.imshow(grey, cmap="gray")
        extent = (6, grey.shape[1] - 6, grey.shape[0] - 6, 6)
        axes.imshow(
            np.ma.masked_equal(word, 0), cmap="autumn", alpha=0.7, extent=extent, interpolation="nearest"
        )
        axes.axis("off")
    figure.savefig(path, dpi=100)
