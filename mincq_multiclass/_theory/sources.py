"""Sources of votes. Arrays, stored predictions and live voters all yield the same chunks."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from .._chunks import CACHE_CELLS, MAX_CELLS, row_chunks, take_optional
from .._table.targets import Targets
from .._typing import Array
from .blocks import Votes
from .chunk import Chunk, LabelledChunk, chunk_of
from .problems import Problem

T = TypeVar("T")
Self = TypeVar("Self", bound="VoteSource")
# Some rows, and what to compute from their chunk.
Task = tuple[slice, Callable[[Chunk], T]]


class VoteSource(ABC):
    """The votes of some voters on some rows."""

    may_have_gaps = False

    def __init__(self, n_rows: int, n_voters: int, n_outputs: int, problem: Problem) -> None:
        self.n_rows = n_rows
        self.voter_indices = np.arange(n_voters)  # the columns that are read
        self.problem = problem
        self._n_outputs = n_outputs

    @property
    def n_voters(self) -> int:
        return len(self.voter_indices)

    @property
    def n_outputs(self) -> int:
        """The number of classes or labels."""
        return self._n_outputs

    @property
    def has_open_classes(self) -> bool:
        """Whether a voter could give a true label that is not among the classes."""
        return False

    @abstractmethod
    def block(self, rows: slice | Array, voter_indices: Array) -> Votes:
        """The checked votes on these rows. The indices are among all voters, selected or not."""

    def select(self: Self, voter_indices: Array) -> Self:
        """The same rows, with only these voters."""
        source = copy(self)
        source.voter_indices = self.voter_indices[voter_indices]
        return source

    def take(self, rows: Array) -> "VoteSource":
        """Keep only these rows."""
        return HeldVotes(self.block(rows, self.voter_indices), self.problem)

    def in_memory(self) -> "VoteSource":
        """A source that can be read many times without asking a voter again."""
        return self

    def slices(self, width: int, min_rows: int = 1, dense: bool = True) -> list[slice]:
        """Cut the rows for a function that holds `width` numbers a row.

        Unless `dense`, it reads hard votes as codes, even if some are missing.
        """
        width = max(width, self._row_cells() if dense else self._compact_row_cells())
        return row_chunks(self.n_rows, 1, max(min_rows, 4 * CACHE_CELLS // width))

    def run(self, tasks: list[Task[T]]) -> Iterator[T]:
        """Yield the result of each task, in order."""
        for rows, function in tasks:
            yield function(self._chunk(rows))

    def map(self, function: Callable[[Chunk], T], width: int) -> Iterator[T]:
        """Yield the function of each chunk, in order. It holds `width` numbers a row."""
        return self.run([(rows, function) for rows in self.slices(width)])

    def gather(self, function: Callable[[Chunk], Array], width: int) -> Array:
        """Join the function of each chunk, which has a row for each of the chunk's."""
        return _join_rows(self.map(function, width), self.n_rows)

    def chunk_on(self, rows: Array) -> Chunk:
        """The votes on these rows, held as one block."""
        return chunk_of([self.block(rows, self.voter_indices)], self.problem)

    def check(self) -> None:
        """Read every vote, for the sake of the checks alone."""
        for _ in self.map(Chunk.held, 1):
            pass

    def sample(self, rows: Array) -> Any:
        """These rows of the user's input, by which they can be recognised."""
        raise NotImplementedError

    @property
    def needs_whole_sample(self) -> bool:
        """Tell whether `sample` says too little, as the labels of a few voters do."""
        return False

    def whole_sample(self, rows: Array) -> Any:
        """Take these rows as `sample` does, but with every label that a stored voter gave."""
        return self.sample(rows)

    def _chunk(self, rows: slice) -> Chunk:
        n_rows = rows.stop - rows.start
        return Chunk(
            self._blocks(rows),
            n_rows,
            self._n_outputs,
            self.problem,
            may_have_gaps=self.may_have_gaps,
        )

    def _voter_groups(self, rows: slice) -> list[Array]:
        """Cut the voters into groups whose votes on these rows are no large block."""
        cells = (rows.stop - rows.start) * self._compact_row_cells() // self.n_voters
        groups = row_chunks(self.n_voters, cells, 2 * MAX_CELLS)
        return [self.voter_indices[group] for group in groups]

    def _row_cells(self) -> int:
        """How many numbers the votes on one row take."""
        return self.n_voters * self._n_outputs

    def _compact_row_cells(self) -> int:
        return self._row_cells()

    def _blocks(self, rows: slice) -> Iterable[Votes]:
        return (self.block(rows, group) for group in self._voter_groups(rows))


