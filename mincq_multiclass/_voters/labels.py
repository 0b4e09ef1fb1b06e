"""Class labels of any type, matched by value."""

from collections.abc import Hashable

import numpy as np

from .._frames import has_large_integers, may_be_rounded
from .._messages import listed
from .._typing import Array
from .._warnings import warn


def is_missing(value: object) -> bool:
    """None, and what is unequal to itself: NaN, pandas' NA and NaT, and NumPy's masked."""
    if value is None or value is np.ma.masked:
        return True
    return (np.isscalar(value) and value != value) or type(value).__name__ in {"NAType", "NaTType"}


def type_of(labels: Array) -> str:
    """The kind of labels, in words. Labels of different kinds can never be equal."""
    if labels.dtype == object and has_large_integers(labels[:1]):
        return "numbers"
    if labels.dtype == object:
        labels = np.array(labels[:1].tolist())
    return {
        "U": "text",
        "T": "text",
        "S": "bytes",
        "M": "dates",
        "m": "durations",
        "O": "objects",
    }.get(labels.dtype.kind, "numbers")


def find_codes(classes: Array, labels: Array) -> Array:
    """The position of each label among the sorted classes, or -1. Labels match by value."""
    kinds = {classes.dtype.kind, labels.dtype.kind}
    if kinds == {"i"} and classes[0] == 0 and classes[-1] == len(classes) - 1:
        known = (labels >= 0) & (labels < len(classes))
        return (labels if known.all() else np.where(known, labels, -1)).astype(np.intp, copy=False)
    # NumPy may compare signed with unsigned integers as floats.
    if (kinds <= set("biuf") and kinds != {"i", "u"}) or kinds in ({"U"}, {"M"}):
        codes = np.minimum(np.searchsorted(classes, labels), len(classes) - 1)
        return np.where(classes[codes] == labels, codes, -1)
    position = {label: code for code, label in enumerate(classes.tolist())}
    return np.array([position.get(label, -1) for label in labels.tolist()], dtype=np.intp)


def are_codes_for(own: Array, labels: Array, name: str) -> bool:
    """Whether a voter's classes are 0..K−1, and stand for the K sorted labels, which differ."""
    codes = np.arange(len(labels))
    if own.dtype.kind not in "iuf" or not np.array_equal(np.sort(own), codes):
        return False
    known = find_codes(labels, codes) >= 0
    if known.any() and not known.all():
        warn(
            f"Voter {name!r} has the classes 0 to {codes[-1]}, and y has {listed(labels.tolist())}."
            " Its classes are read as positions among the sorted labels of y. If they are labels"
            " themselves, give fit rows of every class."
        )
    return not known.all()


def with_extra_labels(classes: Array, extras: list[Hashable]) -> Array:
    """The sorted union, in the type of `classes` if that can hold it."""
    if not extras:
        return classes
    union = np.unique(np.concatenate([classes, np.array(extras)]))
    if may_be_rounded(union):
        return np.unique(exact_numbers(np.array([*classes.tolist(), *extras], dtype=object)))
    same_type = union.astype(classes.dtype)
    return same_type if np.array_equal(same_type, union) else union


def exact_numbers(objects: Array) -> Array:
    """Turn objects that are numbers into a type of NumPy's, unless that would round an integer."""
    numbers = np.array(objects.tolist())
    if not may_be_rounded(numbers) or not all(
        isinstance(n, int | np.integer) for n in objects.flat
    ):
        return numbers
    return objects.astype(np.uint64) if numbers.min() >= 0 else objects


def one_type(target: Array, keep_objects: bool) -> Array:
    """Turn an array of objects into one of numbers, or check that it is all text."""
    kinds = set(map(type, target.flat))
    if all(issubclass(kind, str) for kind in kinds):
        return target if keep_objects else target.astype(str)
    if all(issubclass(kind, int | float | np.number | np.bool_) for kind in kinds):
        return exact_numbers(target)
    if any(map(is_missing, target.flat)):
        raise ValueError("y contains a missing value (NaN or None); every row needs a label.")
    raise ValueError(
        "Unknown label type: y must hold only strings or only numbers;"
        f" got {sorted(kind.__name__ for kind in kinds)}."
    )
