"""A chunk's (row, rival class) pairs, and the voters' strengths on them."""

from typing import NamedTuple

import numpy as np

from .._theory.sources import Chunk
from .._theory.votes import agreement, as_shares
from .._typing import Array


class Rivals(NamedTuple):
    truth: Array  # (n, k): each voter's share for the true class
    shares: Array  # (n, k, rivals)
    mass: Array  # (n, rivals): the row's weight, times the number of classes that the rival is

    @classmethod
    def of(cls, chunk: Chunk) -> "Rivals":
        block, y, n_classes = chunk.block(), chunk.y, chunk.n_outputs
        truth = agreement(block, y).astype(np.float64, copy=False)
        if block.ndim == 2 and n_classes > block.shape[1] + 1:
            shares, counts = _voted_classes(block, y, n_classes)
        else:
            shares, counts = as_shares(block, n_classes), np.arange(n_classes) != y[:, None]
        return cls(truth, shares, counts * chunk.row_weights()[:, None])

    def leads(self, w: Array) -> Array:
        """S_c·w for every pair."""
        return (self.truth @ w)[:, None] - w @ self.shares

    def strengths(self, row: Array, rival: Array) -> Array:
        """S_c for some pairs, of shape (pairs, k)."""
        pairs = self.shares[row, :, rival]
        return np.subtract(self.truth[row], pairs, out=pairs)

    def weighted_strengths(self, weights: Array) -> Array:
        """Σ weights · S_c over all pairs."""
        return (
            weights.sum(axis=1) @ self.truth - (self.shares @ weights[..., None]).sum(axis=0)[:, 0]
        )

    def squares(self) -> Array:
        """Σ mass · S_c² over all pairs."""
        gaps = self.shares - self.truth[..., None]
        gaps *= gaps
        return (gaps @ self.mass[..., None]).sum(axis=0)[:, 0]


def _voted_classes(codes: Array, y: Array, n_classes: int) -> tuple[Array, Array]:
    """With many classes, a row's rivals are those voted for, and one that stands for the rest."""
    same = codes[:, :, None] == codes[:, None, :]
    first = same.argmax(axis=1) == np.arange(codes.shape[1])
    voted = first & (codes != y[:, None])
    rest = n_classes - voted.sum(axis=1) - (y >= 0)
    return np.pad(same, [(0, 0), (0, 0), (0, 1)]).astype(np.float64), np.column_stack([voted, rest])
