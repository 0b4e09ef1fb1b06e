"""Thresholds on the probabilities of labels."""

from typing import NamedTuple

import numpy as np

from .._chunks import weights_by_cell
from .._io.numbers import as_numbers
from .._table.shares import TIE, snap_to_zero
from .._typing import Array

_RULES = ("f1_macro", "f1_micro")


def check_threshold(threshold: object, n_labels: int) -> tuple[Array, str | None]:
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


def f1_thresholds(
    probabilities: Array, y: Array, weight: Array, rule: str, calibrated: bool
) -> Array:
    """Find the thresholds with the best F1, (L,). A label with no positive row keeps 0.5.

    For probabilities that are calibrated label by label, that is half the best F1 (Lipton, Elkan
    and Naryanaswamy 2014), which varies less than the best cut does.
    """
    weight = weights_by_cell(weight, y.shape)
    if rule == "f1_micro":
        cuts = [_best_cut(probabilities.ravel(), y.ravel(), weight.ravel())]
    else:
        cuts = list(map(_best_cut, probabilities.T, y.T, weight.T))
    thresholds = [cut.f1 / 2 if calibrated else cut.threshold for cut in cuts]
    return np.where((y & (weight > 0)).any(axis=0), thresholds, 0.5)


class _Cut(NamedTuple):
    threshold: float
    f1: float


def _best_cut(probabilities: Array, truth: Array, weight: Array) -> _Cut:
    counted = np.flatnonzero(weight)
    if len(counted) == 0:
        return _Cut(0.5, 0)
    order = counted[np.argsort(-probabilities[counted])]
    true_positives = np.cumsum((weight * truth)[order])
    predicted = np.cumsum(weight[order])
    f1 = 2 * true_positives / (predicted + true_positives[-1])
    above = probabilities[order]
    below = np.r_[above[1:], 0]
    f1[above - below <= 2 * TIE] = 0  # a cut cannot part equal probabilities
    best = f1.argmax()
    if f1[best] == 0:
        return _Cut(0.5, 0)
    return _Cut((above[best] + below[best]) / 2, f1[best])


def label_scores(probabilities: Array, thresholds: Array, min_labels: int) -> Array:
    """Compute scores, (n, L), that are positive for the labels that are predicted."""
    scores = snap_to_zero(probabilities - thresholds)
    if min_labels:
        lacking = min_labels - (scores > 0).sum(axis=1)
        rows = np.flatnonzero(lacking > 0)
        candidates = np.where(scores[rows] > 0, -1, probabilities[rows].round(12))
        ranks = np.argsort(-candidates, axis=1, kind="stable").argsort(axis=1)
        scores[rows] = np.where(ranks < lacking[rows, None], np.finfo(float).eps, scores[rows])
    return scores
