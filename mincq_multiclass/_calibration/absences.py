"""What takes the place of missing votes, before the terms of a calibration read them.

A voter is *down* if it nearly always votes, and on this row did not. An equal share for every class
is a loud vote for a rare class, and calibration has never seen it from such a voter. The voter
therefore takes the vote of the others. Any other voter that is missing is *silent*.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .._table.slots import Slots
from .._table.table import VoteTable
from .._table.votes import Entries, Votes
from .._typing import Array
from .links import link_for

# A voter that was missing more often than this has a silence that calibration learns to read.
_RARELY = 0.01


def can_be_down(coverage: Array) -> Array:
    """Mark the voters that nearly always vote, given the share of rows on which each did, (k,)."""
    return np.round(1 - coverage, 12) < _RARELY


@dataclass(frozen=True)
class Absences:
    """How a calibration treats missing votes. A vote has shape (Q,), or (1,) for equal shares."""

    reliable: Array  # (k,): whether each voter is down where it is missing
    late: Array  # (k,): whether each voter had no vote in `fit`, but counts later
    silent_vote: Array  # what a silent voter adds to the weighted vote
    fallback_vote: Array  # what a voter that is down takes, if no voter at all has voted
    gamma: float = 0.0  # how fast the scores shrink as voters go down

    def influence(self, weights: Array) -> Array:
        """Compute each voter's part in the scores, (k,): half by weight, and half equally."""
        has_voted = ~self.late
        return (weights + has_voted / has_voted.sum()) / 2


class OwnRows(NamedTuple):
    """Rows of `fit`. A term that has counted them leaves each one out of its own counts."""

    y: Array
    weight: Array  # how much of each row is left out

    @classmethod
    def of(cls, y: Array, weight: Array, are_repeats: bool) -> "OwnRows":
        """Leave out one copy of a row where weights count as repeats, and else the whole row."""
        return cls(y, np.minimum(weight, 1) if are_repeats else weight)


class Tally:
    """Votes of k voters on n rows, as the terms read them, with their gaps filled.

    `vote` is the weighted vote, of shape (Q, n). If `slots` is given, the table has slots in the
    place of the Q classes.
    """

    def __init__(
        self,
        table: VoteTable,
        weights: Array,
        absences: Absences,
        own_rows: OwnRows | None = None,
        slots: Slots | None = None,
    ) -> None:
        self.table = table.held() if table.may_have_gaps else table
        self.link = link_for(table.problem)
        self.weights = weights
        self.absences = absences
        self.own_rows = own_rows
        self.slots = slots
        self._reliable = np.flatnonzero(absences.reliable)
        self._down: Array | None = None  # for those voters: (n, r, 1) or (n, r, Q)
        self._stand_ins = np.empty(0)  # (n, Q): the vote of a voter that is down

        has_gaps = table.may_have_gaps and self.votes.has_gaps
        vote = self._fill_gaps() if has_gaps else self.table.vote(weights)
        self.vote = np.ascontiguousarray(vote.T)

    @cached_property
    def votes(self) -> Votes:
        return self.table.votes()

    @property
    def has_outage(self) -> bool:
        return self._down is not None

    @property
    def has_silence(self) -> bool:
        return bool(self.votes.absent_weight(1.0 - self.absences.reliable).any())

    def counts(self) -> Array:
        """Add up the votes that were cast, whatever their voters' weights, (n, Q)."""
        return self.votes.cast_sum(np.ones(len(self.weights)))

    def available_influence(self) -> Array:
        """Compute the fraction of the voters' influence that is available on each row.

        The shape is (1, n) or (Q, n). The fraction is exactly 1 where no voter is down.
        """
        if self._down is None:
            return np.ones((1, self.table.n_rows))
        influence = self.absences.influence(self.weights)
        available = np.tensordot(~self._down, influence[self._reliable], (1, 0))
        available += influence[~self.absences.reliable].sum()
        return np.where(self._down.any(axis=1), available, 1).T

    def shares(self, silence: Array | None) -> Array:
        """Give every voter's shares, (n, k, Q). A silent one gets `silence`, (k, Q), if given."""
        votes = self.votes.dense()
        shares = votes.shares()
        if votes.missing is None:
            return shares
        if silence is not None:
            shares = np.where(votes.missing, silence, shares)
        if self._down is not None:
            is_down = votes.missing & self.absences.reliable[:, None]
            shares = np.where(is_down, self._stand_ins[:, None], shares)
        return shares

    def entries(self) -> Entries:
        """List the shares that were cast, and those of the voters that are down."""
        if self._down is None:
            return self.votes.entries
        rows, places = np.nonzero(self._down.any(axis=2))
        is_entry = self._down[rows, places] & (self._stand_ins[rows] != self.link.neutral_share)
        pairs, classes = np.nonzero(is_entry)
        rows = rows[pairs]
        down = Entries(rows, self._reliable[places[pairs]], classes, self._stand_ins[rows, classes])
        return Entries(*map(np.concatenate, zip(self.votes.entries, down, strict=True)))

    def _fill_gaps(self) -> Array:
        """Tell silent voters from those that are down, and compute the weighted vote, (n, Q)."""
        cast = self.votes.cast_sum(self.weights)
        silent_weight = self.votes.absent_weight(self.weights * ~self.absences.reliable)
        vote = cast + silent_weight * self.absences.silent_vote
        if len(self._reliable):
            self._down = self.votes.select(self._reliable).dense().missing
        if self._down is not None:
            self._stand_ins = self._mean_vote(cast)
            vote += np.tensordot(self._down, self.weights[self._reliable], (1, 0)) * self._stand_ins
        return self.table.problem.snap_ties(vote)

    def _mean_vote(self, cast: Array) -> Array:
        """Average the votes that were cast, (n, Q): by weight, or plainly if none has weight."""
        totals = self.votes.cast_weight(self.weights)
        if not totals.all():
            ones = np.ones(len(self.weights))
            cast = np.where(totals > 0, cast, self.counts())
            totals = np.where(totals > 0, totals, self.votes.cast_weight(ones))
        means = np.minimum(cast / np.where(totals > 0, totals, 1), 1)
        return np.where(totals > 0, means, self.absences.fallback_vote)
