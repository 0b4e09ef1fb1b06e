"""Reading y and the rows' weights, for the rows of X."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import issparse

from .._messages import listed
from .._table.targets import Targets
from .._typing import Array
from .classes import target_cells
from .frames import is_default, is_dict, row_ids, to_array
from .labels import Coding
from .long import LongTable, check_item_order, exact_ids
from .numbers import check_sample_weight
from .rows import check_same_ids, check_same_rows, count_rows, ids_of
from .vocabulary import missing_cells


def targets_by_id(coding: Coding, X: Any, y: Any, sample_weight: Any = None) -> Targets:
    """Read the truth of stored votes. A row whose label is missing or left out has none."""
    targets = coding.read(y)
    rows = joined_rows(X, y, "y")
    if rows is not None:
        targets = _scattered(targets, rows, X)
    return with_weights(targets, X, sample_weight)


def no_targets(coding: Coding, n_rows: int) -> Targets:
    shape = coding.y_shape(n_rows)
    return Targets(np.zeros(shape, bool if shape[1:] else np.intp), None, np.zeros(shape, bool))


def with_weights(targets: Targets, X: Any, sample_weight: Any) -> Targets:
    rows = joined_rows(X, sample_weight, "sample_weight")
    if rows is not None:
        if not np.array_equal(np.sort(rows), np.arange(len(targets))):
            raise ValueError("sample_weight must have one value for each row of X.")
        values = list(sample_weight.values()) if is_dict(sample_weight) else sample_weight
        sample_weight = to_array(values)[np.argsort(rows)]
    return replace(targets, weight=check_sample_weight(sample_weight, len(targets)))


def targets_by_position(coding: Coding, X: Any, y: Any, sample_weight: Any = None) -> Targets:
    """Read the truth for live voters, which go by position, and need every label."""
    if is_dict(y):
        raise ValueError("y must have a label for each row of X, in order; got a dict.")
    targets = coding.read(y)
    if targets.is_labelled is not None and not issparse(y) and missing_cells(target_cells(y)).any():
        raise ValueError(
            "y contains a missing value (None, NaN or blank). Live voters need a label for every"
            " row; only stored votes, with estimators='precomputed', can do without."
        )
    check_same_rows(X, targets.y)
    return replace(targets, weight=check_sample_weight(sample_weight, len(targets)))


def joined_rows(X: Any, values: Any, name: str) -> Array | None:
    """Find the row of X for each of some values that have ids. None means that they go in order."""
    is_long = isinstance(X, LongTable)
    ids = X.item_ids if is_long else ids_of(X)
    own = list(values) if is_dict(values) else row_ids(values)
    if is_dict(values) and ids is None:
        raise ValueError(f"{name} is a dict by id, but the rows of X have no ids. Pass a list.")
    if is_long and name == "y" and (own is None or is_default(own)):
        check_item_order(X, values)
    if own is None or ids is None:
        return None
    if is_default(own) and len(own) < len(ids):
        raise ValueError(
            f"{name} has {len(own)} rows, and X has {len(ids)}, so they are joined by id. But its"
            f" index is just 0, 1, 2, ..., which may be no ids at all. Give it the ids with"
            f" set_index; or, if those numbers are the ids, pass {name}.reindex(all the ids of X)."
        )
    if is_long and is_default(own):
        return None
    if not (is_long or is_dict(values) or len(own) < len(ids)):
        check_same_ids(ids, **{name: values})
        return None

    ids = exact_ids(ids)
    own = exact_ids(own)
    if own == ids:
        return None
    rows = {id_: row for row, id_ in enumerate(ids)}
    if len(rows) < len(ids):
        repeated = [id_ for id_, count in Counter(ids).items() if count > 1]
        raise ValueError(f"X repeats the ids {listed(repeated)}, so {name} cannot be joined to it.")
    if unknown := [id_ for id_ in own if id_ not in rows]:
        raise ValueError(
            f"{name} has the ids {listed(unknown)}, which X lacks. Its ids are such as"
            f" {ids[:3]}, and must match exactly. To leave out the others, or for a search, which"
            f" splits by position, pass {name}.reindex(all the ids of X)."
        )
    return np.array([rows[id_] for id_ in own])


def refuse_two_labels(X: Any, row: int) -> None:
    ids = X.item_ids if isinstance(X, LongTable) else ids_of(X)
    raise ValueError(f"y has two different labels for the item {exact_ids(ids)[row]!r}. Keep one.")


def _scattered(targets: Targets, rows: Array, X: Any) -> Targets:
    """Put each label at its row of X. An id may recur only with the same label."""
    shape = count_rows(X), *targets.y.shape[1:]
    is_given = (
        np.ones(targets.y.shape, bool) if targets.is_labelled is None else targets.is_labelled
    )
    given = np.nonzero(is_given)
    cells = rows[given[0]], *given[1:]
    y = np.zeros(shape, targets.y.dtype)
    y[cells] = targets.y[given]
    differs = y[cells] != targets.y[given]
    if differs.any():
        refuse_two_labels(X, cells[0][differs.argmax()])
    is_labelled = np.zeros(shape, bool)
    is_labelled[cells] = True
    return Targets(y, None, None if is_labelled.all() else is_labelled)
