"""`cv` as a share: the one split of the rows when each voter is trained once."""

import math
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from .._table.problems import problem_of
from .._typing import Array
from .folds import MIN_ROWS, Fold, group_codes

# A class that has under this part of its due among the held-out rows gets another group.
_LEAST_PART = 1 / 4
# The held-out rows are reweighted if some class of at least this many has its share off this much.
_MANY_ROWS = 10
_MOST_SKEW = 1.5


def hold_out(share: float, y: Array, weight: Array | None, groups: ArrayLike | None) -> Fold:
    """Hold out this share of each class, at random, in whole groups if there are any.

    Every class keeps a training row, and is held out too if its groups allow it. The split depends
    neither on how classes and groups are spelled, nor on the rows of weight zero, which stay with
    the training rows or with their group.
    """
    rows = np.arange(len(y))
    counted = rows if weight is None else np.flatnonzero(weight)
    # A unit is what cannot be split: a group, or else a row.
    units = rows if groups is None else group_codes(groups, len(y))
    own_units = _in_order_of_appearance(units[counted])
    strata = problem_of(y).strata(y[counted])
    counts = csr_array((np.ones(len(counted), dtype=int), (own_units, _rarest_first(strata))))
    chosen = _draw_units(counts, _exact(share))
    if groups is not None:
        chosen = _with_every_stratum(chosen, counts, _exact(share))
    is_held_out = np.isin(units, units[counted][chosen[own_units]])
    return Fold(rows[~is_held_out], rows[is_held_out])


def representative_weights(fold: Fold, y: Array, weight: Array | None) -> Array | None:
    """Weights for all the rows, with which each class has its share of y among the test rows.

    Whole groups can skew those shares, and a calibration would take them for the truth.
    """
    own = np.ones(len(y)) if weight is None else weight
    counted = np.flatnonzero(own)
    strata = problem_of(y).strata(y[counted])
    is_test = np.isin(counted, fold.test)
    totals = np.bincount(strata, own[counted])
    held_out = np.bincount(strata, own[counted] * is_test)
    is_judged = (held_out > 0) & (np.bincount(strata) * is_test.mean() >= _MANY_ROWS)
    if not is_judged.any():
        return weight
    share = held_out[is_judged].sum() / totals[is_judged].sum()
    factors = np.ones(len(totals))
    factors[is_judged] = share * totals[is_judged] / held_out[is_judged]
    if np.maximum(factors, 1 / factors).max() <= _MOST_SKEW:
        return weight
    reweighted = own.astype(float)
    reweighted[counted] *= factors[strata]
    return reweighted


def shortfall(share: float, fold: Fold, y: Array, weight: Array | None) -> str | None:
    """Why nothing can be learned from the fold's test rows, if so."""
    held_out = fold.test if weight is None else fold.test[weight[fold.test] > 0]
    n_rows = len(y) if weight is None else np.count_nonzero(weight)
    if len(held_out) < MIN_ROWS:
        found = f"cv={share!s} holds out {len(held_out)} of the {n_rows} rows"
        if weight is not None and n_rows < len(y):
            found += " that have weight"
        n_needed = math.ceil(MIN_ROWS / _exact(share))
        remedy = f"Pass at least {n_needed} rows, raise cv, or leave it unset"
        if n_rows >= n_needed:
            remedy = "Groups stay whole, and each class keeps a training row; try another cv"
        return f"{found}, and at least {MIN_ROWS} are needed to learn from. {remedy}"
    if problem_of(y).is_one_class(y[held_out]):
        return (
            f"the {len(held_out)} rows that cv={share!s} holds out are all of one class, and two"
            f" are needed to learn from. A class needs about {math.ceil(1 / _exact(share))} rows,"
            " or groups, for one to be held out; raise cv, or leave it unset"
        )
    return None


def _draw_units(counts: csr_array, share: Fraction) -> Array:
    """Whether each unit is held out. `counts` has its rows in each stratum, the rarest first.

    A unit is drawn with the rarest stratum that it has. What rounding leaves over from one
    stratum is carried to the next, so that the total is right.
    """
    n_units, n_strata = counts.shape
    counts.sort_indices()
    strata = counts.indices
    starts = counts.indptr
    own_stratum = strata[starts[:-1]]
    sizes = counts.sum(axis=1)
    n_training_units = np.bincount(strata, minlength=n_strata)
    shuffled = np.random.default_rng(0).permutation(n_units)
    order = shuffled[np.argsort(own_stratum[shuffled], kind="stable")]
    ends = np.cumsum(np.bincount(own_stratum, minlength=n_strata))

    chosen = np.zeros(n_units, dtype=bool)
    spare = []  # units that could be held out, but are too large for what was wanted
    n_seen = n_chosen = 0
    for members in np.split(order, ends[:-1]):
        if len(members) == 1 and n_training_units[own_stratum[members[0]]] == 1:
            continue  # too few to split, and the other strata are not to make up for it
        n_seen += int(sizes[members].sum())
        n_wanted = round(share * n_seen)
        for unit in members:
            if n_chosen >= n_wanted:
                break
            its_strata = strata[starts[unit] : starts[unit + 1]]
            if n_training_units[its_strata].min() == 1:
                continue
            if sizes[unit] > 2 * (n_wanted - n_chosen):
                spare.append(unit)
                continue
            chosen[unit] = True
            n_chosen += sizes[unit]
            n_training_units[its_strata] -= 1
    if spare and not chosen.any():
        chosen[min(spare, key=lambda unit: sizes[unit])] = True
    return chosen


def _with_every_stratum(chosen: Array, counts: csr_array, share: Fraction) -> Array:
    """Hold out further units for the strata that the draw has passed over.

    No stratum gives up nearly all of its training rows for that.
    """
    chosen = chosen.copy()
    sizes = counts.sum(axis=1)
    by_stratum = counts.tocsc()
    n_rows = counts.sum(axis=0)
    n_due = np.array([math.floor(share * n) for n in n_rows.tolist()])
    n_held_out = counts.T @ chosen.astype(int)
    for stratum in np.flatnonzero(n_held_out < _LEAST_PART * n_due):
        column = slice(by_stratum.indptr[stratum], by_stratum.indptr[stratum + 1])
        units = by_stratum.indices[column]
        own_rows = by_stratum.data[column]
        # Units that are mostly of this stratum take the fewest other rows from training.
        for unit in units[np.lexsort([sizes[units], -own_rows / sizes[units]])]:
            if n_held_out[stratum] >= _LEAST_PART * n_due[stratum]:
                break
            entries = slice(counts.indptr[unit], counts.indptr[unit + 1])
            its_strata = counts.indices[entries]
            its_rows = counts.data[entries]
            n_left = n_rows[its_strata] - n_held_out[its_strata] - its_rows
            if chosen[unit] or (n_left < _LEAST_PART * n_rows[its_strata]).any():
                continue
            chosen[unit] = True
            n_held_out[its_strata] += its_rows
    return chosen


def _exact(share: float) -> Fraction:
    """The share as it was written, so that a float32 splits the rows as a float64 does."""
    return Fraction(str(share))


def _in_order_of_appearance(values: Array) -> Array:
    """Number the distinct values from 0, as they first appear."""
    _, first_rows, codes = np.unique(values, return_index=True, return_inverse=True)
    return first_rows.argsort().argsort()[codes]


def _rarest_first(values: Array) -> Array:
    """Number the distinct values from 0, by how often they occur."""
    codes = _in_order_of_appearance(values)
    return np.bincount(codes).argsort(kind="stable").argsort()[codes]
