"""From votes to probabilities. The score of class or label c is

    t·g(V_c)  +  Σ_j (a_j + A_jc)·f(v_jc)  +  b_c  +  Σ_d V_d M_dc

and the probabilities are its softmax; multi-label, its logistic function. Temperature scaling has
only the first term. `calibration_program` learns the coefficients.
"""

import math
from dataclasses import dataclass

import numpy as np

from .._theory.chunk import Chunk
from .._typing import Array
from .absences import with_stand_ins

CALIBRATIONS = (None, "temperature", "classwise")
LOG_SCALE = 1e3
DEEP_LOG_SCALE = 1e12


@dataclass(frozen=True)
class Calibration:
    """The coefficients. Pickles hold these fields as a dict."""

    t: Array  # (3,)
    trust: Array | None = None  # a + A, of shape (2, k, Q)
    b: Array | None = None  # (Q,)
    M: Array | None = None  # (Q, Q); it is left out with many classes
    reliable: Array | None = None  # (k,): whether each voter is down where it is missing
    frequencies: Array | None = None  # (Q,): what stands in under classwise, if no voter voted

    @property
    def classwise(self) -> bool:
        return self.trust is not None

    def filled(self, chunk: Chunk, weights: Array) -> Chunk:
        """The held chunk, with stand-ins for the voters that are down."""
        if self.reliable is None:
            return chunk
        return with_stand_ins(chunk, weights, self.reliable, self.frequencies)

    def logits(self, chunk: Chunk, vote: Array) -> Array:
        """The scores, of shape (n, Q), from the voters' votes and their weighted vote."""
        logits = np.zeros_like(vote)
        for t, feature in zip(self.t, vote_features(vote, chunk.multilabel), strict=True):
            logits += t * feature
        if self.trust is not None:
            own_features = features(chunk.shares(), chunk.multilabel)
            for feature, trust in zip(own_features, self.trust, strict=True):
                logits += np.einsum("ijc,jc->ic", feature, trust)
            logits += self.b
        if self.M is not None:
            logits += vote @ self.M
        return logits

    def trust_by_class(self, weights: Array) -> Array:
        """How far class c's score rises as voter j's share for it goes from 0 to 1, shape (k, Q).

        What V_c adds to the score is shared out among the voters by weight.
        """
        assert self.trust is not None
        own = 0 if self.M is None else self.M.diagonal()
        return self.trust.sum(axis=0) + weights[:, None] * (self.t.sum() + own)


def features(shares: Array, multilabel: bool) -> list[Array]:
    """f(p): the share, and a logarithm that stays finite at 0. Both rise by 1 from 0 to 1."""
    return [shares - 0.5 if multilabel else shares, _log(shares, LOG_SCALE, multilabel)]


def vote_features(vote: Array, multilabel: bool) -> list[Array]:
    """g(V): f(V), and a logarithm that still tells the tiny shares of a very sure network apart.

    Single voters do not get it, as a tree's 0 and its rounded 1e-8 would then differ.
    """
    return [*features(vote, multilabel), _log(vote, DEEP_LOG_SCALE, multilabel)]


def _log(shares: Array, scale: float, symmetric: bool) -> Array:
    """ℓ(p) = ln(1 + scale · p) / ln(1 + scale); if `symmetric`, (ℓ(p) − ℓ(1 − p)) / 2."""
    if symmetric:
        return (_log(shares, scale, False) - _log(1 - shares, scale, False)) / 2
    values = scale * shares
    values += 1
    np.log(values, out=values)
    values /= math.log(1 + scale)
    return values
