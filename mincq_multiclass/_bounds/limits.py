"""Confidence limits on the mean of independent draws in [0, 1]."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincinv, ndtri, rel_entr

from .._typing import Array


def kl(p: ArrayLike, q: ArrayLike) -> Array:
    """Compute the Kullback-Leibler divergence between Bernoulli laws of means p and q."""
    return rel_entr(p, q) + rel_entr(np.subtract(1, p), np.subtract(1, q))


def kl_upper(p: float, budget: float) -> float:
    """Find the largest q with kl(p‖q) ≤ budget, by a bisection that never errs below it."""
    low = p
    high = 1.0
    q = (low + high) / 2
    while low < q < high:
        if kl(p, q) <= budget:
            low = q
        else:
            high = q
        q = (low + high) / 2
    return high


def kl_lower(p: float, budget: float) -> float:
    """Find the least q with kl(p‖q) ≤ budget."""
    return 1 - kl_upper(1 - p, budget)


def clopper_pearson(errors: ArrayLike, n: ArrayLike, delta: float) -> Array:
    """Compute the exact upper limit on an error rate. With no right answer, or no rows, it is 1."""
    right = np.subtract(n, errors)
    return np.where(right > 0, 1 - betaincinv(np.maximum(right, 1), np.add(errors, 1), delta), 1.0)


def wilson(rate: Array, n: Array | int, delta: float) -> tuple[Array, Array]:
    """Compute both ends of Wilson's interval for a rate on n rows. With no row, they are NaN."""
    added = ndtri(1 - delta / 2) ** 2
    centre = (n * rate + added / 2) / (n + added)
    half_width = np.sqrt(added * (n * rate * (1 - rate) + added / 4)) / (n + added)
    return np.clip(centre - half_width, 0, rate), np.clip(centre + half_width, rate, 1)


def flawless_rows_needed(success_rate: float, delta: float) -> int:
    """Count the fewest rows that, if none is an error, certify this rate of success."""
    return math.ceil(math.log(delta) / math.log(success_rate))
