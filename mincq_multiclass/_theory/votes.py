"""Single votes, and the weighted vote V = Σ ρ_j v_j that they add up to."""

from collections.abc import Iterable

import numpy as np

from .._chunks import Array, row_chunks

# Shares this close are tied, and a margin this small is an error.
TIE = 1e-12


class ShareSumError(ValueError):
    """The shares of a vote do not sum to 1."""


def share_totals(shares: Array) -> Array:
    """Check float64 class shares, and return their sums over the last axis."""
    totals = np.einsum("...c->...", shares)  # several times faster than sum on a short axis
    least, off = shares.min(), max(totals.max() - 1, 1 - totals.min())
    if not np.isfinite(least + off):
        raise ValueError("The votes contain NaN or infinity.")
    if least < -TIE:
        raise ValueError(f"The votes contain a negative share, {least:g}.")
    if off > 0.01 + TIE:
        worst = totals.flat[np.abs(totals - 1).argmax()]
        raise ShareSumError(f"The shares of each vote must sum to 1; one sums to {worst:g}.")
    return totals


def checked_shares(shares: Array) -> Array:
    """Check class shares, and renormalise them in float64 unless they sum to 1 already."""
    shares = np.ascontiguousarray(shares, dtype=np.float64)
    totals = share_totals(shares)
    return shares if np.abs(totals - 1).max() < TIE / 100 else shares / totals[..., None]


def checked_label_votes(votes: Array) -> Array:
    """Check multi-label votes, and return them as booleans or float64."""
    least, most = votes.min(), votes.max()
    if not (np.isfinite(least) and np.isfinite(most)):
        raise ValueError("The votes contain NaN or infinity.")
    if least < -TIE or most > 1 + TIE:
        raise ValueError(f"Multi-label votes must lie in [0, 1]; got {least:g} to {most:g}.")
    return votes.astype(np.float64 if votes.dtype.kind == "f" else bool, copy=False)


def true_share(shares: Array, y: Array) -> Array:
    """Pick each row's true class from the last axis of shares; 0 where y is -1."""
    picked = shares[np.arange(len(y)), ..., y]
    picked[y < 0] = 0
    return picked


def agreement(votes: Array, y: Array) -> Array:
    """How much of each vote goes to the truth: shape (n, k), or (n, k, L) for labels.

    Every linear margin is a function of this alone. Hard votes give booleans.
    """
    if y.ndim == 2:
        votes, truth = checked_label_votes(votes), y[:, None, :]
        return votes == truth if votes.dtype == bool else 1 - np.abs(votes - truth)
    if votes.ndim == 2:
        # Comparing in the votes' own type is faster, if that type can hold y.
        narrow = y.astype(votes.dtype)
        return votes == (narrow if np.array_equal(narrow, y) else y)[:, None]
    result = np.empty(votes.shape[:2])
    for rows in row_chunks(len(y), votes[0].size):
        shares = np.ascontiguousarray(votes[rows], dtype=np.float64)
        totals = share_totals(shares)
        result[rows] = true_share(shares, y[rows]) / totals
    return result


def tally(votes: Iterable[Array], weights: Array, n_rows: int, n_outputs: int) -> Array:
    """Add up votes that come one voter at a time, each as codes (n,) or shares (n, n_outputs).

    `weights` has one row per weighting, and the result has shape (weightings, n, n_outputs).
    """
    totals = np.zeros((len(weights), n_rows, n_outputs))
    starts = np.arange(n_rows) * n_outputs
    for vote, voter_weights in zip(votes, weights.T, strict=True):
        cells = starts + vote.astype(np.intp, copy=False) if vote.ndim == 1 else None
        for total, weight in zip(totals, voter_weights, strict=True):
            if cells is None:
                total += weight * vote
            else:
                np.add.at(total.reshape(-1), cells, weight)
    return totals


def settle(shares: Array, multilabel: bool) -> Array:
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
