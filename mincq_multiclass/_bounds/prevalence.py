"""Estimating the share of each class from labels on a few rows and probabilities on all."""

import numpy as np
from scipy.special import stdtrit

from .._typing import Array

# Errors that the sample has not shown. Without them, a model that rarely errs looks flawless.
_UNSEEN_ERRORS = 2


def corrected_shares(
    truth: Array, held_out: Array, others: Array, delta: float
) -> tuple[Array, Array, Array]:
    """Compute each class's estimated share, and the two ends of its interval, all (Q,).

    `truth` has the indicators of l labelled rows, (l, Q), and `held_out` the probabilities there,
    from models that did not see those labels. `others` has those of u unlabelled rows, (u, Q).
    """
    n_labelled = len(truth)
    n_others = len(others)
    reliance = n_others / (n_others + n_labelled)
    residuals = truth - reliance * held_out
    estimate = reliance * others.mean(axis=0) + residuals.mean(axis=0)

    squares = n_labelled * residuals.var(axis=0) + _UNSEEN_ERRORS
    variance = squares / (n_labelled * (n_labelled - 1))
    variance += reliance**2 * others.var(axis=0) / n_others
    half_width = stdtrit(n_labelled - 1, 1 - delta / 2) * np.sqrt(variance)
    low = estimate - half_width
    high = estimate + half_width
    return estimate.clip(0, 1), low.clip(0, 1), high.clip(0, 1)
