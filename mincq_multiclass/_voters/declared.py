"""The parameter `classes`: every label that can occur, fixed before any row is seen."""

from collections.abc import Hashable, Iterable, Mapping, Sequence, Set

import numpy as np

from .._frames import categories_of, to_array
from .._messages import joined, listed
from .._typing import Array
from .._warnings import warn
from .labels import find_codes, is_missing, type_of


def check_declared(given: object) -> list[Hashable]:
    """The distinct labels, in the order in which the user listed them."""
    if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
        raise ValueError(f"classes must be None or a list of labels; got {given!r}.")
    labels = list(given) if isinstance(given, list | tuple | Set) else to_array(given).tolist()
    if not isinstance(labels, list) or not all(isinstance(c, Hashable) for c in labels):
        raise ValueError(f"classes must be one flat list of labels; got {given!r}.")
    if any(map(is_missing, labels)):
        raise ValueError("classes contains a missing value. A missing vote needs no class.")
    if len({type_of(np.array([label])) for label in labels}) > 1:
        raise ValueError(f"classes must hold only strings or only numbers; got {listed(labels)}.")
    if isinstance(given, Set):  # it has no order that a user could expect
        labels = sorted(labels)
    distinct = list(dict.fromkeys(labels))
    if len(distinct) < 2:
        raise ValueError(f"classes must list at least 2 labels; got {distinct}.")
    return distinct


def sorted_classes(declared: list[Hashable], target: Array) -> Array:
    """The declared labels as `classes_`. They must include those of y."""
    classes = np.unique(np.array(declared))
    if type_of(target) in ("dates", "durations") and type_of(classes) != "text":
        classes = classes.astype(target.dtype)
    if type_of(classes) != type_of(target):
        raise ValueError(
            f"classes holds {type_of(classes)} such as {declared[0]!r}, but y holds"
            f" {type_of(target)} such as {target[:1].tolist()[0]!r}."
        )
    refuse_undeclared(np.unique(target[find_codes(classes, target) < 0]).tolist(), "y")
    return classes


def refuse_undeclared(labels: Sequence[Hashable], owner: str) -> None:
    if labels:
        raise ValueError(
            f"{owner} has the labels {listed(labels)}, which are not in classes. It must list"
            " every label that can occur."
        )


def warn_if_unsorted(declared: list[Hashable] | None, classes: Array, what: str) -> None:
    """`what` is read by position. Users will expect the order in which they listed the classes."""
    labels = classes.tolist()
    if declared is None or declared == labels:
        return
    warn(
        f"classes is not sorted, and {what} is read by position in the sorted classes_:"
        f" {_positions(labels)}. If that is the order meant, sort classes to say so."
    )


def warn_if_categories_unsorted(y: object, classes: Array, what: str) -> None:
    """The same, where the order that users will expect is that of y's categories."""
    labels = classes.tolist()
    known = set(labels)
    ordered = [category for category in categories_of(y) or [] if category in known]
    if len(ordered) < len(labels) or ordered == labels:
        return
    warn(
        f"The categories of y are not sorted, and {what} is read by position in the sorted"
        f" classes_: {_positions(labels)}. If that is the order meant, pass the sorted labels as"
        " classes to say so."
    )


def _positions(labels: list[Hashable]) -> str:
    return joined(f"position {i} as {label!r}" for i, label in enumerate(labels))
