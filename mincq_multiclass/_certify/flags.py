"""Certified thresholds for every class or label that has a target of recall or precision."""

import math
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from .._decision.flags import FlagRule
from .._frames import is_pandas_series
from .._messages import listed
from .._theory.cuts import MAX_CANDIDATES
from .._theory.flags import (
    is_at_tied_group,
    precision_threshold,
    recall_threshold,
    rows_for_precision,
)
from .._theory.limits import flawless_rows_needed
from .._typing import Array
from .._validation import check_probability, has_positive_class, is_integer
from .._warnings import warn

# A recall or a precision, by the position of its class or label.
Targets = dict[int, float]


def check_targets(given: Any, name: str, labels: list[Hashable], multilabel: bool) -> Targets:
    if given is None:
        return {}
    meaning = f"{name} is one share of rows, or a dict of them by label"
    if not (isinstance(given, Mapping) or is_pandas_series(given)):
        target = check_probability(given, meaning)
        if multilabel or len(labels) != 2:
            return dict.fromkeys(range(len(labels)), target)
        if not has_positive_class(labels):
            raise ValueError(
                f"{name}={target:g} does not say which of {listed(labels)} is the positive class."
                f" Name it, as in {name}={{label: {target:g}}}."
            )
        return {1: target}
    targets = {}
    for label, target in given.items():
        if label in labels:
            position = labels.index(label)
        elif multilabel and is_integer(label) and 0 <= label < len(labels):
            position = label
        else:
            raise ValueError(f"{name} names {label!r}, which is not among {listed(labels)}.")
        if position in targets:
            raise ValueError(f"{name} names {labels[position]!r} twice.")
        targets[position] = check_probability(target, meaning)
    return dict(sorted(targets.items()))


def warn_of_unknown_labels(y: Array, codes: Array, classes: list[Hashable]) -> None:
    """`codes` are those of y, with −1 for a label that is no class of the model."""
    unknown = np.unique(y[codes < 0]).tolist()
    if not unknown:
        return
    message = f"y has the labels {listed(unknown)}, which the model lacks. They count as no class."
    if absent := [classes[c] for c in np.setdiff1d(range(len(classes)), codes)]:
        message += (
            f" The model's classes {listed(absent)} are not in y either, so the coding of y"
            " may differ from the model's. The certificate is then about the wrong rows."
        )
    warn(message)


def certified_flags(
    rule_type: type[FlagRule],
    probabilities: Array,
    truth: Array,
    labels: list[Hashable],
    recalls: Targets,
    precisions: Targets,
    delta: float,
) -> FlagRule:
    """Both arrays have shape (n, Q). All the promises together fail with probability `delta`."""
    delta_each = delta / (len(recalls) + len(precisions))
    recall_thresholds = np.full(len(labels), np.nan)
    precision_thresholds = np.full(len(labels), np.nan)
    recall_is_tied = np.zeros(len(labels), dtype=bool)
    for c, recall in recalls.items():
        scores = probabilities[truth[:, c], c]
        recall_thresholds[c] = recall_threshold(scores, recall, delta_each)
        recall_is_tied[c] = is_at_tied_group(probabilities[:, c], recall_thresholds[c])
        if recall_thresholds[c] == -math.inf:
            warn(
                f"A recall of {recall:g} for {labels[c]!r} can be certified only by flagging every"
                f" row. More rows would help: it needs {flawless_rows_needed(recall, delta_each):,}"
                f" of that class, and got {len(scores):,}."
            )
    for c, precision in precisions.items():
        arguments = probabilities[:, c], truth[:, c], precision, delta_each
        precision_thresholds[c] = precision_threshold(*arguments)
        if precision_thresholds[c] == -math.inf:
            warn(
                f"{labels[c]!r} is so common that flagging every row has a precision of"
                f" {precision:g}. More rows would not change that; ask for a higher one."
            )
        elif precision_thresholds[c] == math.inf:
            warn(
                f"No threshold can be certified for a precision of {precision:g} for"
                f" {labels[c]!r}. {_precision_advice(*arguments)}"
            )
    return rule_type(recall_thresholds, precision_thresholds, recall_is_tied)


def _precision_advice(scores: Array, truth: Array, precision: float, delta: float) -> str:
    n_flags = flawless_rows_needed(precision, delta / MAX_CANDIDATES)
    least = f"it needs at least {n_flags:,} flagged rows, all of them right"
    n_rows = rows_for_precision(scores, truth, precision, delta)
    if n_rows is not None:
        return f"More rows would help: {least}, and about {n_rows:,} rows like these would do."
    if truth.sum() < n_flags * precision:
        return f"More rows could help: {least}, and only {truth.sum():,} rows are of that class."
    return "More rows are unlikely to help, as even the surest rows are less precise than that."
