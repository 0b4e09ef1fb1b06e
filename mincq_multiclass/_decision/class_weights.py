"""Checking the parameter `class_weight`: the cost of missing each class."""

from collections.abc import Hashable
from typing import Literal

import numpy as np

from .._io.parameters import position_of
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
    by_code = {position_of(label, labels): cost for label, cost in given.items()}
    unknown = [label for label in given if position_of(label, labels) is None]
    if unknown and not by_code.keys() >= set(np.unique(y).tolist()):
        raise ValueError(
            f"class_weight names {unknown}, which are not among the classes {listed(labels)}."
            " For a class that may be absent, name every other class too."
        )
    if not all(is_number(cost) and 0 <= cost < np.inf for cost in given.values()):
        raise ValueError(f"class_weight must hold finite numbers, none negative; got {given!r}.")
    return np.array([by_code.get(code, 1) for code in range(len(labels))], dtype=float)
