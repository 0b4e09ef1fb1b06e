"""The folds on which unfitted voters vote. All voters share one split."""

from collections.abc import Iterable, Iterator
from copy import deepcopy
from inspect import Parameter, signature
from numbers import Integral
from typing import Any
from warnings import catch_warnings, filterwarnings

import numpy as np
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, StratifiedKFold

from .._typing import Array
from .rows import sliceable
from .voters import is_prefit

Folds = list[tuple[Array, Array]]

DEFAULT_FOLDS = 5
# With fewer rows than this, the default folds say too little about the voters.
MIN_ROWS = 20
# The default folds stop once they have tested this many rows, and of each class or label value.
_ENOUGH_ROWS, _ENOUGH_OF_EACH = 10_000, 200


def is_splitter(cv: Any) -> bool:
    return hasattr(cv, "split") and not isinstance(cv, str | bytes)


def check_cv(cv: Any) -> None:
    if isinstance(cv, Integral):
        valid = int(cv) >= 2
    else:
        listed = isinstance(cv, Iterable) and not isinstance(cv, str | bytes)
        valid = cv is None or is_prefit(cv) or is_splitter(cv) or listed
    if not valid:
        raise ValueError(
            "cv must be None, a number of folds (at least 2), 'prefit', a splitter or a list of"
            f" (train, test) index pairs; got {cv!r}."
        )


def make_folds(cv: Any, X: Any, target: Array, split_params: dict[str, Any]) -> Folds:
    """Return (train, test) row numbers, or an empty list if the rows cannot be split."""
    if cv is None or isinstance(cv, Integral):
        pairs = _stratified(int(cv or DEFAULT_FOLDS), target, split_params.get("groups"))
    elif is_splitter(cv):
        groups = signature(cv.split).parameters.get("groups")
        if groups is not None and groups.default is Parameter.empty:
            split_params = {"groups": None} | split_params
        # Splitting advances a RandomState, and the user's splitter must not change.
        pairs = deepcopy(cv).split(sliceable(X), target, **split_params)
    elif not (pairs := list(cv)) and isinstance(cv, Iterator):
        raise ValueError(
            "cv is a generator that an earlier fit has used up. Pass list(...) of it, or the"
            " splitter itself."
        )
    rows, folds = np.arange(len(target)), []
    for pair in pairs:
        try:
            train, test = (rows[np.asarray(side)] if len(side) else rows[:0] for side in pair)
        except (IndexError, TypeError, ValueError) as error:
            raise ValueError(
                f"cv must give (train, test) pairs of indices into the {len(rows)} rows: {error}"
            ) from error
        if len(train) and len(test):
            folds.append((train, test))
    return folds


def are_enough(folds: Folds, y: Array) -> bool:
    """Whether more folds would hardly change the weights."""
    if sum(len(test) for _, test in folds) < _ENOUGH_ROWS:
        return False
    tested = y[np.concatenate([test for _, test in folds])]
    if y.ndim == 2:
        counts = np.r_[tested.sum(axis=0), len(tested) - tested.sum(axis=0)]
    else:
        counts = np.bincount(tested, minlength=y.max() + 1)[np.bincount(y) > 0]
    return bool(counts.min() >= _ENOUGH_OF_EACH)


def _stratified(n_folds: int, target: Array, groups: Any) -> Iterable[tuple[Array, Array]]:
    """Up to `n_folds` folds that spread each class, or label set, and keep groups whole."""
    n_rows, multilabel = len(target), target.ndim == 2
    if groups is not None:
        if np.shape(groups) != (n_rows,):
            raise ValueError(f"groups must have shape ({n_rows},); got {np.shape(groups)}.")
        groups = np.unique(np.asarray(groups), return_inverse=True)[1]
    n_folds = min(n_folds, n_rows if groups is None else groups.max() + 1)
    if n_folds < 2:
        return []
    codes = None if multilabel else np.unique(target, return_inverse=True)[1]
    if codes is not None and np.bincount(codes).max() >= n_folds:
        splitter = StratifiedKFold if groups is None else StratifiedGroupKFold
        with catch_warnings():
            filterwarnings("ignore", "The least populated class")  # rare classes stay
            folds = list(splitter(n_folds).split(codes, codes, groups))
        # Stratifying can put every group in one fold.
        if all(len(train) for train, _ in folds):
            return folds
    if groups is not None:
        return GroupKFold(n_folds).split(groups, groups=groups)
    order = np.lexsort(target.T[::-1]) if codes is None else np.argsort(codes, kind="stable")
    fold = np.argsort(order) % n_folds
    return [(np.flatnonzero(fold != i), np.flatnonzero(fold == i)) for i in range(n_folds)]
