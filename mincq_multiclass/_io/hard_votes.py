"""Reading the answers of voters that give one label for each row."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np

from .._messages import blame, listed
from .._table.dense import ClassCodes
from .._table.sparse import SparseVotes
from .._table.targets import Targets
from .._typing import Array
from .classes import ANSWERS_HINT, ClassCoding, are_codes
from .keys import as_number
from .layout import Layout
from .long import LongTable
from .long_votes import scattered_codes
from .outputs import LONG_TABLE_HINT, Output
from .pairing_check import favours_positions
from .spelling import is_mostly_unknown, refuse_spellings
from .vocabulary import MISSING, Vocabulary

# More distinct answers than this, and than half of the rows, look like free text.
MOST_CLASSES = 20
_MANY_SPELLINGS = 5
# Voters can agree on a wrong class on a labelled row or two, but seldom on this many.
_TELLING_WINS = 3


@dataclass(frozen=True)
class Answers:
    """Hard votes in which every distinct answer has a code. The classes come first."""

    votes: ClassCodes | SparseVotes
    labels: list[Hashable]  # the answer that each code stands for
    n_classes: int
    voters: list[str]

    @classmethod
    def read(
        cls, outputs: dict[str, Output], coding: ClassCoding, long: LongTable | None
    ) -> "Answers":
        """Read a column for each voter, or the joint output of a `long` table."""
        vocabulary = Vocabulary(coding.classes)
        n_rows = len(next(iter(outputs.values())).cells)
        codes = np.empty((n_rows, len(outputs)), np.int8)
        for j, (name, output) in enumerate(outputs.items()):
            with blame(name):
                column = vocabulary.encode(output.cells.reshape(-1))
            codes = codes.astype(column.dtype, copy=False)  # it widens as the vocabulary grows
            codes[:, j] = column
        labels = vocabulary.usual_spellings()
        if long is not None:
            listed_votes = scattered_codes(long, codes[:, 0], max(len(labels), 1))
            return cls(listed_votes, labels, vocabulary.n_classes, long.voter_names)
        return cls(
            ClassCodes.with_gaps(codes, len(labels)), labels, vocabulary.n_classes, list(outputs)
        )

    @property
    def are_all_classes(self) -> bool:
        return len(self.labels) == self.n_classes

    def matched(self, coding: ClassCoding, layout: Layout) -> "Answers":
        """Translate the answers of recoded voters, and take −1 as no vote unless it is a class."""
        if self.are_all_classes and not layout.recoded and self.n_classes == len(coding.classes):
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

    def class_votes(self) -> ClassCodes | SparseVotes:
        """Return the votes, with a gap for each answer that is no class."""
        if self.are_all_classes:
            return self.votes
        codes = np.arange(len(self.labels))
        return self.votes.recoded(np.where(codes < self.n_classes, codes, MISSING), self.n_classes)

    def row_winners(self, rows: Array) -> list[Hashable]:
        """List the unknown answers that win one of the rows."""
        if self.are_all_classes:
            return []
        return self._unknown_labels(self._count_wins(rows) > 0)

    def further_classes(self, targets: Targets) -> list[Hashable]:
        """List the classes that y lacks: the answers that win a row with no label.

        One that wins a labelled row is wrong there, and so is taken for a mark such as "unsure".
        But a few labels can miss a class that is as common as the others, or the only other one.
        """
        is_counted = targets.row_weights() > 0
        if self.n_classes == 0:
            return self._all_answers(np.flatnonzero(is_counted))
        if self.are_all_classes:
            return []
        most_votes = self.votes.cast_weight(np.ones(len(self.voters))).max()
        least = 2 if round(most_votes) >= 2 else 1  # where no row has two votes, one must do
        wins = self._count_wins(np.flatnonzero(is_counted & ~targets.has_label()), least)
        wrong_wins = self._count_wins(targets.counted_rows(), least)
        is_needed = (2 * wins >= wins[: self.n_classes].min()) | (self.n_classes == 1)
        may_be_class = (wrong_wins == 0) | (is_needed & (wrong_wins < _TELLING_WINS))
        return self._unknown_labels((wins > 0) & may_be_class)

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
        if self.are_all_classes or n_classes < 2:
            return layout
        row, voter, code, _ = self.votes.entries
        y_has_codes = are_codes(coding.labels, n_classes) and not coding.is_declared
        y_has_codes &= targets.is_labelled is None  # else the votes may have classes that y lacks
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

    def _count_wins(self, rows: Array, least: int = 2) -> Array:
        """Count, for each answer, the rows on which most voters give it, and at least `least`."""
        row, _, code, share = self.votes.take(rows).entries
        n_answers = len(self.labels)
        cells, places = np.unique(row.astype(np.int64) * n_answers + code, return_inverse=True)
        counts = np.bincount(places, share).round(9)
        own_row, own_code = np.divmod(cells, n_answers)
        is_win = (counts >= least) & (2 * counts > np.bincount(row, share)[own_row].round(9))
        return np.bincount(own_code[is_win], minlength=n_answers)

    def _unknown_labels(self, is_meant: Array) -> list[Hashable]:
        return [self.labels[code] for code in np.flatnonzero(is_meant) if code >= self.n_classes]

    def _all_answers(self, rows: Array) -> list[Hashable]:
        """List the distinct answers, and refuse too few, or what looks like free text or ids."""
        _, voter, code, _ = self.votes.take(rows).entries
        answers = [self.labels[c] for c in np.unique(code)]
        are_many = len(answers) > MOST_CLASSES
        is_text = are_many and 2 * len(answers) > len(rows)
        are_ids = are_many and 2 * self._most_answers_of_one_alone(voter, code) > len(answers)
        if len(answers) < 2 or is_text or are_ids:
            raise ValueError(
                f"With no label, the classes are the distinct answers, and X has {len(answers):,}"
                f" on its {len(rows):,} rows: {listed(answers[:5])}. List the classes in"
                " classes." + (LONG_TABLE_HINT + ANSWERS_HINT if answers[1:] else "")
            )
        return answers

    def _most_answers_of_one_alone(self, voter: Array, code: Array) -> int:
        """Find the most answers that one voter gives, and no other does."""
        pairs = np.unique(code.astype(np.int64) * len(self.voters) + voter)
        codes, voters = np.divmod(pairs, len(self.voters))
        is_alone = np.bincount(codes)[codes] == 1
        return int(np.bincount(voters[is_alone]).max(initial=0))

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
        text += " If y lacks a class, list them all in classes."
        if any(as_number(answer) % 1 > 0 for answer in unknown):
            text += (
                " One probability a row must lie in [0, 1]. It serves only two classes, and only"
                " if fit saw probabilities too; otherwise give a column for each class."
            )
        elif len(unknown) >= _MANY_SPELLINGS:
            text += LONG_TABLE_HINT + ANSWERS_HINT
        return text


def _sorted_if_alike(labels: list[Hashable]) -> list[Hashable]:
    is_alike = len({isinstance(label, str) for label in labels}) == 1
    return sorted(labels) if is_alike else []  # type: ignore[type-var]
