"""From votes to probabilities. The score of class or label c is the sum of the terms

    t·g(V_c)  +  Σ_j (a_j + A_jc)·f(v_jc)  +  b_c  +  Σ_d V_d M_dc

and the link turns the scores into probabilities. Temperature scaling has only the first term.
With hard votes, g also has a plain count of the votes and the evidence of the voters' confusions.
`terms` defines the features, and `calibration_program` learns the coefficients.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._chunks import spread
from .._theory.blocks import weight_where
from .._theory.chunk import Chunk
from .._typing import Array
from .absences import OwnRows, Tallier, Tally
from .links import DEEP_LOG_SCALE, LOG_SCALE, Link
from .terms import (
    ClassMix,
    ClassTerm,
    CommonTerm,
    ConfusionEvidence,
    PlainCount,
    VoteLog,
    VoterTrust,
    VoteShare,
)

CALIBRATIONS = (None, "temperature", "classwise")
# The fields that have an entry for each voter, and along which axis.
_VOTER_AXES = {"trust": 1} | dict.fromkeys(["reliable", "hard", "late", "log_chances", "totals"], 0)


@dataclass(frozen=True)
class Calibration:
    """The coefficients, and what the terms need of `fit`. Pickles hold these fields as a dict."""

    t: Array  # one for each of the common terms
    trust: Array | None = None  # a + A, of shape (2, k, Q)
    b: Array | None = None  # (Q,)
    M: Array | None = None  # (Q, Q); it is left out with many classes
    reliable: Array | None = None  # (k,): whether each voter is down where it is missing
    frequencies: Array | None = None  # (Q,): what stands in under classwise, if no voter voted
    # Models of release 0.3.0 lack the rest. The next two are for classwise, of multiclass data.
    presence: float | None = None  # the mean weight present on a row; then silence counts as f
    hard: Array | None = None  # (k,): whether each voter's votes were hard
    # These are there if all the votes were hard.
    mean_votes: float | None = None
    centres_count: bool = False
    log_chances: Array | None = None  # of `ConfusionEvidence`
    totals: Array | None = None  # likewise
    late: Array | None = None  # (k,): whether each voter had no vote in `fit`, but counts later
    gamma: float | None = None  # how fast the scores shrink as voters go down

    @property
    def classwise(self) -> bool:
        return self.trust is not None

    def select(self, voter_indices: Array) -> "Calibration":
        """The calibration of only these voters."""
        return self._for_each_voter(lambda values, axis: values.take(voter_indices, axis))

    def spread(self, places: Array, n_voters: int) -> "Calibration":
        """The calibration of a larger pool, in which the other voters have no coefficient."""
        return self._for_each_voter(lambda values, axis: spread(values, places, n_voters, 0, axis))

    def _for_each_voter(self, change: Callable[[Array, int], Array]) -> "Calibration":
        changed: dict[str, Any] = {
            name: change(getattr(self, name), axis)
            for name, axis in _VOTER_AXES.items()
            if getattr(self, name) is not None
        }
        return replace(self, **changed)

    def with_late_voters(self, late: Array) -> "Calibration":
        """Let voters that had no vote in `fit` count in the terms that need no weight."""
        if self.mean_votes is None or not late.any():
            return self
        if self.log_chances is None:
            return replace(self, late=late)
        unknown = ConfusionEvidence.without_rows(n_classes=self.log_chances.shape[1])
        log_chances = np.where(late[:, None, None], unknown, self.log_chances)
        return replace(self, late=late, log_chances=log_chances)

    def vote_share(self) -> VoteShare:
        return VoteShare(self.presence or 1, self.frequencies)

    def common_terms(self) -> list[CommonTerm]:
        terms = [self.vote_share(), VoteLog(LOG_SCALE)]
        if self.mean_votes is None:
            return [*terms, VoteLog(DEEP_LOG_SCALE)]
        terms.append(PlainCount(self.mean_votes, self.frequencies if self.centres_count else None))
        if self.log_chances is not None and self.totals is not None:
            terms.append(ConfusionEvidence(self.mean_votes, self.log_chances, self.totals))
        return terms

    def voter_trust(self, tied: bool = False) -> VoterTrust:
        """A silent hard voter adds nothing, and a silent soft one the class frequencies."""
        if self.hard is None or self.frequencies is None:
            return VoterTrust(tied)
        return VoterTrust(tied, silence=np.outer(~self.hard, self.frequencies))

    def class_terms(self) -> list[tuple[ClassTerm, Array]]:
        """Each term with its coefficients, which have a row for each class."""
        if self.trust is None or self.b is None:
            return []
        trust = self.voter_trust(), self.trust.reshape(-1, len(self.b)).T
        if self.M is None:
            return [trust, (ClassMix(None), self.b[:, None])]
        return [trust, (ClassMix(self.vote_share()), np.c_[self.b, self.M.T])]

    def tally(self, chunk: Chunk, weights: Array, own_rows: OwnRows | None = None) -> Tally:
        equal_shares = chunk.problem.equal_shares(chunk.n_outputs)
        usual = equal_shares if self.frequencies is None else self.frequencies
        tallier = Tallier(
            weights=weights,
            reliable=np.zeros(len(weights), bool) if self.reliable is None else self.reliable,
            silence=equal_shares if self.presence is None else usual,
            last_resort=usual,
        )
        tally = tallier.tally(chunk.merged() if self.classwise else chunk)
        return tally if own_rows is None else replace(tally, own_rows=own_rows)

    def scores(self, tally: Tally, weights: Array) -> Array:
        """The sum of the terms, of shape (Q, n), shrunk on the rows where a voter is down."""
        scores = self.sum_of_terms(tally)
        if tally.down is None or self.gamma is None:
            return scores
        kept = self.say_left(tally.down, weights) ** self.gamma
        return kept * scores + (1 - kept) * self.scores_without_votes(tally.link)

    def sum_of_terms(self, tally: Tally) -> Array:
        scores = np.zeros_like(tally.vote)
        for t, term in zip(self.t, self.common_terms(), strict=True):
            scores += t * term.feature(tally)
        for class_term, coefficients in self.class_terms():
            scores += class_term.scores(tally, coefficients)
        return scores

    def say(self, weights: Array) -> Array:
        """Each voter's part in the scores: half by its weight, and half in equal parts."""
        has_voted = np.ones(len(weights)) if self.late is None else ~self.late
        return (weights + has_voted / has_voted.sum()) / 2

    def say_left(self, down: Array, weights: Array) -> Array:
        """The say of the voters that are not down, (1, n) or (L, n). It is 1 exactly if none is."""
        return np.where(down.any(axis=1), weight_where(~down, self.say(weights)), 1).T

    def scores_without_votes(self, link: Link) -> Array:
        """What the scores shrink toward, (Q, 1) or (1, 1). A temperature keeps its winner."""
        if self.frequencies is None:
            return np.zeros((1, 1))
        return link.scores(self.frequencies)[:, None]

    def trust_by_class(self, weights: Array) -> Array:
        """How far class c's score rises as voter j's share for it goes from 0 to 1: (k, Q)."""
        assert self.trust is not None
        rise = self.trust.sum(axis=0)
        for t, term in zip(self.t, self.common_terms(), strict=True):
            rise += t * term.rise(weights)
        if self.M is not None:
            rise += self.vote_share().rise(weights) * self.M.diagonal()
        return rise
