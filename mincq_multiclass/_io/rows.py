"""Rows of X, which may be any container that the voters accept. X is never converted for them."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator
from sklearn.utils import Bunch, _safe_indexing, indexable
from sklearn.utils.validation import validate_data

from .._typing import Array
from .frames import column_names, is_arrow, is_dict, native, row_ids, select_columns, take_arrow
from .long import LongTable


def as_rows(X: Any) -> Any:
    """Unwrap a narwhals frame, and list what can be read only once. Anything else stays."""
    return list(X) if isinstance(X, Iterator) else native(X)


def in_fit_order(X: Any, fit_names: Array | None) -> Any:
    """Put a frame's columns in the order that they had in `fit`, and any new ones last.

    If some are missing, a new column may be one of them under another name, and keeps its place.
    """
    names = None if fit_names is None else column_names(X)
    if fit_names is None or names is None or len(set(names)) < len(names):
        return X
    given = set(names)
    known = set(fit_names)
    ordered = [name for name in fit_names if name in given]
    if known <= given:
        ordered += [name for name in names if name not in known]
    else:
        in_turn = iter(ordered)
        ordered = [next(in_turn) if name in known else name for name in names]
    return X if ordered == names else select_columns(X, ordered)


def is_empty(values: Any) -> bool:
    """Recognise a dict, a Series or a frame with no row, such as gold labels before the first."""
    return (is_dict(values) or row_ids(values) is not None) and len(values) == 0


def count_rows(X: Any) -> int:
    if type(X) is np.ndarray and X.ndim:
        return len(X)
    if is_dict(X):
        counts = {key: count_rows(value) for key, value in X.items()}
        if len(set(counts.values())) != 1:
            raise ValueError(
                f"X is a {type(X).__name__}, so its values must have the same number of rows;"
                f" got {counts}."
            )
        return counts.popitem()[1]
    shape = getattr(X, "shape", None)
    if shape is None and hasattr(X, "__len__") and not isinstance(X, str):
        return len(X)
    if shape is None:
        shape = np.asarray(X).shape
    if len(shape) == 0:
        raise ValueError(f"X must be a collection of rows; got the {type(X).__name__} {X!r}.")
    if not isinstance(shape[0], Integral):
        raise ValueError(
            f"X is a {type(X).__module__.partition('.')[0]} {type(X).__name__} that does not know"
            " its number of rows, so they cannot be split. Load it first, as with X.compute()."
        )
    return int(shape[0])


def check_same_rows(X: Any, y: Array) -> None:
    if count_rows(X) != len(y):
        raise ValueError(
            f"X and y have inconsistent numbers of samples: {count_rows(X)} and {len(y)}."
            + several_inputs_hint(X)
        )


def ids_of(X: Any) -> Any:
    """Return the pandas index of X, or of the first of its values that has one."""
    indexes = map(row_ids, X.values() if is_dict(X) else [X])
    return next((index for index in indexes if index is not None), None)


def check_same_ids(ids: Any, **others: Any) -> None:
    """Refuse values for each row whose index shares some of these ids, and ranks them otherwise."""
    for name, other in others.items():
        own = row_ids(other)
        if ids is None or own is None or len(own) != len(ids) or own.equals(ids):
            continue
        if own.nlevels != ids.nlevels or not own.isin(ids).any():
            continue
        if not np.array_equal(own.factorize(sort=True)[0], ids.factorize(sort=True)[0]):
            raise ValueError(
                f"The index of {name} shares ids with that of X, but in another order. To match"
                f" the rows by id, pass {name}.loc[X.index]; by position, {name}.to_numpy()."
            )


def several_inputs_hint(X: Any) -> str:
    if isinstance(X, list | tuple) and all(hasattr(item, "shape") for item in X):
        return f" Each item of a {type(X).__name__} is one row; put several inputs in a dict."
    return ""


def sliceable(X: Any) -> Any:
    """Return X in a form whose rows can be taken: a sparse matrix becomes CSR."""
    if is_dict(X):
        return {key: sliceable(value) for key, value in X.items()}
    return indexable(X)[0]


class CountedDict(Bunch):
    """A dict of inputs with a shape, by which scikit-learn's splitters count its rows."""

    @property
    def shape(self) -> tuple[int]:
        return (count_rows(self),)


def for_splitter(X: Any) -> Any:
    if not is_dict(X):
        return sliceable(X)
    counted = CountedDict()
    counted.update(X)
    return counted


def take(X: Any, rows: slice | Array, columns: Array | None = None) -> Any:
    """Take rows by position, and for a precomputed kernel columns too."""
    if is_dict(X):
        taken = {key: take(value, rows) for key, value in X.items()}
        return type(X)(**taken) if hasattr(X, "__getattr__") else taken  # a Bunch stays one
    if isinstance(X, LongTable) or (
        isinstance(rows, slice) and (type(X) is np.ndarray or is_arrow(X))
    ):
        X = X[rows]
    elif is_arrow(X):  # which scikit-learn 1.6 cannot index
        X = take_arrow(X, rows)
    else:
        X = _safe_indexing(sliceable(X), rows)
    if columns is None:
        return X
    return _safe_indexing(np.asarray(X) if isinstance(X, list) else X, columns, axis=1)


def take_params(params: dict[str, Any], rows: Array, n_rows: int) -> dict[str, Any]:
    """Take rows of those fit parameters that have one value per row."""

    def per_row(value: Any) -> bool:
        listed = isinstance(value, list | tuple)
        if not (listed or issparse(value) or hasattr(value, "__array__")):
            return False
        return getattr(value, "shape", None) != () and count_rows(value) == n_rows

    return {key: take(value, rows) if per_row(value) else value for key, value in params.items()}


def describe_columns(X: Any) -> dict[str, Any]:
    """Return `n_features_in_` and `feature_names_in_`, where X has them."""
    if isinstance(X, LongTable):
        return {"n_features_in_": X.shape[1], "feature_names_in_": np.array(X.voter_names, object)}
    if is_dict(X):
        return {}
    probe = BaseEstimator()
    try:
        validate_data(probe, X, skip_check_array=True)
    except (TypeError, ValueError):  # column names of mixed types, which a voter may accept
        return {"n_features_in_": X.shape[1]}
    return vars(probe)
