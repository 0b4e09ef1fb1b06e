"""Splitting stored predictions, in any container, into the output of each voter."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence, Set
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse

from .._messages import blame
from .._typing import Array
from .frames import (
    all_column_names,
    as_cells,
    collected,
    column_at,
    column_levels,
    column_names,
    is_dict,
    is_series,
    read_cells,
    row_ids,
    side_by_side,
    to_objects,
)
from .keys import is_missing, label_key
from .long import LongTable, listed_votes
from .names import in_label_order
from .rows import as_rows

ABSENT = -1  # the position of a voter that X leaves out
COLLECTIONS = list, tuple, Set, np.ndarray
LONG_TABLE_HINT = (
    " If X is a long table, with a row for each vote, pass"
    " LongTable(X, item='task', voter='worker', vote='answer')."
)
_NESTED_HINT = (
    " If X is {voter: {row: answer}}, as DataFrame.to_dict() gives, pass pd.DataFrame(X); if it is"
    " {row: {voter: answer}}, pass pd.DataFrame.from_dict(X, orient='index')."
)


class Output(NamedTuple):
    """Predictions of one voter, as cells that are just what it wrote."""

    cells: Array  # (n,) or (n, columns)
    columns: list[Hashable] | None = None
    title: Hashable = None  # the name of a Series

    @property
    def is_table(self) -> bool:
        return self.cells.shape[1:] > (1,)


class WideTable:
    """An X with a column, or several, for each voter. Each is converted only when it is read.

    If `as_written`, each cell is one free-text answer, even where it holds several values.
    """

    def __init__(self, X: Any, as_written: bool = False) -> None:
        X = collected(as_rows(X), "X")
        self.long = X if isinstance(X, LongTable) else None
        self.records = _records(X)  # the rows, if they are dicts, which may leave voters out
        self.is_frame = all_column_names(X) is not None
        self.has_two_levels = column_levels(X) > 1
        self.cube: Array | None = None  # X, if it is numbers of shape (rows, voters, outputs)
        self.ids = row_ids(X) if self.long is None else self.long.item_ids
        self._convert = _written_answers if as_written else read_output
        self._raw: Callable[[int], Any]

        fields = _two_levels(X) if self.has_two_levels else _fields(X, self.records)
        if fields is not None:
            self.given_names: list[Hashable] | None = list(fields)
            self._raw = list(fields.values()).__getitem__
            n_voters = len(fields)
        elif self.long is not None:
            self.given_names = list(self.long.voter_names)
            self._raw = partial(_pivoted_column, self.long)
            n_voters = len(self.given_names)
        elif self.is_frame:
            self.given_names = column_names(X)
            self._raw = partial(column_at, X)
            n_voters = X.shape[1]
        else:
            cells = _table_cells(X, as_written)
            self.given_names = None
            self._raw = cells.swapaxes(0, 1).__getitem__
            n_voters = cells.shape[1]
            if type(cells) is np.ndarray and cells.ndim == 3 and cells.dtype.kind in "biuf":
                self.cube = cells

        self.names = list(map(str, self.given_names or [f"x{j}" for j in range(n_voters)]))
        if not self.names and self.records is None:
            raise ValueError("X holds no voter's predictions.")
        check_unique(self.names)

    def read(self, positions: Sequence[int]) -> list[Output]:
        """Convert the outputs of the voters at these positions, which must have the same rows."""
        outputs: dict[int, Output] = {}
        for j in positions:
            if j == ABSENT:
                continue
            with blame(self.names[j]):
                outputs[j] = self._checked(self._raw(j), next(iter(outputs.items()), None))
        n_rows = len(next(iter(outputs.values())).cells) if outputs else self.count_rows()
        _refuse_no_rows(n_rows)
        no_vote = Output(np.full(n_rows, np.nan)) if ABSENT in positions else None
        return [outputs.get(j) or no_vote for j in positions]  # type: ignore[misc]

    def count_rows(self) -> int:
        return len(self.records or self.long or self._convert(self._raw(0)).cells)

    def check_rows(self, n_rows: int, n_labels: int) -> None:
        _refuse_no_rows(n_rows)
        if n_rows != n_labels:
            hint = LONG_TABLE_HINT if n_rows > n_labels else ""
            if len(self.names) == n_labels:
                hint = " Rows come first in X, and voters second."
            raise ValueError(
                f"X and y have inconsistent numbers of samples: {n_rows} and {n_labels}.{hint}"
            )

    def _checked(self, raw: Any, first: tuple[int, Output] | None) -> Output:
        output = self._convert(raw)
        if first is not None and len(output.cells) != len(first[1].cells):
            raise ValueError(
                f"It has {len(output.cells)} rows, but {self.names[first[0]]!r} has"
                f" {len(first[1].cells)}. Mark a missing vote with None or NaN."
            )
        ids = None if self.is_frame else row_ids(raw)
        if self.ids is None:
            self.ids = ids
        if ids is not None and not ids.equals(self.ids):
            raise ValueError(
                "Its index differs from that of the voters before it, so their rows may not be in"
                " the same order. Align them, or pass arrays."
            )
        return output


def read_output(raw: Any) -> Output:
    """Convert one voter's output to cells, and keep its names."""
    if type(raw) is np.ndarray and raw.dtype.kind in "biufU" and raw.ndim in (1, 2):
        return Output(raw)  # as below, but quickly, for a single row of many voters
    raw = collected(raw, "Its output")
    if isinstance(raw, list | tuple) and raw and all(_is_matrix(table) for table in raw):
        return Output(side_by_side([_second_column(table) for table in raw]))
    is_plain = isinstance(raw, list | tuple) or is_dict(raw)
    cells = raw if is_plain else read_cells(raw)
    if fields := _fields(cells, _records(cells)):
        columns = [read_cells(column) for column in fields.values()]
        if len({column.shape for column in columns}) > 1 or columns[0].ndim != 1:
            hint = _NESTED_HINT if columns[0].ndim == 0 else ""
            raise ValueError("Each field of its output must hold one value for each row." + hint)
        return Output(side_by_side(columns), list(fields))

    cells = _stacked(read_cells(cells))
    if cells.ndim not in (1, 2):
        raise ValueError(f"Its output must have one or two dimensions; got shape {cells.shape}.")
    return Output(cells, column_names(raw), getattr(raw, "name", None))


