"""Reading the answers of voters that give one label for each row."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._messages import blame, listed
from .._table.targets import Targets
from .._table.votes import ClassCodes
from .._typing import Array
from .classes import ANSWERS_HINT, ClassCoding, are_codes
from .keys import as_number
from .layout import Layout
from .outputs import LONG_TABLE_HINT, Output
from .pairing_check import favours_positions
from .vocabulary import MISSING, Vocabulary

# Fewer rows than this say too little about a voter's spelling, unless they are those of `fit`.
_TELLING_ROWS = 20
_MANY_SPELLINGS = 5


@dataclass(frozen=True)
class Answers:
    """Hard votes in which every distinct answer has a code. The classes come first."""

    votes: ClassCodes
    labels: list[Hashable]  # the answer that each code stands for
    n_classes: int
    voters: list[str]

    @classmethod
    def read(cls, outputs: dict[str, Output], coding: ClassCoding) -> "Answers":
        vocabulary = Vocabulary(coding.classes)
        columns = []
        for name, output in outputs.items():
            with blame(name):
                columns.append(vocabulary.encode(output.cells.reshape(-1)))
        votes = ClassCodes.with_gaps(np.array(columns).T.copy(), len(vocabulary.labels))
        return cls(votes, vocabulary.labels, vocabulary.n_classes, list(outputs))

    @property
    def are_all_classes(self) -> bool:
        return len(self.labels) == self.n_classes

    def matched(self, coding: ClassCoding, layout: Layout) -> "Answers":
        """Translate the answers of recoded voters, and take −1 as no vote unless it is a class."""
        if self.are_all_classes and not layout.recoded:
            return self
        vocabulary = Vocabulary(coding.classes, minus_one_is_missing=True)
        plain = vocabulary.encode(self.labels).astype(np.intp)
        positions = Vocabulary(layout.own_labels).encode(self.labels)
        unplaced = np.where(plain < len(coding.classes), MISSING, plain)
        recoded = np.where(positions < len(layout.own_labels), positions, unplaced)
        is_recoded = np.isin(self.voters, layout.recoded)
        lookup = np.where(is_recoded[:, None], recoded, plain) if layout.recoded else plain
        votes = self.votes.recoded(lookup, len(vocabulary.labels))
        return Answers(votes, vocabulary.labels, vocabulary.n_classes, self.voters)

    def class_votes(self) -> ClassCodes:
        """Return the votes, with a gap for each answer that is no class."""
        if self.are_all_classes:
            return self.votes
        codes = np.arange(len(self.labels))
        return self.votes.recoded(np.where(codes < self.n_classes, codes, MISSING), self.n_classes)

    def row_winners(self, rows: Array) -> list[Hashable]:
        """List the unknown answers that most voters of one of the rows give, and at least two."""
        if self.are_all_classes or len(rows) == 0:
            return []
        row, _, code, _ = self.votes.take(rows).entries
        is_unknown = code >= self.n_classes
        cells = row[is_unknown].astype(np.int64) * len(self.labels) + code[is_unknown]
        cells, counts = np.unique(cells, return_counts=True)
        own_row, own_code = np.divmod(cells, len(self.labels))
        wins = (counts >= 2) & (2 * counts > np.bincount(row)[own_row])
        return [self.labels[winner] for winner in np.unique(own_code[wins])]

    def check_spelling(self, in_fit: bool) -> None:
        """Refuse a voter whose answers are mostly unknown."""
        if self.are_all_classes:
            return
        _, voter, code, _ = self.votes.entries
        is_unknown = code >= self.n_classes
        n_given = np.bincount(voter, minlength=len(self.voters))
        n_unknown = np.bincount(voter[is_unknown], minlength=len(self.voters))
        for j in np.flatnonzero(is_mostly_unknown(n_unknown, n_given, self.votes.n_rows, in_fit)):
            unknown = [self.labels[c] for c in np.unique(code[is_unknown & (voter == j)])]
            with blame(self.voters[j]):
                refuse_spellings(unknown, self._expected(unknown))

    def with_own_coding(self, coding: ClassCoding, targets: Targets, layout: Layout) -> Layout:
        """Find voters that answer in codes where y has labels, or in labels where y has codes."""
        n_classes = self.n_classes
        if self.are_all_classes:
            return layout
        row, voter, code, _ = self.votes.entries
        y_has_codes = are_codes(coding.labels, n_classes) and not coding.is_declared
        in_group = self._may_have_own_coding(y_has_codes)
        counts = np.bincount(code[in_group[voter]], minlength=len(self.labels))
        commonest = np.argsort(-counts, kind="stable")[:n_classes]
        labels = _sorted_if_alike([self.labels[c] for c in commonest if counts[c]])
        is_whole = len(labels) == n_classes and 2 * counts[commonest].sum() > counts.sum()
        if not is_whole or (commonest < n_classes).all() or labels[:2] == [-1, 1]:
            return layout
        if not (y_has_codes or are_codes(labels, n_classes)):
            return layout

        is_telling = in_group[voter] & np.isin(row, targets.counted_rows())
        as_labels = np.where(code < n_classes, code, MISSING)[is_telling]
        as_positions = Vocabulary(labels).encode(self.labels)[code[is_telling]]
        are_distinct = not counts[:n_classes].any()
        if are_distinct or favours_positions(as_labels, as_positions, targets.y[row[is_telling]]):
            recoded = [self.voters[j] for j in np.flatnonzero(in_group)]
            return replace(layout, recoded=recoded, own_labels=labels)
        return layout

    def _may_have_own_coding(self, y_has_codes: bool) -> Array:
        """Mark all voters if some class has no vote, and else those that keep to another coding."""
        _, voter, code, _ = self.votes.entries
        is_class = code < self.n_classes

        def voters_with(is_meant: Array) -> Array:
            return np.bincount(voter[is_meant], minlength=len(self.voters)) > 0

        if len(np.unique(code[is_class])) < self.n_classes:
            return np.ones(len(self.voters), bool)
        if y_has_codes:
            return ~voters_with(is_class)
        is_code = np.isin([as_number(label) for label in self.labels], range(-1, self.n_classes))
        return voters_with(~is_class) & ~voters_with(~is_code[code])

    def _expected(self, unknown: list[Hashable]) -> str:
        text = f"the classes are {listed(self.labels[: self.n_classes])}."
        if any(as_number(answer) % 1 > 0 for answer in unknown):
            text += (
                " One probability a row must lie in [0, 1]. It serves only two classes, and only"
                " if fit saw probabilities too; otherwise give a column for each class."
            )
        elif len(unknown) >= _MANY_SPELLINGS:
            text += LONG_TABLE_HINT + ANSWERS_HINT
        return text


def is_mostly_unknown(n_unknown: Any, n_given: Any, n_rows: int, in_fit: bool) -> Array:
    """Mark the voters that have enough answers to tell that most cannot be read."""
    has_enough = 2 * n_given >= min(n_rows, _TELLING_ROWS)
    return (2 * n_unknown > n_given) & has_enough & (in_fit or n_rows >= _TELLING_ROWS)


def refuse_spellings(unknown: Sequence[Hashable], expected: str) -> None:
    """Refuse several spellings. A single one is a mark for no vote."""
    if len(unknown) > 1:
        raise ValueError(
            f"Most of its answers cannot be read, such as {listed(unknown[:3])}. Spell them as in"
            f" y, or mark those that are no vote as None: {expected}"
        )


def _sorted_if_alike(labels: list[Hashable]) -> list[Hashable]:
    is_alike = len({isinstance(label, str) for label in labels}) == 1
    return sorted(labels) if is_alike else []  # type: ignore[type-var]
