"""Checks of the parameters that are single values."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import TypeGuard, TypeVar

import numpy as np

from ._typing import Array

Choice = TypeVar("Choice")

_MAX_COUNT = 1000


def is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, Real) and not isinstance(value, bool)


def is_integer(value: object) -> TypeGuard[int]:
    return is_number(value) and isinstance(value, Integral)


def is_keyword(value: object, keyword: str) -> bool:
    """Compare with a string a parameter that may also be an array."""
    return isinstance(value, str) and value == keyword


def has_positive_class(labels: Sequence[object]) -> bool:
    """Tell whether two labels show which is positive: 0 and 1, −1 and 1, or False and True."""
    return list(labels) in ([0, 1], [-1, 1])


def check_choice(name: str, value: Choice, choices: Sequence[str | None]) -> Choice:
    if not isinstance(value, str | None) or value not in choices:
        raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}; got {value!r}.")
    return value


def check_omega(omega: object) -> float:
    if is_number(omega) and 1 <= omega < np.inf:
        return float(omega)
    message = f"omega must be a finite number, at least 1; got {omega!r}."
    if is_number(omega) and 0 < omega < 1:
        message += (
            " The threshold on the true class's share is 1/omega:"
            f" for a threshold of {omega:g}, pass omega={1 / omega:g}."
        )
    raise ValueError(message)


def check_probability(value: object, meaning: str) -> float:
    if not (is_number(value) and 0 < value < 1):
        raise ValueError(f"{meaning}, and must lie strictly between 0 and 1; got {value!r}.")
    return float(value)


def check_assume_fresh(assume_fresh: object) -> None:
    if not isinstance(assume_fresh, bool | np.bool_):
        raise ValueError(f"assume_fresh must be True or False; got {assume_fresh!r}.")


def check_promise(delta: object, max_risk: object) -> tuple[float, float | None]:
    """Check `delta` and `max_risk`, and make them Python floats, as narrower ones would round."""
    checked_delta = check_probability(delta, "delta is the probability that the certificate fails")
    if max_risk is None:
        return checked_delta, None
    return checked_delta, check_probability(max_risk, "max_risk is the error rate to certify")


def are_counts(weights: Array) -> bool:
    """Tell whether sample weights count as repeated rows."""
    return bool(weights.max() <= _MAX_COUNT and (weights == 1).any() and (weights % 1 == 0).all())
