"""Getting one voter's votes on some of the rows: live, stored, or from the user's function."""

from collections.abc import Callable, Hashable, Iterator
from typing import Any, Protocol

import numpy as np

from .._chunks import row_chunks
from .._frames import all_column_names, column_at, has_default_index, row_index, to_array
from .._stored.containers import Predictions, as_output
from .._stored.layout import Layout
from .._stored.reader import StoredReader
from .._stored.votes import StoredVotes
from .._theory.blocks import ClassCodes, Votes
from .._typing import Array
from .._validation import is_dict
from .._vote import Vote
from .._voters.rows import as_rows, count_rows, in_fit_order, sliceable, take
from .._voters.voter import blame
from .._warnings import warn

Ask = Callable[[str, Any], Any]

# A batch is cut where the votes of all the voters would be more numbers than this (64 MB).
_MAX_CELLS = 2**23
_MAX_ROWS = 2**17


class Outage(ClassCodes):
    """The votes of a voter for which `ask` gave None. It is down, however often it abstains."""


class Asker(Protocol):
    n_rows: int
    is_live: bool  # then the voters can be timed

    def __call__(self, voter_index: int, rows: Array) -> Votes:
        """The votes on these rows, which are in increasing order."""


def make_asker(vote: Vote, X: Any, ask: Ask | None, prepare: Callable[[Any], Any]) -> Asker:
    """`prepare` turns X into the vote's own input, as the steps of a pipeline do."""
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
        """Several voters in turn are asked about the same rows, which are then taken once."""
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
            if is_dict(raw) and all(
                np.ndim(value) == 0 and not is_dict(value) for value in raw.values()
            ):
                raise ValueError(
                    "ask gave a dict of single answers. Return them as a list, in the order of the"
                    " rows: [answers.get(row) for row in rows]."
                )
            output = as_output(raw)
            if len(output.values) != len(rows):
                raise ValueError(f"ask gave {len(output.values)} votes for {len(rows)} rows.")
        _warn_if_reordered(name, raw, inputs, rows)
        predictions = Predictions({name: raw})
        source = StoredVotes(predictions, self.vote.adapter, self.layout, [name], [output])
        source.warn_of_strays()
        return source.block(slice(None), np.array([0]))


def _warn_if_reordered(name: str, answers: Any, inputs: Any, rows: Array) -> None:
    """Warn if the index of the answers holds the rows' ids in another order, as a query may."""
    index = row_index(answers)
    if index is None or has_default_index(answers):
        return
    given = list(index)
    candidates = [list(ids) for ids in _possible_ids(inputs)]
    matching = [ids for ids in candidates if _are_same_ids(given, ids)]
    if not matching:  # the index may number the rows, among those asked about or among all
        numberings = list(range(len(rows))), rows.tolist()
        matching = [ids for ids in numberings if _are_same_ids(given, ids)]
    if matching and given not in matching:
        warn(
            f"The index of what ask gave for {name!r} holds the same ids as the rows, in another"
            " order. Rows are matched by position; to match them by id, reindex it like the rows."
        )


def _possible_ids(inputs: Any) -> Iterator[Any]:
    """The index of the rows, their columns, or the rows themselves."""
    if (index := row_index(inputs)) is not None:
        yield index
    if names := all_column_names(inputs):
        yield from (to_array(column_at(inputs, j)).tolist() for j in range(len(names)))
    elif isinstance(inputs, list | tuple | range):
        yield inputs
    elif np.ndim(inputs) == 1:
        yield to_array(inputs).tolist()


def _are_same_ids(given: list[Any], ids: list[Any]) -> bool:
    return all(isinstance(item, Hashable) for item in ids) and set(given) == set(ids)
