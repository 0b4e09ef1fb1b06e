"""Statistical signs that rows are not fresh. Each is rare on independent draws."""

import math

import numpy as np
from scipy.special import bdtrc

from ..._bounds.limits import kl, kl_lower, kl_upper
from ..._typing import Array

# A sign counts if fresh rows would give it less often than this.
_CHANCE = 1e-5
# Its logarithm, shared between two error rates that are compared.
_BUDGET = -math.log(_CHANCE) / 2
# The chance for the sign from ids, which often has only a few rows to go by.
_ID_CHANCE = 1e-3
# A voter that makes no error on this many rows has probably seen them.
SUSPICIOUS_ROWS = 100
# With fewer patterns of votes than this, honest rows can repeat every one of them.
_FEW_PATTERNS = 30


def overlap(known: Array, given: Array) -> bool:
    """Tell whether two samples of hashes share more values than their own duplicates explain.

    If both come from one distribution, each copy of a value falls in either sample by chance. So
    the number of copies tells how likely a value is to be in both, however discrete the data.
    """
    values, copies = np.unique(np.concatenate([known, given]), return_counts=True)
    share = len(known) / (len(known) + len(given))
    chance = 1 - share**copies - (1 - share) ** copies
    telling = (copies > 1) & (chance < 0.9)
    if not telling.any():
        return False
    found = (np.isin(values[telling], known) & np.isin(values[telling], given)).mean()
    expected = chance[telling].mean()
    return bool(found > expected and telling.sum() * kl(found, expected) > -math.log(_CHANCE))


def beyond_chance(are_same: Array, known: Array, given: Array, may_coincide: bool) -> bool:
    """Tell whether rows with the same id mostly have the same hash too, more than chance explains.

    Unless ids `may_coincide` between two samples, one such row is enough.
    """
    n_same = np.count_nonzero(are_same)
    if 2 * n_same <= len(are_same):
        return False
    values, counts = np.unique(known, return_counts=True)
    places = np.searchsorted(values, given).clip(max=len(values) - 1)
    chance = np.mean(counts[places] * (values[places] == given)) / len(known)
    return not may_coincide or bool(bdtrc(n_same - 1, len(are_same), chance) < _ID_CHANCE)


def repeats(known: Array, given: Array, are_votes: bool = False) -> bool:
    """Tell whether the given hashes recur far more than the known ones do.

    Honest votes can do so too, where fewer or other voters answer than in `fit`. But then many of
    their patterns still occur only once, which is not so among copies.
    """
    values, copies = np.unique(given, return_counts=True)
    all_recur = (copies == 1).mean() < 0.05
    if are_votes and not (all_recur and len(values) >= _FEW_PATTERNS):
        return False
    rng = np.random.default_rng(0)
    size = min(len(known), len(given))
    usual, found = (len(np.unique(rng.choice(h, size, replace=False))) for h in (known, given))
    if found < 0.6 * usual and usual - found > 4 * math.sqrt(usual + found):
        return True
    # A small sample of many rows shows few of their copies. But if nearly every row has a copy
    # and few values are also in the known sample, all of the rows were copied.
    doubled = len(values) >= 500 and all_recur
    return bool(doubled and np.isin(known, values).mean() < 0.5 and usual > 0.95 * size)


def fewer_errors(rate: float, n: int, earlier: float, n_earlier: int, factor: float) -> bool:
    """Tell whether an earlier error rate is surely over `factor` times this one."""
    return factor * kl_upper(rate, _BUDGET / n) < kl_lower(earlier, _BUDGET / n_earlier)


def beats_own_odds(rate: float, n: int, confidence: Array) -> bool:
    """Tell whether a booster errs surely under half as often as its own probabilities expect.

    On fresh rows it is too sure, unless it stopped so early that it is sure of no row.
    """
    expected = float(1 - confidence.mean())
    return bool(confidence.max() > 0.99 and 2 * kl_upper(rate, _BUDGET / n) < expected)


def flawless_voters(n_errors: Array, n: int, suspects: Array, weights: Array) -> Array:
    """Mark the suspects, (k,), that make no error, if they have much weight and it is no luck."""
    flawless = suspects & (n_errors == 0)
    nearly_flawless = (n_errors > 0) & (n_errors <= 3)
    by_luck = n < 3 * SUSPICIOUS_ROWS and nearly_flawless.any()
    return flawless & (n >= SUSPICIOUS_ROWS and weights @ flawless >= 0.3 and not by_luck)


def right_in_bag(errors: Array, in_bag: Array) -> bool:
    """Tell whether an ensemble's members err less at the positions that they were trained on.

    Both have shape (rows, members). On a fresh row, those that err are a random draw of members.
    """
    k = errors.shape[1]
    wrong = errors.sum(axis=1)
    share = in_bag.mean(axis=1)
    variance = (wrong * share * (1 - share) * (k - wrong)).sum() / max(k - 1, 1)
    return bool(wrong @ share - (errors & in_bag).sum() > 5 * math.sqrt(variance) + 1)


def refills_leaves(refilled: float, total: float) -> bool:
    """Tell whether rows fill nearly all the small leaves of trees.

    Fresh rows miss a fifth or more.
    """
    return bool(refilled >= 0.98 * total and 0.8**refilled < _CHANCE)


def is_distinctive(hashes: Array, n_truths: int) -> bool:
    """Tell whether no other sample could have these hashes, in this order.

    Flawless hard voters on a sorted y give the same table in any sample, with one pattern for each
    of the `n_truths` distinct labels.
    """
    return len(np.unique(hashes)) >= n_truths + 2 or is_irregular(hashes)


def is_irregular(y: Array) -> bool:
    """Tell whether y is neither sorted, periodic nor nearly constant, as two samples' may be."""
    rows = np.ascontiguousarray(y).reshape(len(y), -1)
    codes = np.unique(rows.view(f"V{rows[0].nbytes}").ravel(), return_inverse=True)[1]
    counts = np.bincount(codes)
    n_runs = np.count_nonzero(np.diff(codes)) + 1
    is_sorted = n_runs == len(counts) and 2 * n_runs <= len(y)
    is_periodic = codes[: len(y) // 2].tobytes() in codes[1:].tobytes()
    return not (n_runs < 30 or counts.max() > 0.95 * len(y) or is_sorted or is_periodic)
