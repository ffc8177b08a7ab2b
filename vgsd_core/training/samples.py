"""Training clips. Each depends only on the seed and its number, so a run resumes exactly."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.utils.data import Dataset

from vgsd_core.arrays import Array
from vgsd_core.photos import GLASS, UNSURE, read_photo
from vgsd_core.training.augment import MIRRORED, SQUARE, Lighting, cut_view, moved_view, random_view
from vgsd_core.training.overlays import overlaid
from vgsd_core.training.recipe import Recipe, Source
from vgsd_core.training.sources import Frame, Video

STANDSTILL_SHARE = 0.25


class Clip(NamedTuple):
    """Each has a row for each frame."""

    rgb: Tensor
    glass: Tensor
    sure: Tensor
    reflection: Tensor
    has_reflection: Tensor


class Pool:
    """The frames of one source."""

    def __init__(self, source: Source, videos: list[Video]) -> None:
        self.source = source
        self.places = [(video, index) for video in videos for index in range(len(video))]

    def read(self, frame: Frame) -> tuple[Array, Array, Array]:
        """The photo, its share of glass from 0 to 255, and where that is known."""
        if self.source.teacher:
            soft = cv2.imread(str(frame.label), cv2.IMREAD_GRAYSCALE)
            assert soft is not None
            return read_photo(frame.image), soft, np.full_like(soft, 255)
        rgb, labels = frame.read()
        glass, unsure = (cv2.compare(labels, value, cv2.CMP_EQ) for value in (GLASS, UNSURE))
        if bar := self.source.unsure_bars:
            unsure |= cv2.morphologyEx(glass, cv2.MORPH_BLACKHAT, np.ones((bar | 1, bar | 1), np.uint8))
        return rgb, glass, ~unsure


@dataclass
class Clips(Dataset[Clip]):
    pools: list[Pool]
    recipe: Recipe
    size: tuple[int, int]
    frames: int

    def __getitem__(self, index: int) -> Clip:
        random = np.random.default_rng([self.recipe.seed, index])
        weights = np.array([pool.source.weight for pool in self.pools])
        pool = self.pools[random.choice(len(weights), p=weights / weights.sum())]
        full = self.recipe.augment == "full"
        view = random_view(random) if full else SQUARE
        view = view[MIRRORED] if random.random() < 0.5 else view
        lighting = Lighting(random) if full else None
        rows = []
        for frame, corners in self._choose(pool, view, random):
            rgb, glass, sure = (cut_view(layer, corners, self.size) for layer in pool.read(frame))
            reflection = np.zeros_like(rgb)
            if frame.reflection:
                reflection = cut_view(read_photo(frame.reflection), corners, self.size)
            elif self.frames == 1 and pool.source.overlays and random.random() < pool.source.overlays:
                other = read_photo(pool.places[random.integers(len(pool.places))][0][0].image)
                other = cut_view(other, random_view(random), self.size)
                rgb, glass, sure = overlaid(rgb, glass, sure, other, random)
            rgb = lighting.apply(rgb) if lighting else rgb
            rows.append((rgb, glass, sure, reflection, frame.reflection is not None))
        return Clip(*(torch.from_numpy(np.stack(column)) for column in zip(*rows, strict=True)))

    def _choose(self, pool: Pool, view: Array, random: Generator) -> list[tuple[Frame, Array]]:
        """A frame, its neighbour and others of its video; a photo is viewed from moving places."""
        video, index = pool.places[random.integers(len(pool.places))]
        if self.recipe.augment == "full" and random.random() < STANDSTILL_SHARE:
            return [(video[index], view)] * self.frames
        if len(video) == 1:
            ages = [0, 1, *random.uniform(2, 5, self.frames)][: self.frames]
            return [(video[0], moved_view(view, random, age)) for age in ages]
        others = [index, abs(index - 1), *random.integers(len(video), size=self.frames)]
        return [(video[other], view) for other in others[: self.frames]]
