"""Thresholds on the probabilities of labels."""

from typing import Any

import numpy as np

from .._theory.margins import snap_to_zero
from .._typing import Array
from .._validation import as_numbers

_RULES = ("f1_macro", "f1_micro")


def check_threshold(threshold: Any, n_labels: int) -> tuple[Array, str | None]:
    """Return a threshold for each label, and the name of the rule that is to replace them."""
    if isinstance(threshold, str) and threshold in _RULES:
        return np.full(n_labels, 0.5), threshold
    if threshold is None or isinstance(threshold, str | bool | dict):
        raise ValueError(
            "threshold must be a number, one number per label, 'f1_macro' or 'f1_micro';"
            f" got {threshold!r}."
        )
    values = as_numbers(threshold, "threshold").astype(np.float64)
    if values.shape not in {(), (n_labels,)}:
        raise ValueError(
            f"threshold must be one number, or one for each of the {n_labels} labels;"
            f" got shape {values.shape}."
        )
    if not ((values >= 0) & (values <= 1)).all():
        raise ValueError(f"threshold must lie in [0, 1]; got {threshold!r}.")
    return np.full(n_labels, values), None


def f1_thresholds(probabilities: Array, y: Array, weight: Array | None, rule: str) -> Array:
    """Half the best F1 that any cut reaches (Lipton, Elkan and Naryanaswamy 2014)."""
    weight = np.ones(len(y)) if weight is None else weight
    if rule == "f1_micro":
        best = [_best_f1(probabilities.ravel(), y.ravel(), weight.repeat(y.shape[1]))]
    else:
        best = [_best_f1(p, truth, weight) for p, truth in zip(probabilities.T, y.T, strict=True)]
    return np.where(y[weight > 0].any(axis=0), np.divide(best, 2), 0.5)


def _best_f1(probabilities: Array, truth: Array, weight: Array) -> float:
    order = np.argsort(-probabilities)
    found, predicted = np.cumsum((weight * truth)[order]), np.cumsum(weight[order])
    # A cut cannot part equal probabilities.
    cuts = np.r_[snap_to_zero(np.diff(probabilities[order])) != 0, True] & (found > 0)
    return float((2 * found[cuts] / (predicted[cuts] + found[-1])).max(initial=0))


def label_scores(probabilities: Array, thresholds: Array, min_labels: int) -> Array:
    """Scores that are positive for the labels that are predicted."""
    scores = snap_to_zero(probabilities - thresholds)
    if min_labels:
        lacking = min_labels - (scores > 0).sum(axis=1)
        rows = np.flatnonzero(lacking > 0)
        candidates = np.where(scores[rows] > 0, -1, probabilities[rows].round(12))
        ranks = np.argsort(-candidates, axis=1, kind="stable").argsort(axis=1)
        scores[rows] = np.where(ranks < lacking[rows, None], np.finfo(float).eps, scores[rows])
    return scores
