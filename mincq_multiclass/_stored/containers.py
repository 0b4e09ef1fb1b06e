"""Splitting stored predictions, in any container, into each voter's output."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse

from .._frames import (
    by_name,
    check_collected,
    column_at,
    column_levels,
    column_names,
    has_large_integers,
    is_frame,
    is_pandas_series,
    may_be_rounded,
    row_index,
    struct_fields,
    to_array,
    to_cells,
)
from .._typing import Array
from .._validation import is_dict
from .._voters.labels import is_missing
from .._voters.voter import blame, check_unique
from .._warnings import warn
from .hints import NESTED_HINT, TAGS_HINT

ABSENT = -1  # the position of a voter that no row dict names
_SEQUENCES = list, tuple, np.ndarray


class Output(NamedTuple):
    """What one voter predicted."""

    values: Array  # (n,) or (n, columns); floats with NaN, or objects, where votes are missing
    columns: list[Hashable] | None  # the names of the columns
    title: Hashable = None  # the name of a Series

    @property
    def is_table(self) -> bool:
        return self.values.shape[1:] > (1,)


class Predictions:
    """The X of `estimators="precomputed"`. A voter's output is converted only when it is needed."""

    def __init__(self, X: Any) -> None:
        check_collected(X, "X")
        records = _fields_of_records(X)
        self.are_records = bool(records)  # then a voter that is left out abstains
        X = records or _fields_of(X) or X
        self.cube: Array | None = None  # X, if it is numbers of shape (rows, voters, outputs)
        self._places: list[Any]  # each voter's key in X
        names: list[Hashable] | None
        if is_dict(X):
            names = list(X)
            self._places = list(X)
        elif column_levels(X) > 1:
            names, self._places = _column_groups(X.columns)
        else:
            X = X if is_frame(X) else _as_table(X)
            names = column_names(X)
            self._places = list(range(X.shape[1]))
            if type(X) is np.ndarray and X.ndim == 3 and X.dtype.kind in "biuf":
                self.cube = X
        if not self._places:
            raise ValueError("X holds no voter's predictions.")
        self.X = X
        self.named = names is not None
        self.named_by_text = names is not None and all(isinstance(name, str) for name in names)
        self.names = [f"x{j}" for j in self._places] if names is None else list(map(str, names))
        check_unique(self.names)

    def check_same_rows(self, n_rows: int, y: Array) -> None:
        if n_rows != len(y):
            hint = " Rows come first in X, and voters second." if len(self.names) == len(y) else ""
            raise ValueError(
                f"X and y have inconsistent numbers of samples: voter {self.names[0]!r} has"
                f" {n_rows} rows, and y has {len(y)}.{hint}"
            )

    def outputs(
        self, places: Sequence[int], convert: Callable[[Any], Output] | None = None
    ) -> list[Output]:
        """The outputs of the voters at these positions, which must be for the same rows.

        Text is left as it is, and integers are exact at any size. `convert` replaces `as_output`.
        """
        convert = convert or as_output
        outputs = []
        first_index = None
        for j in places:
            if j == ABSENT:
                outputs.append(Output(np.full(len(self._raw(self._places[0])), np.nan), None))
                continue
            with blame(self.names[j]):
                raw = self._raw(self._places[j])
                outputs.append(convert(raw))
                if len(outputs[-1].values) != len(outputs[0].values):
                    raise ValueError(
                        f"It has {len(outputs[-1].values)} rows, but {self.names[places[0]]!r} has"
                        f" {len(outputs[0].values)}. Mark a missing vote with None or NaN."
                    )
                index = row_index(raw)
                if index is None:
                    continue
                if first_index is None:
                    first_index = index
                    first_name = self.names[j]
                if not index.equals(first_index):
                    raise ValueError(
                        f"Its index differs from that of {first_name!r}, so their rows may not"
                        " be in the same order. Align them, or pass arrays."
                    )
        return outputs

    def _raw(self, place: Any) -> Any:
        X = self.X
        if is_dict(X):
            return X[place]
        if isinstance(X, np.ndarray):
            return X[:, place]
        if column_levels(X) > 1:
            return X.iloc[:, place].droplevel(0, axis=1)
        return column_at(X, place)


