"""Statistical signs that rows are not fresh. Each is rare on independent draws."""

import math

import numpy as np
from scipy.special import bdtr, bdtrik

from .._typing import Array
from .limits import kl, kl_upper
from .votes import TIE, true_share

# A sign counts if fresh rows would give it less often than this.
_CHANCE = 1e-5
# A voter that makes no error on this many rows has probably seen them.
SUSPICIOUS_ROWS = 100


def overlap(known: Array, given: Array) -> bool:
    """Whether the two samples of hashes share more values than their own duplicates explain.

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


def repeats(known: Array, given: Array) -> bool:
    """Whether the given hashes recur far more than the known ones do."""
    rng, size = np.random.default_rng(0), min(len(known), len(given))
    usual, found = (len(np.unique(rng.choice(h, size, replace=False))) for h in (known, given))
    if found < 0.6 * usual and usual - found > 4 * math.sqrt(usual + found):
        return True
    # A small sample of many rows shows few of their copies. But if nearly every row has a copy
    # and few values are also in the known sample, all of the rows were copied.
    values, copies = np.unique(given, return_counts=True)
    doubled = len(values) >= 500 and (copies == 1).mean() < 0.05
    return bool(doubled and np.isin(known, values).mean() < 0.5 and usual > 0.95 * size)


def far_fewer_errors(rate: float, n: int, earlier: float, n_earlier: int) -> bool:
    """Whether an error rate is surely under half of an earlier one."""
    budget = -math.log(_CHANCE) / 2
    return 2 * kl_upper(rate, budget / n) < 1 - kl_upper(1 - earlier, budget / n_earlier)


def right_in_bag(errors: Array, in_bag: Array) -> bool:
    """Whether an ensemble's members err less on the rows at the positions they were trained on.

    Both have shape (rows, members). On a fresh row, those that err are a random draw of members.
    """
    k, wrong, share = errors.shape[1], errors.sum(axis=1), in_bag.mean(axis=1)
    variance = (wrong * share * (1 - share) * (k - wrong)).sum() / max(k - 1, 1)
    return bool(wrong @ share - (errors & in_bag).sum() > 5 * math.sqrt(variance) + 1)


def refills_leaves(refilled: float, total: float) -> bool:
    """Whether rows fill nearly all the small leaves of trees. Fresh rows miss a fifth or more."""
    return bool(total >= 100 and refilled >= 0.98 * total)


def count_contests(shares: Array, y: Array, n_members: int) -> Array:
    """Count a bagged vote's contests, the rows on which the second class is close behind.

    Also count those that it loses, and its routs: the rows whose true class has a smaller share
    than the members that drew a training row would give it.
    """
    second, first = np.partition(shares, -2, axis=1)[:, -2:].T
    close = second >= first / 3
    least = np.ceil(bdtrik(0.02, n_members, 1 - 1 / math.e)) / n_members
    routs = true_share(shares, y) < least - TIE
    return np.array([close.sum(), (close & (shares.argmax(axis=1) != y)).sum(), routs.sum()])


def wins_every_contest(contests: int, lost: int, routs: int, n_members: int) -> bool:
    """Whether a bagged vote is often split, and yet nearly never wrong, or never far wrong.

    On its training rows it is, since most of its members have learned each row by heart.
    """
    # Each count, the most per contest that training rows give, and what fresh rows usually do.
    signs = (lost, 0.03, 0.15), (routs, 0.015, 0.2) if n_members >= 20 else (routs, 0.005, 0.15)
    return any(
        count <= most * contests and bdtr(count, contests, usual) < _CHANCE
        for count, most, usual in signs
    )
