"""Stored predictions as a table of votes."""

from collections.abc import Hashable
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from .._messages import blame, listed
from .._table.dense import ClassCodes, ClassShares, LabelVotes
from .._table.shares import TIE, are_shares, normalise, share_totals, take_voters
from .._table.sparse import SparseVotes, in_quickest_form
from .._table.table import VoteTable, count_of
from .._table.votes import Votes
from .._typing import Array
from .classes import ClassCoding
from .frames import is_default
from .hard_votes import Answers
from .labels import Coding, LabelCoding
from .layout import Layout
from .long import LongTable, exact_ids
from .long_votes import joint_output, scattered_scores
from .outputs import Output, WideTable
from .soft_votes import (
    Scores,
    check_tag_names,
    class_scores,
    holds_probabilities,
    holds_tags,
    label_scores,
    one_probability,
    tag_scores,
    within_range,
)
from .vocabulary import Vocabulary

# Rows are recognised by the votes of the first voters, up to this many numbers. Labels say less
# than probabilities do, so they need more.
_LABEL_CELLS = 128
_PROBABILITY_CELLS = 32


class StoredTable(VoteTable):
    """Votes of some named voters. Scores become shares, and are checked, as they are read."""

    may_have_gaps = True

    def __init__(
        self,
        names: list[str],
        coding: Coding,
        layout: Layout,
        held: Votes | None,
        scores: dict[str, Scores],
        cube: tuple[Array, Array] | None = None,
        ids: Any = None,
    ) -> None:
        """Take as `held` the votes of the voters with no `scores`, in their order.

        `cube` is an array of which all the scores are views, and each voter's column in it.
        """
        n_rows = len(next(iter(scores.values())).values) if held is None else held.n_rows
        super().__init__(n_rows, len(names), len(coding.classes), coding.problem)
        self.names = names
        self.coding = coding
        self.layout = layout
        self.stored_votes = held
        self.scores = [scores.get(name) for name in names]
        self.is_held = np.array([name not in scores for name in names])
        self._held_columns = np.cumsum(self.is_held) - 1
        self._cube = cube
        self._ids = ids

    @property
    def is_soft(self) -> bool:
        """Tell whether some voter gives probabilities, by the type of its numbers."""
        given = [scores.values for scores in self.scores if scores is not None]
        if not given:
            return isinstance(self.coding, LabelCoding) or not self.hard_voters().all()
        return isinstance(self.coding, ClassCoding) or any(own.dtype.kind == "f" for own in given)

    @property
    def has_open_classes(self) -> bool:
        """Tell whether some voter gives labels, and only y says which labels are classes."""
        return self.layout.non_classes is not None and bool(self.is_held[self.voter_indices].any())

    @property
    def width(self) -> int:
        if self.stored_votes is None or not self.is_held.all():
            return super().width
        return max(self.stored_votes.width * self.n_voters // self.stored_votes.n_voters, 1)

    @cached_property
    def may_hold_nan(self) -> bool:
        return self._cube is None or bool(np.isnan(self._cube[0].max()))

    def block(self, rows: slice | Array, voter_indices: Array) -> Votes:
        if self.stored_votes is not None and self.is_held[voter_indices].all():
            return self.stored_votes.take(rows).select(self._held_columns[voter_indices])
        if self._cube is not None:
            cube, columns = self._cube
            if isinstance(rows, slice):
                numbers = take_voters(cube[rows], columns[voter_indices])
            else:
                numbers = cube[rows[:, None], columns[voter_indices]]
        else:
            n_rows = count_of(rows)
            numbers = np.zeros((n_rows, len(voter_indices), self.n_outputs))
            for place, j in enumerate(voter_indices):
                self._write_scores(numbers[:, place], rows, j)
        numbers = numbers.astype(np.float64, copy=False)
        if isinstance(self.coding, LabelCoding):
            return self._label_votes(numbers, voter_indices)
        return self._class_shares(numbers, voter_indices)

    def sample(self, rows: Array) -> Array | csr_array:
        """Put the shares of the first voters side by side."""
        voters = self._recognised_voters()
        cells = _LABEL_CELLS if self._gives_labels(voters[0]) else _PROBABILITY_CELLS
        block = self.block(self._stored_rows(rows), voters[: max(2, cells // self.n_outputs)])
        block = block.dense()
        if isinstance(block, ClassCodes) and self.n_outputs > _LABEL_CELLS:
            return block.sparse_shares()
        return block.shares()

    def whole_sample(self, rows: Array) -> Array | csr_array:
        """Put all cast votes side by side."""
        return self.block(self._stored_rows(rows), self._recognised_voters()).cast_matrix()

    @property
    def needs_whole_sample(self) -> bool:
        return self._gives_labels(self._recognised_voters()[0])

    def row_ids(self, rows: Array, with_default: bool) -> list[Hashable] | None:
        if self._ids is None or (is_default(self._ids) and not with_default):
            return None
        return exact_ids(self._ids[self._stored_rows(rows)])

    def _gives_labels(self, voter: int) -> bool:
        return isinstance(self.coding, LabelCoding) or bool(self.is_held[voter])

    def _recognised_voters(self) -> Array:
        """Leave out the voters with no vote in `fit`, as they may since have answered its rows."""
        voted_in_fit = ~np.isin(self.names, self.layout.silent)
        voters = self.voter_indices[voted_in_fit[self.voter_indices]]
        # Only weights that were set by hand leave none.
        return voters if len(voters) else self.voter_indices

    def _write_scores(self, shares: Array, rows: slice | Array, voter: int) -> None:
        """Write one voter's votes into zeros of shape (n, n_outputs). Zeros are an abstention."""
        scores = self.scores[voter]
        if scores is None:
            codes = self.block(rows, np.array([voter])).dense().choices()[:, 0]
            shares[np.arange(len(codes)), codes] = codes >= 0
        elif scores.values.ndim == 1:
            shares[:, 1] = scores.values[rows]
            shares[:, 0] = np.maximum(1 - shares[:, 1], 0)
        else:
            values = scores.values[rows]
            if len(scores.codes) < self.n_outputs:
                shares[np.isnan(values[:, 0])] = np.nan
            shares[:, scores.codes] = values

    def _class_shares(self, numbers: Array, voter_indices: Array) -> Votes:
        """Scale scores to shares. A vote of NaN, or of zeros, is missing."""
        if are_shares(numbers, share_totals(numbers)):
            return ClassShares(numbers, self.n_outputs)
        is_nan = np.isnan(numbers)
        if is_nan.any():
            is_partly_nan = (is_nan != is_nan[..., :1]).any(axis=(0, 2))
            if is_partly_nan.any():
                raise ValueError(
                    f"Voter {self.names[voter_indices[is_partly_nan.argmax()]]!r} has a row in"
                    " which only some probabilities are missing. To abstain, leave out all of"
                    " them. If only the likeliest classes were kept, give the others a"
                    " probability of 0."
                )
            numbers = np.where(is_nan, 0.0, numbers)
        numbers = self._within_range(numbers, voter_indices)
        missing = share_totals(numbers) <= 0
        return ClassShares(normalise(numbers), self.n_outputs, missing if missing.any() else None)

    def _label_votes(self, numbers: Array, voter_indices: Array) -> Votes:
        missing = np.isnan(numbers) if np.isnan(numbers.max()) else None
        if missing is not None:
            numbers = np.where(missing, 0.5, numbers)
        return LabelVotes(self._within_range(numbers, voter_indices), self.n_outputs, missing)

    def _within_range(self, numbers: Array, voter_indices: Array) -> Array:
        """Clip what rounding has put outside [0, 1], and refuse the rest."""
        if numbers.min() >= -TIE and numbers.max() <= 1 + TIE:
            return numbers
        by_voter = zip(numbers.swapaxes(0, 1), voter_indices, strict=True)
        return np.stack([within_range(own, self.names[j]) for own, j in by_voter], axis=1)


def read_stored(X: Any, coding: Coding, layout: Layout, names: list[str]) -> StoredTable:
    """Read the votes of the voters `names`, in the way that `fit` found."""
    wide = WideTable(X)
    positions = layout.find_voters(wide, names)
    if wide.long is not None:
        votes = _read_long(wide.long, coding, layout).with_empty_voter()
        held = in_quickest_form(votes.select(np.array(positions)))
        return StoredTable(names, coding, layout, held, {}, ids=wide.ids)

    outputs = dict(zip(names, wide.read(positions), strict=True))
    scores = read_scores(outputs, coding, layout, in_fit=False)
    hard_votes = None
    if isinstance(coding, ClassCoding) and len(scores) < len(names):
        hard = {name: output for name, output in outputs.items() if name not in scores}
        answers = Answers.read(hard, coding, None).matched(coding, layout)
        answers.check_spelling(in_fit=False)
        if _new_answers(answers.labels[answers.n_classes :], layout):
            _refuse_new_winners(_all_answers(wide, coding, layout), coding, layout)
        hard_votes = in_quickest_form(answers.class_votes())
    cube = cube_of(wide, positions, coding)
    return StoredTable(names, coding, layout, hard_votes, scores, cube, wide.ids)


def _read_long(table: LongTable, coding: Coding, layout: Layout) -> SparseVotes:
    outputs = joint_output(table)
    alike = layout.read_alike(layout.names[0], list(outputs))
    if scores := list(read_scores(outputs, coding, alike, in_fit=False).values()):
        return scattered_scores(table, scores[0], coding)

    assert isinstance(coding, ClassCoding)
    answers = Answers.read(outputs, coding, table).matched(coding, layout)
    answers.check_spelling(in_fit=False)
    _refuse_new_winners(answers, coding, layout)
    votes = answers.class_votes()
    assert isinstance(votes, SparseVotes)
    return votes


def read_scores(
    outputs: dict[str, Output], coding: Coding, layout: Layout, in_fit: bool
) -> dict[str, Scores]:
    """Read the outputs that are numbers. Those of the other voters are labels."""
    scores = {}
    tagged = set(layout.tagged)
    for name, output in outputs.items():
        columns = layout.columns.get(name, {})
        with blame(name):
            if isinstance(coding, ClassCoding) and output.is_table:
                scores[name] = class_scores(output, coding, columns, in_fit)
            elif isinstance(coding, ClassCoding) and name in layout.probabilities:
                scores[name] = one_probability(output, coding, in_fit)
            elif isinstance(coding, ClassCoding):
                if name in layout.tables and holds_probabilities(output.cells, coding):
                    raise ValueError(
                        "It has one probability a row, and in fit it had one for each class. Give"
                        " even a single row as a table, such as frame.iloc[[row]]."
                    )
            elif name in tagged or holds_tags(output.cells, len(coding.classes)):
                scores[name] = tag_scores(output.cells, coding, in_fit)
            else:
                scores[name] = label_scores(output, coding, columns, in_fit)
    if isinstance(coding, LabelCoding) and layout.other_tags is not None:
        lists = [output for name, output in outputs.items() if name in tagged]
        check_tag_names(lists, coding, [] if in_fit else layout.other_tags, in_fit)
    return scores


def cube_of(wide: WideTable, positions: list[int], coding: Coding) -> tuple[Array, Array] | None:
    """Return X and its columns, if it can be read as it is."""
    if wide.cube is None or wide.cube.shape[2] != len(coding.classes):
        return None
    return wide.cube, np.array(positions)


def _new_answers(answers: list[Hashable], layout: Layout) -> list[Hashable]:
    """List those of some unknown answers that could be classes which `fit` never saw."""
    if layout.non_classes is None:
        return []
    vocabulary = Vocabulary(layout.non_classes)
    return vocabulary.unknown(vocabulary.encode(answers))


def _all_answers(wide: WideTable, coding: ClassCoding, layout: Layout) -> Answers:
    """Read every voter of `fit` that gives labels, whether it is called or not."""
    known = set(layout.names).difference(layout.probabilities)
    present = {name: j for j, name in enumerate(layout.names_in(wide)) if name in known}
    outputs = zip(present, wide.read(list(present.values())), strict=True)
    hard = {name: output for name, output in outputs if not output.is_table}
    return Answers.read(hard, coding, None).matched(coding, layout)


def _refuse_new_winners(answers: Answers, coding: ClassCoding, layout: Layout) -> None:
    if winners := _new_answers(answers.row_winners(np.arange(answers.votes.n_rows)), layout):
        raise new_winners_error(winners, coding)


def new_winners_error(winners: list[Hashable], coding: Coding) -> ValueError:
    return ValueError(
        f"Most voters of some row answer {listed(winners)}, which fit saw neither as a class"
        f" nor as a mark for no vote. The classes are {listed(coding.labels)}. Fit again with"
        " every class listed in classes; any other answer then counts as no vote."
    )
