"""Votes with a row for each, as crowd platforms and evaluation tools export them."""

from collections import Counter
from collections.abc import Hashable, Sequence
from contextlib import suppress
from copy import copy
from typing import Any, NamedTuple, NoReturn

import numpy as np

from .._chunks import expand_runs
from .._messages import listed
from .._typing import Array
from .frames import (
    all_column_names,
    as_cells,
    collected,
    column_at,
    read_cells,
    side_by_side,
    to_objects,
)
from .keys import check_exact, is_missing, label_key
from .pairing_check import is_clear_gain
from .vocabulary import factorize, missing_cells

# A fit takes about 120 bytes for each. For several labels, each label of a vote counts.
MAX_VOTES = 20_000_000
_ITEMS_TO_CHECK = 1000


class ListedVotes(NamedTuple):
    """Rows of a long table, in the order of their items."""

    items: Array  # positions in `item_ids`
    voters: Array  # positions in `voter_names`
    cells: Array  # (votes,) or (votes, columns), as they were written
    columns: list[Hashable] | None  # the names of several columns
    title: str  # what to call them in a message


class LongTable:
    """Stored votes that have a row for each item, voter and vote.

    Pass it as `X` to any estimator of stored votes. It stands for the table with a row for each
    item and a column for each voter, but time and memory go by the votes that were cast.
    scikit-learn can split it by items. Several votes of one voter on one item share that voter's
    one vote.

    A `y` that has ids, such as a pandas Series or a dict, is joined to the items by id, and may
    leave items out. Any other `y` has a label, or a missing value, for each of `item_ids`.

    Parameters
    ----------
    frame : data frame
        An eager frame of pandas, polars, pyarrow or another library that narwhals reads. It may
        have up to 20 million votes.
    item : str
        The column that holds the id of the item that was voted on.
    voter : str
        The column that holds the id of the voter.
    vote : str or list of str
        The column that holds the vote. For multi-label data it holds lists of tags, or `vote`
        lists a column of 0 and 1 for each label.

    Attributes
    ----------
    item_ids : ndarray of shape (n_items,)
        The sorted ids of the items. Predictions have this order.
    voter_names : list of str
        The sorted ids of the voters, as text.
    shape : tuple of int
        The numbers of items and of voters.

    Examples
    --------
    >>> import pandas as pd
    >>> from mincq_multiclass import LongTable, MinCqMulticlassClassifier
    >>> frame = pd.DataFrame({
    ...     "task": ["t1", "t1", "t1", "t2", "t2"],
    ...     "worker": ["ann", "bo", "cy", "ann", "cy"],
    ...     "label": ["cat", "cat", "dog", "dog", "dog"],
    ... })
    >>> table = LongTable(frame, item="task", voter="worker", vote="label")
    >>> MinCqMulticlassClassifier("precomputed").fit(table, None).predict(table).tolist()
    ['cat', 'dog']
    """

    def __init__(
        self, frame: Any, *, item: Hashable, voter: Hashable, vote: Hashable | Sequence[Hashable]
    ) -> None:
        frame = collected(frame, "frame")
        vote_columns = list(vote) if isinstance(vote, list) else None
        item_place, voter_place, *vote_places = _find_columns(
            frame, [item, voter, *([vote] if vote_columns is None else vote_columns)]
        )
        check_size(frame.shape[0] * len(vote_places))

        self.item_ids, items = _numbered(column_at(frame, item_place), item)
        voter_ids, voters = _numbered(column_at(frame, voter_place), voter)
        self.voter_names = [str(name) for name in exact_ids(voter_ids)]
        columns = [read_cells(column_at(frame, place)) for place in vote_places]
        cells = columns[0] if vote_columns is None else side_by_side(columns)
        order = np.argsort(items, kind="stable")
        first_rows = order[np.searchsorted(items[order], np.arange(len(self.item_ids)))]
        self._places_in_frame: Array | None = np.argsort(np.argsort(first_rows))
        self._votes = ListedVotes(
            items[order], voters[order], cells[order], vote_columns, str(vote)
        )

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.item_ids), len(self.voter_names)

    def __len__(self) -> int:
        return len(self.item_ids)

    def __getitem__(self, rows: Any) -> "LongTable":
        """Take items by position. The voters stay, even those that then have no vote."""
        rows = rows[0] if isinstance(rows, tuple) and rows[1:] == (...,) else rows
        taken = np.atleast_1d(np.arange(len(self))[rows])
        votes = self._votes
        starts = np.searchsorted(votes.items, taken)
        counts = np.searchsorted(votes.items, taken, side="right") - starts
        places, items = expand_runs(starts, counts)

        long_table = copy(self)
        long_table.item_ids = self.item_ids[taken]
        long_table._places_in_frame = None
        long_table._votes = votes._replace(
            items=items.astype(np.int32), voters=votes.voters[places], cells=votes.cells[places]
        )
        return long_table

    def __array__(self, *args: object, **kwargs: object) -> NoReturn:
        raise TypeError(
            "A LongTable holds votes, and is no array of features. Give it to a classifier with"
            " estimators='precomputed', or to MinCqAnswerEnsemble."
        )

    def __repr__(self) -> str:
        n_items, n_voters = self.shape
        return (
            f"LongTable({len(self._votes.items):,} votes, {n_items:,} items, {n_voters:,} voters)"
        )


