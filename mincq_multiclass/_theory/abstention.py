"""The thresholds that `max_risk` tries, and how many labelled rows it would need to pass."""

import math

import numpy as np

from .._typing import Array
from .cuts import MAX_CANDIDATES, Ranking
from .limits import clopper_pearson

# The estimate looks at sample sizes from the first of these multiples of n to the second.
_GROWTH = 1.5, 1000
_N_SIZES = 60
# The surest rows of a small sample flatter the model, so their error rate is taken at this upper
# limit. It counts about two thirds of an error more than was seen.
_RATE_DELTA = 0.5
# An error rate that is over the target at this level is taken to be truly over it.
_HOPELESS_DELTA = 0.2


def candidate_counts(n: int, max_risk: float, delta: float) -> Array:
    """After how many of the n surest rows to try a threshold. It is empty if none could pass."""
    n_wanted = math.ceil(round(n * max_risk / 2, 9))
    n_candidates = min(max(n_wanted, 2), MAX_CANDIDATES)
    fewest = math.log(delta / n_candidates) / math.log1p(-max_risk)
    if fewest > n:
        return np.empty(0, dtype=int)
    return np.linspace(math.ceil(fewest), n, n_candidates).round().astype(int)


def labels_needed(ranking: Ranking, max_risk: float, delta: float) -> int | None:
    """About how many rows like these would pass; None if these do not show that any would."""
    n = ranking.n_rows
    seen = np.r_[0, ranking.possible_counts()]
    rates = clopper_pearson(ranking.n_wrong[seen], seen, _RATE_DELTA)
    for size in map(_round_up, n * np.geomspace(*_GROWTH, _N_SIZES)):
        wanted = candidate_counts(size, max_risk, delta)
        if len(wanted) == 0:
            continue
        # Each candidate keeps as large a share of these rows as ties allow.
        places = np.searchsorted(seen / n, wanted / size, side="right") - 1
        counts = seen[places] / n * size
        expected = rates[places] * counts
        unlucky = expected + np.sqrt(expected)  # one standard deviation more
        if (clopper_pearson(unlucky, counts, delta / len(wanted)) <= max_risk).any():
            return size
    return None


def advice(ranking: Ranking, max_risk: float, delta: float) -> str:
    """Whether more labelled rows are likely to help, where no threshold has passed."""
    if n_labels := labels_needed(ranking, max_risk, delta):
        return (
            f"More labels are likely to help: about {n_labels:,} rows in all would do. That is an"
            " estimate, which assumes that the error rates seen so far hold."
        )
    if _may_pass(ranking, max_risk):
        return (
            "More labels may help, but these rows do not show that even the surest predictions err"
            " less often than that, so there is no estimate of how many."
        )
    return (
        "More labels are unlikely to help, as even the surest predictions err more often than"
        " that. This is an estimate from the error rates seen so far."
    )


def _may_pass(ranking: Ranking, max_risk: float) -> bool:
    """Whether the surest rows could be within the target, among as many as could show it."""
    counts = ranking.possible_counts()
    counts = counts[counts >= min(1 / max_risk, ranking.n_rows / 10)]
    n_right = counts - ranking.n_wrong[counts]
    least_rates = 1 - clopper_pearson(n_right, counts, _HOPELESS_DELTA)
    return bool((least_rates < max_risk).any())


def _round_up(size: float) -> int:
    """To two significant digits, as befits an estimate."""
    unit = 10 ** max(math.floor(math.log10(size)) - 1, 0)
    return math.ceil(size / unit) * unit
