"""The votes on a few rows: what every source of votes hands out."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np

from .._typing import Array
from .votes import (
    Grades,
    Incomplete,
    add_weighted,
    agreement,
    as_shares,
    grade,
    is_hard,
    snap_ties,
    take_voters,
)

# The votes of some voters. Where the learner needs only moments, their grades are enough.
Block = Array | Incomplete | Grades
Self = TypeVar("Self", bound="Chunk")


class _ReadOnce:
    """Blocks that are made as they are read. A second reading would find none, so it raises."""

    def __init__(self, blocks: Iterator[Block]) -> None:
        self._blocks = blocks
        self._was_read = False

    def __iter__(self) -> Iterator[Block]:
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

    blocks: Iterable[Block]
    n_rows: int
    n_outputs: int
    multilabel: bool
    # Only stored predictions may. Other chunks need not be held to look for gaps.
    may_have_gaps: bool = field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        if isinstance(self.blocks, Iterator):
            object.__setattr__(self, "blocks", _ReadOnce(self.blocks))

    def held(self: Self) -> Self:
        return replace(self, blocks=list(self.blocks))

    def merged(self: Self) -> Self:
        """The same, held as one block."""
        chunk = self.held()
        missing = chunk.missing()
        block = chunk.block()
        return replace(self, blocks=[block if missing is None else Incomplete(block, missing)])

    def select(self: Self, voter_indices: Array) -> Self:
        """Only these voters. The chunk must be held."""
        block = take_voters(self.block(), voter_indices)
        missing = self.missing()
        if missing is None:
            return replace(self, blocks=[block])
        return replace(self, blocks=[Incomplete(block, missing[:, voter_indices])])

    def missing(self) -> Array | None:
        """Which votes are missing, (n, k, 1) or (n, k, L); None if none is."""
        blocks = list(self.blocks)
        masks = [block.missing for block in blocks if isinstance(block, Incomplete)]
        if not masks:
            return None
        shape = self.n_rows, 1, masks[0].shape[2]
        return _side_by_side(
            [
                block.missing
                if isinstance(block, Incomplete)
                else np.zeros(shape, dtype=bool).repeat(_count_voters(block), axis=1)
                for block in blocks
            ]
        )

    def codes(self) -> Array | None:
        """Class codes (n, k), with −1 for a missing vote; None unless all the votes are such."""
        blocks = [block.votes if isinstance(block, Incomplete) else block for block in self.blocks]
        codes = [block for block in blocks if isinstance(block, np.ndarray) and block.ndim == 2]
        return _side_by_side(codes).astype(np.intp) if len(codes) == len(blocks) else None

    def weighted_sum(self, weights: Array) -> Array:
        """Σ weights_j v_j, of shape (n, n_outputs)."""
        total = np.zeros((self.n_rows, self.n_outputs))
        start = 0
        for block in self._arrays():
            stop = start + block.shape[1]
            add_weighted(total, block, weights[start:stop])
            start = stop
        return total

    def vote(self, weights: Array) -> Array:
        """The vote V, with its ties exact."""
        return snap_ties(self.weighted_sum(weights), self.multilabel)

    def block(self) -> Array:
        """All the votes as one block, which holds codes or booleans if they are all hard."""
        blocks = list(self._arrays())
        if not all(map(is_hard, blocks)):
            blocks = [as_shares(block, self.n_outputs) for block in blocks]
        return _side_by_side(blocks)

    def shares(self) -> Array:
        """All the votes, of shape (n, k, n_outputs)."""
        return as_shares(self.block(), self.n_outputs)

    def _arrays(self) -> Iterator[Array]:
        for block in self.blocks:
            if isinstance(block, Grades):
                raise RuntimeError("Only the grades of these votes were kept.")
            yield block.shares(self.n_outputs) if isinstance(block, Incomplete) else block


@dataclass(frozen=True)
class LabelledChunk(Chunk):
    """A chunk with the truth of its rows, and their weights."""

    y: Array
    weight: Array | None

    def row_weights(self) -> Array:
        return np.ones(self.n_rows) if self.weight is None else self.weight

    def agreement(self) -> Array:
        return _side_by_side([agreement(block, self.y) for block in self._arrays()])

    def grades(self) -> Grades:
        return self.grades_and_absences()[0]

    def grades_and_absences(self) -> tuple[Grades, Array]:
        """Also count, in the same reading, the rows on which each voter gave no vote."""
        parts = []
        absences = []
        for block in self.blocks:
            if isinstance(block, Incomplete):
                parts.append(block.grades(self.y, self.n_outputs))
                absences.append(block.missing.mean(axis=2).sum(axis=0))
            else:
                parts.append(block if isinstance(block, Grades) else grade(block, self.y))
                absences.append(np.zeros(_count_voters(block)))
        grades = Grades(
            agreement=_side_by_side([part.agreement for part in parts]),
            errors=_side_by_side([part.errors for part in parts]),
        )
        return grades, np.concatenate(absences)


# Turns a chunk into shares or probabilities, of shape (n, n_outputs).
Probabilities = Callable[[Chunk], Array]


def _count_voters(block: Array | Grades) -> int:
    return (block.errors if isinstance(block, Grades) else block).shape[1]


def _side_by_side(arrays: Sequence[Array]) -> Array:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays, axis=1)
