"""Folds on which unfitted voters vote. All voters share one split."""

from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from inspect import signature
from numbers import Integral, Real
from typing import Any, NamedTuple
from warnings import catch_warnings, filterwarnings

import numpy as np
from numpy.typing import ArrayLike
from sklearn import model_selection
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, StratifiedKFold

from .._io.keys import is_missing
from .._io.rows import for_splitter
from .._table.problems import problem_of
from .._typing import Array
from .adapter import FitParams
from .voter import is_prefit


class Fold(NamedTuple):
    train: Array
    test: Array


Folds = list[Fold]

DEFAULT_FOLDS = 5
# One side of a split has too little of a class if it has under this part of its due.
LEAST_PART = 1 / 3
# With fewer rows than this, the default folds or a held-out share tell too little about the voters.
MIN_ROWS = 20
# The default folds stop once they have tested this many rows, and of each class or label value.
_ENOUGH_ROWS = 10_000
_ENOUGH_OF_EACH = 200
# Fair folds cut each class into this many runs of neighbours.
_RUNS = 100
# With fewer groups than this, one fold is no fair sample of the rows.
_ENOUGH_GROUPS = 25


@dataclass(frozen=True)
class Splitting:
    """How the user wants the rows split."""

    cv: Any
    target: Array  # y as the user gave it
    params: FitParams

    @property
    def groups(self) -> ArrayLike | None:
        return self.params.get("groups")

    def folds(self, X: Any, y: Array, weight: Array | None, race: bool) -> tuple[Folds, bool]:
        """Make the folds for the encoded y, and tell whether voting may stop once `are_enough`.

        A race, or an early stop, judges the voters on only some folds, so each must be fair.
        """
        if self.cv is None and (race or len(y) >= _ENOUGH_ROWS):
            units = unit_codes(self.groups, len(y))
            folds = _fair_folds(y, weight, units)
            may_stop = units.max() + 1 >= _ENOUGH_GROUPS and are_enough(folds[:-1], y, weight)
            if race or may_stop:
                return folds, may_stop
        return make_folds(self.cv, X, self.target, self.params), False


def is_splitter(cv: Any) -> bool:
    return hasattr(cv, "split") and not isinstance(cv, str | bytes)


def is_share(cv: Any) -> bool:
    """Tell whether `cv` is a share of rows to hold out, so that each voter is trained once."""
    return isinstance(cv, Real) and not isinstance(cv, Integral)


def check_cv(cv: Any) -> None:
    if isinstance(cv, Integral):
        valid = int(cv) >= 2
    elif is_share(cv):
        valid = 0 < cv < 1
    else:
        listed = isinstance(cv, Iterable) and not isinstance(cv, str | bytes)
        valid = cv is None or is_prefit(cv) or is_splitter(cv) or listed
    if not valid:
        raise ValueError(
            "cv must be None, a number of folds (an int, at least 2), a share of the rows to hold"
            " out (a float above 0 and below 1), 'prefit', a splitter or a list of (train, test)"
            f" index pairs; got {cv!r}."
        )


def make_folds(cv: Any, X: Any, target: Array, split_params: FitParams) -> Folds:
    """Return (train, test) row numbers, or an empty list if the rows cannot be split."""
    if cv is None or isinstance(cv, Integral):
        pairs = _stratified(int(cv or DEFAULT_FOLDS), target, split_params.get("groups"))
    else:
        # Splitting advances a RandomState, and the user's splitter must not change.
        splitter = deepcopy(model_selection.check_cv(cv))
        if isinstance(cv, Iterator) and splitter.get_n_splits() == 0:
            raise ValueError(
                "cv is a generator that an earlier fit has used up. Pass list(...) of it, or the"
                " splitter itself."
            )
        if "groups" in signature(splitter.split).parameters:
            split_params = {"groups": None} | split_params
        pairs = splitter.split(for_splitter(X), target, **split_params)
    rows = np.arange(len(target))
    folds: Folds = []
    for pair in pairs:
        try:
            train, test = (rows[np.asarray(side)] if len(side) else rows[:0] for side in pair)
        except (IndexError, TypeError, ValueError) as error:
            raise ValueError(
                f"cv must give (train, test) pairs of indices into the {len(rows)} rows: {error}"
            ) from error
        if len(train) and len(test):
            folds.append(Fold(train, test))
    return folds


