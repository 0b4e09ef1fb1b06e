"""Choosing one class for each row. Near ties are ties, and the first class wins them."""

import numpy as np

from .._theory.votes import TIE
from .._typing import Array


def most_probable(probabilities: Array) -> Array:
    """Whether each class has the row's largest probability, of shape (n, Q)."""
    by_class = np.ascontiguousarray(probabilities.T)  # NumPy is slow along a short last axis
    return (by_class >= by_class.max(axis=0) - TIE).T


def cheapest(probabilities: Array, costs: Array) -> Array:
    """Whether each class has the row's least expected cost, of shape (n, Q).

    A tie is judged beside that least cost, so a huge cost elsewhere does not widen it.
    """
    by_class = regrets(costs).T @ probabilities.T
    return (by_class <= by_class.min(axis=0) * (1 + TIE)).T


def regrets(costs: Array) -> Array:
    """What each outcome costs beyond the best one for its true class. The decisions are equal."""
    return costs - costs.min(axis=1, keepdims=True)


def first_best(is_best: Array) -> Array:
    """The first true column of each row. `argmax` is slow along a short axis."""
    last = is_best.shape[1] - 1
    places_from_end = np.arange(last, -1, -1).astype(np.min_scalar_type(last))
    return last - (is_best.T * places_from_end[:, None]).max(axis=0).astype(np.intp)
