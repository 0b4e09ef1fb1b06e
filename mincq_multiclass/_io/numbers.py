"""Reading arrays of numbers: weights, and matrices of indicators."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse

from .._chunks import row_chunks
from .._typing import Array
from .._validation import are_counts, is_number
from .frames import to_array


def check_unmasked(values: object, name: str) -> None:
    """Refuse masked values, since NumPy's conversions forget that they are missing."""
    listed = values if isinstance(values, list | tuple) else []
    if np.ma.is_masked(values) or any(map(np.ma.is_masked, listed)):
        raise ValueError(f"{name} has masked values, which are missing; every value is needed.")


def as_numbers(values: Any, name: str, hint: str = "") -> Array:
    """Convert to a dense array of real numbers, copying only if need be."""
    if type(values) is np.ndarray and values.dtype.kind in "biuf":
        return values
    check_unmasked(values, name)
    try:
        array = to_array(values)
        if array.dtype == object and not any(isinstance(item, str) for item in array.flat):
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{name} must be a rectangular array of numbers, none missing.{hint}"
        ) from error
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers; got dtype {array.dtype}.{hint}")
    return array


def check_weights(values: ArrayLike, size: int, name: str, unit: str) -> Array:
    """Check one finite, non-negative weight per `unit`, not all of them zero."""
    weights = as_numbers(values, name).astype(np.float64)
    if weights.shape != (size,):
        raise ValueError(
            f"{name} must have one value per {unit}, shape ({size},); got shape {weights.shape}."
        )
    if not np.isfinite(weights).all():
        raise ValueError(f"{name} must be finite; it contains NaN or infinity.")
    if (weights < 0).any():
        raise ValueError(f"{name} must not be negative; got {weights.min():g}.")
    if not weights.any():
        raise ValueError(f"{name} is all zero; at least one weight must be non-zero.")
    return weights


def check_sample_weight(values: ArrayLike | None, n_rows: int) -> Array | None:
    """Check sample weights, and scale them so that they can be read as numbers of rows.

    Whole numbers that include a 1 are counts already. Other weights get a mean of 1, so that their
    units do not matter, though the calibration and the consensus weigh the rows against a prior.
    """
    if values is None:
        return None
    if is_number(values):
        values = np.full(n_rows, values)
    weights = check_weights(values, n_rows, "sample_weight", "row")
    if are_counts(weights):
        return weights
    weights /= weights.max()  # so that no sum overflows
    return weights / weights[weights > 0].mean()


def check_distribution(values: ArrayLike | None, n_voters: int, name: str) -> Array:
    """Normalise the voters' weights to sum to 1. None is equal weights."""
    weights = check_weights(
        np.ones(n_voters) if values is None else values, n_voters, name, "voter"
    )
    weights /= weights.max()
    return weights / weights.sum()


def check_indicators(values: Any, name: str, hint: str = "") -> Array:
    """Turn a matrix of 0 and 1, of booleans, or of -1 and 1 into booleans, at a byte a cell."""
    matrix = values.tocsr() if issparse(values) else as_numbers(values, name, hint)
    present = np.empty(matrix.shape, bool)
    absent_codes: set[int] = set()  # which of 0 and -1 have occurred
    for rows in row_chunks(len(present), present[:1].size):
        chunk = as_numbers(matrix[rows], name, hint)
        present[rows] = chunk == 1
        is_valid = present[rows].copy()
        for code in 0, -1:
            is_absent = chunk == code
            is_valid |= is_absent
            if is_absent.any():
                absent_codes.add(code)
        if len(absent_codes) > 1 or not is_valid.all():
            if not np.isfinite(chunk).all():
                raise ValueError(f"{name} contains NaN or infinity.")
            found = np.unique(np.r_[chunk.ravel(), list(absent_codes)])
            raise ValueError(
                f"{name} must hold only 0 and 1, or only -1 and 1; got {found[:5]}.{hint}"
            )
    return present
