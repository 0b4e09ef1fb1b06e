"""Reading y and the rows' weights, for the rows of X."""

from dataclasses import replace
from typing import Any

from scipy.sparse import issparse

from .._table.targets import Targets
from .classes import target_cells
from .labels import Coding
from .numbers import check_sample_weight
from .rows import check_same_ids, check_same_rows, ids_of
from .vocabulary import missing_cells


def targets_by_id(coding: Coding, X: Any, y: Any, sample_weight: Any = None) -> Targets:
    """Read the truth of stored votes, whose ids, if they have any, must agree with those of y."""
    check_same_ids(ids_of(X), y=y, sample_weight=sample_weight)
    targets = coding.read(y)
    if targets.is_labelled is not None:
        raise _missing_label()
    return replace(targets, weight=check_sample_weight(sample_weight, len(targets)))


def targets_by_position(coding: Coding, X: Any, y: Any, sample_weight: Any = None) -> Targets:
    """Read the truth for live voters, which go by position, and need every label."""
    targets = coding.read(y)
    if targets.is_labelled is not None and not issparse(y) and missing_cells(target_cells(y)).any():
        raise _missing_label()
    check_same_rows(X, targets.y)
    return replace(targets, weight=check_sample_weight(sample_weight, len(targets)))


def _missing_label() -> ValueError:
    return ValueError("y contains a missing value (None, NaN or blank); every row needs a label.")
