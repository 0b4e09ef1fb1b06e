"""The frames and columns of pandas, polars and pyarrow, recognised and read through narwhals.

None of the three is imported here, so users need only the one that they use. narwhals has no
counterpart of pandas' index, its levels and its repeated names, so those are read from pandas.
"""

import sys
from collections.abc import Hashable
from typing import Any

import narwhals
import narwhals.stable.v2 as nw
import numpy as np
from narwhals import dependencies

from ._names import Names, lenient_order_of, order_of, pair_alike, pair_names, warn_of_positions
from ._typing import Array
from ._warnings import warn

_PLAIN = np.ndarray, list, tuple, dict, str, type(None)
_NEVER_NATIVE = *_PLAIN, narwhals.DataFrame, narwhals.LazyFrame, narwhals.Series


def is_pandas(values: Any) -> bool:
    """Whether it is a frame or a Series of pandas, or of a library that copies pandas."""
    return is_pandas_series(values) or _is_pandas_frame(values)


def is_pandas_series(values: Any) -> bool:
    return _may_be_native(values) and dependencies.is_pandas_like_series(values)


def is_arrow(values: Any) -> bool:
    """Whether it is a table, a batch or a column of pyarrow."""
    pa = dependencies.get_pyarrow()
    return pa is not None and isinstance(
        values, pa.Table | pa.RecordBatch | pa.Array | pa.ChunkedArray
    )


def is_frame(values: Any) -> bool:
    return all_column_names(values) is not None


def check_collected(values: Any, name: str) -> None:
    if _may_be_native(values) and dependencies.is_polars_lazyframe(values):
        raise ValueError(f"{name} is a lazy frame, which has no rows yet. Pass {name}.collect().")


def row_index(values: Any) -> Any:
    """The index of a pandas frame or Series. Anything else has none."""
    return values.index if is_pandas(values) else None


def has_default_index(values: Any) -> bool:
    """Whether the rows have no names but their positions."""
    index = row_index(values)
    if index is None:
        return True
    return type(index).__name__ == "RangeIndex" and (index.start, index.step) == (0, 1)


def all_column_names(table: Any) -> list[Hashable] | None:
    """The names of a frame's columns, or None for what is no frame."""
    if _has_pandas_columns(table):
        return list(table.columns)
    if _is_arrow_frame(table):
        return list(table.column_names)
    frame = _as_frame(table)
    return None if frame is None else list(frame.columns)


def column_names(table: Any) -> list[Hashable] | None:
    """The same, unless they are pandas' default numbers, which say no more than positions do."""
    names = all_column_names(table)
    is_range = _has_pandas_columns(table) and type(table.columns).__name__ == "RangeIndex"
    if names and is_range and names == list(range(len(names))):
        return None
    return names


def column_levels(table: Any) -> int:
    """How many levels the names of the columns have. Only pandas allows more than one."""
    return table.columns.nlevels if _has_pandas_columns(table) else 1


def column_at(table: Any, position: int) -> Any:
    """A frame's column, in its own type and with its nulls."""
    if _has_pandas_columns(table):
        return table.iloc[:, position]
    if _may_be_native(table) and dependencies.is_polars_dataframe(table):
        return table.to_series(position)  # narwhals would list all the names for each column
    if is_arrow(table):
        return table.column(position)
    frame = _as_frame(table)
    return frame.get_column(frame.columns[position]).to_native()


def select_columns(table: Any, names: list[Any]) -> Any:
    return table.select(names) if is_arrow(table) else table[names]


def struct_fields(values: Any) -> dict[Hashable, Any] | None:
    """The fields of a polars struct column, each as a column; None for anything else."""
    if not (_may_be_native(values) and dependencies.is_polars_series(values)):
        return None
    column = nw.from_native(values, series_only=True)
    if not isinstance(column.dtype, nw.Struct):
        return None
    names = [field.name for field in column.dtype.fields]
    return {name: column.struct.field(name).to_native() for name in names}


def categories_of(values: Any) -> list[Hashable] | None:
    """The categories of a pandas categorical or a polars enum, in the order that the user gave."""
    pd = dependencies.get_pandas()
    if pd is not None and isinstance(getattr(values, "dtype", None), pd.CategoricalDtype):
        return list(values.dtype.categories.tolist())
    column = _as_column(values)
    if column is not None and isinstance(column.dtype, nw.Enum):
        return list(column.dtype.categories)
    return None


def to_array(values: Any) -> Array:
    """Convert as `np.asarray` does, but keep the nulls and large integers that it would lose."""
    array = _with_nulls(values)
    if isinstance(values, np.ndarray) or not may_be_rounded(array):
        return array
    if names := all_column_names(values):
        objects = np.column_stack([_objects(column_at(values, j)) for j in range(len(names))])
    else:
        objects = _objects(values)
    return objects if has_large_integers(objects) else array


def to_cells(values: Any) -> Array:
    """The cells as objects, each as it was written: no integer or boolean becomes a float.

    Each item of a list is one cell, whatever it holds. A float32 keeps its type, and so its text.
    """
    if isinstance(values, list | tuple):
        return np.fromiter(values, object, len(values))
    if names := all_column_names(values):
        return np.column_stack([to_cells(column_at(values, j)) for j in range(len(names))])
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.array(None), to_cells(values.data))
    array = to_array(values)
    kind = array.dtype.kind
    may_be_recast = kind in "mM" or (kind == "f" and np.isnan(array).any())
    if may_be_recast and not isinstance(values, np.ndarray):
        objects = _objects(values)
        if kind != "f" or any(isinstance(item, int | np.integer) for item in objects.flat):
            return objects
    if kind in "mM" or (kind == "f" and array.dtype != np.float64):
        return np.fromiter(array.flat, object, array.size).reshape(array.shape)
    return array.astype(object, copy=False)