def check_unique(names: list[str]) -> None:
    if repeated := sorted(name for name, count in Counter(names).items() if count > 1):
        raise ValueError(f"Voter names are not unique: {repeated}.")


def holds_collections(cells: Array) -> bool:
    kinds = set(map(type, cells.flat)) if cells.dtype == object else set()
    return any(issubclass(kind, COLLECTIONS) for kind in kinds)


def _written_answers(raw: Any) -> Output:
    if is_dict(raw):
        raise ValueError("It must have one answer for each row, and has a dict." + _NESTED_HINT)
    cells = as_cells(raw) if isinstance(raw, list | tuple) else read_cells(raw)
    if cells.ndim == 0 or cells.shape[1:] not in {(), (1,)}:
        raise ValueError(f"It must have one answer for each row; got shape {cells.shape}.")
    return Output(cells.reshape(-1))


def _records(values: Any) -> list[dict[Hashable, Any]] | None:
    """List the rows as dicts, if they are dicts, named tuples, or rows of a pandas frame."""
    if not isinstance(values, list | tuple):
        is_column = len(getattr(values, "shape", [0])) == 1 and not is_dict(values)
        values = read_cells(values) if is_column else np.empty(0)
        if values.dtype != object or values.ndim != 1:
            return None
    if _as_record(next((row for row in values if not is_missing(row)), None)) is None:
        return None
    records = [{} if is_missing(row) else _as_record(row) for row in values]
    if None in records:
        raise ValueError("Some rows are dicts, and others are not.")
    return [record for record in records if record is not None]


