"""Names, ids and cells of frames and columns, whichever library they come from.

Frames are read through narwhals, so users need only the library that they use. narwhals has no
counterpart of pandas' index, its levels and its repeated names, so those are read from pandas.
"""

from collections.abc import Hashable, Mapping
from numbers import Integral
from typing import Any

import narwhals as nw
import numpy as np
from narwhals import dependencies
from scipy.sparse import issparse

from .._typing import Array

_PLAIN = np.ndarray, list, tuple, dict, str, type(None)


def native(values: Any) -> Any:
    """Take a frame or a column out of narwhals' wrapper. Anything else stays as it is."""
    is_wrapped = isinstance(values, nw.DataFrame | nw.LazyFrame | nw.Series)
    return values.to_native() if is_wrapped else values


def collected(values: Any, name: str) -> Any:
    """Return a frame whose cells can be read, or refuse a query that has not been run."""
    values = native(values)
    if dependencies.is_polars_lazyframe(values):
        raise ValueError(f"{name} is a lazy frame, which has no rows yet. Pass {name}.collect().")
    is_dask = bool(dependencies.is_dask_dataframe(values))
    return values.compute() if is_dask else values


def is_dict(value: object) -> bool:
    """Recognise a mapping, but not a sparse matrix in the DOK format, which is one too."""
    return isinstance(value, Mapping) and not issparse(value)


def is_series(values: Any) -> bool:
    """Recognise a column whose cells have ids, which only pandas and its copies have."""
    return not isinstance(values, _PLAIN) and dependencies.is_pandas_like_series(native(values))


def is_arrow(values: Any) -> bool:
    pa = dependencies.get_pyarrow()
    return pa is not None and isinstance(
        values, pa.Table | pa.RecordBatch | pa.Array | pa.ChunkedArray
    )


def row_ids(values: Any) -> Any:
    """Return the index of a pandas frame or Series, and None for anything else."""
    return native(values).index if is_series(values) or _is_pandas_frame(values) else None


def is_default(index: Any) -> bool:
    """Recognise pandas' own numbering 0, 1, 2, ..., which says no more than positions do."""
    return type(index).__name__ == "RangeIndex" and (index.start, index.step) == (0, 1)


def all_column_names(table: Any) -> list[Hashable] | None:
    """List the names of a frame's columns, or return None for what is no frame."""
    if _is_pandas_frame(table):
        return list(native(table).columns)
    frame = _wrapped(table)
    return list(frame.columns) if isinstance(frame, nw.DataFrame) else None


def column_names(table: Any) -> list[Hashable] | None:
    """List the names that the user gave to a frame's columns. Default numbers are none."""
    if _is_pandas_frame(table) and is_default(native(table).columns):
        return None
    return all_column_names(table)


def column_levels(table: Any) -> int:
    return native(table).columns.nlevels if _is_pandas_frame(table) else 1


def column_at(table: Any, position: int) -> Any:
    table = native(table)
    if _is_pandas_frame(table):
        return table.iloc[:, position]
    return table.column(position) if is_arrow(table) else table[:, position]


def select_columns(table: Any, names: list[Any]) -> Any:
    return table.select(names) if is_arrow(table) else table[names]


def frame_like(frame: Any, values: Array) -> Any:
    """Make a frame of the same library, and with the same column names, that holds other values."""
    columns = dict(zip(all_column_names(frame) or [], values.T, strict=True))
    backend = nw.get_native_namespace(_wrapped(frame))
    return nw.from_dict(columns, backend=backend).to_native()  # type: ignore[arg-type]


def take_arrow(values: Any, rows: Any) -> Any:
    """Take rows of pyarrow's containers. It cannot do so for views, which become plain text."""
    pa = dependencies.get_pyarrow()
    if not isinstance(values, pa.Table | pa.RecordBatch):
        return values.cast(pa.large_string() if _is_view(values) else values.type).take(rows)
    fields = [f.with_type(pa.large_string()) if _is_view(f) else f for f in values.schema]
    return values.cast(pa.schema(fields, values.schema.metadata)).take(rows)


def _is_view(column: Any) -> bool:
    return str(column.type) == "string_view"


def category_order(values: Any) -> list[Any] | None:
    """List the categories of an ordered categorical or of an enum, in the user's order."""
    column = _wrapped(values)
    if isinstance(column, nw.Series) and isinstance(column.dtype, nw.Enum):
        return list(column.dtype.categories)
    return None


