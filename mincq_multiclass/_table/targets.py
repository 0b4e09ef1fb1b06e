"""True labels of some rows, and their weights."""

from dataclasses import dataclass

import numpy as np

from .._chunks import take_optional
from .._typing import Array


@dataclass(frozen=True)
class Targets:
    """Where a cell has no label, `y` holds 0 and means nothing."""

    y: Array  # class codes (n,), with −1 for a label that is no class; or booleans (n, L)
    weight: Array | None = None  # (n,); None is a weight of 1 for each row
    is_labelled: Array | None = None  # in the shape of y; None if every cell is

    def __len__(self) -> int:
        return len(self.y)

    def row_weights(self) -> Array:
        return np.ones(len(self)) if self.weight is None else self.weight

    def cell_weights(self) -> Array:
        """Return the rows' weights, (n,); where labels are missing, in the shape of y, with 0s."""
        if self.is_labelled is None:
            return self.row_weights()
        return (self.is_labelled.T * self.row_weights()).T

    def take(self, rows: slice | Array) -> "Targets":
        is_labelled = take_optional(self.is_labelled, rows)
        if is_labelled is not None and is_labelled.all():
            is_labelled = None
        return Targets(self.y[rows], take_optional(self.weight, rows), is_labelled)

    def has_label(self) -> Array:
        """Mark the rows that have a label, or for several labels at least one."""
        if self.is_labelled is None:
            return np.ones(len(self), bool)
        return np.asarray(np.atleast_2d(self.is_labelled.T).any(axis=0))

    def has_all_labels(self) -> Array:
        if self.is_labelled is None:
            return np.ones(len(self), bool)
        return np.asarray(np.atleast_2d(self.is_labelled.T).all(axis=0))

    def has_gaps_within_rows(self) -> bool:
        """Tell whether some row has some of its labels, and not all."""
        return bool((self.has_label() != self.has_all_labels()).any())

    def complete_rows(self) -> Array:
        """List the rows that lack no label, or refuse if there is none."""
        rows = np.flatnonzero(self.has_all_labels())
        if not self.row_weights()[rows].any():
            raise ValueError(
                "y has no row with both its label, or all its labels, and some weight."
            )
        return rows

    def counted_rows(self) -> Array:
        """List the rows that have both a label and some weight."""
        return np.flatnonzero(self.has_label() & (self.row_weights() > 0))
