"""Blocks of votes, and the weighted vote V = Σ ρ_j v_j that they add up to.

A block holds the votes of k voters on n rows: class codes (n, k), class shares (n, k, Q), or
votes in [0, 1] for each label (n, k, L). Multiclass, y holds class codes, with −1 for a label that
is no class. Multi-label, it holds booleans (n, L).
"""

from typing import NamedTuple

import numpy as np

from .._typing import Array

# Shares this close are tied, and a margin this small is an error.
TIE = 1e-12


def share_totals(scores: Array) -> Array:
    """The sum over the last axis, which is kept. `sum` is several times slower on a short axis."""
    width = scores.shape[-1]
    if width >= 16:  # BLAS would wake threads that then slow the voters'
        return np.einsum("...c->...", scores)[..., None]
    return (scores.reshape(-1, width) @ np.ones(width)).reshape(*scores.shape[:-1], 1)


def are_shares(scores: Array, totals: Array) -> bool:
    return bool(max(totals.max() - 1, 1 - totals.min()) < TIE / 100 and scores.min() >= -TIE)


def normalise(scores: Array, slack: float = np.inf) -> Array:
    """Scale each vote's scores to shares, in float64. A vote of zeros is an abstention.

    Scores whose sum is further than `slack` from 1 are refused. Shares come back as they are.
    """
    shares = np.ascontiguousarray(scores, dtype=np.float64)
    n_classes = shares.shape[-1]
    totals = share_totals(shares)
    if are_shares(shares, totals):
        return shares
    least = shares.min()
    off = max(totals.max() - 1, 1 - totals.min())
    if not np.isfinite(least + off):
        raise ValueError("The votes contain NaN or infinity.")
    if least < -TIE:
        raise ValueError(f"The votes contain a negative share, {least:g}.")
    if off > slack + TIE:
        worst = totals.flat[np.abs(totals - 1).argmax()]
        raise ValueError(f"The shares of each vote must sum to 1; one sums to {worst:g}.")
    empty = totals <= 0
    if empty.any():
        return np.where(empty, 1 / n_classes, shares / np.where(empty, 1, totals))
    return np.divide(shares, totals, out=None if np.may_share_memory(shares, scores) else shares)


def checked_label_votes(votes: Array) -> Array:
    """Check multi-label votes, and return them as booleans or float64."""
    least = votes.min()
    most = votes.max()
    if not (np.isfinite(least) and np.isfinite(most)):
        raise ValueError("The votes contain NaN or infinity.")
    if least < -TIE or most > 1 + TIE:
        raise ValueError(f"Multi-label votes must lie in [0, 1]; got {least:g} to {most:g}.")
    return votes.astype(np.float64 if votes.dtype.kind == "f" else bool, copy=False)


def is_hard(block: Array) -> bool:
    """Whether the block holds class codes or booleans."""
    return block.ndim == 2 or block.dtype == bool


def as_shares(block: Array, n_outputs: int) -> Array:
    """The block as float64 of shape (n, k, n_outputs)."""
    if block.ndim == 2:
        block = block[..., None] == np.arange(n_outputs)
    return block.astype(np.float64, copy=False)


def true_share(shares: Array, y: Array) -> Array:
    """Pick each row's true class from the last axis of shares; 0 where y is -1."""
    picked = shares[np.arange(len(y)), ..., y]
    picked[y < 0] = 0
    return picked


class Grades(NamedTuple):
    """How a block fares against the truth. Every linear margin is a function of this alone."""

    agreement: Array  # how much of each vote goes to the truth: (n, k), or (n, k, L)
    errors: Array  # (n, k): whether each voter errs; multi-label, on what share of the labels


class Incomplete(NamedTuple):
    """A block in which some votes are missing. Each counts as an equal share for every class."""

    votes: Array  # class codes with −1 in the gaps, or shares with equal ones there
    missing: Array  # (n, k, 1), or (n, k, L)

    def shares(self, n_outputs: int) -> Array:
        if self.votes.ndim == 3:
            return self.votes
        return np.where(self.missing, 1 / n_outputs, as_shares(self.votes, n_outputs))

    def grades(self, y: Array, n_outputs: int) -> Grades:
        if self.votes.ndim == 3:
            return grade(self.votes, y)
        missing = self.missing[..., 0]
        right = (self.votes == y[:, None]) & ~missing
        return Grades(right + (missing & (y >= 0)[:, None]) / n_outputs, ~right)


def agreement(block: Array, y: Array) -> Array:
    """How much of each vote goes to the truth. Hard votes give booleans."""
    if y.ndim == 2:
        return block == y[:, None] if block.dtype == bool else 1 - np.abs(block - y[:, None])
    if block.ndim == 3:
        return true_share(block, y)
    # Comparing in the votes' own type is faster, if that type can hold y.
    narrow = y.astype(block.dtype)
    return block == (narrow if np.array_equal(narrow, y) else y)[:, None]


def grade(block: Array, y: Array) -> Grades:
    """Multiclass, an abstention is an error. Multi-label, it predicts "absent"."""
    agreed = agreement(block, y)
    if y.ndim == 2:
        return Grades(agreed, ((block > 0.5) != y[:, None]).mean(axis=2))
    if block.ndim == 2:
        return Grades(agreed, ~agreed)
    # More than half always wins and 1/Q never does, which spares most votes the slow argmax.
    errors = agreed <= 1 / block.shape[2] + TIE
    undecided = np.flatnonzero(~errors & (agreed <= 0.5))
    choices = block.reshape(-1, block.shape[2]).take(undecided, axis=0).argmax(axis=1)
    np.put(errors, undecided, choices != y.repeat(block.shape[1]).take(undecided))
    return Grades(agreed, errors)


def add_weighted(total: Array, block: Array, weights: Array) -> None:
    """Add the block's weighted votes to `total`, of shape (n, Q)."""
    if block.ndim == 2:
        cells = block.astype(np.intp) + np.arange(0, total.size, total.shape[1])[:, None]
        spread = weights[0] if len(weights) == 1 else np.tile(weights, len(block))
        np.add.at(total.reshape(-1), cells.reshape(-1), spread)
    elif len(weights) == 1:
        total += weights[0] * block[:, 0]
    else:
        total += weights @ block


def snap_ties(shares: Array, multilabel: bool) -> Array:
    """Make near ties exact, in place, so that rounding never picks a winner."""
    np.clip(shares, 0, 1, out=shares)
    if multilabel:
        shares[np.abs(shares - 0.5) <= TIE] = 0.5
        return shares
    by_class = np.ascontiguousarray(shares.T)  # NumPy is slow along a short last axis
    top = by_class.max(axis=0)
    near = by_class >= top - TIE
    if np.count_nonzero(near) > len(shares):
        np.copyto(shares.T, top, where=near)
    return shares


def take_voters(votes: Array, voter_indices: Array) -> Array:
    """Take columns, without a copy if they are neighbours in order."""
    if (np.diff(voter_indices) == 1).all():
        return votes[:, voter_indices[0] : voter_indices[-1] + 1]
    return votes.take(voter_indices, axis=1)
