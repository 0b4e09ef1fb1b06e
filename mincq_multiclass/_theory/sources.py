"""The one source of votes. Arrays, stored predictions and voters all yield the same chunks."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from .._chunks import CACHE_CELLS, MAX_CELLS, row_chunks, take_optional
from .._typing import Array
from .votes import Grades, add_weighted, agreement, as_shares, grade, is_hard, snap_ties

T = TypeVar("T")
Source = TypeVar("Source", bound="VoteSource")


@dataclass(frozen=True)
class Chunk:
    """The checked votes on some rows.

    The blocks cover the voters in order. They may be made as they are read, so that few votes
    are in memory at once: to read a chunk twice, call `held` first. Where the learner needs only
    moments, a block may be no more than its `Grades`.
    """

    blocks: Iterable[Any]
    y: Array
    weight: Array | None
    n_outputs: int
    multilabel: bool

    def held(self) -> "Chunk":
        return replace(self, blocks=list(self.blocks))

    def row_weights(self) -> Array:
        return np.ones(len(self.y)) if self.weight is None else self.weight

    def weighted_sum(self, weights: Array) -> Array:
        """Σ weights_j v_j, of shape (n, n_outputs)."""
        total = np.zeros((len(self.y), self.n_outputs))
        start = 0
        for block in self.blocks:
            add_weighted(total, block, weights[start : (start := start + block.shape[1])])
        return total

    def vote(self, weights: Array) -> Array:
        """The vote V, with its ties exact."""
        return snap_ties(self.weighted_sum(weights), self.multilabel)

    def block(self) -> Array:
        """All the votes as one block, which holds codes or booleans if they are all hard."""
        blocks = list(self.blocks)
        if not all(map(is_hard, blocks)):
            blocks = [as_shares(block, self.n_outputs) for block in blocks]
        return _side_by_side(blocks)

    def shares(self) -> Array:
        return as_shares(self.block(), self.n_outputs)

    def agreement(self) -> Array:
        return _side_by_side([agreement(block, self.y) for block in self.blocks])

    def grades(self) -> Grades:
        grades = [b if isinstance(b, Grades) else grade(b, self.y) for b in self.blocks]
        return Grades(*map(_side_by_side, zip(*grades, strict=True)))


# Turns a chunk into shares or probabilities, of shape (n, n_outputs).
Probabilities = Callable[[Chunk], Array]


def _side_by_side(arrays: list[Array] | tuple[Array, ...]) -> Array:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays, axis=1)


class VoteSource(ABC):
    """The votes of some voters on some rows, with the truth and the rows' weights.

    Where the truth is not known, y has no columns.
    """

    def __init__(
        self, n_voters: int, n_outputs: int, multilabel: bool, y: Array, weight: Array | None
    ) -> None:
        self.voters = np.arange(n_voters)  # the columns that are read
        self._n_outputs = n_outputs
        self.multilabel = multilabel
        self.y = y
        self.weight = weight

    @property
    def n_voters(self) -> int:
        return len(self.voters)

    @property
    def n_outputs(self) -> int:
        """The number of classes or labels."""
        return self._n_outputs

    def select(self: Source, voters: Array) -> Source:
        """The same rows, with only these voters, which are in increasing order."""
        source = copy(self)
        source.voters = self.voters[voters]
        return source

    def reweighted(self: Source, weight: Array | None) -> Source:
        source = copy(self)
        source.weight = weight
        return source

    def in_memory(self) -> "VoteSource":
        """A source that can be read many times without asking a voter again."""
        return self

    def map(self, function: Callable[[Chunk], T], width: int, min_rows: int = 1) -> Iterator[T]:
        """Yield the function of each chunk, in order.

        The function holds `width` numbers a row. Chunks have about `min_rows` rows at least.
        """
        width = max(width, self._row_cells())
        n_rows = max(min_rows, 4 * CACHE_CELLS // width)
        for rows in row_chunks(len(self.y), 1, n_rows):
            yield function(self._chunk(self._blocks(rows), rows))

    def total(self, function: Callable[[Chunk], Array], width: int) -> Array:
        """Add up the function of each chunk."""
        return sum(self.map(function, width), np.zeros(()))

    def gather(self, function: Callable[[Chunk], Array], width: int) -> Array:
        """Join the function of each chunk, which has a row for each of the chunk's."""
        result = np.empty(0)
        start = 0
        for values in self.map(function, width):
            if len(values) == len(self.y):
                result = values
                continue
            if start == 0:
                result = np.empty((len(self.y), *values.shape[1:]), values.dtype)
            result[start : (start := start + len(values))] = values
        return result

    def check(self) -> None:
        """Read every vote, for the sake of the checks alone."""
        for _ in self.map(Chunk.held, 1):
            pass

    def sample(self, rows: Array) -> Any:
        """What these rows of the input can be recognised by."""
        raise NotImplementedError

    def _chunk(self, blocks: Iterable[Any], rows: slice) -> Chunk:
        weight = take_optional(self.weight, rows)
        return Chunk(blocks, self.y[rows], weight, self._n_outputs, self.multilabel)

    def _voter_groups(self, rows: slice) -> list[Array]:
        """Cut the voters into groups whose votes on these rows are no large block."""
        cells = (rows.stop - rows.start) * self._row_cells() // self.n_voters
        return [self.voters[group] for group in row_chunks(self.n_voters, cells, 2 * MAX_CELLS)]

    def _row_cells(self) -> int:
        """How many numbers the votes on one row take."""
        return self.n_voters * self._n_outputs

    @abstractmethod
    def _blocks(self, rows: slice) -> Iterable[Array]: ...


def take_voters(votes: Array, voters: Array) -> Array:
    """Take increasing columns, without a copy if they are neighbours."""
    if voters[-1] - voters[0] + 1 == len(voters):
        return votes[:, voters[0] : voters[-1] + 1]
    return votes.take(voters, axis=1)
