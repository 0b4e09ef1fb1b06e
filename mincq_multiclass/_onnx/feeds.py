"""Rows that `predict` takes, as the inputs of a graph."""

from typing import Any

import numpy as np
from onnx import ModelProto, helper
from scipy.sparse import issparse
from skl2onnx.common.data_types import FloatTensorType, StringTensorType

from .._io.frames import all_column_names, column_at, is_dict, to_array
from .._io.keys import is_missing
from .._messages import listed
from .._table.table import VoteTable
from .._typing import Array
from .._vote import Vote

InputTypes = list[tuple[str, Any]]  # skl2onnx's `initial_types`


def stored_shares(vote: Vote, X: Any) -> Array:
    """Read stored predictions as shares, (n, k, Q), with NaN for gaps and voters not called."""
    names = vote.reader.pool_names
    source = vote.read(X)
    shares = np.full((source.n_rows, len(names), source.n_outputs), np.nan)
    places = [names.index(name) for name in vote.pruned().names]
    shares[:, places] = source.gather(_shares_with_nan, source.n_voters * source.n_outputs)
    return shares


def input_types(X: Any, by_name: bool) -> InputTypes:
    """Declare one input, of float32 or text; or one for each column, if one will not do."""
    names = all_column_names(X)
    if names is None:
        array = _as_array(X)
        return [("X", _tensor_type(array)([None, *array.shape[1:]]))]
    columns = _columns(X)
    if dates := [name for name, own in zip(names, columns, strict=True) if _holds_dates(own)]:
        raise NotImplementedError(
            f"X holds dates or durations, which a graph cannot take, in the columns"
            f" {listed(dates)}. If the model does not read them, leave them out of X. If it does,"
            " turn them into numbers before fit."
        )
    kinds = [_tensor_type(column) for column in columns]
    if by_name or len(set(kinds)) > 1:
        return [(str(name), kind([None, 1])) for name, kind in zip(names, kinds, strict=True)]
    return [("X", kinds[0]([None, len(names)]))]


def feed(exported: ModelProto, types: InputTypes, X: Any) -> dict[str, Array]:
    """Turn X into the inputs of a graph with these types, whose names skl2onnx may have changed."""
    names = [str(name) for name in all_column_names(X) or []]
    if names and all(name in names for name, _ in types):
        columns = _columns(X)
        arrays = [columns[names.index(name)] for name, _ in types]
    elif len(types) == 1:
        arrays = [_as_array(X)]
    else:
        raise ValueError(
            f"initial_types has the inputs {listed(name for name, _ in types)}, so X must be"
            " a frame with those columns."
        )
    inputs = {}
    for own, array in zip(exported.graph.input, arrays, strict=True):
        tensor = own.type.tensor_type
        if array.ndim == 1 and len(tensor.shape.dim) == 2:
            array = array[:, None]
        inputs[own.name] = _cast(array, helper.tensor_dtype_to_np_dtype(tensor.elem_type))
    return inputs


def named_columns(X: Any) -> list[tuple[Any, Array]]:
    """List each column of X, with its name or else its position."""
    if names := all_column_names(X):
        return list(zip(names, _columns(X), strict=True))
    array = _as_array(X)
    return list(enumerate(array.reshape(len(array), -1).T))


def is_text(array: Array) -> bool:
    return array.dtype.kind in "OUT" and any(isinstance(cell, str) for cell in array.flat)


def _shares_with_nan(table: VoteTable) -> Array:
    votes = table.votes().dense()
    return (
        votes.shares() if votes.missing is None else np.where(votes.missing, np.nan, votes.shares())
    )


def _columns(frame: Any) -> list[Array]:
    return [to_array(column_at(frame, j)) for j in range(len(all_column_names(frame) or []))]


def _as_array(X: Any) -> Array:
    if is_dict(X):
        raise NotImplementedError("X is a dict, but a graph takes an array or a frame.")
    return X.toarray() if issparse(X) else to_array(X)


def _holds_dates(array: Array) -> bool:
    return array.dtype.kind in "mM"


def _tensor_type(array: Array) -> Any:
    if _holds_dates(array):
        raise NotImplementedError("X holds dates or durations, which a graph cannot take.")
    return StringTensorType if is_text(array) else FloatTensorType


def _cast(array: Array, dtype: np.dtype[Any]) -> Array:
    """Cast an array, in which a missing cell becomes NaN, or empty text."""
    as_text = dtype.kind == "O"
    if array.dtype.kind == "O" or as_text:
        cells = array.astype(object)
        gaps = np.vectorize(is_missing, otypes=[bool])(cells)
        array = np.where(gaps, "" if as_text else np.nan, cells)
    return array.astype(dtype)
