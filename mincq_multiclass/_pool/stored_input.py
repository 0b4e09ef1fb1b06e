"""Splitting stored predictions, in any container, into each voter's output."""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse

from .._typing import Array
from .._validation import is_dict
from .labels import is_missing
from .rows import column_names
from .voters import blame, check_unique

_SEQUENCES = list, tuple, np.ndarray


class Output(NamedTuple):
    values: Array  # (n,) or (n, columns); floats with NaN, or objects, where votes are missing
    columns: list[Any] | None  # their names


class Predictions:
    """The X of `estimators="precomputed"`. A voter's output is converted only when it is needed."""

    def __init__(self, X: Any) -> None:
        self.cube: Array | None = None  # X, if it is one array of (rows, voters, outputs)
        self._places: list[Any]  # where each voter stands in X
        names: list[Any] | None
        if is_dict(X):
            names = self._places = list(X)
        elif getattr(getattr(X, "columns", None), "nlevels", 1) > 1:
            names, self._places = _column_groups(X.columns)
        else:
            X = X if hasattr(X, "columns") else _as_table(X)
            names, self._places = column_names(X), list(range(X.shape[1]))
            self.cube = X if len(X.shape) == 3 else None
        if not self._places:
            raise ValueError("X holds no voter's predictions.")
        self.X, self.named = X, names is not None
        self.names = [f"x{j}" for j in self._places] if names is None else list(map(str, names))
        check_unique(self.names)

    def outputs(self, voters: list[int]) -> list[Output]:
        """The outputs of the voters at these positions, which must be for the same rows."""
        outputs, indexed = [], None
        for j in voters:
            with blame(self.names[j]):
                raw = self._raw(self._places[j])
                outputs.append(_as_output(raw))
                if len(outputs[-1].values) != len(outputs[0].values):
                    raise ValueError(
                        f"It has {len(outputs[-1].values)} rows, but {self.names[voters[0]]!r} has"
                        f" {len(outputs[0].values)}. Mark a missing vote with None or NaN."
                    )
                if hasattr(raw, "iloc"):
                    indexed = indexed or (self.names[j], raw.index)
                    if not raw.index.equals(indexed[1]):
                        raise ValueError(
                            f"Its index differs from that of {indexed[0]!r}, so their rows may not"
                            " be in the same order. Align them, or pass arrays."
                        )
        return outputs

    def _raw(self, place: Any) -> Any:
        X = self.X
        if is_dict(X):
            return X[place]
        if isinstance(X, np.ndarray):
            return X[:, place]
        if not hasattr(X, "iloc"):
            return X[self.names[place]]
        raw = X.iloc[:, place]
        return raw.droplevel(0, axis=1) if X.columns.nlevels > 1 else raw


def as_floats(values: Array) -> Array:
    """Convert votes to float64, with NaN for those that are missing."""
    if values.dtype == object:
        values = np.where(np.frompyfunc(is_missing, 1, 1)(values).astype(bool), np.nan, values)
    try:
        if values.dtype.kind not in "biufO":
            raise TypeError(f"Their dtype is {values.dtype}.")
        return np.ma.filled(values.astype(np.float64, copy=False), np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(f"Probabilities must be numbers. {error}") from error


def _column_groups(columns: Any) -> tuple[list[Any], list[Any]]:
    if columns.nlevels > 2:
        raise ValueError(
            f"X's columns must have two levels, (voter, class); got {columns.nlevels}."
        )
    groups: dict[Any, list[int]] = {}
    for i, name in enumerate(columns.get_level_values(0)):
        groups.setdefault(name, []).append(i)
    # A slice of a frame is no copy.
    return list(groups), [
        slice(g[0], g[-1] + 1) if g[-1] - g[0] < len(g) else g for g in groups.values()
    ]


def _as_table(X: Any) -> Array:
    if issparse(X):
        raise ValueError(
            "Stored predictions must be dense, as a sparse zero could be a class or no vote."
        )
    table = _as_array(X)
    if table.ndim not in (2, 3):
        ragged = " Its rows differ in length." * (table.ndim == 1 and _has_sequences(table))
        raise ValueError(
            "With estimators='precomputed', X must have shape (n_rows, n_voters) or (n_rows,"
            f" n_voters, n_outputs), or be a dict of each voter's output; got shape {table.shape}."
            + ragged
        )
    return table


def _as_array(values: Any) -> Array:
    """Convert without turning None, NaN or numbers into text."""
    if not isinstance(values, list | tuple):
        return values if isinstance(values, np.ma.MaskedArray) else np.asarray(values)
    if any(isinstance(item, np.ma.MaskedArray) for item in values):
        return np.ma.stack(values)
    try:
        array = np.asarray(values)
        return array if array.dtype.kind in "biuf" else np.asarray(values, dtype=object)
    except ValueError:
        lengths = {row.shape[:1] if hasattr(row, "shape") else _length(row) for row in values}
        if len(lengths) > 1:
            return np.fromiter(values, object, len(values))
        return np.array([np.fromiter(row, object, len(row)) for row in values])


def _length(row: Any) -> tuple[int, ...]:
    return (len(row),) if isinstance(row, _SEQUENCES) else ()


def _has_sequences(values: Array) -> bool:
    return values.dtype == object and any(issubclass(t, _SEQUENCES) for t in set(map(type, values)))


def _as_output(raw: Any) -> Output:
    if isinstance(raw, list | tuple) and raw and all(np.ndim(table) == 2 for table in raw):
        # scikit-learn's multi-label probabilities: a table of "absent" and "present" per label.
        if len({np.shape(table) for table in raw}) > 1 or np.shape(raw[0])[1] != 2:
            raise ValueError("Each label's table must have the same rows, and two columns.")
        raw = np.column_stack([np.asarray(table)[:, 1] for table in raw])
    values = raw.toarray() if issparse(raw) else _as_array(raw)
    if values.ndim not in (1, 2):
        raise ValueError(f"Its output must have one or two dimensions; got shape {values.shape}.")
    if values.ndim == 1 and _has_sequences(values):
        lengths = {_length(row) for row in values if not is_missing(row)}
        if len(lengths) > 1:
            raise ValueError("Its rows differ in length.")
        blank = np.full(lengths.pop(), np.nan)
        values = np.array([blank if is_missing(row) else row for row in values], dtype=object)
    if np.ma.is_masked(values) and (values.ndim == 1 or values.shape[1] == 1):
        values = np.where(np.ma.getmaskarray(values), np.array(None), np.asarray(values, object))
    if values.dtype == object and all(
        issubclass(kind, Real | np.bool_) or is_missing(example)
        for kind, example in {type(value): value for value in values.flat}.items()
    ):
        values = as_floats(values)
    return Output(values if np.ma.is_masked(values) else np.asarray(values), column_names(raw))
