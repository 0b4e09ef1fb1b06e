"""Checking the parameter `decision`: the name of a metric, or a cost matrix."""

from typing import Any

from .._io.classes import ClassCoding
from .._io.frames import is_dict
from .._io.parameters import position_of, read_costs
from .._messages import listed
from .._typing import Array
from .._validation import has_positive_class
from .metrics import METRICS


def check_decision(decision: Any, coding: ClassCoding) -> tuple[str | Array | None, int]:
    """Return the name of a metric, or a cost matrix in the order of the classes.

    Also return the position of the positive class, which only "f1" has.
    """
    classes = coding.classes
    if is_dict(decision) and list(decision) == ["f1"]:
        _check_metric("f1", classes)
        labels = coding.labels
        positive_class = position_of(decision["f1"], labels)
        if positive_class is None:
            raise ValueError(
                f"decision names {decision['f1']!r}, which is not among {listed(labels)}."
            )
        return "f1", positive_class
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
    return None if decision is None else read_costs(decision, coding), 1


def _check_metric(name: str, classes: Array) -> None:
    if name == "f1" and len(classes) != 2:
        raise ValueError(f"decision='f1' needs two classes; got {len(classes)}. Use 'f1_macro'.")
    if name == "quadratic_kappa" and classes.dtype.kind not in "biuf":
        raise ValueError(
            "decision='quadratic_kappa' needs numbers as labels, since text sorts 'high' before"
            f" 'low'; got {classes[:5].tolist()}. Number the classes in their true order."
        )
