"""Thresholds on scores, above which the rate of errors is certified.

The proof is in docs/theory.md.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._decision.rounding import allowance, wide_allowance
from .._typing import Array

# From the numbers of errors and of rows above each threshold, to limits on their error rates.
LimitOf = Callable[[Array, Array], Array]

# The most thresholds that are tried for one precision.
MAX_CANDIDATES = 20
# This many rows with one score are a tied group, which rounding would move all at once.
_GROUP_SIZE = 3
# Fewer scores than this, close but unequal, often come together by chance.
_CROWD_SIZE = 6


def has_tied_group(scores: Array, low: float, high: float) -> bool:
    """Tell whether the scores from `low` to `high` hold a tied group. No higher score is looked at.

    Rounding may have smeared the group. It then shows as a crowd, with far fewer rows just below.
    """
    inside = scores[(low <= scores) & (scores <= high)]
    if len(inside) < _GROUP_SIZE:
        return False
    n_equal = np.unique(inside, return_counts=True)[1].max()
    n_just_below = np.count_nonzero((low - (high - low) <= scores) & (scores < low))
    is_crowd = len(inside) >= _CROWD_SIZE and len(inside) > 2 * n_just_below
    return bool(n_equal >= _GROUP_SIZE or is_crowd)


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

    @property
    def n_rows(self) -> int:
        return len(self.scores) - 1

    def possible_counts(self) -> Array:
        """List how many rows can lie above a threshold, which never parts equal scores."""
        lower = self.scores[1:]
        return np.flatnonzero(self.scores[:-1] > lower + allowance(lower)) + 1

    def thresholds_after(self, counts: Array) -> Array:
        """Place thresholds that keep out the next row and those tied with it, however rounded.

        The proof for precision needs each to depend only on rows that are not above it.
        """
        first_left_out = self.scores[counts]
        narrow = first_left_out + allowance(first_left_out)
        width = wide_allowance(first_left_out)
        is_tied = [
            math.isfinite(low) and has_tied_group(self.scores, low, high)
            for low, high in zip(first_left_out - width, narrow, strict=True)
        ]
        return np.where(is_tied, first_left_out + width, narrow)

    def lowest_cut(self, wanted_counts: Array, max_rate: float, limit_of: LimitOf) -> Cut | None:
        """Try a threshold after each count of rows. Their limits must all hold together."""
        thresholds = self.thresholds_after(wanted_counts)
        counts = np.searchsorted(-self.scores, -thresholds)
        limits = limit_of(self.n_wrong[counts], counts)
        passing = np.flatnonzero(limits <= max_rate)
        if len(passing) == 0:
            return None
        lowest = passing[thresholds[passing].argmin()]
        n_above = int(counts[lowest])
        n_wrong = int(self.n_wrong[n_above])
        return Cut(float(thresholds[lowest]), n_above, n_wrong, float(limits[lowest]))
