"""The first two moments of the voters' margins, which are all that the linear programs need."""

from dataclasses import dataclass

import numpy as np

from .._chunks import CACHE_CELLS, Array, part, row_chunks
from .._theory.votes import agreement
from .._validation import VoteTable


@dataclass(frozen=True)
class Moments:
    """The weighted mean and scatter of the voters' agreement with the truth.

    They add up over chunks, and serve every ω, which only shifts the mean. The scatter is
    centred so that margins near zero keep their precision.
    """

    total: float
    mean: Array
    scatter: Array

    @classmethod
    def of(cls, draws: Array, weight: Array | None) -> "Moments":
        """Summarise a chunk of shape (draws, voters)."""
        if weight is None and draws.dtype == bool:
            # A chunk's counts are exact in float32, which is twice as fast.
            ones = draws.view(np.uint8).astype(np.float32)
            counts = (ones.T @ ones).astype(np.float64)
            mean = counts.diagonal() / len(draws)
            return cls(len(draws), mean, counts - np.outer(counts.diagonal(), mean))
        weight = np.ones(len(draws)) if weight is None else weight
        total = weight.sum()
        mean = weight @ draws / (total or 1)
        centred = draws - mean
        centred *= np.sqrt(weight)[:, None]
        return cls(total, mean, centred.T @ centred)

    def __add__(self, other: "Moments") -> "Moments":
        total = self.total + other.total
        share, gap = other.total / (total or 1), other.mean - self.mean
        scatter = self.scatter + other.scatter + np.outer(self.total * share * gap, gap)
        return Moments(total, self.mean + share * gap, scatter)

    def select(self, voters: Array) -> "Moments":
        return Moments(self.total, self.mean[voters], self.scatter[np.ix_(voters, voters)])

    def at(self, omega: float) -> tuple[Array, Array]:
        """Return m = E[z] and G = E[z zᵀ] for the margins z = agreement − 1/ω."""
        mean = self.mean - 1 / omega
        return mean, self.scatter / self.total + np.outer(mean, mean)


# By the name of the margin: "omega"; or "labelwise", with "joint" if it was asked for.
MarginMoments = dict[str, Moments]


def merge(total: MarginMoments, chunk: MarginMoments) -> MarginMoments:
    """Add a chunk's moments to the running total, which starts empty."""
    return {name: total[name] + new for name, new in chunk.items()} if total else chunk


def moments_of(agreed: Array, weight: Array | None, joint: bool) -> MarginMoments:
    """Summarise one chunk of agreement, of shape (n, k) or (n, k, L)."""
    if agreed.ndim == 2:
        return {"omega": Moments.of(agreed, weight)}
    _, n_voters, n_labels = agreed.shape
    pairs = agreed.transpose(0, 2, 1).reshape(-1, n_voters)
    moments = {"labelwise": Moments.of(pairs, None if weight is None else weight.repeat(n_labels))}
    if joint:
        # 1 − ‖h − y‖₁. The joint margin also has a factor of 1/2, which changes no C-bound.
        moments["joint"] = Moments.of(agreed.sum(axis=2) - (n_labels - 1.0), weight)
    return moments


def table_moments(table: VoteTable, joint: bool) -> tuple[MarginMoments, int]:
    """Check and summarise votes in one pass. Also return the number of classes or labels."""
    n_voters = table.votes.shape[1]
    # Each chunk costs k² to add, so it needs enough draws to be worth that.
    cells = max(4 * CACHE_CELLS, 4096 * n_voters)
    moments: MarginMoments = {}
    n_outputs = 0
    for rows in row_chunks(len(table.y), n_voters * table.y[0].size, cells):
        n_outputs = max(n_outputs, table.count_outputs(rows))
        agreed = agreement(table.votes[rows], table.y[rows])
        moments = merge(moments, moments_of(agreed, part(table.sample_weight, rows), joint))
    return moments, n_outputs
