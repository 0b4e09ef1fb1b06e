"""The votes on a few rows: what every source of votes hands out."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np

from .._typing import Array
from .blocks import Votes, side_by_side
from .grades import Grades
from .problems import Problem

Self = TypeVar("Self", bound="Chunk")


class _ReadOnce:
    """Blocks that are made as they are read. A second reading would find none, so it raises."""

    def __init__(self, blocks: Iterator[Votes]) -> None:
        self._blocks = blocks
        self._was_read = False

    def __iter__(self) -> Iterator[Votes]:
        if self._was_read:
            raise RuntimeError("This chunk has been read. To read it twice, call held() first.")
        self._was_read = True
        return self._blocks


@dataclass(frozen=True)
class Chunk:
    """The checked votes on some rows.

    The blocks cover the voters in order. They may be made as they are read, so that few votes
    are in memory at once: to read a chunk twice, call `held` first.
    """

    blocks: Iterable[Votes]
    n_rows: int
    n_outputs: int
    problem: Problem
    # Only stored predictions may. Other chunks need not be held to look for gaps.
    may_have_gaps: bool = field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        if isinstance(self.blocks, Iterator):
            object.__setattr__(self, "blocks", _ReadOnce(self.blocks))

    def held(self: Self) -> Self:
        return replace(self, blocks=list(self.blocks))

    def merged(self: Self) -> Self:
        """The same, held as one block."""
        return replace(self, blocks=[self.votes()])

    def select(self: Self, voter_indices: Array) -> Self:
        return replace(self, blocks=[self.votes().select(voter_indices)])

    def votes(self) -> Votes:
        """All the votes as one block."""
        return side_by_side(list(self.blocks))

    def shares(self) -> Array:
        """All the votes, of shape (n, k, n_outputs)."""
        return self.votes().shares()

    def weighted_sum(self, weights: Array) -> Array:
        """Σ weights_j v_j, of shape (n, n_outputs)."""
        total = np.zeros((self.n_rows, self.n_outputs))
        start = 0
        for block in self.blocks:
            stop = start + block.n_voters
            block.add_weighted(total, weights[start:stop])
            start = stop
        return total

    def vote(self, weights: Array) -> Array:
        """The vote V, with its ties exact."""
        return self.problem.snap_ties(self.weighted_sum(weights))


@dataclass(frozen=True)
class LabelledChunk(Chunk):
    """A chunk with the truth of its rows, and their weights."""

    y: Array
    weight: Array | None

    def row_weights(self) -> Array:
        return np.ones(self.n_rows) if self.weight is None else self.weight

    def agreement(self) -> Array:
        parts = [block.agreement(self.y) for block in self.blocks]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)

    def grades(self) -> Grades:
        return self.grades_and_absences()[0]

    def grades_and_absences(self) -> tuple[Grades, Array]:
        """Also weigh, in the same reading, the rows on which each voter gave no vote."""
        row_weights = self.row_weights()
        parts = []
        absences = []
        for block in self.blocks:
            parts.append(block.grades(self.y))
            absences.append(block.absences(row_weights))
        return Grades.joined(parts, axis=1), np.concatenate(absences)


def chunk_of(blocks: Sequence[Votes], problem: Problem) -> Chunk:
    """A held chunk of blocks that are in memory."""
    has_gaps = any(block.missing is not None for block in blocks)
    return Chunk(blocks, blocks[0].n_rows, blocks[0].n_outputs, problem, may_have_gaps=has_gaps)


# Turns a chunk into shares or probabilities, of shape (n, n_outputs).
Probabilities = Callable[[Chunk], Array]