def with_a_name(X: Any, voter: str) -> Any:
    """Row dicts that are all empty name no voter, and would not be recognised. Name this one."""
    if isinstance(X, list | tuple) and X and all(is_dict(row) and not row for row in X):
        return [{voter: None}] * len(X)
    return X


def as_output(raw: Any) -> Output:
    """Convert one voter's output to an array, and keep its names."""
    if fields := _fields_of(raw):
        columns = [_as_array(column) for column in fields.values()]
        if len({column.shape for column in columns}) > 1 or columns[0].ndim != 1:
            hint = NESTED_HINT if columns[0].ndim == 0 else ""
            raise ValueError("Each field of its output must hold one value for each row." + hint)
        table = np.column_stack([column.astype(object) for column in columns])
        return Output(_without_objects(table), list(fields))
    if isinstance(raw, list | tuple) and raw and all(np.ndim(table) == 2 for table in raw):
        # scikit-learn's multi-label probabilities: a table of "absent" and "present" per label.
        if len({np.shape(table) for table in raw}) > 1 or np.shape(raw[0])[1] != 2:
            raise ValueError("Each label's table must have the same rows, and two columns.")
        tables = [by_name(table, [0, 1], "a label's table of absent and present") for table in raw]
        raw = np.column_stack([np.asarray(table)[:, 1] for table in tables])
    values = raw.toarray() if issparse(raw) else _as_array(raw)
    if values.ndim not in (1, 2):
        raise ValueError(f"Its output must have one or two dimensions; got shape {values.shape}.")
    if values.ndim == 1 and _has_sequences(values):
        values = _stack_rows(values)
    if np.ma.is_masked(values) and values.dtype.kind in "biuf" and values.shape[1:] > (1,):
        values = np.ma.filled(values.astype(np.float64), np.nan)
    elif np.ma.is_masked(values):
        values = np.where(np.ma.getmaskarray(values), np.array(None), np.asarray(values, object))
    title = getattr(raw, "name", None) if values.ndim == 1 else None
    return Output(_without_objects(np.asarray(values)), column_names(raw), title)


def as_written(raw: Any) -> Output:
    """One voter's free-text answers, as objects that are just what it wrote."""
    if is_dict(raw):
        raise ValueError("It must have one answer for each row, and has a dict." + NESTED_HINT)
    cells = to_cells(raw)
    if cells.ndim == 0 or cells.shape[1:] not in {(), (1,)}:
        raise ValueError(f"It must have one answer for each row; got shape {cells.shape}.")
    if _may_hold_rounded_integers(raw):
        warn(
            "A voter's answers are floats with gaps, and some are integers so large that they may"
            " have been rounded. Store them as integers (in pandas, dtype='Int64') or as text."
        )
    return Output(cells.reshape(-1), None)


def _may_hold_rounded_integers(raw: Any) -> bool:
    """pandas turns a column of 64-bit integers into floats if it has a gap."""
    dtype = getattr(raw, "dtype", None)
    if not isinstance(dtype, np.dtype) or dtype != np.float64:
        return False
    values = np.asarray(raw)
    return bool(np.isnan(values).any()) and may_be_rounded(values[np.abs(values) < 2.0**64])


def _fields_of(values: Any) -> dict[Hashable, Any] | None:
    """The columns of a dict, of a struct or of a list of row dicts; None for anything else."""
    if is_dict(values):
        return dict(values)
    if isinstance(values, np.ndarray) and values.dtype.names:
        return {name: values[name] for name in values.dtype.names}
    return struct_fields(values) or _fields_of_records(values)


