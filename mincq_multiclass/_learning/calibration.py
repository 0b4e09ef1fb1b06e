"""From votes to probabilities. The score of class or label c is the sum of the terms

    t·g(V_c)  +  Σ_j (a_j + A_jc)·f(v_jc)  +  b_c  +  Σ_d V_d M_dc

and the link turns the scores into probabilities. Temperature scaling has only the first term.
`terms` defines the features, and `calibration_program` learns the coefficients.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._chunks import spread
from .._theory.chunk import Chunk
from .._typing import Array
from .absences import Tallier, Tally
from .links import DEEP_LOG_SCALE, LOG_SCALE
from .terms import ClassMix, ClassTerm, CommonTerm, VoteLog, VoterTrust, VoteShare

CALIBRATIONS = (None, "temperature", "classwise")
# The fields that have an entry for each voter, and along which axis.
_VOTER_AXES = {"trust": 1, "reliable": 0}


@dataclass(frozen=True)
class Calibration:
    """The coefficients, and what the terms need of `fit`. Pickles hold these fields as a dict."""

    t: Array  # one for each of the common terms
    trust: Array | None = None  # a + A, of shape (2, k, Q)
    b: Array | None = None  # (Q,)
    M: Array | None = None  # (Q, Q); it is left out with many classes
    reliable: Array | None = None  # (k,): whether each voter is down where it is missing
    frequencies: Array | None = None  # (Q,): what stands in under classwise, if no voter voted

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

    def common_terms(self) -> list[CommonTerm]:
        return [VoteShare(), VoteLog(LOG_SCALE), VoteLog(DEEP_LOG_SCALE)]

    def class_terms(self) -> list[tuple[ClassTerm, Array]]:
        """Each term with its coefficients, which have a row for each class."""
        if self.trust is None or self.b is None:
            return []
        mix = self.b[:, None] if self.M is None else np.c_[self.b, self.M.T]
        return [
            (VoterTrust(), self.trust.reshape(-1, len(self.b)).T),
            (ClassMix(with_m=self.M is not None), mix),
        ]

    def tally(self, chunk: Chunk, weights: Array) -> Tally:
        equal_shares = chunk.problem.equal_shares(chunk.n_outputs)
        return Tallier(
            weights=weights,
            reliable=np.zeros(len(weights), bool) if self.reliable is None else self.reliable,
            silence=equal_shares,
            last_resort=equal_shares if self.frequencies is None else self.frequencies,
        ).tally(chunk)

    def scores(self, tally: Tally) -> Array:
        """The sum of the terms, of shape (Q, n)."""
        scores = np.zeros_like(tally.vote)
        for t, term in zip(self.t, self.common_terms(), strict=True):
            scores += t * term.feature(tally)
        for class_term, coefficients in self.class_terms():
            scores += class_term.design(tally, np.float64).scores(coefficients)
        return scores

    def trust_by_class(self, weights: Array) -> Array:
        """How far class c's score rises as voter j's share for it goes from 0 to 1: (k, Q)."""
        assert self.trust is not None
        rise = self.trust.sum(axis=0)
        for t, term in zip(self.t, self.common_terms(), strict=True):
            rise += t * term.rise(weights)
        if self.M is not None:
            rise += VoteShare().rise(weights) * self.M.diagonal()
        return rise
