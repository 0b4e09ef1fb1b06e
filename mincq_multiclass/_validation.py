"""Checks of the numbers and arrays that users pass in."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy.sparse import issparse

from ._chunks import Array, row_chunks
from ._warnings import warn


@dataclass(frozen=True)
class VoteTable:
    """The votes of k voters on n rows, with the truth.

    The votes' values are checked as they are read, which saves a pass over them.
    """

    votes: Array  # class codes (n, k), class shares (n, k, Q) or label votes (n, k, L)
    y: Array  # class codes (n,), -1 for a label that is no class; or indicators (n, L)
    sample_weight: Array | None
    n_outputs: int | None  # Q or L; None if the codes must tell

    def count_outputs(self, rows: slice = slice(None)) -> int:
        """Check any class codes in these rows, and return the Q or L that they call for."""
        largest = _largest_code(self.votes[rows]) if self.votes.ndim == 2 else 0
        if self.n_outputs is None:
            return max(largest, int(self.y[rows].max()), 1) + 1
        if largest >= self.n_outputs:
            raise ValueError(
                f"votes has the class code {largest}, but n_classes is {self.n_outputs}."
            )
        return int(self.n_outputs)


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def check_choice(name: str, value: Any, choices: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}; got {value!r}.")
    return value


def check_omega(omega: Any) -> float:
    if is_number(omega) and 1 <= omega < np.inf:
        return float(omega)
    message = f"omega must be a finite number, at least 1; got {omega!r}."
    if is_number(omega) and 0 < omega < 1:
        message += (
            " The threshold on the true class's share is 1/omega:"
            f" for a threshold of {omega:g}, pass omega={1 / omega:g}."
        )
    raise ValueError(message)


def as_numbers(values: Any, name: str, hint: str = "") -> Array:
    """Convert to a dense array of real numbers, copying only if need be."""
    try:
        array = np.asarray(values.toarray() if issparse(values) else values)
        if array.dtype == object and not any(isinstance(item, str) for item in array.flat):
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{name} must be a rectangular array of numbers, none missing.{hint}"
        ) from error
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers; got dtype {array.dtype}.{hint}")
    return array


def check_weights(values: Any, size: int, name: str, unit: str) -> Array:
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


def check_sample_weight(values: Any, n_rows: int) -> Array | None:
    """Check sample weights, and scale them to at most 1 so that no sum overflows."""
    if values is None:
        return None
    if is_number(values):
        values = np.full(n_rows, values)
    weights = check_weights(values, n_rows, "sample_weight", "row")
    return weights / weights.max()


def check_distribution(values: Any, n_voters: int, name: str) -> Array:
    """Normalise the voters' weights to sum to 1. None is equal weights."""
    weights = np.ones(n_voters) if values is None else values
    weights = check_weights(weights, n_voters, name, "voter")
    weights /= weights.max()
    return weights / weights.sum()


def check_indicators(values: Any, name: str, hint: str = "") -> Array:
    """Turn an array of 0 and 1, of booleans, or of -1 and 1 into booleans."""
    array = as_numbers(values, name, hint)
    present = array == 1
    if (present | (array == 0)).all() or (present | (array == -1)).all():
        return present
    if not np.isfinite(array).all():
        raise ValueError(f"{name} contains NaN or infinity.")
    raise ValueError(
        f"{name} must hold only 0 and 1, or only -1 and 1; got {np.unique(array)[:5]}.{hint}"
    )


def check_table(votes: Any, y: Any, sample_weight: Any, n_classes: Any) -> VoteTable:
    """Check the arguments that `learn_weights` and `cbounds` share."""
    hint = " Encode labels as class codes 0, 1, ..., for instance with LabelEncoder."
    votes, y = as_numbers(votes, "votes", hint), as_numbers(y, "y", hint)
    if (votes.ndim, y.ndim) not in {(2, 1), (3, 1), (3, 2)} or len(votes) != len(y):
        raise ValueError(
            "votes must have shape (n_rows, n_voters) or (n_rows, n_voters, n_classes) with y of"
            " shape (n_rows,), or (n_rows, n_voters, n_labels) with y of shape (n_rows, n_labels);"
            f" got {votes.shape} and {y.shape}."
        )
    if votes.size == 0:
        raise ValueError(f"votes is empty: its shape is {votes.shape}.")
    if n_classes is not None and not (is_number(n_classes) and isinstance(n_classes, Integral)):
        raise ValueError(f"n_classes must be an integer or None; got {n_classes!r}.")
    if votes.ndim == 3 and n_classes not in (None, votes.shape[2]):
        raise ValueError(f"n_classes is {n_classes}, but votes has {votes.shape[2]} columns.")
    sample_weight = check_sample_weight(sample_weight, len(y))
    if y.ndim == 2:
        if y.shape[1] != votes.shape[2]:
            raise ValueError(f"y has {y.shape[1]} labels, but votes has {votes.shape[2]}.")
        return VoteTable(votes, check_indicators(y, "y"), sample_weight, y.shape[1])
    _check_whole(y, "y")
    n_classes = votes.shape[2] if votes.ndim == 3 else n_classes
    if n_classes is not None and n_classes < 2:
        raise ValueError(f"There must be at least 2 classes; got {n_classes}.")
    stray = y < 0 if n_classes is None else (y < 0) | (y >= n_classes)
    codes = y.astype(np.intp, copy=False)
    if stray.any():
        warn(
            f"{np.count_nonzero(stray)} rows of y have a code outside"
            f" 0..{'' if n_classes is None else n_classes - 1}. No voter can vote for it, so these"
            " rows count as errors."
        )
        codes = np.where(stray, -1, codes)
    return VoteTable(votes, codes, sample_weight, n_classes)


def _check_whole(codes: Array, name: str) -> None:
    if codes.dtype.kind != "f":
        return
    for rows in row_chunks(len(codes), codes[0].size):
        chunk = codes[rows]
        if not np.isfinite(chunk).all():
            raise ValueError(f"{name} contains NaN or infinity.")
        if (chunk != np.floor(chunk)).any():
            raise ValueError(
                f"{name} of {codes.ndim} dimension(s) must hold class codes, which are whole"
                " numbers; got continuous values."
            )


def _largest_code(votes: Array) -> int:
    """Check votes that are class codes, and return the largest."""
    _check_whole(votes, "votes")
    if votes.dtype.kind == "i":
        # Read as unsigned, a negative code is a huge one: one pass finds both ends.
        largest = int(votes.view(votes.dtype.str.replace("i", "u")).max())
        negative = largest > np.iinfo(votes.dtype).max
    else:
        largest, negative = int(votes.max()), bool(votes.min() < 0)
    if negative:
        raise ValueError(f"votes must hold class codes 0, 1, ...; got the negative {votes.min()}.")
    return largest
