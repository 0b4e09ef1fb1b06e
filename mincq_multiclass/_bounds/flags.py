"""Thresholds on one class's scores that certify its recall or its precision.

Each promise fails with probability at most δ. The proofs are in docs/theory.md.
"""

import math
from functools import partial

import numpy as np
from scipy.special import bdtr

from .._decision.rounding import wide_allowance
from .._typing import Array
from .cuts import MAX_CANDIDATES, Ranking, has_tied_group
from .limits import clopper_pearson, flawless_rows_needed


def recall_threshold(scores: Array, recall: float, delta: float) -> float:
    """Flag scores of at least this. `scores` are those of the rows of the class."""
    n_allowed = np.count_nonzero(bdtr(np.arange(len(scores)), len(scores), 1 - recall) <= delta)
    return float(np.sort(scores)[n_allowed - 1]) if n_allowed else -math.inf


def is_at_tied_group(scores: Array, threshold: float) -> bool:
    """Tell whether a threshold for recall needs the wide allowance.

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
