"""Fitted voters whose labels seem to be in another order than those of y.

Most classifiers keep no names for their labels, so only their errors can show it.
"""

import math

import numpy as np
from scipy.optimize import linear_sum_assignment

from .._names import Names
from .._typing import Array
from .._warnings import warn

_MOST_ROWS = 200
# The search takes a matrix of labels × labels.
_MOST_LABELS = 1000
# The other order must gain this many standard errors.
_LEAST_EVIDENCE = 4


def rows_to_try(n_rows: int) -> Array:
    """A few rows from all parts of the data."""
    return np.arange(0, n_rows, math.ceil(n_rows / _MOST_ROWS))


def warn_if_labels_seem_swapped(voter: str, votes: Array, y: Array, labels: Names) -> None:
    """Half of the rows find the best order, and the others test whether it halves the errors."""
    if y.shape[1] > _MOST_LABELS or votes.shape != y.shape:
        return
    order = _best_order(votes[::2], y[::2])
    moved = np.flatnonzero(order != np.arange(len(order)))
    errors = np.count_nonzero(votes[1::2, moved] != y[1::2, moved], axis=1)
    reordered_errors = np.count_nonzero(votes[1::2, order[moved]] != y[1::2, moved], axis=1)
    gains = errors - reordered_errors
    is_clear = gains.sum() > _LEAST_EVIDENCE * np.linalg.norm(gains)
    if is_clear and reordered_errors.sum() <= errors.sum() / 2:
        label = moved[0]
        warn(
            f"Voter {voter!r} seems to have its labels in another order than y: its output for"
            f" {labels[order[label]]!r} fits {labels[label]!r} far better. A fitted voter that"
            " keeps no label names is read by position. Give y the order on which it was trained."
        )


def _best_order(votes: Array, y: Array) -> Array:
    """For each label, the column of the votes that it gets in the order with fewest errors."""
    agreements = y.T.astype(float) @ votes
    stay_if_tied = np.eye(len(agreements)) / (len(agreements) + 1)
    return linear_sum_assignment(agreements + stay_if_tied, maximize=True)[1]
