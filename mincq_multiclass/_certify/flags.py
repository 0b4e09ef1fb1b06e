"""Certified thresholds for every class or label that has a target of recall or precision."""

import math
from collections.abc import Hashable
from typing import Any

import numpy as np

from .._bounds.cuts import MAX_CANDIDATES
from .._bounds.flags import is_at_tied_group, precision_threshold, recall_threshold
from .._bounds.limits import flawless_rows_needed
from .._decision.flags import FlagRule
from .._io.parameters import as_mapping, position_of
from .._messages import listed
from .._typing import Array
from .._validation import check_probability, has_positive_class
from .._warnings import warn

# A recall or a precision, by the position of its class or label.
Targets = dict[int, float]


def check_targets(given: Any, name: str, labels: list[Hashable], multilabel: bool) -> Targets:
    if given is None:
        return {}
    meaning = f"{name} is one share of rows, or a dict of them by label"
    by_label = as_mapping(given)
    if by_label is None:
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
    for label, target in by_label.items():
        position = position_of(label, labels)
        if position is None and multilabel:
            position = position_of(label, range(len(labels)))
        if position is None:
            raise ValueError(f"{name} names {label!r}, which is not among {listed(labels)}.")
        if position in targets:
            raise ValueError(f"{name} names {labels[position]!r} twice.")
        targets[position] = check_probability(target, meaning)
    return dict(sorted(targets.items()))


def certified_flags(
    rule_type: type[FlagRule],
    probabilities: Array,
    truth: Array,
    labels: list[Hashable],
    recalls: Targets,
    precisions: Targets,
    delta: float,
) -> FlagRule:
    """Find thresholds whose promises together fail with probability at most `delta`.

    `probabilities` and `truth` have shape (n, Q).
    """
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
        scores = probabilities[:, c]
        precision_thresholds[c] = precision_threshold(scores, truth[:, c], precision, delta_each)
        if precision_thresholds[c] == -math.inf:
            warn(
                f"{labels[c]!r} is so common that flagging every row has a precision of"
                f" {precision:g}. More rows would not change that; ask for a higher one."
            )
        elif precision_thresholds[c] == math.inf:
            n_flags = flawless_rows_needed(precision, delta_each / MAX_CANDIDATES)
            warn(
                f"No threshold can be certified for a precision of {precision:g} for"
                f" {labels[c]!r}. It needs at least {n_flags:,} flagged rows, and more if any of"
                f" them is wrong; {truth[:, c].sum():,} rows are of that class."
            )
    return rule_type(recall_thresholds, precision_thresholds, recall_is_tied)
