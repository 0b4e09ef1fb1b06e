"""The margins of a weighted vote V. A margin that is not positive is an error.

Multiclass, V is (n, Q) and y holds class codes. Multi-label, V and y are both (n, L).
"""

import numpy as np

from .._typing import Array
from .votes import TIE, true_share


def snap_to_zero(margins: Array) -> Array:
    """Set margins within rounding of zero to zero, so that Pr(Z ≤ 0) ≤ C(Z) holds as computed."""
    return np.where(np.abs(margins) <= TIE, 0.0, margins)


def margin(shares: Array, y: Array) -> Array:
    """The lead of the truth over the best other answer (Definitions 2 and 5)."""
    if y.ndim == 2:
        # The best other label set flips every wrong label, or else the least sure one.
        labels = label_margins(shares, y)
        least = labels.min(axis=1)
        return np.where(least < 0, np.minimum(labels, 0).sum(axis=1), least)
    others = np.where(np.arange(shares.shape[1]) == y[:, None], 0.0, shares)
    return snap_to_zero(true_share(shares, y) - others.max(axis=1))


def strengths(shares: Array, y: Array) -> Array:
    """The lead of the true class over each class (Definition 3), shape (n, Q)."""
    return snap_to_zero(true_share(shares, y)[:, None] - shares)


def omega_margin(shares: Array, y: Array, omega: float) -> Array:
    """The ω-margin (Definition 4), or for labels the joint margin (Definition 6)."""
    if y.ndim == 2:
        return snap_to_zero((1 - np.abs(shares - y).sum(axis=1) - 1 / omega) / 2)
    return snap_to_zero(true_share(shares, y) - 1 / omega)


def label_margins(shares: Array, y: Array) -> Array:
    """The labelwise margin at ω = 2, s_l = (2 y_l − 1)(V_l − 1/2), shape (n, L)."""
    return snap_to_zero(np.where(y, shares - 0.5, 0.5 - shares))
