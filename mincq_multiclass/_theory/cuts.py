"""Thresholds on scores, above which the rate of errors is certified.

The proof is in docs/theory.md.
"""

from typing import NamedTuple

import numpy as np

from .._typing import Array
from .limits import clopper_pearson

# A float32 model may score a row alone this much otherwise than in a batch, relative to the score.
_FLOAT32_ROUNDING = 1e-5
_FLOAT64_ROUNDING = 1e-14


def allowance(scores: Array) -> Array:
    """How far rounding may move each probability. An infinite score has none.

    Near 1 it is at most a hundredth of what is left, which keeps a very sure model's scores apart.
    """
    scores = scores.clip(0, 1)
    return np.minimum(_FLOAT32_ROUNDING * scores, (1 - scores) / 100) + _FLOAT64_ROUNDING * scores


class Cut(NamedTuple):
    threshold: float
    n_above: int
    n_wrong: int
    limit: float  # on the rate of errors above the threshold


class Ranking(NamedTuple):
    """Rows by falling score."""

    scores: Array  # (n + 1,), and the last is −∞
    n_wrong: Array  # (n + 1,): among the first 0, 1, ... rows

    @classmethod
    def of(cls, scores: Array, errors: Array) -> "Ranking":
        order = np.argsort(-scores)
        return cls(np.r_[scores[order], -np.inf], np.r_[0, np.cumsum(errors[order])])

    def possible_counts(self) -> Array:
        """The numbers of rows that can lie above a threshold, which never parts equal scores."""
        lower = self.scores[1:]
        return np.flatnonzero(self.scores[:-1] > lower + allowance(lower)) + 1

    def lowest_cut(self, wanted_counts: Array, max_rate: float, delta: float) -> Cut | None:
        """Try a threshold after each count of rows. All their limits hold together."""
        # The allowance keeps rows that tie with a threshold below it, however they are rounded.
        first_left_out = self.scores[wanted_counts]
        thresholds = first_left_out + allowance(first_left_out)
        counts = np.searchsorted(-self.scores, -thresholds)
        limits = clopper_pearson(self.n_wrong[counts], counts, delta / len(wanted_counts))
        passing = np.flatnonzero(limits <= max_rate)
        if len(passing) == 0:
            return None
        lowest = passing[-1]
        n_above = int(counts[lowest])
        n_wrong = int(self.n_wrong[n_above])
        return Cut(float(thresholds[lowest]), n_above, n_wrong, float(limits[lowest]))
