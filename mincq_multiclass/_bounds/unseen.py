"""A bound on the chance that a future row is of a class that the rows given lack."""

import numpy as np

from .._typing import Array
from .limits import clopper_pearson

# A class with fewer rows than this suggests that others have been missed.
FEW_ROWS = 3


def has_rare_class(y: Array, n_classes: int) -> bool:
    return bool(np.bincount(y[y >= 0], minlength=n_classes).min() < FEW_ROWS)


def unseen_share_limit(y: Array, delta: float) -> float:
    """Bound the share of the classes that half of the rows lack, by testing on the other half."""
    shuffled = np.random.default_rng(0).permutation(y)
    first, second = np.array_split(shuffled, 2)
    is_unseen = ~np.isin(second, first[first >= 0])
    return float(clopper_pearson(is_unseen.sum(), len(second), delta))
