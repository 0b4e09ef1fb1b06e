"""Reading a multi-label y: a matrix that says which labels each row has."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, TypeAlias

import numpy as np
from scipy.sparse import issparse

from .._messages import listed
from .._table.problems import MULTILABEL, Problem
from .._table.targets import Targets
from .._typing import Array
from .classes import TAGS_HINT, ClassCoding, target_cells
from .frames import all_column_names, column_names
from .names import Names, Pairing, pair_alike, pair_columns
from .numbers import check_indicators
from .vocabulary import missing_cells


@dataclass(frozen=True)
class LabelCoding:
    """Labels of a multi-label vote, and how a y marks them."""

    classes: Array  # their numbers, from 0
    names: list[Hashable] | None = None
    absent: int = 0  # what y holds where a row lacks a label: 0 or −1

    problem: ClassVar[Problem] = MULTILABEL

    @classmethod
    def of(cls, y: Any) -> "LabelCoding":
        if y is None:
            return cls(np.arange(0))
        targets, absent = _indicators(y)
        return cls(np.arange(targets.y.shape[1]), column_names(y), absent)

    @property
    def labels(self) -> list[Hashable]:
        return self.names or self.classes.tolist()

    def y_shape(self, n_rows: int) -> tuple[int, ...]:
        return n_rows, len(self.classes)

    def named_like(self, y: Any) -> "LabelCoding":
        """Give labels that have no names those of y. Names that number them are put in order."""
        names = column_names(y)
        if self.names is not None or names is None or len(names) != len(self.classes):
            return self
        pairing = pair_columns(names, self.labels)
        order = range(len(names)) if pairing is None else np.argsort(pairing.codes)
        return replace(self, names=[names[i] for i in order])

    def pair(self, names: Names, owner: str) -> Pairing:
        """Pair the names of some columns with the labels, or refuse them."""
        if self.names is None and pair_columns(names, self.labels) is None:
            raise ValueError(
                f"{owner} has the names {listed(names)}, but the labels have none. Give fit a y"
                " with named columns, or pass an array in the order of the labels."
            )
        return pair_alike(names, self.labels, owner)

    def read(self, y: Any) -> Targets:
        """Turn a y into booleans, with its columns in the order of the labels."""
        targets, _ = _indicators(y)
        if targets.y.shape[1] != len(self.classes):
            raise ValueError(
                f"y has {targets.y.shape[1]} labels; the model has {len(self.classes)}, which are"
                f" {listed(self.labels)}. Give y just those columns, with 0 for a label that it"
                " lacks; or fit again with a column in y for every label."
            )
        names = column_names(y)
        if names is None and set(all_column_names(y) or []) == set(self.labels):
            names = all_column_names(y)  # default numbers are names where the labels are such
        if names is None or names == self.names:
            return targets
        order = np.argsort(self.pair(names, "y").codes)
        is_labelled = None if targets.is_labelled is None else targets.is_labelled[:, order]
        return Targets(targets.y[:, order], None, is_labelled)

    def decode(self, is_present: Array) -> Array:
        return np.where(is_present, 1, self.absent)


Coding: TypeAlias = ClassCoding | LabelCoding


def _indicators(y: Any) -> tuple[Targets, int]:
    """Read the matrix, and the number by which it marks an absent label."""
    hint = " For one class per row, use MinCqMulticlassClassifier." + TAGS_HINT
    cells = y.tocsr() if issparse(y) and 0 not in y.shape else target_cells(y)
    if cells.ndim != 2:
        raise ValueError(
            f"y must be an indicator matrix of shape (n_rows, n_labels); got {cells.shape}."
            " A single label is a matrix of one column." + hint
        )
    is_labelled = None
    if not issparse(cells) and (is_missing := missing_cells(cells)).any():
        is_labelled = ~is_missing
        cells = np.where(is_missing, 1, np.asarray(cells))
    is_present = check_indicators(cells, "y", hint)
    if is_labelled is not None:
        is_present &= is_labelled
    return Targets(is_present, None, is_labelled), -1 if cells.min() < 0 else 0
