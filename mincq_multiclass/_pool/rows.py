"""Rows of X, which may be any container that the voters accept. X is never converted for them."""

import hashlib
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse
from sklearn.base import BaseEstimator
from sklearn.utils import _safe_indexing, indexable
from sklearn.utils.validation import validate_data

from .._chunks import Array

_FINGERPRINT_ROWS = 128


def count_rows(X: Any) -> int:
    shape = getattr(X, "shape", None)
    if shape is None:
        shape = (
            (len(X),) if hasattr(X, "__len__") and not isinstance(X, str) else np.asarray(X).shape
        )
    if len(shape) == 0:
        raise ValueError(f"X must be a collection of rows; got {X!r}.")
    return int(shape[0])


def check_same_rows(X: Any, y: Array) -> None:
    if count_rows(X) != len(y):
        raise ValueError(
            f"X and y have inconsistent numbers of samples: {count_rows(X)} and {len(y)}."
        )


def sliceable(X: Any) -> Any:
    """X itself, unless its rows cannot be taken as it is: a sparse matrix becomes CSR."""
    return indexable(X)[0]


def take(X: Any, rows: slice | Array, columns: Array | None = None) -> Any:
    """Take rows by position, and for a precomputed kernel columns too."""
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
    probe = BaseEstimator()
    try:
        validate_data(probe, X, skip_check_array=True)
    except (TypeError, ValueError):  # column names of mixed types, which a voter may accept
        return {"n_features_in_": X.shape[1]}
    return vars(probe)


def fingerprint(X: Any, y: Array) -> str:
    """A digest of all of y and of rows spread through X, the same in any container.

    Pickled models hold these digests, so the recipe must not change.
    """
    rows = np.unique(np.linspace(0, len(y) - 1, _FINGERPRINT_ROWS).astype(int))
    sample = take(X, rows)
    digest = hashlib.sha256(y.astype("?" if y.ndim == 2 else "<i8", copy=False).tobytes())
    try:
        with np.errstate(over="ignore"):
            if issparse(sample):
                cells = csr_array(sample, dtype="<f4", copy=True)
            else:
                cells = csr_array(np.asarray(sample, dtype="<f4").reshape(len(rows), -1))
    except (TypeError, ValueError, OverflowError):  # text, or other objects
        items = sample if isinstance(sample, list) else np.asarray(sample, dtype=object).tolist()
        digest.update(ascii(items).encode())
    else:
        cells.sum_duplicates()
        cells.eliminate_zeros()
        for values in cells.indptr, cells.indices, np.nan_to_num(cells.data):
            digest.update(values.astype("<f8").tobytes())
    return digest.hexdigest()
