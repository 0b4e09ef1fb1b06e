"""Known reasons why a graph fails, each with what to do about it."""

from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from .._io.keys import is_missing
from .._messages import listed
from .._typing import Array
from .feeds import is_text, named_columns

# Rounding to float32 matters once it moves a value by this share of its column's spread.
_COARSE = 1e-4


def for_missing_locale(models: list[Any], error: Exception) -> str:
    """Advise on an error from the locale en_US.UTF-8, under which onnxruntime splits text."""
    if "locale" not in str(error):
        return ""
    kinds = sorted({type(part).__name__ for model in models for part in _vectorizers(model)})
    if not kinds:
        return ""
    options = ", ".join(f'{kind}: {{"locale": "C"}}' for kind in kinds)
    return (
        f"The graph of {' and '.join(kinds)} needs a locale that this machine lacks. Pass"
        f" options={{{options}}}, or install the locale wherever the graph will run."
    )


def for_inputs(X: Any, differs: Array) -> str:
    """Explain what in X a graph cannot take as Python does, on the rows that differ."""
    with_gaps = []
    too_fine = []
    for name, column in named_columns(X):
        if is_text(column):
            if any(map(is_missing, column[differs])):
                with_gaps.append(name)
        elif _is_lost_in_float32(column):
            too_fine.append(name)
    remedies = []
    if with_gaps:
        remedies.append(
            f"The text columns {listed(with_gaps)} have gaps, which a graph gets as empty text, and"
            " not as the category that an encoder has learned for them. Fill them with a word such"
            " as 'missing', both before fit and wherever the graph is fed."
        )
    if too_fine:
        remedies.append(
            f"float32 cannot hold the values of the columns {listed(too_fine)}, as happens with"
            " timestamps, and a scaler inside the graph comes too late. Subtract an offset, or"
            " rescale them, both before fit and wherever the graph is fed."
        )
    return " ".join(remedies)


def _is_lost_in_float32(column: Array) -> bool:
    if column.dtype == object:
        column = np.array([cell for cell in column if isinstance(cell, Real)], dtype=float)
    if column.dtype.kind not in "iuf":
        return False
    values = column[np.isfinite(column)].astype(float)
    if len(values) == 0:
        return False
    with np.errstate(over="ignore"):
        moved = np.abs(values.astype(np.float32) - values).max()
    return bool(np.isinf(moved) or moved > _COARSE * np.ptp(values) > 0)


def _vectorizers(model: Any) -> Iterator[CountVectorizer]:
    parts = model.get_params(deep=True).values() if hasattr(model, "get_params") else []
    return (part for part in parts if isinstance(part, CountVectorizer))
