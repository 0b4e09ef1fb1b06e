"""`VoteTable`, the one type in which arrays, stored predictions and live voters give their votes.

A table is a view: taking rows or selecting voters copies no vote. Large data passes as a sequence
of small tables, which `map` makes.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from copy import copy
from typing import Any, TypeVar

import numpy as np

from .._chunks import CACHE_CELLS, MAX_CELLS, row_chunks
from .._typing import Array
from .dense import side_by_side
from .problems import Problem
from .votes import Votes

T = TypeVar("T")
Self = TypeVar("Self", bound="VoteTable")
# Some rows, and what to compute from their table.
Task = tuple[slice, Callable[["VoteTable"], T]]
# Turns a table into shares or probabilities, of shape (n, Q).
Probabilities = Callable[["VoteTable"], Array]


class VoteTable(ABC):
    """Votes of k voters on n rows, for Q classes or labels."""

    may_have_gaps = False  # only stored predictions may

    def __init__(self, n_rows: int, n_voters: int, n_outputs: int, problem: Problem) -> None:
        self.n_outputs = n_outputs
        self.problem = problem
        # The part of the storage that the table shows.
        self.rows: slice | Array = slice(0, n_rows)
        self.voter_indices = np.arange(n_voters)

    @property
    def n_rows(self) -> int:
        return count_of(self.rows)

    @property
    def n_voters(self) -> int:
        return len(self.voter_indices)

    @property
    def width(self) -> int:
        """Number of values that the votes on one row take, once they are read."""
        return self.n_voters * self.n_outputs

    @property
    def has_open_classes(self) -> bool:
        """True if a voter could give a true label that is not among the classes."""
        return False

    @abstractmethod
    def block(self, rows: slice | Array, voter_indices: Array) -> Votes:
        """Read and check some votes, by their places in the storage."""

    def take(self: Self, rows: slice | Array) -> Self:
        """Keep only the rows at these positions."""
        table = copy(self)
        table.rows = self._stored_rows(rows)
        return table

    def select(self: Self, voter_indices: Array) -> Self:
        """Keep only the voters at these positions."""
        table = copy(self)
        table.voter_indices = self.voter_indices[voter_indices]
        return table

    def votes(self) -> Votes:
        """Read all the votes at once."""
        return self.block(self.rows, self.voter_indices)

    def blocks(self) -> Iterator[Votes]:
        """Read the votes of a few voters at a time, in order."""
        groups = row_chunks(self.n_voters, self.n_rows * self.width // self.n_voters, 2 * MAX_CELLS)
        return (self.block(self.rows, self.voter_indices[group]) for group in groups)

    def held(self) -> "VoteTable":
        """Read a small table once, for many uses."""
        return HeldTable([self.votes()], self.problem)

    def in_memory(self) -> "VoteTable":
        """Return a table of any size that can be read many times without asking a voter again."""
        return self

    def shares(self) -> Array:
        """Return all the votes, of shape (n, k, Q)."""
        return self.votes().shares()

    def weighted_sum(self, weights: Array) -> Array:
        """Compute Σ weights_j v_j, of shape (n, Q)."""
        total = np.zeros((self.n_rows, self.n_outputs))
        start = 0
        for block in self.blocks():
            stop = start + block.n_voters
            block.add_weighted(total, weights[start:stop])
            start = stop
        return total

    def vote(self, weights: Array) -> Array:
        """Compute the weighted vote V, (n, Q), with its ties exact."""
        return self.problem.snap_ties(self.weighted_sum(weights))

    def hard_voters(self) -> Array:
        """Mark the voters that give labels on every row, in whatever form, (k,)."""
        is_hard = np.ones(self.n_voters, bool)
        for own in self.map(lambda table: table.votes().hard_voters()):
            is_hard &= own
            if not is_hard.any():
                break
        return is_hard

    def coverage(self, row_weights: Array) -> Array:
        """Compute the weighted share of the rows on which each voter gives a vote, (k,)."""
        if not self.may_have_gaps:
            return np.ones(self.n_voters)
        presences = np.zeros(self.n_voters)
        for rows in self.slices():
            presences += self.take(rows).votes().presences(row_weights[rows])
        return np.round(presences / row_weights.sum(), 12)

    def slices(self, width: int = 0, min_rows: int = 1) -> list[slice]:
        """Cut the rows for a function that holds `width` numbers a row, beside the votes."""
        return row_chunks(self.n_rows, 1, max(min_rows, 4 * CACHE_CELLS // max(width, self.width)))

    def run(self, tasks: list[Task[T]]) -> Iterator[T]:
        """Yield the result of each task, in order."""
        for rows, function in tasks:
            yield function(self.take(rows))

    def map(self, function: Callable[["VoteTable"], T], width: int = 0) -> Iterator[T]:
        """Yield the function of each of the `slices`, in order."""
        return self.run([(rows, function) for rows in self.slices(width)])

    def gather(self, function: Callable[["VoteTable"], Array], width: int = 0) -> Array:
        """Join the function of each of the `slices`, which has a row for each of theirs."""
        return join_rows(self.map(function, width), self.n_rows)

    def check(self) -> None:
        """Read every vote, for the sake of the checks alone."""
        for _ in self.map(VoteTable.held):
            pass

    def sample(self, rows: Array) -> Any:
        """Take these rows of the user's input, by which they can be recognised."""
        raise NotImplementedError

    @property
    def needs_whole_sample(self) -> bool:
        """True if `sample` says too little, as the labels of a few voters do."""
        return False

    def whole_sample(self, rows: Array) -> Any:
        """Take these rows as `sample` does, but with every label that a stored voter gave."""
        return self.sample(rows)

    def row_ids(self, rows: Array, with_default: bool) -> list[Hashable] | None:
        """List the ids of some stored rows, if any. The default ones are just their numbers."""
        return None

    def _stored_rows(self, rows: slice | Array) -> slice | Array:
        if not isinstance(self.rows, slice):
            return self.rows[rows]
        if not isinstance(rows, slice):
            return rows + self.rows.start
        taken = range(self.rows.start, self.rows.stop)[rows]
        return slice(taken.start, taken.stop)


class HeldTable(VoteTable):
    """Votes that are in memory, and need no check."""

    def __init__(self, blocks: Sequence[Votes], problem: Problem) -> None:
        self._votes = side_by_side(blocks)
        super().__init__(self._votes.n_rows, self._votes.n_voters, self._votes.n_outputs, problem)
        self.may_have_gaps = self._votes.has_gaps
        self._whole = self.rows, self.voter_indices

    @property
    def width(self) -> int:
        return max(self._votes.width * self.n_voters // self._votes.n_voters, 1)

    def block(self, rows: slice | Array, voter_indices: Array) -> Votes:
        all_rows, all_voters = self._whole
        votes = self._votes if rows is all_rows else self._votes.take(rows)
        return votes if voter_indices is all_voters else votes.select(voter_indices)

    def blocks(self) -> Iterator[Votes]:
        yield self.votes()


def count_of(rows: slice | Array) -> int:
    return rows.stop - rows.start if isinstance(rows, slice) else len(rows)


def join_rows(parts: Iterator[Array], n_rows: int) -> Array:
    """Concatenate without holding all the parts at once."""
    result = np.empty(0)
    start = 0
    for part in parts:
        if len(part) == n_rows:
            result = part
            continue
        if start == 0:
            result = np.empty((n_rows, *part.shape[1:]), part.dtype)
        result[start : start + len(part)] = part
        start += len(part)
    return result
