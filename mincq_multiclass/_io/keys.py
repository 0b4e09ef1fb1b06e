"""One key by which two labels, or two free-text answers, are the same."""

import datetime
import re
import unicodedata
from collections.abc import Hashable
from decimal import Decimal
from numbers import Number
from typing import Any, Literal

import numpy as np

_NUMBER = re.compile(
    r"([+\-−]?)(?=\.?\d)(\d*|[1-9]\d{0,2}(?:,\d{3})+)(?:\.(\d*))?(?:e([+-]?\d{1,18}))?", re.ASCII
)
_TIME = re.compile(r"(\d{4}-\d\d-\d\d)[t ](\d\d:\d\d:\d\d)(?:\.(\d{1,9}))?(z|[+-]\d\d:\d\d)?")
_NUMBER_STARTS = frozenset("+-−.0123456789")
# Integers up to this length are their own keys, which is quick. Others have an exponent.
_PLAIN_DIGITS = 30
# Python sorts a run of accents in quadratic time, so text is normalised in pieces of this length.
_PIECE = 1000


def is_missing(value: object) -> bool:
    """Tell None, NaN, NaT, pandas' NA, a masked cell and blank text from real values."""
    if isinstance(value, str):
        return not value.strip()
    if value is None or value is np.ma.masked:
        return True
    return (np.isscalar(value) and value != value) or type(value).__name__ in {"NAType", "NaTType"}


def label_key(label: Any) -> Hashable:
    """Compute a key that equal labels share, in linear time. A missing label has the key None.

    Outer blanks, letter case and Unicode composition are ignored. A number, a boolean or a date
    equals its text.
    """
    if isinstance(label, str):
        return _text_key(label)
    if is_missing(label):
        return None
    if type(label) is int:
        return _number_key(str(Decimal(label)))  # str alone refuses very long integers
    if isinstance(label, np.datetime64 | np.timedelta64):
        return label_key(label.astype(f"{label.dtype.kind}8[us]").item())
    if isinstance(label, Number | np.bool_):
        check_exact(label)
        return _text_key(str(label))  # a float's shortest text, in its own precision
    if isinstance(label, datetime.date):
        return _text_key(label.isoformat())
    if isinstance(label, tuple):
        return tuple(map(label_key, label))
    check_hashable(label, "a label or an answer must be hashable")
    return label


def as_number(value: Any) -> float:
    """Read a number, a boolean or the text of either. Anything else is NaN."""
    if isinstance(value, int | float | np.number | np.bool_):
        return float(value)
    key = _text_key(str(value))
    if key in ("false", "true"):
        return float(key == "true")
    return float(key) if key and _NUMBER.fullmatch(key) else np.nan


def check_exact(number: object) -> None:
    """Refuse a float so large that several integers round to it."""
    if not isinstance(number, float | np.floating):
        return
    digits = np.finfo(type(number)).nmant + 1 if isinstance(number, np.floating) else 53
    if 2.0**digits <= abs(float(number)) < np.inf:
        raise ValueError(
            f"the float {number} is so large that it may have been rounded, as happens to integers"
            " with a gap. Store such values as integers (in pandas, dtype='Int64') or as text."
        )


def check_hashable(value: object, rule: str) -> None:
    try:
        hash(value)
    except TypeError:
        raise ValueError(f"{rule}; got an unhashable {type(value).__name__}.") from None


def _text_key(text: str) -> str | None:
    text = text.strip()
    if not text:
        return None
    if text.isascii():
        text = text.lower()
    else:
        text = _normalised("NFC", _normalised("NFD", text).casefold())
    if text[0] not in _NUMBER_STARTS:
        return text
    found = _TIME.fullmatch(text) if ":" in text else None
    return _number_key(text) if found is None else _time_key(*found.groups(""))


def _time_key(day: str, time: str, decimals: str, zone: str) -> str:
    """Give one spelling to the ISO forms of a time, in which midnight is its date."""
    decimals = decimals.rstrip("0")
    if time == "00:00:00" and not (decimals or zone):
        return day
    return f"{day}t{time}.{decimals}{zone.replace('z', '+00:00')}"


def _normalised(form: Literal["NFC", "NFD"], text: str) -> str:
    pieces = (text[start : start + _PIECE] for start in range(0, len(text), _PIECE))
    return "".join(unicodedata.normalize(form, piece) for piece in pieces)


def _number_key(text: str) -> str:
    """Give each number one spelling, with no rounding. Other text is left as it is."""
    if text.isdigit() and text[0] != "0" and len(text) <= _PLAIN_DIGITS:
        return text
    found = _NUMBER.fullmatch(text)
    if found is None:
        return text
    sign, whole, decimals, exponent = found.groups("0")
    padded = (whole.replace(",", "") + decimals).lstrip("0")
    digits = padded.rstrip("0")
    if not digits:
        return "0"
    power = int(exponent) - len(decimals) + len(padded) - len(digits)
    sign = "" if sign in ("", "+") else "-"
    if 0 <= power <= _PLAIN_DIGITS - len(digits):
        return sign + digits + "0" * power
    return f"{sign}{digits}e{power}"
