"""When two answers are equal. Each answer has a key, and equal answers have equal keys."""

import re
from collections.abc import Callable, Hashable
from decimal import Decimal
from functools import lru_cache
from numbers import Number
from typing import Any

import numpy as np

from .._voters.labels import is_missing

Normalize = Callable[[Any], Hashable]
KeyOf = Callable[[Any], Hashable]  # it gives None for no answer

_NUMBER = re.compile(r"([+-]?)(?=\.?\d)(\d*)\.?(\d*)(?:e([+-]?\d{1,18}))?", re.ASCII)
_NUMBER_STARTS = frozenset("+-.0123456789")
# Integers up to this length are their own keys, which is quick. Others have an exponent.
_PLAIN_DIGITS = 30
# The voters of a row often write the same text, and a user's `normalize` may be slow.
_TEXTS_REMEMBERED = 4096


def key_function(normalize: Normalize | None) -> KeyOf:
    """The default rule, or the user's. Missing values and blank text never reach the latter."""
    if normalize is None:
        return default_key

    def normalized(answer: Any) -> Hashable:
        try:
            key = normalize(answer)
        except Exception as error:
            raise ValueError(f"normalize raised {type(error).__name__}: {error}") from error
        if type(key) is str:
            return key
        _check_hashable(key, "normalize must return something hashable, such as text or a tuple")
        return None if is_missing(key) else key

    remembered = lru_cache(_TEXTS_REMEMBERED)(normalized)

    def key_of(answer: Any) -> Hashable:
        if is_blank(answer):
            return None
        return remembered(answer) if type(answer) is str else normalized(answer)

    return key_of


def is_blank(answer: Any) -> bool:
    return not answer.strip() if isinstance(answer, str) else is_missing(answer)


def default_key(answer: Any) -> Hashable:
    """Letter case and outer blanks are ignored, and a number or a boolean equals its text."""
    if isinstance(answer, str):
        text = answer.strip().casefold()
        if not text:
            return None
        return _number_key(text) if text[0] in _NUMBER_STARTS else text
    if is_missing(answer):
        return None
    if type(answer) is int:
        return _number_key(str(Decimal(answer)))  # str alone refuses very long integers
    if isinstance(answer, Number | np.bool_):
        return default_key(str(answer))  # a float's shortest text, in its own precision
    if isinstance(answer, tuple):
        return tuple(map(default_key, answer))
    _check_hashable(answer, "an answer must be hashable, unless normalize makes it so")
    return answer


def _number_key(text: str) -> str:
    """One spelling for each number, with no rounding. Other text is left as it is."""
    if text.isdigit() and text[0] != "0" and len(text) <= _PLAIN_DIGITS:
        return text
    found = _NUMBER.fullmatch(text)
    if found is None:
        return text
    sign, whole, decimals, exponent = found.groups("0")
    padded = (whole + decimals).lstrip("0")
    digits = padded.rstrip("0")
    if not digits:
        return "0"
    power = int(exponent) - len(decimals) + len(padded) - len(digits)
    sign = sign.lstrip("+")
    if 0 <= power <= _PLAIN_DIGITS - len(digits):
        return sign + digits + "0" * power
    return f"{sign}{digits}e{power}"


def _check_hashable(value: object, rule: str) -> None:
    try:
        hash(value)
    except TypeError:
        raise ValueError(f"{rule}; got an unhashable {type(value).__name__}.") from None
