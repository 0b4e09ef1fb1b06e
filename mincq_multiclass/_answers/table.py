"""Reading X and y: the answers as they were written, which of them are equal, and which right."""

import reprlib
from collections.abc import Hashable, Iterable, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._frames import check_collected, to_cells, warn_if_misaligned
from .._stored.containers import Predictions, as_written, with_a_name
from .._stored.layout import Layout
from .._typing import Array
from .._validation import is_dict
from .._voters.rows import as_rows
from .._warnings import warn
from .keys import KeyOf, default_key, is_blank

_COLLECTIONS = list, Set, np.ndarray  # a tuple is one answer
_NO_RIGHT_ANSWER = "To say that no voter is right, give an empty list."
_REPR = reprlib.Repr()
_REPR.maxstring = _REPR.maxother = 80


@dataclass(frozen=True)
class Table:
    names: list[str]
    answers: Array  # (rows, voters), as they were written
    groups: Array  # (rows, voters): a row's equal answers share a number; −1 is no answer

    @property
    def answered(self) -> Array:
        return self.groups >= 0

    def silent_voters(self) -> list[str]:
        return [self.names[j] for j in np.flatnonzero(~self.answered.any(axis=0))]


@dataclass(frozen=True)
class GradedTable(Table):
    truths: list[list[Any]]  # each row's right answers, as they were written
    right: Array  # (rows, voters)

    def select(self, voter_indices: Array) -> "GradedTable":
        return GradedTable(
            names=[self.names[j] for j in voter_indices],
            answers=self.answers[:, voter_indices],
            groups=self.groups[:, voter_indices],
            truths=self.truths,
            right=self.right[:, voter_indices],
        )

    def without(self, names: list[str]) -> "GradedTable":
        unwanted = set(names)
        return self.select(np.flatnonzero([name not in unwanted for name in self.names]))

    def mismatch(self) -> str:
        """What to say if no answer is right."""
        has_truth = np.array([bool(truth) for truth in self.truths])
        pairs = np.argwhere(self.answered & has_truth[:, None])
        if len(pairs) == 0:
            return "No voter is ever right: no row has both an answer and a right answer in y."
        row, j = pairs[0]
        return (
            "No voter is ever right. The answers may need normalize, to make equal ones match:"
            f" on row {row}, voter {self.names[j]!r} gave {_shown(self.answers[row, j])}, and y"
            f" has {_shown(self.truths[row][0])}."
        )


def open_table(X: Any, y: Any, expected: Sequence[str] = ()) -> Predictions:
    """`expected` are the voters to assume if X is row dicts in which nobody answers."""
    warn_if_misaligned(X, y=y)
    X = with_a_name(as_rows(X), expected[0]) if expected else as_rows(X)
    if not isinstance(X, list | tuple) or not X:
        return Predictions(X)
    if all(isinstance(row, list | tuple | np.ndarray) for row in X):
        if len(set(map(len, X))) > 1:
            raise ValueError("The rows of X differ in length. Mark a missing answer with None.")
        X = np.array([to_cells(row) for row in X])  # NumPy alone would give them one type
    return Predictions(X)


def read_table(predictions: Predictions, layout: Layout, names: list[str], key_of: KeyOf) -> Table:
    """The answers of the voters `names`."""
    answers = _written_answers(predictions, layout, names, key_of)
    groups = np.empty(answers.shape, dtype=np.int32)
    for row, cells in enumerate(answers):
        groups[row], _ = _group(cells.tolist(), row, names, key_of)
    return Table(names, answers, groups)


def read_graded_table(
    predictions: Predictions, y: Any, layout: Layout, names: list[str], key_of: KeyOf
) -> GradedTable:
    """The same, with the truth."""
    answers = _written_answers(predictions, layout, names, key_of)
    targets = _rows_of(y)
    predictions.check_same_rows(len(answers), targets)
    truths = [list(item) if isinstance(item, _COLLECTIONS) else [item] for item in targets]
    groups = np.empty(answers.shape, dtype=np.int32)
    is_right_group = np.zeros((len(answers), len(names) + 1), dtype=bool)  # the last is for −1
    for row, cells in enumerate(answers):
        groups[row], group_of = _group(cells.tolist(), row, names, key_of)
        for key in _truth_keys(truths[row], row, key_of):
            if key in group_of:
                is_right_group[row, group_of[key]] = True
    right = np.take_along_axis(is_right_group, groups, axis=1)
    table = GradedTable(names, answers, groups, truths, right)
    _check_tuples(targets, table)
    return table


