"""Checking the parameter `decision`: the name of a metric, or a cost matrix."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from .._frames import all_column_names, column_names, has_default_index, row_index
from .._messages import listed
from .._names import Names, pair_names
from .._typing import Array
from .._validation import as_numbers, has_positive_class, is_dict
from .._warnings import warn
from .metrics import METRICS


def check_decision(decision: Any, classes: Array) -> tuple[str | Array | None, int]:
    """Return the name of a metric, or a cost matrix in the order of the classes.

    Also return the position of the positive class, which only "f1" has.
    """
    if is_dict(decision) and list(decision) == ["f1"]:
        _check_metric("f1", classes)
        labels = classes.tolist()
        if not (isinstance(decision["f1"], Hashable) and decision["f1"] in labels):
            raise ValueError(
                f"decision names {decision['f1']!r}, which is not among {listed(labels)}."
            )
        return "f1", labels.index(decision["f1"])
    if isinstance(decision, str) and decision in METRICS:
        _check_metric(decision, classes)
        if decision == "f1" and not has_positive_class(classes.tolist()):
            raise ValueError(
                f"decision='f1' does not say which of {listed(classes.tolist())} is the positive"
                " class. Name it, as in decision={'f1': label}."
            )
        return decision, 1
    if isinstance(decision, str) or is_dict(decision) or callable(decision):
        raise ValueError(
            f"decision must be None, one of {list(METRICS)}, {{'f1': label}}, or a cost matrix as"
            f" an array or a frame; got {decision!r}."
        )
    return None if decision is None else _checked_costs(decision, classes), 1


def _checked_costs(decision: Any, classes: Array) -> Array:
    costs = as_numbers(decision, "decision").astype(np.float64)
    labels = classes.tolist()
    if columns := all_column_names(decision):
        index = row_index(decision)
        rows = list(range(len(costs)) if index is None else index)
        costs = _in_class_order(costs, rows, columns, labels)
        _warn_if_half_reordered(decision, rows, columns, labels)
    if costs.shape != (len(labels), len(labels)):
        raise ValueError(
            f"decision must have a row and a column for each of the {len(labels)} classes"
            f" {listed(labels)}; got shape {costs.shape}."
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
            f" {listed(labels)}, so the order of the other side is unclear. Name both."
        )
    return costs[np.ix_(row_order, column_order)]


def _warn_if_half_reordered(frame: Any, rows: Names, columns: Names, labels: Names) -> None:
    """Default numbers on one side may be the labels 0, 1, ..., or may follow the other side."""
    has_default_rows = has_default_index(frame)
    if has_default_rows == (column_names(frame) is None):
        return
    side, names = ("columns", columns) if has_default_rows else ("rows", rows)
    named_labels = [labels[i] for i in pair_names(names, labels).positions]
    if named_labels != list(labels):
        other = "rows" if has_default_rows else "columns"
        warn(
            f"decision names only its {side}, which are read as the classes {listed(named_labels)}."
            f" Its {other} are read as {listed(labels)}, in that order. If they follow the"
            f" {side}, or to silence this warning, name them too."
        )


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
        f"The {side} of decision are matched by label, and must be the classes {listed(labels)} in"
        f" some order; got {listed(names)}."
    )
