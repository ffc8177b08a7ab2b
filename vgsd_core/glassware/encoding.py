"""What the SVM sees of each patch: transparent visual words, or one of the paper's baselines."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from vgsd_core.arrays import Array
from vgsd_core.glassware import topics
from vgsd_core.glassware.descriptors import cell_histograms, describe

LDA_VARIANTS = ("lda-glass", "lda-background", "lda-both", "slda")
VARIANTS = (*LDA_VARIANTS, "kmeans", "hog")
CLUSTERS = 100
ITERATIONS = 6
TRAINING_PATCHES = 30_000


@dataclass(frozen=True)
class Encoding:
    variant: str
    tensors: dict[str, Tensor]

    @classmethod
    def fit(cls, variant: str, glass: Tensor, background: Tensor, seed: int) -> "Encoding":
        """From N x 144 descriptors of glass and of background."""
        if variant == "hog":
            return cls(variant, {})
        both = torch.cat([glass, background])
        source = {"lda-glass": glass, "lda-background": background}.get(variant, both)
        chosen = torch.randperm(len(source), generator=torch.Generator().manual_seed(seed))[:TRAINING_PATCHES]
        if variant == "kmeans":
            from sklearn.cluster import KMeans

            clusters = KMeans(CLUSTERS, n_init=1, max_iter=40, random_state=seed).fit(
                source[chosen].cpu().numpy()
            )
            return cls(variant, {"centres": torch.from_numpy(clusters.cluster_centers_).to(both)})
        labels = (chosen < len(glass)).to(both) if variant == "slda" else None
        counts, importance = topics.fit(source[chosen], seed, labels)
        shares = topics.activations(both, topics.word_weights(counts), ITERATIONS)
        return cls(variant, {"topics": counts, "thresholds": topics.thresholds(shares, importance)})

    def encode(self, grey: Array, device: torch.device) -> Tensor:
        """Channels x rows x columns, one column for each patch."""
        if self.variant == "hog":
            return _hog_blocks(cell_histograms(grey).permute(2, 0, 1).to(device))
        patches = describe(grey).to(device)
        rows = patches.flatten(0, 1)
        if self.variant == "kmeans":
            centres = self.tensors["centres"]
            nearest = (
                torch.addmm(centres.square().sum(1), rows, centres.T, alpha=-2).min(1, keepdim=True).indices
            )
            words = rows.new_zeros(len(rows), CLUSTERS).scatter_(1, nearest, 1.0)
        else:
            shares = topics.activations(rows, topics.word_weights(self.tensors["topics"]), ITERATIONS)
            words = shares >= self.tensors["thresholds"]
        return words.float().unflatten(0, patches.shape[:2]).permute(2, 0, 1)


def _hog_blocks(cells: Tensor) -> Tensor:
    """Dalal and Triggs's blocks of 2 x 2 cells of 8 pixels, which cover the same ground as a patch."""
    large = F.avg_pool2d(cells, 2, stride=1)
    blocks = torch.cat([large[:, :-2, :-2], large[:, :-2, 2:], large[:, 2:, :-2], large[:, 2:, 2:]])
    clipped = (blocks / (blocks.square().sum(0) + 0.25).sqrt()).clamp(max=0.2)
    return clipped / (clipped.square().sum(0) + 0.05).sqrt()
