"""What the frames and columns of pandas, polars and pyarrow say beside their values."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from ._names import Names, order_of, pair_alike, pair_names, warn_of_positions
from ._typing import Array
from ._warnings import warn


def is_arrow_table(table: Any) -> bool:
    return hasattr(table, "num_columns")


def all_column_names(table: Any) -> list[Hashable] | None:
    """The names of a frame's columns, or None for what is no frame."""
    names = getattr(table, "column_names" if is_arrow_table(table) else "columns", None)
    return None if names is None else list(names)


def column_names(table: Any) -> list[Hashable] | None:
    """The same, unless they are pandas' default numbers, which say no more than positions do."""
    names = all_column_names(table)
    if names and hasattr(table.columns, "step") and names == list(range(len(names))):
        return None
    return names


def to_array(values: Any) -> Array:
    """Convert as `np.asarray` does, but keep the nulls that it would lose."""
    if is_arrow_table(values):
        columns = [to_array(column) for column in values.columns]
        if any(column.dtype == object for column in columns):
            columns = [column.astype(object) for column in columns]
        return np.column_stack(columns)
    if hasattr(getattr(values, "type", None), "index_type"):  # a pyarrow dictionary
        values = values.cast(values.type.value_type)
    array = np.asarray(values)
    if hasattr(array.dtype, "na_object"):  # NumPy's StringDType
        objects = array.astype(object)
        if not all(isinstance(value, str) for value in objects.flat):
            return objects
    return array


def in_order_of(values: Any, wanted: Names | None, owner: str) -> Any:
    """Put a pandas Series in the order of the wanted names. Anything else has no names."""
    if wanted is None or not hasattr(values, "iloc") or values.shape != (len(wanted),):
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


def by_name(output: Any, labels: Names | None) -> Any:
    """Put a model's output in the order of the labels, if it is a frame whose columns name them."""
    names = column_names(output)
    if names is None or labels is None or len(names) != len(labels):
        return output
    pairing = pair_names(names, labels)
    if not pairing.is_complete or pairing.by_number:
        return output
    return to_array(output)[:, np.argsort(pairing.positions)]


def warn_if_misaligned(X: Any, **others: Any) -> None:
    """Warn if a pandas index holds the same ids as that of X, but in another order."""
    tables = X.values() if isinstance(X, dict) else [X]
    index = next((table.index for table in tables if hasattr(table, "iloc")), None)
    if index is None or not hasattr(index, "equals"):
        return
    for name, other in others.items():
        if not hasattr(other, "iloc") or len(other) != len(index) or index.equals(other.index):
            continue
        if set(index) == set(other.index) and list(index) != list(other.index):
            warn(
                f"The index of {name} holds the same ids as that of X, in another order. Rows are"
                f" matched by position; to match them by id, reindex {name} like X."
            )
