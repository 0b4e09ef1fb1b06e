"""Metrics of a confusion matrix C, with their gradients in C.

The truth is in the rows of C, and the prediction in its columns. Every class has some true rows.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._typing import Array


class Score(NamedTuple):
    value: float
    gradient: Array  # (Q, Q)


Metric = Callable[[Array], Score]


def f1(confusion: Array, positive_class: int = 1) -> Score:
    """Compute the F1 of one of two classes."""
    return _mean_f1(confusion, np.eye(2)[positive_class])


def f1_macro(confusion: Array) -> Score:
    return _mean_f1(confusion, np.full(len(confusion), 1 / len(confusion)))


def _mean_f1(confusion: Array, class_weights: Array) -> Score:
    sizes = confusion.sum(axis=1) + confusion.sum(axis=0)
    scores = 2 * confusion.diagonal() / sizes
    by_size = class_weights * scores / sizes
    gradient = np.diag(2 * class_weights / sizes) - by_size[:, None] - by_size
    return Score(float(class_weights @ scores), gradient)


def matthews_corrcoef(confusion: Array) -> Score:
    total = confusion.sum()
    true = confusion.sum(axis=1)
    predicted = confusion.sum(axis=0)
    covariance = total * confusion.trace() - true @ predicted
    true_variance = total**2 - true @ true
    predicted_variance = total**2 - predicted @ predicted
    scale = np.sqrt(true_variance * predicted_variance)
    value = covariance / scale
    by_covariance = confusion.trace() + total * np.eye(len(true)) - predicted[:, None] - true
    by_true = (total - true[:, None]) / true_variance
    by_predicted = (total - predicted) / predicted_variance
    return Score(float(value), by_covariance / scale - value * (by_true + by_predicted))


def quadratic_kappa(confusion: Array) -> Score:
    ranks = np.arange(len(confusion))
    distances = np.square(ranks[:, None] - ranks)
    total = confusion.sum()
    true = confusion.sum(axis=1)
    predicted = confusion.sum(axis=0)
    observed = (distances * confusion).sum()
    by_chance = true @ distances @ predicted
    ratio = total * observed / by_chance
    chance_gradient = (distances @ predicted)[:, None] + true @ distances
    gradient = (ratio * chance_gradient - observed - total * distances) / by_chance
    return Score(float(1 - ratio), gradient)


METRICS: dict[str, Metric] = {
    "f1": f1,
    "f1_macro": f1_macro,
    "matthews_corrcoef": matthews_corrcoef,
    "quadratic_kappa": quadratic_kappa,
}
