"""Checking a pairing that was not exact: does another clearly fit the labelled rows better?

A column *fits* a label by how much higher it is on the rows that have the label than on the others.
That balances the classes, and a voter that favours some class gains nothing from it.
"""

from collections.abc import Hashable, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from .._table.problems import problem_of
from .._table.targets import Targets
from .._typing import Array

_MOST_ROWS = 1000
_MOST_CELLS = 200_000  # of y, which matters with many labels
# Another pairing must gain this many standard errors, and half as many in each half of the rows.
_EVIDENCE = 4


def rows_to_check(targets: Targets) -> Array:
    """Choose a few labelled rows that have weight, with as many of each class as it allows."""
    rows = targets.counted_rows()
    if len(rows) == 0:
        return rows
    n_rows = min(_MOST_ROWS, 1 + _MOST_CELLS // targets.y[0].size)
    n_candidates = min(20 * n_rows, 1 + 5 * _MOST_CELLS // targets.y[0].size)
    rows = rows[:: max(1, len(rows) // n_candidates)]
    y = targets.y[rows]
    strata = problem_of(y).strata(y)
    by_stratum = np.argsort(strata, kind="stable")
    sorted_strata = strata[by_stratum]
    ranks = np.arange(len(rows)) - np.searchsorted(sorted_strata, sorted_strata)
    return rows[by_stratum[np.sort(np.argsort(ranks, kind="stable")[:n_rows])]]


def check_pairing(shares: Array, y: Array, labels: Sequence[Hashable], remedy: str) -> None:
    """Refuse shares, of shape (n, Q), whose columns clearly fit the labels in another order.

    Each half of the rows finds the best order, and the other half tests it.
    """
    if len(y) < 2:
        return
    shares, truth = _as_columns(shares, y)
    halves = slice(0, None, 2), slice(1, None, 2)
    gains = []
    for finding, testing in halves, halves[::-1]:
        order = _best_order(shares[finding], truth[finding])
        moved = np.flatnonzero(order != np.arange(len(order)))
        if len(moved) == 0:
            return
        changes = shares[testing][:, order[moved]] - shares[testing][:, moved]
        changes -= changes.mean(axis=0)
        gains.append((_contrasts(truth[testing][:, moved]) * changes).sum(axis=1))
        if not _exceeds(gains[-1], _EVIDENCE / 2):
            return
    if is_clear_gain(np.concatenate(gains)):
        labels = labels if len(labels) > 1 else [f"not {labels[0]}", labels[0]]
        label = moved[truth[:, moved].any(axis=0).argmax()]
        raise ValueError(
            f"What was read as its vote for {labels[order[label]]!r} fits the rows of"
            f" {labels[label]!r} far better, so its outputs seem to be in another order. {remedy}"
        )


def fit_as_given(shares: Array, y: Array) -> Array:
    """Mark the voters, of shares (n, k, Q), in which every class's own column fits it best."""
    present = np.unique(y)
    fit = np.tensordot(_contrasts(y[:, None] == present), shares, (0, 0))
    return np.asarray((fit.argmax(axis=2) == present[:, None]).all(axis=0))


def is_clear_gain(gains: Array) -> bool:
    """Tell whether the rows' gains from another reading add up to more than chance would give."""
    return _exceeds(gains, _EVIDENCE)


def fits_best(shares: Array, y: Array) -> bool:
    """Tell whether no other order of the columns fits the labels better, by however little."""
    shares, truth = _as_columns(shares, y)
    return bool((_best_order(shares, truth) == np.arange(truth.shape[1])).all())


def favours_positions(as_labels: Array, as_positions: Array, y: Array) -> bool:
    """Tell whether answers that could be labels are more often right as positions.

    Both readings give class codes. An answer that is no label, −1, counts as half right.
    """
    n_right_as_labels = np.sum(as_labels == y) + np.sum(as_labels < 0) / 2
    return bool(np.sum(as_positions == y) > n_right_as_labels)


def _as_columns(shares: Array, y: Array) -> tuple[Array, Array]:
    """Give the truth a column for each label."""
    shares = shares.astype(float, copy=False)
    if y.ndim == 1:
        return shares, y[:, None] == np.arange(shares.shape[1])
    if y.shape[1] == 1:  # a single label can only be turned round
        return np.hstack([1 - shares, shares]), np.hstack([~y, y])
    return shares, y


def _contrasts(truth: Array) -> Array:
    """Weigh the rows so that a sum is the mean with each label, less the mean without it."""
    n_with = truth.sum(axis=0)
    n_without = len(truth) - n_with
    return np.where(truth, 1 / np.maximum(n_with, 1), -((n_with > 0) / np.maximum(n_without, 1)))


def _best_order(shares: Array, truth: Array) -> Array:
    """Find for each label the column that it has in the pairing of best fit."""
    order = np.arange(truth.shape[1])
    present = np.flatnonzero(truth.any(axis=0))
    fit = _contrasts(truth[:, present]).T @ shares
    fit[np.arange(len(present)), present] += 1e-9  # a tie keeps the given order
    order[present] = linear_sum_assignment(fit, maximize=True)[1]
    return order


def _exceeds(gains: Array, n_standard_errors: float) -> bool:
    return bool(gains.sum() > n_standard_errors * np.linalg.norm(gains) + 1e-9)
