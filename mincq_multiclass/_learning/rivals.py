"""A chunk's (row, rival class) pairs, and the voters' strengths on them."""

from typing import NamedTuple

import numpy as np

from .._theory.chunk import LabelledChunk
from .._theory.votes import agreement, as_shares, share_totals, true_share
from .._typing import Array


class Rivals(NamedTuple):
    shares: Array  # (n, k, columns)
    truth: Array  # (n,): the column of the true class, or −1
    mass: Array  # (n, columns): the row's weight, times the number of rivals that the column is

    @classmethod
    def of(cls, chunk: LabelledChunk) -> "Rivals":
        block = chunk.block()
        y = chunk.y
        n_classes = chunk.n_outputs
        if block.ndim == 2 and n_classes > block.shape[1] + 1:
            shares, y, counts = _voted_classes(block, y, n_classes)
        else:
            shares = as_shares(block, n_classes)
            counts = np.arange(n_classes) != y[:, None]
        return cls(shares, y, counts * chunk.row_weights()[:, None])

    def leads(self, w: Array) -> Array:
        """S_c·w for every pair, of shape (n, columns). For m rows of w, (n, m, columns)."""
        votes = w @ self.shares
        return true_share(votes, self.truth)[..., None] - votes

    def strengths(self, row: Array, rival: Array) -> Array:
        """S_c for some pairs, of shape (pairs, k)."""
        pairs = self.shares[row, :, self.truth[row]]
        pairs[self.truth[row] < 0] = 0
        pairs -= self.shares[row, :, rival]
        return pairs

    def weighted_strengths(self, weights: Array) -> Array:
        """Σ weights · S_c over all pairs."""
        is_true = np.arange(weights.shape[1]) == self.truth[:, None]
        signed = is_true * weights.sum(axis=1, keepdims=True) - weights
        return (self.shares @ signed[..., None]).sum(axis=0)[:, 0]


def squared_strengths(chunk: LabelledChunk) -> Array:
    """Each voter's Σ weight · S_c² over all pairs, followed by Σ weight over them.

    As a vote's shares sum to 1, Σ_c (v_y − v_c)² = Σ_c (v_c − 1/Q)² + Q (v_y − 1/Q)².
    """
    block = chunk.block()
    q = chunk.n_outputs
    weight = chunk.row_weights()
    squares = q * (agreement(block, chunk.y) - 1 / q) ** 2
    if block.ndim == 2:
        squares += 1 - 1 / q
    else:
        centred = block - 1 / q
        centred *= centred
        squares += share_totals(centred)[..., 0]
    return np.r_[weight @ squares, weight @ (q - (chunk.y >= 0))]


def _voted_classes(codes: Array, y: Array, n_classes: int) -> tuple[Array, Array, Array]:
    """With many classes, a row's columns are those voted for, and one that stands for the rest."""
    same = codes[:, :, None] == codes[:, None, :]
    right = codes == y[:, None]
    voted = (same.argmax(axis=1) == np.arange(codes.shape[1])) & ~right
    rest = n_classes - voted.sum(axis=1) - (y >= 0)
    shares = np.pad(same, [(0, 0), (0, 0), (0, 1)]).astype(np.float64)
    return shares, np.where(right.any(axis=1), right.argmax(axis=1), -1), np.c_[voted, rest]