def _written_answers(
    predictions: Predictions, layout: Layout, names: list[str], key_of: KeyOf
) -> Array:
    outputs = predictions.outputs(layout.find_voters(predictions, names), as_written)
    if len(outputs[0].values) == 0:
        raise ValueError("X has 0 samples; at least one is required.")
    if key_of is not default_key:
        for name, output in zip(names, outputs, strict=True):
            _warn_if_integers_became_floats(name, output.values, key_of)
    return np.column_stack([output.values.astype(object, copy=False) for output in outputs])


def _warn_if_integers_became_floats(name: str, answers: Array, key_of: KeyOf) -> None:
    """One gap makes pandas hold integers as floats, which a `normalize` may read otherwise."""
    if not all(isinstance(answer, float) for answer in answers):
        return
    numbers = answers.astype(float)
    given = numbers[np.isfinite(numbers)]
    if not (0 < len(given) < len(numbers) and (given % 1 == 0).all()):
        return
    number = float(given[0])
    with suppress(ValueError):  # it is raised again, with the row, when the table is read
        if key_of(number) != key_of(int(number)):
            warn(
                f"Voter {name!r} has whole numbers that are held as floats, as happens to integers"
                f" with a gap, and normalize tells {number!r} from {int(number)!r}. Store them as"
                " text or as integers (in pandas, dtype='Int64')."
            )


def _group(
    answers: list[Any], row: int, names: list[str], key_of: KeyOf
) -> tuple[list[int], dict[Hashable, int]]:
    """Number one row's answers by the first voter that gave each. Also give each key's number."""
    group_of: dict[Hashable, int] = {None: -1}
    groups: list[int] = []
    for j, answer in enumerate(answers):
        try:
            groups.append(group_of.setdefault(key_of(answer), j))
        except ValueError as error:
            raise _unreadable(f"Voter {names[j]!r}", answer, row, error) from error
    return groups, group_of


def _rows_of(y: Any) -> Array:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    check_collected(y, "y")
    if is_dict(y) or isinstance(y, str | bytes | Set) or not _has_rows(y):
        raise ValueError(f"y must have a right answer for each row, in order; got {_shown(y)}.")
    cells = to_cells(list(y) if isinstance(y, Iterable) and not _is_array(y) else y)
    if cells.ndim > 2:
        raise ValueError(f"y must have one or two dimensions; got shape {cells.shape}.")
    if cells.shape[1:] == (1,):
        return cells[:, 0]
    return cells if cells.ndim == 1 else to_cells(list(cells))


def _has_rows(y: Any) -> bool:
    return getattr(y, "shape", None) != () and (isinstance(y, Iterable) or _is_array(y))


def _is_array(y: Any) -> bool:
    return hasattr(y, "__array__")


def _truth_keys(truths: Sequence[Any], row: int, key_of: KeyOf) -> list[Hashable]:
    keys = []
    for truth in truths:
        try:
            key = key_of(truth)
        except ValueError as error:
            raise _unreadable("y", truth, row, error) from error
        if key is not None:
            keys.append(key)
        elif is_blank(truth):
            raise ValueError(f"y is missing or blank on row {row}. {_NO_RIGHT_ANSWER}")
    if truths and not keys:
        raise ValueError(
            f"y has {_shown(truths[0])} on row {row}, for which normalize gave no answer."
            f" {_NO_RIGHT_ANSWER}"
        )
    return keys


def _check_tuples(targets: Array, table: GradedTable) -> None:
    """A tuple in y is one answer. If it never matches and no voter gives any, a list was meant."""
    rows = [row for row, target in enumerate(targets) if isinstance(target, tuple)]
    if not rows or table.right[rows].any() or not table.answered[rows].any():
        return
    if not any(isinstance(answer, tuple) for answer in table.answers.flat):
        warn(
            f"y has the tuple {_shown(targets[rows[0]])} on row {rows[0]}. A tuple is one answer,"
            " and no voter gives tuples. For several right answers, use a list or a set."
        )


def _unreadable(owner: str, answer: Any, row: int, error: ValueError) -> ValueError:
    return ValueError(f"{owner} has {_shown(answer)} on row {row}, but {error}")


def _shown(answer: Any) -> str:
    return _REPR.repr(answer)
