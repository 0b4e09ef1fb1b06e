"""A chunk's (row, rival class) pairs, and the voters' strengths on them."""

from typing import NamedTuple

import numpy as np

from .._table.dense import ClassCodes
from .._table.labelled import LabelledTable
from .._table.shares import share_totals, true_share
from .._table.slots import Slots, saves_room
from .._typing import Array


class Rivals(NamedTuple):
    shares: Array  # (n, k, columns)
    truth: Array  # (n,): the column of the true class, or −1
    mass: Array  # (n, columns): the row's weight, times the number of rivals that the column is

    @classmethod
    def of(cls, chunk: LabelledTable) -> "Rivals":
        votes = chunk.table.votes()
        y = chunk.y
        sizes = np.ones(chunk.n_outputs)
        is_complete = isinstance(votes, ClassCodes) and not votes.has_gaps
        if is_complete and saves_room(votes.n_voters, votes.n_outputs):
            votes, y, _, sizes = Slots.of(votes.dense(), y)
        counts = sizes * (np.arange(votes.n_outputs) != y[:, None])
        return cls(votes.shares(), y, counts * chunk.row_weights()[:, None])

    def leads(self, w: Array) -> Array:
        """Compute S_c·w for every pair, (n, columns); for m rows of w, (n, m, columns)."""
        votes = w @ self.shares
        return true_share(votes, self.truth)[..., None] - votes

    def strengths(self, row: Array, rival: Array) -> Array:
        """Compute the strengths S_c for some pairs, (pairs, k)."""
        pairs = self.shares[row, :, self.truth[row]]
        pairs[self.truth[row] < 0] = 0
        pairs -= self.shares[row, :, rival]
        return pairs

    def weighted_strengths(self, weights: Array) -> Array:
        """Compute Σ weights · S_c over all pairs, (k,)."""
        is_true = np.arange(weights.shape[1]) == self.truth[:, None]
        signed = is_true * weights.sum(axis=1, keepdims=True) - weights
        return (self.shares @ signed[..., None]).sum(axis=0)[:, 0]


def squared_strengths(chunk: LabelledTable) -> Array:
    """Compute each voter's Σ weight · S_c² over all pairs, and then Σ weight, (k + 1,).

    As a vote's shares sum to 1, Σ_c (v_y − v_c)² = Σ_c (v_c − 1/Q)² + Q (v_y − 1/Q)².
    """
    votes = chunk.table.votes().dense()
    q = chunk.n_outputs
    weight = chunk.row_weights()
    squares = q * (votes.agreement(chunk.y) - 1 / q) ** 2
    if votes.is_hard and votes.missing is None:
        squares += 1 - 1 / q
    else:
        centred = votes.shares() - 1 / q
        centred *= centred
        squares += share_totals(centred)[..., 0]
    return np.r_[weight @ squares, weight @ (q - (chunk.y >= 0))]
