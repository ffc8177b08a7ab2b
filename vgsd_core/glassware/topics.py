"""Latent Dirichlet allocation on descriptors, batched over all patches."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

TOPICS, ALPHA, BETA = 25, 2.0, 0.01
ACTIVE_TOPICS = 2.0
# The working set of one chunk stays in a CPU's cache.
CPU_CHUNK = 2048


def _exp_digamma(x: Tensor) -> Tensor:
    """Within 2e-4 for x from 2, the prior; several times faster than digamma and exp."""
    shifted = x - 0.5
    return shifted.addcdiv_(x.new_tensor(1 / 24.6), shifted)


def word_weights(counts: Tensor) -> Tensor:
    """exp E[log beta] from the topics' pseudo-counts: scikit-learn's `exp_dirichlet_component_`."""
    return (counts.digamma() - counts.sum(1, keepdim=True).digamma()).exp()


def infer(documents: Tensor, weights: Tensor, iterations: int, bias: Tensor | None = None) -> Tensor:
    """The variational parameters (N x topics) of N x 144 counts.

    A factor common to a document's topics cancels in each update, so none is computed. `bias`
    is the factor by which a label favours each topic.
    """
    size = CPU_CHUNK if documents.device.type == "cpu" else len(documents)
    transposed, results = weights.T.contiguous(), []
    for start in range(0, len(documents), size):
        words = documents[start : start + size]
        shares = words.new_ones(len(words), len(weights))
        for _ in range(iterations):
            shares = shares if bias is None else shares * bias[start : start + size]
            expected = shares @ weights
            gamma = (torch.div(words, expected, out=expected) @ transposed).mul_(shares).add_(ALPHA)
            shares = _exp_digamma(gamma)
        results.append(gamma)
    return torch.cat(results)


def activations(documents: Tensor, weights: Tensor, iterations: int) -> Tensor:
    """Each topic's share of each document."""
    gamma = infer(documents, weights, iterations)
    return gamma / gamma.sum(1, keepdim=True)


def fit(
    documents: Tensor, seed: int, labels: Tensor | None = None, rounds: int = 50
) -> tuple[Tensor, Tensor]:
    """Variational EM. Returns the topics' pseudo-counts, and their importance for telling `labels` apart.

    With labels of 0 and 1 this is supervised LDA: a logistic model on the mean topic assignment,
    whose gradient at that mean enters the assignment of each word.
    """
    random = torch.Generator().manual_seed(seed)
    strong = documents[documents.sum(1) >= documents.sum(1).median()]
    counts = strong[torch.randint(len(strong), (TOPICS,), generator=random).to(strong.device)] + strong.mean(
        0
    )
    eta, bias = torch.zeros(TOPICS, device=documents.device), None
    lengths = documents.sum(1, keepdim=True).clamp(min=1)
    for _ in range(rounds):
        weights = word_weights(counts)
        gamma = infer(documents, weights, 8, bias)
        shares = _exp_digamma(gamma) * (1 if bias is None else bias)
        counts = BETA + weights * (shares.T @ (documents / (shares @ weights)))
        if labels is not None:
            assigned = (gamma - ALPHA) / lengths
            eta = _logistic_weights(assigned, labels, eta)
            bias = ((labels - (assigned @ eta).sigmoid())[:, None] * eta / lengths).exp()
    # The paper divides the threshold by eta, which must be positive for that. Here it runs from
    # about a half for the topic that speaks most against glass to two for the one most for it.
    return counts, 2 ** (eta / eta.abs().max().clamp(min=1e-6))


def _logistic_weights(features: Tensor, labels: Tensor, start: Tensor) -> Tensor:
    """One Newton step of ridge logistic regression."""
    predicted = F.sigmoid(features @ start)
    hessian = features.T @ (features * (predicted * (1 - predicted))[:, None]) + 0.1 * torch.eye(TOPICS).to(
        start
    )
    return start + torch.linalg.solve(hessian, features.T @ (labels - predicted) - 0.1 * start)


def thresholds(shares: Tensor, importance: Tensor) -> Tensor:
    """Each topic's threshold, such that two topics are active in the average patch."""
    scaled = (shares * importance).flatten()
    return scaled.topk(round(ACTIVE_TOPICS * len(shares))).values[-1] / importance


def reference_model(counts: Tensor, iterations: int = 100) -> Any:
    """scikit-learn's LDA with these topics, for comparing results and speed."""
    from sklearn.decomposition import LatentDirichletAllocation

    model = LatentDirichletAllocation(TOPICS, max_doc_update_iter=iterations)
    model.components_, model.exp_dirichlet_component_ = (
        counts.double().numpy(),
        word_weights(counts.double()).numpy(),
    )
    model.doc_topic_prior_, model.n_features_in_ = ALPHA, counts.shape[1]
    return model
