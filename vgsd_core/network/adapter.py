"""Low-rank adapters: a large frozen encoder is tuned through weights small enough to ship."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class AdaptedLinear(nn.Linear):
    """A linear layer plus `up @ down`, which starts at zero."""

    def __init__(self, base: nn.Linear, rank: int) -> None:
        super().__init__(base.in_features, base.out_features, device="meta")
        self.weight, self.bias = base.weight, base.bias
        self.down = nn.Parameter(torch.randn(rank, self.in_features) * self.in_features**-0.5)
        self.up = nn.Parameter(torch.zeros(self.out_features, rank))

    def forward(self, input: Tensor) -> Tensor:
        rows = input.flatten(0, -2)
        adapted = super().forward(rows).addmm(F.linear(rows, self.down), self.up.T)
        return adapted.unflatten(0, input.shape[:-1])

    def merged(self) -> nn.Linear:
        plain = nn.Linear(self.in_features, self.out_features, device="meta")
        plain.weight = nn.Parameter((self.weight + self.up @ self.down).detach())
        plain.bias = self.bias
        return plain


def add_adapters(module: nn.Module, rank: int) -> None:
    for parent in list(module.modules()):
        for name, child in parent.named_children():
            if isinstance(child, nn.Linear):
                setattr(parent, name, AdaptedLinear(child, rank))


def merge_adapters(module: nn.Module) -> None:
    """Fold every adapter into its layer, so that it costs nothing at run time."""
    for parent in list(module.modules()):
        for name, child in parent.named_children():
            if isinstance(child, AdaptedLinear):
                setattr(parent, name, child.merged())
