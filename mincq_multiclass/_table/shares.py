"""Shares of a vote, as arrays with the classes or labels on the last axis: checks and lookups."""

import numpy as np

from .._typing import Array

# Shares this close are tied, and a margin this small is an error.
TIE = 1e-12


def share_totals(scores: Array) -> Array:
    """Sum over the last axis, and keep it. `sum` is several times slower on a short axis."""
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


def snap_to_zero(margins: Array) -> Array:
    """Set margins within rounding of zero to zero, so that Pr(Z ≤ 0) ≤ C(Z) holds as computed."""
    return np.where(np.abs(margins) <= TIE, 0.0, margins)


def true_share(shares: Array, y: Array) -> Array:
    """Pick each row's true class from the last axis of shares; 0 where y is -1."""
    picked = shares[np.arange(len(y)), ..., y]
    picked[y < 0] = 0
    return picked


def take_voters(votes: Array, voter_indices: Array) -> Array:
    """Take columns, without a copy if they are neighbours in order."""
    if (np.diff(voter_indices) == 1).all():
        return votes[:, voter_indices[0] : voter_indices[-1] + 1]
    return votes.take(voter_indices, axis=1)
