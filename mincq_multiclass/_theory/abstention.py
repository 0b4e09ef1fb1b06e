"""The threshold that `max_risk` certifies, and how many labelled rows it would need to pass."""

import math

import numpy as np

from .._typing import Array
from .cuts import Cut, Ranking
from .hurdles import Hurdles, lowest_hurdles
from .limits import clopper_pearson

# This share of δ buys a tighter limit than the target, where no row is left out.
_ALL_ROWS_SHARE = 1 / 20
# The estimate takes each hurdle's level for this share of δ, as is usual with many rows.
_USUAL_LEVEL = 1 / 10
# The estimate looks at sample sizes from the first of these multiples of n to the second.
_GROWTH = 1.5, 1000
_N_SIZES = 60
# The surest rows of a small sample flatter the model, so their error rate is taken at this upper
# limit. It counts about two thirds of an error more than was seen.
_RATE_DELTA = 0.5
# An error rate that is over the target at this level is taken to be truly over it.
_HOPELESS_DELTA = 0.2


def widest_cut(ranking: Ranking, max_risk: float, delta: float) -> Cut | None:
    """The lowest threshold whose rows pass a hurdle, if there is one."""
    hurdles = lowest_hurdles(ranking.n_rows, max_risk, delta * (1 - _ALL_ROWS_SHARE))

    def limit_of(n_wrong: Array, n_above: Array) -> Array:
        return np.where(hurdles.are_passed(n_wrong, n_above - n_wrong), max_risk, 1.0)

    # A hurdle's best chance is with all the rows before the first error that it does not allow.
    wanted_counts = np.searchsorted(ranking.n_wrong, hurdles.most_wrong, side="right") - 1
    cut = ranking.lowest_cut(wanted_counts, max_risk, limit_of)
    if cut is None or cut.threshold > -np.inf:
        return cut
    own_limit = clopper_pearson(cut.n_wrong, cut.n_above, delta * _ALL_ROWS_SHARE)
    return cut._replace(limit=min(max_risk, float(own_limit)))


def labels_needed(ranking: Ranking, max_risk: float, delta: float) -> int | None:
    """About how many rows like these would pass; None if these do not show that any would."""
    n = ranking.n_rows
    seen = np.r_[0, ranking.possible_counts()]
    rates = clopper_pearson(ranking.n_wrong[seen], seen, _RATE_DELTA)
    level = delta * _USUAL_LEVEL
    for size in map(_round_up, n * np.geomspace(*_GROWTH, _N_SIZES)):
        wanted = Hurdles.at_level(level, size, max_risk).n_rows
        if len(wanted) == 0:
            continue
        # Each hurdle keeps as large a share of these rows as ties allow.
        places = np.searchsorted(seen / n, wanted / size, side="right") - 1
        counts = seen[places] / n * size
        expected = rates[places] * counts
        unlucky = expected + np.sqrt(expected)  # one standard deviation more
        if (clopper_pearson(unlucky, counts, level) <= max_risk).any():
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
    share = _fewest_telling_rows(ranking, max_risk) / ranking.n_rows
    return (
        f"More labels are unlikely to help much, as even the surest {100 * share:.2g}% of the"
        " predictions err more often than that. This is an estimate from the error rates seen so"
        " far."
    )


def _may_pass(ranking: Ranking, max_risk: float) -> bool:
    """Whether the surest rows could be within the target, among as many as could show it."""
    counts = ranking.possible_counts()
    counts = counts[counts >= _fewest_telling_rows(ranking, max_risk)]
    n_right = counts - ranking.n_wrong[counts]
    least_rates = 1 - clopper_pearson(n_right, counts, _HOPELESS_DELTA)
    return bool((least_rates < max_risk).any())


def _fewest_telling_rows(ranking: Ranking, max_risk: float) -> float:
    return min(1 / max_risk, ranking.n_rows / 10)


def _round_up(size: float) -> int:
    """To two significant digits, as befits an estimate."""
    unit = 10 ** max(math.floor(math.log10(size)) - 1, 0)
    return math.ceil(size / unit) * unit
