"""Votes that are held in one array: the input of `learn_weights` and `cbounds`."""

from copy import copy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse

from .._chunks import row_chunks
from .._table.labelled import LabelledTable
from .._table.problems import MULTICLASS, MULTILABEL, Problem
from .._table.shares import checked_label_votes, normalise, take_voters
from .._table.table import VoteTable
from .._table.votes import Votes
from .._typing import Array
from .._validation import is_integer
from .._warnings import warn
from .frames import is_dict, row_ids
from .numbers import as_numbers, check_indicators, check_sample_weight
from .rows import check_same_ids

# Every class takes memory in every row, so one stray code could otherwise exhaust it.
MAX_CLASSES = 1_000_000

_STORED = (
    " For named voters, text labels or missing answers, give the predictions to either"
    " classifier with estimators='precomputed'."
)


def checked_votes(
    votes: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None, n_classes: int | None
) -> LabelledTable:
    """Check the arguments that `learn_weights` and `cbounds` share."""
    if is_dict(votes):
        raise ValueError(f"votes must be an array, not a {type(votes).__name__}.{_STORED}")
    check_same_ids(row_ids(votes), y=y, sample_weight=sample_weight)
    hint = " Encode labels as class codes 0, 1, ..., for instance with LabelEncoder." + _STORED
    array = as_numbers(votes, "votes", hint)
    target: Any = y if issparse(y) else as_numbers(y, "y", hint)
    _check_shapes(array.shape, target.shape, n_classes)
    weight = check_sample_weight(sample_weight, len(array))
    if target.ndim == 2:
        table = _ArrayTable(array, target.shape[1], MULTILABEL)
        return LabelledTable.of(table, check_indicators(target, "y"), weight)

    if array.ndim == 3:
        n_classes = array.shape[2]
    codes = _checked_truth(target, n_classes)
    if array.ndim == 2:
        n_classes = _count_classes(array, codes, n_classes)
    return LabelledTable.of(_ArrayTable(array, int(n_classes or 0), MULTICLASS), codes, weight)


class _ArrayTable(VoteTable):
    """Votes in the user's array. Shares are checked as they are read."""

    def __init__(self, votes: Array, n_outputs: int, problem: Problem) -> None:
        super().__init__(len(votes), votes.shape[1], n_outputs, problem)
        self._values = votes
        self.needs_check = votes.ndim == 3

    @property
    def width(self) -> int:
        return self.n_voters * self._values[0, 0].size

    def block(self, rows: slice | Array, voter_indices: Array) -> Votes:
        values = take_voters(self._values[rows], voter_indices)
        if self.needs_check and self.problem is MULTILABEL:
            values = checked_label_votes(values)
        elif self.needs_check:
            values = normalise(values, slack=0.01)
        return self.problem.votes(values, self.n_outputs)

    def in_memory(self) -> VoteTable:
        """Check the votes once, and never again if they need no conversion."""
        if not self.needs_check:
            return self
        blocks = self.map(lambda table: table.votes().dense().values)
        table = copy(self)
        table.needs_check = not all(np.may_share_memory(own, self._values) for own in blocks)
        return table


def _count_classes(votes: Array, y: Array, n_classes: int | None) -> int:
    largest = _largest_code(votes)
    if n_classes is not None and largest >= n_classes:
        raise ValueError(f"votes has the class code {largest}, but n_classes is {n_classes}.")
    _check_limit(largest, "votes")
    return n_classes or max(largest + 1, int(y.max()) + 1, 2)


def _check_shapes(votes: tuple[int, ...], y: tuple[int, ...], n_classes: int | None) -> None:
    has_one_label = len(votes) == 3 and votes[2] <= 1
    if y[1:] == (1,) and len(votes) > 1 and not has_one_label:
        raise ValueError(
            f"y has one column, shape {y}, which would be a single label. For one class per row,"
            " pass y.ravel()." + _STORED
        )
    if (len(votes), len(y)) not in {(2, 1), (3, 1), (3, 2)} or votes[0] != y[0]:
        raise ValueError(
            "votes must have shape (n_rows, n_voters) or (n_rows, n_voters, n_classes) with y of"
            " shape (n_rows,), or (n_rows, n_voters, n_labels) with y of shape (n_rows, n_labels);"
            f" got {votes} and {y}."
        )
    if 0 in votes:
        raise ValueError(f"votes is empty: its shape is {votes}.")
    if n_classes is not None and not is_integer(n_classes):
        raise ValueError(f"n_classes must be an integer or None; got {n_classes!r}.")
    if len(votes) == 3 and n_classes not in (None, votes[2]):
        raise ValueError(f"n_classes is {n_classes}, but votes has {votes[2]} columns.")
    if len(y) == 2 and y[1] != votes[2]:
        raise ValueError(f"y has {y[1]} labels, but votes has {votes[2]}.")


def _checked_truth(y: Array, n_classes: int | None) -> Array:
    _check_whole(y, "y")
    if n_classes is None:
        _check_limit(int(y.max()), "y")
    elif not 2 <= n_classes <= MAX_CLASSES:
        raise ValueError(
            f"There must be at least 2 classes, and at most {MAX_CLASSES:,}; got {n_classes:,}."
        )
    stray = y < 0 if n_classes is None else (y < 0) | (y >= n_classes)
    if not stray.any():
        return y.astype(np.intp, copy=False)
    warn(
        f"{np.count_nonzero(stray)} rows of y have a code outside"
        f" 0..{'' if n_classes is None else n_classes - 1}. No voter can vote for it, so these"
        " rows count as errors."
    )
    codes = np.where(stray, 0, y).astype(np.intp)  # an unsigned y cannot hold -1
    codes[stray] = -1
    return codes


def _check_limit(code: int, name: str) -> None:
    if code >= MAX_CLASSES:
        raise ValueError(
            f"{name} has the class code {code:,}, and codes must be below {MAX_CLASSES:,}. Number"
            " the classes 0, 1, ..., for instance with LabelEncoder." + _STORED
        )


def _check_whole(codes: Array, name: str) -> None:
    if codes.dtype.kind != "f":
        return
    for rows in row_chunks(len(codes), codes[0].size):
        chunk = codes[rows]
        if not np.isfinite(chunk).all():
            raise ValueError(f"{name} contains NaN or infinity.")
        if (chunk != np.floor(chunk)).any():
            hint = _STORED if codes.ndim == 2 else ""
            raise ValueError(
                f"{name} of {codes.ndim} dimension(s) must hold class codes, which are whole"
                f" numbers; got continuous values.{hint}"
            )


def _largest_code(votes: Array) -> int:
    """Check votes that are class codes, and return the largest."""
    _check_whole(votes, "votes")
    if votes.dtype.kind == "i":
        # Read as unsigned, a negative code is a huge one: one pass finds both ends.
        largest = int(votes.view(votes.dtype.str.replace("i", "u")).max())
        negative = largest > np.iinfo(votes.dtype).max
    else:
        largest = int(votes.max())
        negative = bool(votes.min() < 0)
    if negative:
        raise ValueError(
            f"votes must hold class codes 0, 1, ...; got the negative {votes.min()}." + _STORED
        )
    return largest