def has_large_integers(objects: Array) -> bool:
    """Whether float64 could round some of these objects."""
    return any(
        isinstance(item, int | np.integer) and abs(int(item)) >= 2**53 for item in objects.flat
    )


def may_be_rounded(array: Array) -> bool:
    """Whether it holds floats so large that several integers round to one of them."""
    if array.dtype.kind != "f":
        return False
    limit = 2.0 ** (np.finfo(array.dtype).nmant + 1)
    return bool((np.abs(array) >= limit).any())


def _objects(values: Any) -> Array:
    """The cells as Python's own objects."""
    pd = dependencies.get_pandas()
    if pd is not None and isinstance(
        values, pd.Series | pd.Index | pd.api.extensions.ExtensionArray
    ):
        values = list(values)
    elif is_arrow(values):
        values = values.to_pylist()
    elif (column := _as_column(values)) is not None:
        values = column.to_list()
    return np.array(values, dtype=object)


def _with_nulls(values: Any) -> Array:
    if _is_arrow_frame(values):
        columns = [to_array(column) for column in values.columns]
        if any(column.dtype == object for column in columns):
            columns = [column.astype(object) for column in columns]
        return np.column_stack(columns)
    if is_arrow(values) and dependencies.get_pyarrow().types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
    array = np.asarray(values)
    if array.dtype.kind == "T":  # NumPy's StringDType, which may have a null
        objects = array.astype(object)
        if not all(isinstance(value, str) for value in objects.flat):
            return objects
    return array


def in_order_of(values: Any, wanted: Names | None, owner: str) -> Any:
    """Put a pandas Series in the order of the wanted names. Anything else has no names."""
    if wanted is None or not is_pandas_series(values) or values.shape != (len(wanted),):
        return values
    names = list(values.index)
    pairing = pair_alike(names, wanted)
    is_numbered = values.index.dtype.kind in "iu" and (pairing.by_number or not pairing.is_complete)
    if is_numbered and values.index.is_monotonic_increasing:
        return values
    # The index of a sorted table is no name, and names that mostly fit may confirm the order.
    in_place = (pairing.positions < 0) | (pairing.positions == np.arange(len(names)))
    if is_numbered or (in_place.all() and not pairing.is_complete):
        warn_of_positions(names, wanted, owner)
        return values
    return values.iloc[order_of(names, wanted, owner)]


def by_name(output: Any, labels: Names | None, owner: str, meanings: Names | None = None) -> Any:
    """Put a model's output in the order of the labels, if it is a frame with a column for each.

    Where the labels are codes, the columns may also name their `meanings`.
    """
    names = column_names(output)
    if names is None or labels is None or len(names) != len(labels):
        return output
    pairing = pair_names(names, labels)
    texts = [str(label) for label in labels]
    if not pairing.is_complete or (pairing.by_number and texts != sorted(texts)):
        pairing = pair_alike(names, labels)  # the columns of a multi-label y may be decorated too
    if meanings is not None and pairing.is_empty:
        labels = meanings
        pairing = pair_names(names, labels)
    return to_array(output)[:, lenient_order_of(names, labels, pairing, owner)]


def warn_if_misaligned(X: Any, **others: Any) -> None:
    """Warn if a pandas index holds the same ids as that of X, but in another order."""
    tables = X.values() if isinstance(X, dict) else [X]
    index = next((table.index for table in tables if is_pandas(table)), None)
    if index is None:
        return
    for name, other in others.items():
        if not is_pandas(other) or len(other) != len(index) or index.equals(other.index):
            continue
        if set(index) == set(other.index) and list(index) != list(other.index):
            warn(
                f"The index of {name} holds the same ids as that of X, in another order. Rows are"
                f" matched by position; to match them by id, reindex {name} like X."
            )


def _may_be_native(values: Any) -> bool:
    """A quick no for the commonest containers, and for those that narwhals has wrapped already."""
    return not isinstance(values, _NEVER_NATIVE)


def _is_pandas_frame(values: Any) -> bool:
    return _may_be_native(values) and dependencies.is_pandas_like_dataframe(values)


def _has_pandas_columns(values: Any) -> bool:
    """Dask's frames have pandas' columns too, though narwhals reads them only lazily."""
    dask = sys.modules.get("dask.dataframe")
    return _is_pandas_frame(values) or (dask is not None and isinstance(values, dask.DataFrame))


def _is_arrow_frame(values: Any) -> bool:
    pa = dependencies.get_pyarrow()
    return pa is not None and isinstance(values, pa.Table | pa.RecordBatch)


def _as_frame(values: Any) -> Any:
    if isinstance(values, _PLAIN) or is_pandas_series(values) or is_arrow(values):
        return None
    frame = nw.from_native(values, pass_through=True)
    return frame if isinstance(frame, narwhals.DataFrame | narwhals.LazyFrame) else None


def _as_column(values: Any) -> Any:
    if isinstance(values, _PLAIN) or is_frame(values):
        return None
    column = nw.from_native(values, allow_series=True, pass_through=True)
    return column if isinstance(column, narwhals.Series) else None