def _fields_of_records(values: Any) -> dict[Hashable, Any] | None:
    """The columns of a list of row dicts, with None where a row lacks a key."""
    dtype = getattr(values, "dtype", None)
    if (
        is_dict(values)
        or struct_fields(values)
        or is_frame(values)
        or issparse(values)
        or getattr(values, "ndim", 1) != 1
    ):
        return None
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return None
    rows = values if isinstance(values, list | tuple) else np.atleast_1d(to_array(values))
    first = next((row for row in rows if not is_missing(row)), None)
    if not _is_record(first):
        return None
    if not all(_is_record(row) or is_missing(row) for row in rows):
        raise ValueError("Some rows are dicts, and others are not.")
    records = [dict(row) if _is_record(row) else {} for row in rows]
    names = dict.fromkeys(name for record in records for name in record)
    return {name: [record.get(name) for record in records] for name in names}


def _is_record(row: Any) -> bool:
    """A dict, or a row of a pandas frame whose columns have names."""
    if is_pandas_series(row):
        return all(isinstance(name, str) for name in row.index)
    return isinstance(row, Mapping)


def _stack_rows(rows: Array) -> Array:
    lengths = {_length(row) for row in rows if not is_missing(row)}
    if len(lengths) > 1:
        raise ValueError("Its rows differ in length." + TAGS_HINT)
    blank = np.full(lengths.pop(), np.nan)
    return np.array([blank if is_missing(row) else row for row in rows], dtype=object)


def _without_objects(values: Array) -> Array:
    """Turn objects that are all numbers or missing into floats, unless that rounds an integer."""
    if values.dtype != object:
        return values
    examples = {type(value): value for value in values.flat}.values()
    if any(isinstance(example, Mapping) for example in examples):
        raise ValueError(
            "Its rows hold lists of dicts. Give each row one dict, from label to probability."
        )
    if not all(isinstance(example, Real | np.bool_) or is_missing(example) for example in examples):
        return values
    missing = np.vectorize(is_missing, otypes=[bool])(values)
    if any(isinstance(example, Integral) for example in examples) and has_large_integers(values):
        return values
    return np.where(missing, np.nan, values).astype(np.float64)


def _column_groups(columns: Any) -> tuple[list[Hashable], list[Any]]:
    """The voters of a frame with (voter, class) columns, and where each one's columns are."""
    if columns.nlevels > 2:
        raise ValueError(
            f"X's columns must have two levels, (voter, class); got {columns.nlevels}."
        )
    groups: dict[Hashable, list[int]] = {}
    for i, name in enumerate(columns.get_level_values(0)):
        groups.setdefault(name, []).append(i)
    places: list[slice | list[int]] = []
    for group in groups.values():
        are_neighbours = group[-1] - group[0] < len(group)
        places.append(slice(group[0], group[-1] + 1) if are_neighbours else group)  # no copy
    return list(groups), places


def _as_table(X: Any) -> Array:
    if issparse(X):
        raise ValueError(
            "Stored predictions must be dense, as a sparse zero could be a class or no vote."
        )
    table = _as_array(X)
    if table.ndim in (2, 3):
        return table
    message = (
        "As it holds stored predictions, X must have shape (n_rows, n_voters) or (n_rows,"
        f" n_voters, n_outputs), or be a dict of each voter's output; got shape {table.shape}."
    )
    if table.ndim == 1 and _has_sequences(table):
        message += " Its rows differ in length."
    raise ValueError(message)


def _as_array(values: Any) -> Array:
    """Convert without turning None, NaN or numbers into text."""
    if not isinstance(values, list | tuple):
        return values if isinstance(values, np.ma.MaskedArray) else to_array(values)
    if any(isinstance(item, np.ma.MaskedArray) for item in values):
        return np.ma.stack(values)
    try:
        array = np.asarray(values)
        is_exact = array.dtype.kind in "biuf" and not may_be_rounded(array)
        return array if is_exact else np.asarray(values, dtype=object)
    except ValueError:
        lengths = {row.shape[:1] if hasattr(row, "shape") else _length(row) for row in values}
        if len(lengths) > 1:
            return np.fromiter(values, object, len(values))
        return np.array([np.fromiter(row, object, len(row)) for row in values])


def _length(row: Any) -> tuple[int, ...]:
    return (len(row),) if isinstance(row, _SEQUENCES) else ()


def _has_sequences(values: Array) -> bool:
    return values.dtype == object and any(issubclass(t, _SEQUENCES) for t in set(map(type, values)))