def _fair_folds(y: Array, weight: Array | None, units: Array) -> Folds:
    """Make folds that are each a fair sample of all the rows, in whatever order those come.

    Each class is cut into runs of neighbouring `units`, which are dealt out in turn. Single rows
    would flatter voters that memorise, on data in order of time. For labels, the two values of the
    most uneven one are the classes.
    """
    strata = problem_of(y).coarse_strata(y)
    if weight is not None:
        strata = 2 * strata + (weight > 0)
    first_rows = np.unique(units, return_index=True)[1]
    order = np.lexsort([first_rows, strata[first_rows]])
    runs = []
    n_runs = 0
    for size in np.unique(strata[first_rows], return_counts=True)[1].tolist():
        count = min(size, _RUNS)
        runs.append(n_runs + np.arange(size) * count // size)
        n_runs += count
    unit_folds = np.empty(len(order), dtype=np.intp)
    unit_folds[order] = np.concatenate(runs) % DEFAULT_FOLDS
    return _folds_from(unit_folds[units])


def distinct_test_rows(folds: Sequence[Fold]) -> Array:
    """List the rows that at least one fold tests."""
    return np.unique(np.concatenate([fold.test for fold in folds]))


def are_enough(folds: Folds, y: Array, weight: Array | None) -> bool:
    """Tell whether more folds would hardly change the weights."""
    if not folds:
        return False
    weight = np.ones(len(y)) if weight is None else weight
    rows = np.concatenate([test for _, test in folds])
    if _effective_number(weight[rows]) < _ENOUGH_ROWS:
        return False
    subsets = (rows[has_it[rows]] for has_it in problem_of(y).outcomes(y, weight))
    return all(_effective_number(weight[subset]) >= _ENOUGH_OF_EACH for subset in subsets)


def _effective_number(weight: Array) -> float:
    """Count the rows of equal weight that would be as informative: (Σw)² / Σw²."""
    if not weight.any():
        return 0
    return round(weight.sum() ** 2 / np.square(weight).sum(), 6)


def unit_codes(groups: ArrayLike | None, n_rows: int) -> Array:
    """Number what a split must keep whole, (n,): each row's group, or else the row itself."""
    if groups is None:
        return np.arange(n_rows)
    if np.shape(groups) != (n_rows,):
        raise ValueError(f"groups must have shape ({n_rows},); got {np.shape(groups)}.")
    values = np.asarray(groups)
    try:
        return np.unique(values, return_inverse=True)[1]
    except TypeError as error:
        if n_missing := sum(map(is_missing, values)):
            raise ValueError(
                f"groups is missing (None or NaN) on {n_missing} of the {n_rows} rows. Give each"
                " such row a group of its own, or one that they share if they belong together."
            ) from error
        kinds = sorted({type(value).__name__ for value in values})
        raise ValueError(f"groups must hold only strings or only numbers; got {kinds}.") from error


def _folds_from(fold_of_row: Array) -> Folds:
    tests = [fold_of_row == fold for fold in np.unique(fold_of_row)]
    return [Fold(np.flatnonzero(~test), np.flatnonzero(test)) for test in tests if not test.all()]


def _stratified(
    n_folds: int, target: Array, groups: ArrayLike | None
) -> Iterable[tuple[Array, Array]]:
    """Make up to `n_folds` folds that spread each class, or label set, and keep groups whole."""
    units = unit_codes(groups, len(target))
    groups = None if groups is None else units
    n_folds = min(n_folds, units.max() + 1)
    if n_folds < 2:
        return []
    if target.ndim == 1:
        codes = np.unique(target, return_inverse=True)[1]
        if folds := _by_class(n_folds, codes, groups):
            return folds
        target = codes[:, None]
    if groups is not None:
        return GroupKFold(n_folds).split(groups, groups=groups)
    order = np.lexsort(target.T[::-1])
    return _folds_from(np.argsort(order) % n_folds)


def _by_class(n_folds: int, codes: Array, groups: ArrayLike | None) -> list[tuple[Array, Array]]:
    """Make scikit-learn's stratified folds, or none where it cannot make them."""
    if np.bincount(codes).max() < n_folds:
        return []
    splitter = StratifiedKFold if groups is None else StratifiedGroupKFold
    with catch_warnings():
        filterwarnings("ignore", "The least populated class")  # rare classes stay
        folds = list(splitter(n_folds).split(codes, codes, groups))
    # Stratifying can put every group in one fold.
    return folds if all(len(train) for train, _ in folds) else []