def read_cells(values: Any) -> Array:
    """Convert to an array in which no cell has changed: no integer is rounded or made text.

    A missing cell is NaN, None or masked. Rows that differ in length become single cells.
    """
    if isinstance(values, list | tuple | range):
        return _list_cells(values)
    if isinstance(values, np.ndarray):
        return values.astype(object) if values.dtype.kind == "T" else values
    values = collected(values, "X")
    if issparse(values):
        return values.toarray()
    if _is_pandas_frame(values) and _has_one_numpy_type(native(values)):
        return np.asarray(native(values))
    if (names := all_column_names(values)) is not None:
        return side_by_side([read_cells(column_at(values, j)) for j in range(len(names))])
    has_numpy_type = isinstance(getattr(values, "dtype", None), np.dtype)
    column = None if has_numpy_type else _wrapped(values)
    return np.asarray(values) if column is None else _column_cells(column)


def to_array(values: Any) -> Array:
    """Convert to a plain array, with NaN or None in the place of a mask."""
    cells = read_cells(values)
    return to_objects(cells) if np.ma.is_masked(cells) else np.asarray(cells)


def to_objects(cells: Array) -> Array:
    """Turn cells into objects. A float32 keeps its type, and so its text; a masked cell is None."""
    if isinstance(cells, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(cells), np.array(None), to_objects(cells.data))
    if cells.dtype.kind in "mM" or (cells.dtype.kind == "f" and cells.dtype != np.float64):
        return np.fromiter(cells.flat, object, cells.size).reshape(cells.shape)
    return cells.astype(object, copy=False)


def as_cells(items: Any) -> Array:
    """Make each item of a list one cell, whatever it holds."""
    return np.fromiter(items, object, len(items))


def _list_cells(items: Any) -> Array:
    if any(isinstance(item, np.ma.MaskedArray) for item in items):
        return np.ma.stack(items)
    try:
        array = np.asarray(items)
    except ValueError:
        return as_cells(items)
    if array.dtype.kind in "biumM":
        return array
    if array.dtype.kind == "f" and not (np.abs(array) >= 2.0**53).any():
        return array
    objects = np.asarray(items, dtype=object)
    has_integers = any(isinstance(cell, Integral) for cell in objects.flat)
    return array if array.dtype.kind == "f" and not has_integers else objects


def _column_cells(column: Any) -> Array:
    dtype = column.dtype
    is_wide = dtype in (nw.Int128, nw.UInt128)
    if is_wide or not (dtype.is_integer() or dtype.is_float() or dtype == nw.Boolean):
        return as_cells(column.to_list())
    given = column.drop_nulls().to_numpy()
    if len(given) == len(column):
        return given
    cells = np.ma.MaskedArray(np.zeros(len(column), given.dtype), mask=True)
    cells[~column.is_null().to_numpy()] = given
    return cells.filled(np.nan) if dtype.is_float() else cells


def side_by_side(columns: list[Array]) -> Array:
    """Join columns of cells. They become objects, unless they are all of one kind."""
    if not columns:
        return np.empty((0, 0))
    kinds = {column.dtype.kind for column in columns}
    if len(kinds) > 1 or any(map(np.ma.is_masked, columns)):
        columns = [to_objects(column) for column in columns]
    return np.array(columns).T


def _is_pandas_frame(values: Any) -> bool:
    return not isinstance(values, _PLAIN) and dependencies.is_pandas_like_dataframe(native(values))


def _wrapped(values: Any) -> Any:
    """Wrap an eager frame or a column for narwhals. Anything else gives None."""
    if isinstance(values, _PLAIN):
        return None
    values = native(values)
    pd = dependencies.get_pandas()
    pa = dependencies.get_pyarrow()
    if pd is not None and isinstance(values, pd.Index | pd.api.extensions.ExtensionArray):
        values = pd.Series(values)
    elif pa is not None and isinstance(values, pa.Array):
        values = pa.chunked_array([values])
    elif pa is not None and isinstance(values, pa.RecordBatch):
        values = pa.Table.from_batches([values])
    wrapped = nw.from_native(values, allow_series=True, pass_through=True)
    return wrapped if isinstance(wrapped, nw.DataFrame | nw.Series) else None


def _has_one_numpy_type(frame: Any) -> bool:
    dtypes = set(frame.dtypes)
    return len(dtypes) == 1 and isinstance(dtypes.pop(), np.dtype)
