"""Voters as a source of votes: they are asked chunk by chunk, and one at a time."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from joblib import effective_n_jobs

from .._chunks import MAX_CELLS, row_chunks
from .._theory.arrays import ArrayVotes
from .._theory.sources import Chunk, T, VoteSource
from .._theory.votes import Grades
from .._typing import Array
from .adapter import VoterAdapter
from .parallel import run_jobs
from .rows import sliceable, take
from .voter import Voter

# In `fit`, chunks are small enough that a modest data set spreads over several workers. Later they
# are larger, as the fixed cost of each call to a voter would show in `predict`.
FIT_ROWS = 2**12
PREDICT_ROWS = 2**15
# With few classes that cost still shows, so one job predicts on votes of up to this many numbers.
_SERIAL_CELLS = 2**18

# A voter to ask; or the block of one voter that has voted already, or only its grades.
Column = Voter | Array | Grades


class VoterVotes(VoteSource):
    """The votes on `rows` of X (None for all), to which y and the weights belong."""

    def __init__(
        self,
        adapter: VoterAdapter,
        columns: list[Column],
        X: Any,
        y: Array,
        weight: Array | None,
        n_jobs: int | None,
        rows: Array | None = None,
        max_rows: int = PREDICT_ROWS,
    ) -> None:
        super().__init__(len(columns), len(adapter.classes), adapter.multilabel, y, weight)
        self.adapter = adapter
        self.columns = columns
        self.X = X
        self.rows = rows
        self.n_jobs = n_jobs
        self.max_rows = max_rows

    def map(self, function: Callable[[Chunk], T], width: int, min_rows: int = 1) -> Iterator[T]:
        """Chunks with a truth do not depend on `n_jobs`, so neither do sums over them."""
        n_rows = self.max_rows
        predicting = self.y.size == 0
        if predicting and len(self.y) > n_rows and effective_n_jobs(self.n_jobs) == 1:
            n_rows = max(n_rows, _SERIAL_CELLS // self.n_outputs)
        slices = row_chunks(len(self.y), 1, min(n_rows, MAX_CELLS // (width + self.n_outputs)))
        chunks = (self._chunk(self._blocks(rows), rows) for rows in slices)
        if not any(isinstance(self.columns[j], Voter) for j in self.voters):
            return map(function, chunks)
        if len(slices) == 1 and self.rows is None:
            return iter([_ask(function, self.adapter, next(chunks), self.X)])
        X = sliceable(self.X)
        inputs = (take(X, rows if self.rows is None else self.rows[rows]) for rows in slices)
        jobs = zip(chunks, inputs, strict=True)
        # Threads share the fitted voters, which processes would have to copy for every chunk.
        n_jobs = self.n_jobs if len(slices) > 1 else 1
        return run_jobs(partial(_ask, function, self.adapter), jobs, n_jobs, prefer="threads")

    def in_memory(self) -> VoteSource:
        width = self.n_voters * (self.n_outputs if self.adapter.soft or self.multilabel else 1)
        return ArrayVotes(self.gather(_compact_block, width), self.n_outputs, self.y, self.weight)

    def sample(self, rows: Array) -> Any:
        return take(self.X, rows)

    def _blocks(self, rows: slice) -> list[Any]:
        return [_cut(self.columns[j], rows) for j in self.voters]


def _cut(column: Column, rows: slice) -> Column:
    if isinstance(column, Grades):
        return Grades(column.agreement[rows], column.errors[rows])
    return column if isinstance(column, Voter) else column[rows]


def _ask(function: Callable[[Chunk], T], adapter: VoterAdapter, chunk: Chunk, X: Any) -> T:
    blocks = (adapter.vote(c, X)[:, None] if isinstance(c, Voter) else c for c in chunk.blocks)
    return function(replace(chunk, blocks=blocks))


def _compact_block(chunk: Chunk) -> Array:
    block = chunk.block()
    return block.astype(np.min_scalar_type(chunk.n_outputs)) if block.ndim == 2 else block