def listed_votes(long_table: LongTable) -> ListedVotes:
    return long_table._votes


def check_item_order(long_table: LongTable, y: Any) -> None:
    """Refuse a y with no ids that fits the votes far better in the frame's own order of items."""
    places = long_table._places_in_frame
    votes = long_table._votes
    truths = as_cells(y) if isinstance(y, list | tuple) else to_objects(read_cells(y))
    if places is None or truths.shape != places.shape or votes.cells.ndim != 1:
        return
    # One vote on each of some items, so that the comparisons are independent.
    items = np.arange(0, len(places), 1 + len(places) // _ITEMS_TO_CHECK)
    answers = to_objects(votes.cells[np.searchsorted(votes.items, items)])

    def matches(truths: Array) -> Array:
        pairs = zip(answers, truths, strict=True)
        return np.array(
            [not is_missing(a) and label_key(str(a)) == label_key(str(b)) for a, b in pairs], int
        )

    if is_clear_gain(matches(truths[places[items]]) - matches(truths[items])):
        raise ValueError(
            "y has no ids, and so goes by the sorted item_ids, but it fits the votes far better in"
            " the order in which the frame lists the items. Give y the items' ids as its index."
        )


def check_size(n_votes: int) -> None:
    if n_votes > MAX_VOTES:
        raise ValueError(
            f"A LongTable can hold at most {MAX_VOTES:,} votes, each label of a vote counting as"
            f" one; got {n_votes:,}. Fit on a sample of the items, and predict the rest in parts."
        )


def exact_ids(ids: Any) -> list[Hashable]:
    """List ids as Python's own objects, so that equal ones are equal in any container."""
    cells = read_cells(ids) if not isinstance(ids, list) else as_cells(ids)
    if cells.dtype.kind in "mM":
        cells = cells.astype(f"{cells.dtype.kind}8[us]")
    return [int(id_) if isinstance(id_, float) and id_ % 1 == 0 else id_ for id_ in cells.tolist()]


def _find_columns(frame: Any, wanted: list[Any]) -> list[int]:
    names = all_column_names(frame)
    if names is None:
        raise TypeError(f"frame must be a data frame; got a {type(frame).__name__}.")
    for name in wanted:
        if names.count(name) != 1:
            found = "several columns" if name in names else "no column"
            raise ValueError(f"frame has {found} named {name!r}. Its columns are {listed(names)}.")
    if len(set(wanted)) < max(len(wanted), 3):
        raise ValueError(f"item, voter and vote must name different columns; got {listed(wanted)}.")
    if frame.shape[0] == 0:
        raise ValueError("frame has no rows; at least one vote is required.")
    return [names.index(name) for name in wanted]


def _numbered(column: Any, name: Hashable) -> tuple[Array, Array]:
    """Sort the distinct ids of a column, and give each row the position of its id."""
    cells = read_cells(column)
    is_missing = missing_cells(cells)
    if is_missing.any():
        raise ValueError(
            f"The id in the column {name!r} is missing on {is_missing.sum():,} rows, first on row"
            f" {is_missing.argmax()}. Every vote needs its item and its voter."
        )
    if cells.dtype != object:
        check_exact(np.abs(cells).max() if cells.dtype.kind == "f" else 0)
        ids, positions = np.unique(np.asarray(cells), return_inverse=True)
        return ids, positions.astype(np.int32)

    distinct, positions = factorize(cells)
    if len(set(map(type, distinct))) > 1:
        _refuse_ids_of_two_types(distinct, name)
    order = np.arange(len(distinct))
    with suppress(TypeError):  # ids of several types keep the order in which they appear
        order = np.argsort(as_cells(distinct))
    return as_cells(distinct)[order], np.argsort(order).astype(np.int32)[positions]


def _refuse_ids_of_two_types(ids: list[Hashable], name: Hashable) -> None:
    counts = Counter(map(str, exact_ids(ids)))
    if twice := [text for text, count in counts.items() if count > 1]:
        raise ValueError(
            f"The column {name!r} has the ids {listed(twice)} both as text and as numbers, which"
            " may be the same ids or others. Give the column one type."
        )