def _as_record(row: Any) -> dict[Hashable, Any] | None:
    if isinstance(row, tuple) and hasattr(row, "__match_args__"):  # a named tuple's fields
        return dict(zip(row.__match_args__, row, strict=True))
    has_names = is_series(row) and all(isinstance(name, str) for name in row_ids(row))
    return dict(row) if has_names or isinstance(row, Mapping) else None


def _fields(values: Any, records: list[dict[Hashable, Any]] | None) -> dict[Hashable, Any] | None:
    """Split a dict, a structured array or records by name, with None where a row lacks one."""
    if records is not None:
        names = dict.fromkeys(name for record in records for name in record)
        return {name: [record.get(name) for record in records] for name in names}
    if isinstance(values, np.ndarray) and values.dtype.names:
        return {name: values[name] for name in values.dtype.names}
    return dict(values) if is_dict(values) else None


def _pivoted_column(table: LongTable, voter: int) -> Array:
    """Give one voter's free-text answer to each item, or None."""
    votes = listed_votes(table)
    is_own = votes.voters == voter
    column = np.full(len(table), None)
    for item, answer in zip(votes.items[is_own], to_objects(votes.cells[is_own]), strict=True):
        if is_missing(answer):
            continue
        if column[item] is not None and label_key(column[item]) != label_key(answer):
            raise ValueError(
                f"It gave several answers to the item {table.item_ids[item]!r}. For free text, make"
                " each run a voter of its own."
            )
        column[item] = answer
    return column


def _two_levels(frame: Any) -> dict[Hashable, Any]:
    if column_levels(frame) > 2:
        raise ValueError("X's columns must have at most two levels, (voter, class).")
    voters = frame.columns.get_level_values(0)
    return {voter: frame.loc[:, voters == voter].droplevel(0, axis=1) for voter in voters.unique()}


def _table_cells(X: Any, as_written: bool) -> Array:
    if issparse(X):
        raise ValueError(
            "Stored predictions must be dense, as a sparse zero could be a class or no vote."
        )
    cells = as_cells(X) if as_written and isinstance(X, list | tuple) else read_cells(X)
    if cells.ndim == 1 and holds_collections(cells):
        if len({len(row) if isinstance(row, COLLECTIONS) else -1 for row in cells}) > 1:
            raise ValueError("The rows of X differ in length. Mark a missing vote with None.")
        return np.array([as_cells(row) for row in cells])
    if cells.ndim not in (2, 3):
        raise ValueError(
            "As it holds stored predictions, X must have shape (n_rows, n_voters) or (n_rows,"
            f" n_voters, n_outputs), or be a dict of each voter's output; got shape {cells.shape}."
        )
    return cells


def _stacked(cells: Array) -> Array:
    """Make a table of cells that all hold as many values, or are missing."""
    if cells.ndim != 1 or not holds_collections(cells):
        return cells
    given = [row for row in cells if not is_missing(row)]
    lengths = {len(row) if isinstance(row, list | tuple | np.ndarray) else 0 for row in given}
    if len(lengths) > 1 or lengths == {0}:
        return cells
    table = np.full((len(cells), lengths.pop()), None)
    table[[not is_missing(row) for row in cells]] = [as_cells(row) for row in given]
    return table


def _is_matrix(item: Any) -> bool:
    return len(getattr(item, "shape", ())) == 2


def _second_column(table: Any) -> Array:
    """Read one label's probabilities of absent and present, as scikit-learn gives them."""
    if table.shape[1] != 2:
        raise ValueError("Each label's table must have two columns.")
    return read_cells(in_label_order(table, [0, 1], "a label's table of absent and present"))[:, 1]


def _refuse_no_rows(n_rows: int) -> None:
    if n_rows == 0:
        raise ValueError("X has 0 samples; at least one is required.")
