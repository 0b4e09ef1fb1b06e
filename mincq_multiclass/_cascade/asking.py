"""Getting one voter's votes on some of the rows: live, stored, or from the user's function."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from .._chunks import row_chunks
from .._io.asked import NewAnswers, in_row_order
from .._io.layout import Layout
from .._io.rows import as_rows, count_rows, in_fit_order, sliceable, take
from .._io.stored import read_stored
from .._messages import blame
from .._table.dense import ClassCodes
from .._table.votes import Votes
from .._typing import Array
from .._vote import Vote
from .._voters.reader import StoredReader

Ask = Callable[[str, Any], Any]

# A batch is cut where the votes of all the voters would be more numbers than this (64 MB).
_MAX_CELLS = 2**23
_MAX_ROWS = 2**17


class Outage(ClassCodes):
    """Votes of a voter for which `ask` gave None. It is down, however often it abstains."""


class Asker(Protocol):
    n_rows: int
    is_live: bool  # then the voters can be timed

    def __call__(self, voter_index: int, rows: Array) -> Votes:
        """Get the voter's votes on these rows, which are in increasing order."""


def make_asker(vote: Vote, X: Any, ask: Ask | None, prepare: Callable[[Any], Any]) -> Asker:
    """Choose how to get one voter's votes: by calling it, from a table, or through `ask`.

    `prepare` turns X into the vote's own input, as the steps of a pipeline do.
    """
    if not isinstance(vote.reader, StoredReader):
        if ask is not None:
            raise ValueError(
                "ask is for a vote of stored predictions. This vote has live voters, and calls"
                " them itself: leave ask out."
            )
        return _LiveAsker(vote, in_fit_order(prepare(X), vote.feature_names))
    if ask is None:
        return _StoredAsker(vote, prepare(X))
    if not callable(ask):
        raise TypeError(f"ask must be a function of a voter's name and some rows; got {ask!r}.")
    return _FunctionAsker(vote, vote.reader.layout, prepare(X), ask)


def batches(vote: Vote, rows: Array) -> list[Array]:
    max_rows = min(_MAX_ROWS, _MAX_CELLS // (len(vote.voters) * len(vote.classes)))
    return [rows[part] for part in row_chunks(len(rows), 1, max_rows)]


class _RowsOfX:
    def __init__(self, X: Any) -> None:
        self.n_rows = count_rows(X)
        if self.n_rows == 0:
            raise ValueError("X has 0 samples; at least one is required.")
        self._X = X if type(X) is np.ndarray else sliceable(X)
        self._rows = np.arange(self.n_rows)
        self._taken = X

    def take(self, rows: Array) -> Any:
        """Take these rows of X, only once if several voters in turn are asked about them."""
        if not np.array_equal(rows, self._rows):
            self._taken = take(self._X, rows)
            self._rows = rows
        return self._taken


class _LiveAsker(_RowsOfX):
    is_live = True

    def __init__(self, vote: Vote, X: Any) -> None:
        super().__init__(X)
        self.vote = vote

    def __call__(self, voter_index: int, rows: Array) -> Votes:
        return self.vote.adapter.block(self.vote.voters[voter_index], self.take(rows))


class _StoredAsker:
    is_live = False

    def __init__(self, vote: Vote, X: Any) -> None:
        self.source = vote.read(X)
        self.n_rows = self.source.n_rows

    def __call__(self, voter_index: int, rows: Array) -> Votes:
        return self.source.block(rows, np.array([voter_index]))


class _FunctionAsker(_RowsOfX):
    is_live = False

    def __init__(self, vote: Vote, layout: Layout, X: Any, ask: Ask) -> None:
        super().__init__(X)
        self.vote = vote
        self.layout = layout
        self.ask = ask
        self.new_answers = NewAnswers(vote.adapter.coding, layout, len(vote.voters))

    def __call__(self, voter_index: int, rows: Array) -> Votes:
        name = self.vote.voters[voter_index].name
        inputs = self.take(rows)
        try:
            raw = as_rows(self.ask(name, inputs))
        except Exception as error:
            if error.args != (str(error),):  # its message cannot be given the voter's name
                raise RuntimeError(f"Voter {name!r}: ask raised {error!r}.") from error
            with blame(name):
                raise
        if raw is None:
            return Outage.with_gaps(np.full((len(rows), 1), -1), len(self.vote.classes))
        with blame(name):
            output = in_row_order(raw, inputs, rows)
        table = read_stored({name: output}, self.vote.adapter.coding, self.layout, [name])
        self.new_answers.add(name, output, rows)
        return table.votes()
