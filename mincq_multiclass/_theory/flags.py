"""Thresholds on one class's scores that certify its recall or its precision.

Each promise fails with probability at most δ. The proofs are in docs/theory.md.
"""

import math
from functools import partial

import numpy as np
from scipy.special import bdtr

from .._typing import Array
from .cuts import MAX_CANDIDATES, Ranking, has_tied_group, wide_allowance
from .limits import clopper_pearson, flawless_rows_needed, kl

# Fewer flags than this say too little to guess how many rows a precision would need.
_FEW_FLAGS = 5


def recall_threshold(scores: Array, recall: float, delta: float) -> float:
    """Flag scores of at least this. `scores` are those of the rows of the class."""
    n_allowed = np.count_nonzero(bdtr(np.arange(len(scores)), len(scores), 1 - recall) <= delta)
    return float(np.sort(scores)[n_allowed - 1]) if n_allowed else -math.inf


def is_at_tied_group(scores: Array, threshold: float) -> bool:
    """Whether a threshold for recall needs the wide allowance.

    That only flags more rows, so the scores of every class may decide it, on both sides.
    """
    width = float(wide_allowance(np.array(threshold)))
    return math.isfinite(threshold) and has_tied_group(scores, threshold - width, threshold + width)


def precision_threshold(scores: Array, truth: Array, precision: float, delta: float) -> float:
    """Flag scores above this. `truth` says which rows are of the class."""
    least_count = flawless_rows_needed(precision, delta / MAX_CANDIDATES)
    if least_count > len(scores):
        return math.inf
    counts = np.geomspace(least_count, len(scores), MAX_CANDIDATES).round().astype(int)
    limit_of = partial(clopper_pearson, delta=delta / MAX_CANDIDATES)
    cut = Ranking.of(scores, ~truth).lowest_cut(counts, 1 - precision, limit_of)
    return math.inf if cut is None else cut.threshold


def rows_for_precision(scores: Array, truth: Array, precision: float, delta: float) -> int | None:
    """About how many rows would certify the precision, if they were like these; None if none."""
    ranking = Ranking.of(scores, ~truth)
    counts = ranking.possible_counts()
    found = 1 - ranking.n_wrong[counts] / counts
    promising = (found > precision) & (counts >= min(_FEW_FLAGS, max(truth.sum(), 1)))
    if not promising.any():
        return None
    flags_needed = math.log(MAX_CANDIDATES / delta) / kl(found[promising], precision)
    rows_needed = len(scores) * (flags_needed / counts[promising]).min()
    # The best cut may lie between two candidates.
    return max(math.ceil(1.5 * rows_needed), 2 * len(scores))
