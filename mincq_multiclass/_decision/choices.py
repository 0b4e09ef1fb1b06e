"""Choosing one class for each row. Near ties are ties, and the first class wins them."""

import numpy as np

from .._table.shares import TIE
from .._typing import Array


def most_probable(probabilities: Array) -> Array:
    """Mark the classes that have their row's largest probability, (n, Q)."""
    by_class = np.ascontiguousarray(probabilities.T)  # NumPy is slow along a short last axis
    return (by_class >= by_class.max(axis=0) - TIE).T


def cheapest(probabilities: Array, costs: Array) -> Array:
    """Mark the classes that have their row's least expected cost, (n, Q).

    A tie is judged beside that least cost, so a huge cost elsewhere does not widen it.
    """
    by_class = regrets(costs).T @ probabilities.T
    return (by_class <= by_class.min(axis=0) * (1 + TIE)).T


def regrets(costs: Array) -> Array:
    """Subtract each true class's least cost from its costs, (Q, Q). No decision changes."""
    return costs - costs.min(axis=1, keepdims=True)


def first_best(is_best: Array) -> Array:
    """Find the first true column of each row, (n,). `argmax` is slow along a short axis."""
    last = is_best.shape[1] - 1
    places_from_end = np.arange(last, -1, -1).astype(np.min_scalar_type(last))
    return last - (is_best.T * places_from_end[:, None]).max(axis=0).astype(np.intp)
