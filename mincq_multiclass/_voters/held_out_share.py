"""`cv` as a share: the one split of the rows when each voter is trained once."""

import math
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from sklearn.model_selection import StratifiedShuffleSplit

from .._table.problems import problem_of
from .._typing import Array
from .folds import LEAST_PART, MIN_ROWS, Fold, unit_codes


def hold_out(share: float, y: Array, weight: Array | None, groups: ArrayLike | None) -> Fold:
    """Hold out this share of each class, at random, in whole groups if there are any.

    Every class keeps a training row, and is held out too if its groups allow it. The split depends
    neither on how classes and groups are spelled, nor on the rows of weight zero, which stay with
    the training rows or with their group.
    """
    rows = np.arange(len(y))
    counted = rows if weight is None else np.flatnonzero(weight)
    units = unit_codes(groups, len(y))
    own_units = _in_order_of_appearance(units[counted])
    strata = _rarest_first(problem_of(y).strata(y[counted]))
    counts = csr_array((np.ones(len(counted), dtype=int), (own_units, strata)))
    exact_share = float(_exact(share))
    chosen = _with_both_sides(_draw_units(counts, exact_share), counts, exact_share)
    is_held_out = np.isin(units, units[counted][chosen[own_units]])
    return Fold(rows[~is_held_out], rows[is_held_out])


def representative_weights(fold: Fold, y: Array, weight: Array | None) -> Array:
    """Weigh all the rows, (n,), so that each class has its share of y among the test rows.

    Whole groups can skew those shares, and a calibration would take them for the truth.
    """
    weight = np.ones(len(y)) if weight is None else weight.astype(float)
    counted = np.flatnonzero(weight)
    strata = problem_of(y).strata(y[counted])
    totals = np.bincount(strata, weight[counted])
    held_out = np.bincount(strata, weight[counted] * np.isin(counted, fold.test))
    is_tested = held_out > 0
    share = held_out.sum() / totals[is_tested].sum()
    factors = np.divide(share * totals, held_out, out=np.ones(len(totals)), where=is_tested)
    weight[counted] *= factors[strata]
    return weight


def shortfall(share: float, fold: Fold, y: Array, weight: Array | None) -> str | None:
    """Explain why nothing can be learned from the fold's test rows, if so."""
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


def _draw_units(counts: csr_array, share: float) -> Array:
    """Shuffle the units that may be held out, so that a stratified share of them comes first.

    `counts`, of shape (units, strata), has each unit's rows in each stratum, the rarest first. A
    unit is drawn with the rarest stratum that it has, and never if no other unit has that.
    """
    rarest = np.minimum.reduceat(counts.indices, counts.indptr[:-1])
    units = np.flatnonzero(np.bincount(counts.indices)[rarest] > 1)
    strata = rarest[units] + 1
    # Strata that are too small to split are drawn as one, and scikit-learn needs two of each.
    strata[np.bincount(strata)[strata] * min(share, 1 - share) < 1] = 0
    has_company = np.bincount(strata)[strata] > 1
    units = units[has_company]
    strata = strata[has_company]
    if len(units) == 0:
        return units
    n_strata = len(np.unique(strata))
    n_drawn = np.clip(round(share * len(units)), n_strata, len(units) - n_strata)
    splitter = StratifiedShuffleSplit(1, test_size=int(n_drawn), random_state=0)
    others, drawn = next(splitter.split(units, strata))
    return units[np.r_[drawn, others]]


def _with_both_sides(drawn: Array, counts: csr_array, share: float) -> Array:
    """Mark the units to hold out, so that neither side has too little of a stratum.

    Drawn units are taken in turn until they hold the share of the rows, unless training needs them.
    A stratum that this has passed over then gets further units.
    """
    sizes = counts.sum(axis=1)
    n_rows = counts.sum(axis=0)
    least = LEAST_PART * np.floor(share * n_rows)
    most = n_rows - LEAST_PART * (1 - share) * n_rows
    chosen = np.zeros(len(sizes), dtype=bool)
    n_held_out = np.zeros(len(n_rows), dtype=int)

    def choose_if_spare(unit: int) -> None:
        strata, own_rows = _entries(counts, unit)
        if not chosen[unit] and (n_held_out[strata] + own_rows <= most[strata]).all():
            chosen[unit] = True
            n_held_out[strata] += own_rows

    n_wanted = round(share * sizes[drawn].sum())
    for unit in drawn:
        n_lacking = n_wanted - n_held_out.sum()
        if n_lacking <= 0:
            break
        if sizes[unit] <= 2 * n_lacking:  # a larger one is further off than none
            choose_if_spare(unit)
    by_stratum = counts.T.tocsr()
    for stratum in np.flatnonzero(n_held_out < least).tolist():
        units, own_rows = _entries(by_stratum, stratum)
        # Units that are mostly of this stratum take the fewest other rows from training.
        for unit in units[np.lexsort([sizes[units], -own_rows / sizes[units]])]:
            if n_held_out[stratum] < least[stratum]:
                choose_if_spare(unit)
    return chosen


def _entries(matrix: csr_array, row: int) -> tuple[Array, Array]:
    """Return the columns and the values of one row's entries."""
    entries = slice(matrix.indptr[row], matrix.indptr[row + 1])
    return matrix.indices[entries], matrix.data[entries]


def _exact(share: float) -> Fraction:
    """Read the share as it was written, so that a float32 splits the rows as a float64 does."""
    return Fraction(str(share))


def _in_order_of_appearance(values: Array) -> Array:
    """Number the distinct values from 0, as they first appear."""
    _, first_rows, codes = np.unique(values, return_index=True, return_inverse=True)
    return first_rows.argsort().argsort()[codes]


def _rarest_first(values: Array) -> Array:
    """Number the distinct values from 0, by how often they occur."""
    codes = _in_order_of_appearance(values)
    return np.bincount(codes).argsort(kind="stable").argsort()[codes]
