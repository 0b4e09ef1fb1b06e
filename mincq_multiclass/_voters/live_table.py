"""Live voters as a table of votes: they are asked a few rows at a time, and one after another."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from joblib import effective_n_jobs

from .._chunks import MAX_CELLS, row_chunks
from .._io.rows import count_rows, sliceable, take
from .._table.dense import DenseVotes, side_by_side
from .._table.table import HeldTable, T, Task, VoteTable
from .._table.votes import Votes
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

# A voter to ask; or the votes of one that has voted already.
Column = Voter | DenseVotes


class LiveTable(VoteTable):
    """Votes on the rows `X_rows` of X, or on all of them, in chunks of at most `max_rows`."""

    def __init__(
        self,
        adapter: VoterAdapter,
        columns: Sequence[Column],
        X: Any,
        n_jobs: int | None = None,
        X_rows: Array | None = None,
        max_rows: int = PREDICT_ROWS,
    ) -> None:
        n_rows = count_rows(X) if X_rows is None else len(X_rows)
        if n_rows == 0:
            raise ValueError("X has 0 samples; at least one is required.")
        super().__init__(n_rows, len(columns), len(adapter.classes), adapter.problem)
        self.adapter = adapter
        self.columns = columns
        self.X = X
        self.n_jobs = n_jobs
        self.X_rows = X_rows
        self.max_rows = max_rows
        self._all_rows = self.rows

    @property
    def width(self) -> int:
        return self.n_voters * self.adapter.vote_width

    def for_predicting(self) -> "LiveTable":
        """Let the chunks depend on `n_jobs`, which would change the rounding of sums over rows."""
        if self.n_rows > self.max_rows and effective_n_jobs(self.n_jobs) == 1:
            self.max_rows = max(self.max_rows, _SERIAL_CELLS // self.n_outputs)
        return self

    def slices(self, width: int = 0, min_rows: int = 1) -> list[slice]:
        """Cut the rows. A function that holds only one voter's votes at a time gets many rows."""
        max_rows = min(self.max_rows, MAX_CELLS // (width + self.n_outputs))
        return row_chunks(self.n_rows, 1, max_rows)

    def run(self, tasks: list[Task[T]]) -> Iterator[T]:
        if len(tasks) == 1:
            return iter([tasks[0][1](self)])
        if not any(isinstance(self.columns[j], Voter) for j in self.voter_indices.tolist()):
            return super().run(tasks)
        X = sliceable(self.X)
        jobs = ((function, self._part(X, self._stored_rows(rows))) for rows, function in tasks)
        # Threads share the fitted voters, which processes would have to copy for every chunk.
        return run_jobs(_call, jobs, self.n_jobs, prefer="threads")

    def block(self, rows: slice | Array, voter_indices: Array) -> Votes:
        return side_by_side(list(self._ask(rows, voter_indices)))

    def blocks(self) -> Iterator[Votes]:
        return self._ask(self.rows, self.voter_indices)

    def in_memory(self) -> VoteTable:
        return HeldTable([self.all_votes()], self.problem)

    def all_votes(self) -> DenseVotes:
        values = self.gather(_compact_values, self.width)
        return self.problem.votes(values, self.n_outputs)

    def sample(self, rows: Array) -> Any:
        return self._inputs(self.X, self._stored_rows(rows))

    def _ask(self, rows: slice | Array, voter_indices: Array) -> Iterator[DenseVotes]:
        columns = [self.columns[j] for j in voter_indices.tolist()]
        has_voters = any(isinstance(column, Voter) for column in columns)
        X = self._inputs(self.X, rows) if has_voters else None
        for column in columns:
            yield self.adapter.block(column, X) if isinstance(column, Voter) else column.take(rows)

    def _inputs(self, X: Any, rows: slice | Array) -> Any:
        if self.X_rows is not None:
            return take(X, self.X_rows[rows])
        return X if rows is self._all_rows else take(X, rows)

    def _part(self, X: Any, rows: slice | Array) -> "LiveTable":
        """Make a table that holds only these rows, so that a worker is sent no others."""
        columns = [self.columns[j] for j in self.voter_indices.tolist()]
        columns = [column if isinstance(column, Voter) else column.take(rows) for column in columns]
        return LiveTable(self.adapter, columns, self._inputs(X, rows))


def _call(function: Callable[[VoteTable], T], table: VoteTable) -> T:
    return function(table)


def _compact_values(table: VoteTable) -> Array:
    return table.votes().dense().compact().values
