"""How far rounding may move a probability. Certified thresholds keep that far from any row."""

import numpy as np

from .._typing import Array

# A float32 model may score a row alone this much otherwise than in a batch, relative to the score.
_FLOAT32_ROUNDING = 1e-5
_FLOAT64_ROUNDING = 1e-14
# On large, unscaled features it may be this much, relative to the lesser of p and 1 − p.
_COARSE_ROUNDING = 1e-3


def allowance(scores: Array) -> Array:
    """Compute how far rounding may move each probability. An infinite score has none.

    Near 1 it is at most a hundredth of what is left, which keeps a very sure model's scores apart.
    """
    scores = scores.clip(0, 1)
    return np.minimum(_FLOAT32_ROUNDING * scores, (1 - scores) / 100) + _FLOAT64_ROUNDING * scores


def wide_allowance(scores: Array) -> Array:
    """Compute how far rounding may move each probability that a group of rows shares."""
    scores = scores.clip(0, 1)
    return np.maximum(_COARSE_ROUNDING * np.minimum(scores, 1 - scores), allowance(scores))