class HeldVotes(VoteSource):
    """Votes that are in memory, and need no check."""

    def __init__(self, votes: Votes, problem: Problem) -> None:
        super().__init__(votes.n_rows, votes.n_voters, votes.n_outputs, problem)
        self.votes = votes
        self.may_have_gaps = votes.missing is not None

    def block(self, rows: slice | Array, voter_indices: Array) -> Votes:
        return self.votes.take(rows).select(voter_indices)

    def _row_cells(self) -> int:
        return super()._row_cells() if self.may_have_gaps else self._compact_row_cells()

    def _compact_row_cells(self) -> int:
        return self.n_voters * self.votes.values[0, 0].size


@dataclass(frozen=True)
class LabelledVotes:
    """A source of votes, with the truth of its rows and their weights."""

    votes: VoteSource
    y: Array  # class codes (n,), with −1 for a label that is no class; or booleans (n, L)
    weight: Array | None = None

    @classmethod
    def of(cls, votes: VoteSource, targets: Targets) -> "LabelledVotes":
        """Keep the rows that lack no label."""
        if targets.is_labelled is not None:
            rows = targets.complete_rows()
            votes = votes.take(rows)
            targets = targets.take(rows)
        return cls(votes, targets.y, targets.weight)

    @property
    def n_voters(self) -> int:
        return self.votes.n_voters

    @property
    def n_outputs(self) -> int:
        return self.votes.n_outputs

    @property
    def problem(self) -> Problem:
        return self.votes.problem

    @property
    def total_weight(self) -> float:
        return len(self.y) if self.weight is None else float(self.weight.sum())

    def select(self, voter_indices: Array) -> "LabelledVotes":
        return replace(self, votes=self.votes.select(voter_indices))

    def in_memory(self) -> "LabelledVotes":
        return replace(self, votes=self.votes.in_memory())

    def row_weights(self) -> Array:
        return np.ones(len(self.y)) if self.weight is None else self.weight

    def without_weightless_rows(self) -> "LabelledVotes":
        if self.weight is None or self.weight.all():
            return self
        rows = np.flatnonzero(self.weight)
        votes = HeldVotes(self.votes.chunk_on(rows).votes(), self.problem)
        return LabelledVotes(votes, self.y[rows], self.weight[rows])

    def coverage(self) -> Array:
        """The weighted share of the rows on which each voter gives a vote."""
        if not self.votes.may_have_gaps:
            return np.ones(self.n_voters)
        absences = self.map(_absences, self.n_voters, dense=False)
        return 1 - sum(absences, np.zeros(self.n_voters)) / self.total_weight

    def map(
        self,
        function: Callable[[LabelledChunk], T],
        width: int,
        min_rows: int = 1,
        dense: bool = True,
    ) -> Iterator[T]:
        """Yield the function of each chunk, in order. Chunks have about `min_rows` at least."""
        tasks: list[Task[T]] = [
            (rows, partial(_with_truth, function, self.y[rows], take_optional(self.weight, rows)))
            for rows in self.votes.slices(width, min_rows, dense)
        ]
        return self.votes.run(tasks)

    def total(self, function: Callable[[LabelledChunk], Array], width: int) -> Array:
        """Add up the function of each chunk."""
        return sum(self.map(function, width), np.zeros(()))

    def gather(self, function: Callable[[LabelledChunk], Array], width: int) -> Array:
        return _join_rows(self.map(function, width), len(self.y))


def _absences(chunk: LabelledChunk) -> Array:
    return chunk.votes().absences(chunk.row_weights())


def _with_truth(
    function: Callable[[LabelledChunk], T], y: Array, weight: Array | None, chunk: Chunk
) -> T:
    labelled = LabelledChunk(
        chunk.blocks,
        chunk.n_rows,
        chunk.n_outputs,
        chunk.problem,
        y,
        weight,
        may_have_gaps=chunk.may_have_gaps,
    )
    return function(labelled)


def _join_rows(parts: Iterator[Array], n_rows: int) -> Array:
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
