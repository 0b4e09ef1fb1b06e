"""What the rows of `fit` tell before any coefficient is learned. The terms choose by it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._table.dense import ClassCodes
from .._table.labelled import LabelledTable
from .._table.problems import Multiclass
from .._table.table import HeldTable, VoteTable
from .._table.votes import Votes
from .._typing import Array
from .._weights.consensus import Consensus
from .absences import Absences, can_be_down

_MAX_CLASSES_TO_MIX = 200
# A cascade's stage may have only voters that never vote, and must not divide by zero.
_LEAST_PRESENCE = 1e-6
# The penalty on a shared coefficient. Beside a consensus, a few labels must not move it far.
_SHARED_RIDGE = 0.01
_CONSENSUS_RIDGE = 0.3


@dataclass(frozen=True)
class Survey:
    """The votes of k voters on the rows of `fit`, and the facts about them that the terms need."""

    whole: LabelledTable  # also the rows with no label
    weights: Array  # (k,)
    classwise: bool
    pool_size: int  # it also counts the voters that the model will hold beside these
    consensus: Consensus | None  # under classwise calibration of hard votes

    @cached_property
    def coverage(self) -> Array:
        """Share of all the rows on which each voter gave a vote, (k,)."""
        return self.whole.table.coverage(self.whole.row_weights())

    @cached_property
    def source(self) -> LabelledTable:
        """The rows that have a label and some weight, if any. Hard votes are held as such."""
        source = self.whole.labelled_rows().without_weightless_rows()
        if not (self.all_hard and source.n_rows) or source.table.take(slice(1)).votes().has_entries:
            return source
        codes = ClassCodes.with_gaps(source.table.gather(_compact_choices), source.n_outputs)
        return LabelledTable(HeldTable([codes], source.problem), source.targets)

    @cached_property
    def hard(self) -> Array:
        """Mask of the voters that only give classes, (k,). None is marked unless `classwise`."""
        if not (self.classwise and self.is_multiclass):
            return np.zeros(self.whole.n_voters, bool)
        return self.whole.without_weightless_rows().table.hard_voters()

    @property
    def is_multiclass(self) -> bool:
        return isinstance(self.whole.problem, Multiclass)

    @property
    def all_hard(self) -> bool:
        return bool(self.hard.all())

    @property
    def mixes_classes(self) -> bool:
        """True if the classes are few enough for terms with a number for each pair of them."""
        return self.classwise and self.whole.n_outputs <= _MAX_CLASSES_TO_MIX

    @property
    def shared_ridge(self) -> float:
        return _SHARED_RIDGE if self.consensus is None else _CONSENSUS_RIDGE

    @property
    def presence(self) -> float:
        """Mean weight that is present on a row, or 1 where silence counts as equal shares."""
        if not (self.classwise and self.is_multiclass):
            return 1.0
        return max(1 - float(self.weights @ (1 - self.coverage)), _LEAST_PRESENCE)

    @property
    def mean_votes(self) -> float:
        """Mean number of votes on a row; for multi-label data, the number of voters."""
        if not self.is_multiclass:
            return float(self.whole.n_voters)
        return max(float(self.coverage.sum()), _LEAST_PRESENCE)

    def all_votes(self) -> Iterator[tuple[Votes, Array]]:
        """Yield the votes on all the rows, a few rows at a time, with those rows' weights."""
        width = self.whole.table.width + self.whole.n_outputs
        # Each chunk adds to every voter's confusions, so it needs enough rows to be worth that.
        min_rows = self.whole.n_voters * self.whole.n_outputs**2 // width
        return self.whole.map(_votes_and_weights, width, min_rows)

    def frequencies(self) -> Array:
        """Compute the smoothed frequency of each class or label, (Q,)."""
        source = self.source
        return source.problem.frequencies(
            source.y, source.targets.cell_weights(), source.n_outputs, 1
        )

    def absences(self) -> Absences:
        """Fill gaps with equal shares; under classwise calibration, with the class frequencies."""
        equal_share = self.whole.problem.equal_shares(self.whole.n_outputs)[:1]
        fallback_vote = self.frequencies() if self.classwise else equal_share
        return Absences(
            reliable=can_be_down(self.coverage),
            late=np.zeros(len(self.coverage), bool),
            silent_vote=fallback_vote if self.is_multiclass else equal_share,
            fallback_vote=fallback_vote,
        )


def _votes_and_weights(chunk: LabelledTable) -> tuple[Votes, Array]:
    return chunk.table.votes(), chunk.row_weights()


def _compact_choices(table: VoteTable) -> Array:
    return table.votes().dense().choices().astype(np.min_scalar_type(-table.n_outputs))
