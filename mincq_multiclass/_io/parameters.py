"""Reading the parameters that have a value for each voter, class or label."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from .._messages import listed
from .._typing import Array
from .classes import ClassCoding
from .frames import all_column_names, column_names, is_default, is_series, row_ids, to_array
from .labels import LabelCoding
from .names import Names, pair_columns, voter_key
from .numbers import as_numbers
from .vocabulary import Vocabulary


def as_mapping(values: Any) -> dict[Hashable, Any] | None:
    """Return a dict or a pandas Series as a dict. Anything else gives None."""
    return dict(values) if isinstance(values, Mapping) or is_series(values) else None


def position_of(label: Any, labels: Names) -> int | None:
    """Find a label by the one key."""
    code = Vocabulary(labels).code(label) if isinstance(label, Hashable) else -1
    return code if 0 <= code < len(labels) else None


def in_voter_order(values: Any, voters: Names | None, owner: str) -> Any:
    """Put a pandas Series in the order of the voters. Anything else has no names."""
    if voters is None or not is_series(values) or len(values) != len(voters):
        return values
    index = row_ids(values)
    for spell in str, voter_key:
        places = {spell(name): place for place, name in enumerate(index)}
        if len(places) == len(voters) and places.keys() == set(map(spell, voters)):
            return to_array(values)[[places[spell(name)] for name in voters]]
    if index.dtype.kind in "iu" and index.is_monotonic_increasing:
        return values
    raise ValueError(
        f"{owner} is matched by name, so its index must be the voters {listed(voters)}; got"
        f" {listed(index)}. Rename them, or pass {owner}.to_numpy() to go by position."
    )


def in_label_order_by_index(values: Any, coding: LabelCoding, owner: str) -> Any:
    """Put a pandas Series in the order of the labels. Anything else has no names."""
    if not is_series(values) or is_default(row_ids(values)) or len(values) != len(coding.classes):
        return values
    return to_array(values)[np.argsort(coding.pair(list(row_ids(values)), owner).codes)]


def read_costs(matrix: Any, coding: ClassCoding) -> Array:
    """Read the cost of each outcome, (Q, Q), with both axes in the order of the classes."""
    hint = " Put the true classes in the index of a frame."
    costs = as_numbers(matrix, "decision", hint).astype(np.float64)
    labels = coding.labels
    if costs.shape != (len(labels), len(labels)):
        raise ValueError(
            f"decision must have a row and a column for each of the {len(labels)} classes"
            f" {listed(labels)}; got shape {costs.shape}."
        )
    if not np.isfinite(costs).all():
        raise ValueError("decision must hold finite costs; it contains NaN or infinity.")

    index = row_ids(matrix) if all_column_names(matrix) else None
    rows = None if index is None or is_default(index) else list(index)
    orders = [_class_order(names, labels) for names in (rows, column_names(matrix)) if names]
    if len(orders) == 2:
        return costs[np.ix_(*orders)]
    if orders and (np.diff(orders[0]) < 0).any():
        raise ValueError(
            "decision names only its rows or only its columns, and not in the order of the classes"
            f" {listed(labels)}, so the order of the other side is unclear. Name both."
        )
    if not orders:
        coding.check_sorted("The matrix decision")
    return costs


def _class_order(names: Names, labels: Names) -> Array:
    pairing = pair_columns(names, labels)
    are_default_numbers = set(names) == set(range(len(labels)))
    if pairing is None or (pairing.by == "position" and not are_default_numbers):
        raise ValueError(
            "The rows and columns of decision are matched by label, and must be the classes"
            f" {listed(labels)} in some order; got {listed(names)}."
        )
    return np.argsort(pairing.codes)
