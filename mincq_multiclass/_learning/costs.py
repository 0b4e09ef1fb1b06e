"""The parameter `decision`: a cost matrix that is given, or one that is learned for a metric."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from .._frames import all_column_names, row_index
from .._names import Names, pair_names
from .._typing import Array
from .._validation import as_numbers, is_dict
from .._warnings import warn
from .metrics import METRICS, Metric
from .rule import DecisionRule

_FRANK_WOLFE_STEPS = 25


def check_decision(decision: Any, classes: Array) -> str | Array | None:
    """Return the name of a metric, or a cost matrix in the order of the classes."""
    if decision is None:
        return None
    if isinstance(decision, str) and decision in METRICS:
        _check_metric(decision, classes)
        return decision
    if isinstance(decision, str) or is_dict(decision) or callable(decision):
        raise ValueError(
            f"decision must be None, one of {list(METRICS)}, or a cost matrix as an array or a"
            f" frame; got {decision!r}."
        )
    costs = as_numbers(decision, "decision").astype(np.float64)
    labels = classes.tolist()
    if columns := all_column_names(decision):
        index = row_index(decision)
        rows = list(range(len(costs)) if index is None else index)
        costs = _in_class_order(costs, rows, columns, labels)
    if costs.shape != (len(labels), len(labels)):
        raise ValueError(
            f"decision must have a row and a column for each of the {len(labels)} classes"
            f" {labels[:20]}; got shape {costs.shape}."
        )
    if not np.isfinite(costs).all():
        raise ValueError("decision must hold finite costs; it contains NaN or infinity.")
    return costs


def _check_metric(name: str, classes: Array) -> None:
    if name == "f1" and len(classes) != 2:
        raise ValueError(f"decision='f1' needs two classes; got {len(classes)}. Use 'f1_macro'.")
    if name == "quadratic_kappa" and classes.dtype.kind not in "biuf":
        raise ValueError(
            "decision='quadratic_kappa' needs numbers as labels, since text sorts 'high' before"
            f" 'low'; got {classes[:5].tolist()}. Number the classes in their true order."
        )


def _in_class_order(costs: Array, rows: Names, columns: Names, labels: list[Hashable]) -> Array:
    row_order = _class_order(rows, labels, "rows")
    column_order = _class_order(columns, labels, "columns")
    numbers = list(range(len(labels)))
    one_side_is_unnamed = labels != numbers and numbers in (rows, columns)
    if one_side_is_unnamed and not np.array_equal(row_order, column_order):
        raise ValueError(
            "decision names only its rows or only its columns, and not in the order of the classes"
            f" {labels[:20]}, so the order of the other side is unclear. Name both."
        )
    return costs[np.ix_(row_order, column_order)]


def _class_order(names: Names, labels: list[Hashable], side: str) -> Array:
    pairing = pair_names(names, labels)
    are_default_numbers = set(names) == set(range(len(labels)))
    if (
        len(names) == len(labels)
        and pairing.is_complete
        and (are_default_numbers or not pairing.by_number)
    ):
        return np.argsort(pairing.positions)
    raise ValueError(
        f"The {side} of decision are matched by label, and must be the classes {labels[:20]} in"
        f" some order; got {list(names)[:20]}."
    )


def costs_for_metric(name: str, probabilities: Array, y: Array, weight: Array | None) -> Array:
    """The cost matrix whose decisions on these rows have about the best metric.

    A class with no row cannot be tuned, and costs more to predict than any other.
    """
    n_classes = probabilities.shape[1]
    weight = np.ones(len(y)) if weight is None else weight
    present = np.unique(y[weight > 0])
    if len(present) < 2:
        raise ValueError(f"decision={name!r} needs rows of at least two classes to be tuned on.")
    if len(present) < n_classes:
        warn(
            f"decision={name!r} cannot be tuned for the classes at the positions"
            f" {np.setdiff1d(range(n_classes), present)[:10].tolist()} of classes_, which are in no"
            " row that voted. They will never be predicted."
        )
    rows = weight > 0
    codes = np.searchsorted(present, y[rows])
    tuned = _frank_wolfe(METRICS[name], probabilities[rows][:, present], codes, weight[rows])
    costs = np.full((n_classes, n_classes), 2 * tuned.max())
    costs[:, present] = 0
    costs[np.ix_(present, present)] = tuned
    return costs


def _frank_wolfe(metric: Metric, probabilities: Array, y: Array, weight: Array) -> Array:
    """The best rule has minus the metric's gradient, at the best confusion matrix, as its costs.

    See Narasimhan, Ramaswamy, Saha and Agarwal (2015).
    """
    n_classes = probabilities.shape[1]
    shares = weight / weight.sum()

    def confusion_with(costs: Array) -> Array:
        decisions = DecisionRule(np.empty(0), costs=costs).decide(probabilities)
        cells = np.bincount(y * n_classes + decisions, shares, n_classes**2)
        return cells.reshape(n_classes, n_classes)

    # 1. Start halfway between the most probable class and chance, where every class is predicted.
    frequencies = np.bincount(y, shares)
    confusion = (confusion_with(-np.eye(n_classes)) + np.outer(frequencies, frequencies)) / 2
    # 2. Move toward the rule that is best for the metric's gradient, by ever smaller steps.
    for step in range(_FRANK_WOLFE_STEPS):
        corner = confusion_with(-metric(confusion).gradient)
        confusion += 2 / (step + 3) * (corner - confusion)
    # 3. A constant added to a row changes no decision.
    costs = -metric(confusion).gradient
    return costs - costs.min(axis=1, keepdims=True)
