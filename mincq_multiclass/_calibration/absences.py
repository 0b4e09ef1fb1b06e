"""What takes the place of missing votes, before the terms of a calibration read them.

A voter is *down* if it nearly always votes, and on this row did not. An equal share for every class
is a loud vote for a rare class, and calibration has never seen it from such a voter. The voter
therefore takes the vote of the others. Any other voter that is missing is *silent*.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from .._theory.blocks import weight_where
from .._theory.chunk import Chunk
from .._theory.slots import Slots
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


class Entries(NamedTuple):
    """Shares that are not zero. All four arrays have one item for each."""

    rows: Array
    voters: Array
    classes: Array
    shares: Array


class Tally:
    """Votes of k voters on n rows, as the terms read them, with their gaps filled.

    `vote` is the weighted vote, of shape (Q, n). If `slots` is given, the chunk has slots in the
    place of the Q classes.
    """

    def __init__(
        self,
        chunk: Chunk,
        weights: Array,
        absences: Absences,
        own_rows: OwnRows | None = None,
        slots: Slots | None = None,
    ) -> None:
        self.chunk = chunk.merged() if chunk.may_have_gaps else chunk
        self.link = link_for(chunk.problem)
        self.weights = weights
        self.absences = absences
        self.own_rows = own_rows
        self.slots = slots
        # The masks have shape (n, k, 1) or (n, k, L), and are None where they mark nothing.
        self._silent: Array | None = None
        self._down: Array | None = None
        self._stand_ins = np.empty(0)  # (n, Q): the vote of a voter that is down
        missing = self.chunk.votes().missing if chunk.may_have_gaps else None
        vote = self.chunk.vote(weights) if missing is None else self._fill_gaps(missing)
        self.vote = np.ascontiguousarray(vote.T)

    @property
    def has_outage(self) -> bool:
        return self._down is not None

    @property
    def has_silence(self) -> bool:
        return self._silent is not None

    @property
    def has_codes(self) -> bool:
        return self.chunk.votes().as_codes() is not None

    def counts(self) -> Array:
        """Add up the votes that were cast, whatever their voters' weights, (n, Q)."""
        return self.chunk.votes().cast_sum(np.ones(len(self.weights)))

    def cast_matrix(self) -> Array | csr_array:
        """Put the votes that were cast side by side, (n, k · Q), with zeros in the gaps."""
        return self.chunk.votes().cast_matrix()

    def available_influence(self) -> Array:
        """Compute the fraction of the voters' influence that is available on each row.

        The shape is (1, n) or (L, n). The fraction is exactly 1 where no voter is down.
        """
        if self._down is None:
            return np.ones((1, self.chunk.n_rows))
        available = weight_where(~self._down, self.absences.influence(self.weights))
        return np.where(self._down.any(axis=1), available, 1).T

    def shares(self, silence: Array | None) -> Array:
        """Give every voter's shares, (n, k, Q). A silent one gets `silence`, (k, Q), if given."""
        shares = self.chunk.shares()
        if self._silent is not None and silence is not None:
            shares = np.where(self._silent, silence, shares)
        if self._down is not None:
            shares = np.where(self._down, self._stand_ins[:, None], shares)
        return shares

    def entries(self) -> Entries:
        """List the votes, which must be class codes, and the shares of voters that are down."""
        codes = self.chunk.votes().as_codes()
        assert codes is not None
        cast = Entries(*codes.entries, shares=np.ones(len(codes.entries[0]), np.float32))
        if self._down is None:
            return cast
        rows, voters = np.nonzero(self._down[..., 0])
        places, classes = np.nonzero(self._stand_ins[rows])
        rows = rows[places]
        down = Entries(rows, voters[places], classes, self._stand_ins[rows, classes])
        return Entries(*(np.concatenate(pair) for pair in zip(cast, down, strict=True)))

    def _fill_gaps(self, missing: Array) -> Array:
        """Tell silent voters from those that are down, and compute the weighted vote, (n, Q)."""
        down = missing & self.absences.reliable[:, None]
        silent = missing & ~down
        cast = self.chunk.votes().cast_sum(self.weights)
        vote = cast + weight_where(silent, self.weights) * self.absences.silent_vote
        if silent.any():
            self._silent = silent
        if down.any():
            self._down = down
            self._stand_ins = self._mean_vote(~missing, cast)
            vote += weight_where(down, self.weights) * self._stand_ins
        return self.chunk.problem.snap_ties(vote)

    def _mean_vote(self, present: Array, cast: Array) -> Array:
        """Average the votes that were cast, (n, Q): by weight, or plainly if none has weight."""
        totals = weight_where(present, self.weights)
        if not totals.all():
            ones = np.ones(len(self.weights))
            cast = np.where(totals > 0, cast, self.counts())
            totals = np.where(totals > 0, totals, weight_where(present, ones))
        means = np.minimum(cast / np.where(totals > 0, totals, 1), 1)
        return np.where(totals > 0, means, self.absences.fallback_vote)
