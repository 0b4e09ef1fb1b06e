"""What the rows of `fit` tell before any coefficient is learned. The terms choose by it."""

from dataclasses import dataclass, replace

import numpy as np

from .._table.labelled import LabelledTable
from .._table.problems import Multiclass
from .._table.table import HeldTable, VoteTable
from .._table.votes import ClassCodes
from .._typing import Array
from .absences import Absences, can_be_down

_MAX_CLASSES_TO_MIX = 200
# A cascade's stage may have only voters that never vote, and must not divide by zero.
_LEAST_PRESENCE = 1e-6


@dataclass(frozen=True)
class Survey:
    """Labelled votes of k voters, and the facts about them that the terms need."""

    source: LabelledTable  # it may have no row
    weights: Array  # (k,)
    coverage: Array  # (k,): the share of the rows on which each voter gave a vote
    classwise: bool
    pool_size: int  # it also counts the voters that the model will hold beside these
    shrinkage: float  # how much to raise the penalty on the weighted vote of a sparse crowd
    hard: Array  # (k,): the voters that only give classes; none is marked unless `classwise`
    may_have_gaps: bool  # at `predict` too

    @classmethod
    def of(
        cls,
        source: LabelledTable,
        weights: Array,
        coverage: Array,
        classwise: bool,
        pool_size: int,
        shrinkage: float,
    ) -> "Survey":
        """Drop the rows of weight zero, and hold the votes as class codes if they are all hard."""
        may_have_gaps = source.table.may_have_gaps
        source = source.without_weightless_rows()
        hard = np.full(source.n_voters, classwise and isinstance(source.problem, Multiclass))
        if hard.any() and len(source.y):
            hard = _hard_voters(source)
            source = _as_codes(source) if hard.all() else source
        return cls(source, weights, coverage, classwise, pool_size, shrinkage, hard, may_have_gaps)

    @property
    def is_multiclass(self) -> bool:
        return isinstance(self.source.problem, Multiclass)

    @property
    def all_hard(self) -> bool:
        return bool(self.hard.all())

    @property
    def mixes_classes(self) -> bool:
        """True if the classes are few enough for terms with a number for each pair of them."""
        return self.classwise and self.source.n_outputs <= _MAX_CLASSES_TO_MIX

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
            return float(self.source.n_voters)
        return max(float(self.coverage.sum()), _LEAST_PRESENCE)

    def frequencies(self) -> Array:
        """Compute the smoothed frequency of each class or label, (Q,)."""
        source = self.source
        return source.problem.frequencies(source.y, source.row_weights(), source.n_outputs, 1)

    def absences(self) -> Absences:
        """Fill gaps with equal shares; under classwise calibration, with the class frequencies."""
        equal_share = self.source.problem.equal_shares(self.source.n_outputs)[:1]
        fallback_vote = self.frequencies() if self.classwise else equal_share
        return Absences(
            reliable=can_be_down(self.coverage),
            late=np.zeros(len(self.coverage), bool),
            silent_vote=fallback_vote if self.is_multiclass else equal_share,
            fallback_vote=fallback_vote,
        )


def _hard_voters(source: LabelledTable) -> Array:
    """Mark the voters that only give classes, (k,)."""
    hard = np.ones(source.n_voters, bool)
    for own in source.table.map(lambda table: table.votes().hard_voters()):
        hard &= own
        if not hard.any():
            break
    return hard


def _as_codes(source: LabelledTable) -> LabelledTable:
    def compact_choices(chunk: VoteTable) -> Array:
        return chunk.votes().dense().choices().astype(np.min_scalar_type(-chunk.n_outputs))

    choices = np.concatenate(list(source.table.map(compact_choices)))
    codes = ClassCodes.with_gaps(choices, source.n_outputs)
    return replace(source, table=HeldTable([codes], source.problem))
