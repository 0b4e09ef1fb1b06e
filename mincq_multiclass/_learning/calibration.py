"""From votes to probabilities. The score of class or label c is

    t·f(V_c)  +  Σ_j (a_j + A_jc)·f(v_jc)  +  b_c  +  Σ_d V_d M_dc

and the probabilities are its softmax; multi-label, its logistic function. Temperature scaling has
only the first term. `calibration_program` learns the coefficients.
"""

from dataclasses import dataclass

import numpy as np

from .._theory.chunk import Chunk
from .._typing import Array

CALIBRATIONS = (None, "temperature", "classwise")


@dataclass(frozen=True)
class Calibration:
    """The coefficients. Pickles hold these fields as a dict."""

    t: Array  # (2,)
    trust: Array | None = None  # a + A, of shape (2, k, Q)
    b: Array | None = None  # (Q,)
    M: Array | None = None  # (Q, Q); it is left out with many classes

    @property
    def classwise(self) -> bool:
        return self.trust is not None

    def logits(self, chunk: Chunk, vote: Array) -> Array:
        """The scores, of shape (n, Q), from the voters' votes and their weighted vote."""
        linear, log = features(vote, chunk.multilabel)
        logits = self.t[0] * linear + self.t[1] * log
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


def features(shares: Array, multilabel: bool) -> tuple[Array, Array]:
    """f(p): the share, and a logarithm that stays finite at 0. Both rise by 1 from 0 to 1."""
    if multilabel:
        return shares - 0.5, (_log(shares) - _log(1 - shares)) / 2
    return shares, _log(shares)


def _log(shares: Array) -> Array:
    """ℓ(p) = ln(1 + 1000 p) / ln 1001."""
    values = 1000 * shares
    values += 1
    np.log(values, out=values)
    values /= float(np.log(1001))
    return values
