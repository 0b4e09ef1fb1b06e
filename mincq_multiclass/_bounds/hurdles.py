"""What the rows above a threshold must show, for their error rate to be certified.

A hurdle is passed by rows with at most so many errors and at least so many right answers. The
hurdles are set so that coins which err at the very rate in question pass any of them with
probability at most δ. docs/theory.md proves that this covers every threshold at once.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.stats import binom, nbinom

from .._typing import Array
from .cuts import Cut, Ranking
from .limits import clopper_pearson, flawless_rows_needed

# This share of δ buys a tighter limit than the target, where no row is left out.
_ALL_ROWS_SHARE = 1 / 20
_MAX_HURDLES = 50
_N_HALVINGS = 8
# Tails this thin are left out of the sums, and so count as passing.
_TAIL = 1e-12
# This is added to a summed chance, to cover the rounding in the sums.
_ROUNDING = 1e-10


class Hurdles(NamedTuple):
    most_wrong: Array  # rising
    fewest_right: Array

    @classmethod
    def at_level(cls, level: float, n: int, rate: float) -> "Hurdles":
        """Make hurdles that n rows could pass, and coins pass each with chance at most `level`."""
        largest = int(binom.ppf(level, n, rate)) - 1
        if largest < 0:
            return cls(np.empty(0, dtype=int), np.empty(0, dtype=int))
        # One error more matters most where they are few, so the hurdles lie closest there.
        spread = largest * np.linspace(0, 1, _MAX_HURDLES) ** 2
        most_wrong = np.unique(spread.round().astype(int))
        fewest_right = nbinom.isf(level, most_wrong + 1, rate).astype(int) + 1
        return cls(most_wrong, fewest_right)

    @property
    def n_rows(self) -> Array:
        """Fewest rows that pass each hurdle with all the errors that it allows."""
        return self.most_wrong + self.fewest_right

    def are_passed(self, n_wrong: Array, n_right: Array) -> Array:
        """Mark whether each pair of counts passes some hurdle."""
        easiest = np.searchsorted(self.most_wrong, n_wrong)
        return n_right >= np.append(self.fewest_right, np.inf)[easiest]

    def chance_of_passing(self, rate: float) -> float:
        """Bound from above the chance that coins, each wrong at this rate, pass a hurdle."""
        tosses = np.diff(self.n_rows, prepend=0)
        lows = binom.ppf(_TAIL, tosses, rate).astype(int)
        highs = binom.isf(_TAIL, tosses, rate).astype(int)
        ceilings = binom.isf(_TAIL, self.n_rows, rate).astype(int)
        # The chance of each count of errors so far, with no hurdle passed.
        counts = np.zeros(1, dtype=int)
        chances = np.ones(1)
        for i, most_wrong in enumerate(self.most_wrong):
            new_errors = np.arange(lows[i], highs[i] + 1)
            chances = np.convolve(chances, binom.pmf(new_errors, tosses[i], rate))
            counts = counts[0] + lows[i] + np.arange(len(chances))
            kept = (most_wrong < counts) & (counts <= ceilings[i])
            if not kept.any():
                return 1.0
            counts = counts[kept]
            chances = chances[kept]
        return 1 - float(chances.sum()) + _ROUNDING


@lru_cache(maxsize=64)
def lowest_hurdles(n: int, rate: float, delta: float) -> Hurdles:
    """Search for the easiest hurdles of which coins pass any with probability at most δ."""
    safe = delta / _MAX_HURDLES  # by the union bound
    if delta <= _ROUNDING:
        return Hurdles.at_level(safe, n, rate)
    easiest = Hurdles.at_level(delta, n, rate)
    if easiest.chance_of_passing(rate) <= delta:
        return easiest
    too_high = delta
    for _ in range(_N_HALVINGS):
        level = math.sqrt(safe * too_high)
        if Hurdles.at_level(level, n, rate).chance_of_passing(rate) <= delta:
            safe = level
        else:
            too_high = level
    return Hurdles.at_level(safe, n, rate)


def widest_cut(ranking: Ranking, max_risk: float, delta: float) -> Cut | None:
    """Find the lowest threshold whose rows pass a hurdle, if there is one."""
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


def fewest_rows(max_risk: float, delta: float) -> int:
    """Count the rows that `widest_cut` needs above a threshold, if none of them is an error."""
    return flawless_rows_needed(1 - max_risk, delta * (1 - _ALL_ROWS_SHARE))
