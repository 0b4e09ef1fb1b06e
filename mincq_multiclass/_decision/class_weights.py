"""Checking the parameter `class_weight`: the cost of missing each class."""

from collections.abc import Hashable
from typing import Literal

import numpy as np

from .._messages import listed
from .._typing import Array
from .._validation import is_keyword, is_number


def check_class_weight(
    given: object, labels: list[Hashable], y: Array
) -> Array | Literal["balanced"] | None:
    if given is None:
        return None
    if is_keyword(given, "balanced"):
        return "balanced"
    if not isinstance(given, dict):
        raise ValueError(
            f"class_weight must be None, 'balanced' or a dict by label; got {given!r}."
        )
    unknown = [label for label in given if label not in labels]
    if unknown and any(labels[code] not in given for code in np.unique(y).tolist()):
        raise ValueError(
            f"class_weight names {unknown}, which are not among the classes {listed(labels)}."
            " For a class that may be absent, name every other class too."
        )
    if not all(is_number(cost) and 0 <= cost < np.inf for cost in given.values()):
        raise ValueError(f"class_weight must hold finite numbers, none negative; got {given!r}.")
    return np.array([given.get(label, 1) for label in labels], dtype=float)
