"""Each row's distinct answers, and the voters behind them. No answer is shared between rows."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from .._typing import Array

# Scores or weights this close are tied: they come from solvers, and differ by their rounding.
TIED = 1e-9


@dataclass(frozen=True)
class Candidates:
    """Distinct answers, numbered row by row, and within a row by their first voters."""

    of_cell: Array  # (rows, voters): the candidate that each voter backs, or −1
    rows: Array  # (candidates,): the row of each
    backers: csr_array  # (candidates, voters), of 0 and 1

    @classmethod
    def of(cls, groups: Array) -> "Candidates":
        rows, voters = np.nonzero(groups >= 0)
        cells = np.arange(len(rows))
        width = int(groups.max()) + 1
        slots = rows * width + groups[rows, voters]
        first_in_slot = np.full(len(groups) * width, len(cells))
        np.minimum.at(first_in_slot, slots, cells)
        first_cells = first_in_slot[slots]
        is_first = first_cells == cells
        numbers = (np.cumsum(is_first) - 1)[first_cells]
        of_cell = np.full(groups.shape, -1)
        of_cell[rows, voters] = numbers
        shape = np.count_nonzero(is_first), groups.shape[1]
        backers = csr_array((np.ones(len(cells)), (numbers, voters)), shape=shape)
        return cls(of_cell, rows[is_first], backers)

    @property
    def n_rows(self) -> int:
        return len(self.of_cell)

    def are_right(self, right_cells: Array) -> Array:
        right = np.zeros(len(self.rows), dtype=bool)
        right[self.of_cell[right_cells]] = True
        return right

    def by_cell(self, values: Array, no_answer: float) -> Array:
        """Give each cell the value of its candidate."""
        return np.append(values, no_answer)[self.of_cell]


def first_best(values: Array) -> Array:
    """Find in each row of (n, k) values the first column that ties with the largest, (n,)."""
    return (values >= values.max(axis=1, keepdims=True) - TIED).argmax(axis=1)
