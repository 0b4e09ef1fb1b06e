"""Live voters as a source of votes: they are asked chunk by chunk, and one at a time."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from joblib import effective_n_jobs

from .._chunks import MAX_CELLS, row_chunks
from .._io.rows import count_rows, sliceable, take
from .._theory.blocks import Votes, side_by_side
from .._theory.chunk import Chunk
from .._theory.sources import HeldVotes, T, Task, VoteSource
from .._typing import Array
from .adapter import VoterAdapter
from .parallel import run_jobs
from .voter import Voter

# In `fit`, chunks are small enough that a modest data set spreads over several workers. Later they
# are larger, as the fixed cost of each call to a voter would show in `predict`.
FIT_ROWS = 2**12
PREDICT_ROWS = 2**15
# With few classes that cost still shows, so one job predicts on votes of up to this many numbers.
_SERIAL_CELLS = 2**18

# A voter to ask; or the block of one voter that has voted already.
Column = Voter | Votes


class VoterVotes(VoteSource):
    """The votes on `rows` of X, or on all of them, in chunks of at most `max_rows`."""

    def __init__(
        self,
        adapter: VoterAdapter,
        columns: Sequence[Column],
        X: Any,
        n_jobs: int | None,
        rows: Array | None = None,
        max_rows: int = PREDICT_ROWS,
    ) -> None:
        n_rows = count_rows(X) if rows is None else len(rows)
        if n_rows == 0:
            raise ValueError("X has 0 samples; at least one is required.")
        super().__init__(n_rows, len(columns), len(adapter.classes), adapter.problem)
        self.adapter = adapter
        self.columns = columns
        self.X = X
        self.n_jobs = n_jobs
        self.rows = rows
        self.max_rows = max_rows

    def for_predicting(self) -> "VoterVotes":
        """Let the chunks depend on `n_jobs`, which would change the rounding of sums over rows."""
        if self.n_rows > self.max_rows and effective_n_jobs(self.n_jobs) == 1:
            self.max_rows = max(self.max_rows, _SERIAL_CELLS // self.n_outputs)
        return self

    def slices(self, width: int, min_rows: int = 1, dense: bool = True) -> list[slice]:
        max_rows = min(self.max_rows, MAX_CELLS // (width + self.n_outputs))
        return row_chunks(self.n_rows, 1, max_rows)

    def run(self, tasks: list[Task[T]]) -> Iterator[T]:
        if not any(isinstance(self.columns[j], Voter) for j in self.voter_indices.tolist()):
            return super().run(tasks)
        if len(tasks) == 1 and self.rows is None:
            rows, function = tasks[0]
            return iter([_ask(self.adapter, function, self._columns(rows), self.X)])
        X = sliceable(self.X)
        jobs = (
            (function, self._columns(rows), take(X, rows if self.rows is None else self.rows[rows]))
            for rows, function in tasks
        )
        n_jobs = self.n_jobs if len(tasks) > 1 else 1
        # Threads share the fitted voters, which processes would have to copy for every chunk.
        return run_jobs(partial(_ask, self.adapter), jobs, n_jobs, prefer="threads")

    def in_memory(self) -> VoteSource:
        return HeldVotes(self.all_votes(), self.problem)

    def all_votes(self) -> Votes:
        values = self.gather(_compact_values, self.n_voters * self.adapter.vote_width)
        return self.problem.votes(values, self.n_outputs)

    def block(self, rows: slice | Array, voter_indices: Array) -> Votes:
        X = take(self.X, rows if self.rows is None else self.rows[rows])
        columns = [_cut(self.columns[j], rows) for j in voter_indices.tolist()]
        return side_by_side([_block_of(self.adapter, column, X) for column in columns])

    def sample(self, rows: Array) -> Any:
        return take(self.X, rows if self.rows is None else self.rows[rows])

    def take(self, rows: Array) -> "VoterVotes":
        columns = [_cut(self.columns[j], rows) for j in self.voter_indices.tolist()]
        rows = rows if self.rows is None else self.rows[rows]
        return VoterVotes(self.adapter, columns, self.X, self.n_jobs, rows, self.max_rows)

    def _columns(self, rows: slice) -> list[Column]:
        return [_cut(self.columns[j], rows) for j in self.voter_indices.tolist()]

    def _blocks(self, rows: slice) -> list[Votes]:
        """The blocks, where every voter has voted already."""
        return [column for column in self._columns(rows) if not isinstance(column, Voter)]


def _cut(column: Column, rows: slice | Array) -> Column:
    return column if isinstance(column, Voter) else column.take(rows)


def _block_of(adapter: VoterAdapter, column: Column, X: Any) -> Votes:
    return adapter.block(column, X) if isinstance(column, Voter) else column


def _ask(adapter: VoterAdapter, function: Callable[[Chunk], T], columns: list[Column], X: Any) -> T:
    blocks = (_block_of(adapter, column, X) for column in columns)
    return function(Chunk(blocks, count_rows(X), len(adapter.classes), adapter.problem))


def _compact_values(chunk: Chunk) -> Array:
    return chunk.votes().compact().values
