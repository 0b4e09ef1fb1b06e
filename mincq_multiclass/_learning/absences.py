"""What takes the place of missing votes, before the terms of a calibration read them.

A voter is *down* if it nearly always votes, and on this row did not. An equal share for every class
is a loud vote for a rare class, and calibration has never seen it from such a voter. The voter
therefore takes the vote of the others. Any other voter that is missing is *silent*.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._theory.blocks import Votes, weight_where
from .._theory.chunk import Chunk
from .._typing import Array
from .links import Link, link_for

# A voter that was missing more often than this has a silence that calibration learns to read.
_RARELY = 0.01


def can_be_down(coverage: Array) -> Array:
    return np.round(1 - coverage, 12) < _RARELY


class OwnRows(NamedTuple):
    """Rows of `fit`. A term that has counted them leaves each one out of its own counts."""

    y: Array
    weight: Array  # how much of each row is left out

    @classmethod
    def of(cls, y: Array, weight: Array, are_repeats: bool) -> "OwnRows":
        """Where weights count as repeated rows, one copy is left out, and else the whole row."""
        return cls(y, np.minimum(weight, 1) if are_repeats else weight)


@dataclass(frozen=True)
class Tally:
    """The votes on some rows, as the terms of a calibration read them."""

    chunk: Chunk
    link: Link
    vote: Array  # V, of shape (Q, n)
    silent: Array | None = None  # (n, k, 1) or (n, k, L); None if no voter is
    down: Array | None = None  # likewise
    stand_ins: Array | None = None  # (n, Q): the vote of a voter that is down
    own_rows: OwnRows | None = None


@dataclass(frozen=True)
class Tallier:
    weights: Array  # (k,)
    reliable: Array  # (k,): whether each voter is down where it is missing
    silence: Array  # (Q,): what a silent voter adds to V
    last_resort: Array  # (Q,): the stand-in where no voter at all has voted

    def tally(self, chunk: Chunk) -> Tally:
        link = link_for(chunk.problem)
        if chunk.may_have_gaps:
            chunk = chunk.merged()
        missing = chunk.votes().missing if chunk.may_have_gaps else None
        if missing is None:
            return Tally(chunk, link, np.ascontiguousarray(chunk.vote(self.weights).T))
        votes = chunk.votes()
        down = missing & self.reliable[:, None]
        silent = missing & ~down
        cast = votes.cast_sum(self.weights)
        vote = cast + weight_where(silent, self.weights) * self.silence
        stand_ins = None
        if down.any():
            stand_ins = self._stand_ins(votes, ~missing, cast)
            vote += weight_where(down, self.weights) * stand_ins
        return Tally(
            chunk=chunk,
            link=link,
            vote=np.ascontiguousarray(chunk.problem.snap_ties(vote).T),
            silent=silent if silent.any() else None,
            down=None if stand_ins is None else down,
            stand_ins=stand_ins,
        )

    def _stand_ins(self, votes: Votes, present: Array, cast: Array) -> Array:
        """The weighted vote of those present, or their plain mean if none of them has weight."""
        totals = weight_where(present, self.weights)
        if not totals.all():
            ones = np.ones(len(self.weights))
            cast = np.where(totals > 0, cast, votes.cast_sum(ones))
            totals = np.where(totals > 0, totals, weight_where(present, ones))
        means = np.minimum(cast / np.where(totals > 0, totals, 1), 1)
        return np.where(totals > 0, means, self.last_resort)
