"""Certificates from rows that played no part in the model. They hold for any predictor."""

import math
from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from .._typing import Array
from .certificates import Certificate
from .limits import clopper_pearson, kl_upper
from .votes import TIE

# How many thresholds are tried for `max_risk`.
CANDIDATES = 20


def holdout(losses: Array, loss: str, delta: float) -> Certificate:
    n = len(losses)
    risk = float(losses.mean())
    if loss == "hamming":
        bound = kl_upper(risk, -math.log(delta) / n)
    else:
        bound = float(clopper_pearson(losses.sum(), n, delta))
    return Certificate(bound, risk, "holdout", delta, n, loss)


def by_class(
    errors: Array, y: Array, classes: list[Hashable], unknown: list[Hashable], delta: float
) -> Certificate:
    """Bound each class's error rate. Labels in `unknown` are no class, and are always missed."""
    known = y >= 0
    counts = np.bincount(y[known], minlength=len(classes))
    wrong = np.bincount(y[known], errors[known], len(classes))
    limits = clopper_pearson(wrong, counts, delta / len(classes)).tolist()
    bounds = dict(zip(classes, limits, strict=True)) | dict.fromkeys(unknown, 1.0)
    risk = np.r_[wrong[counts > 0] / counts[counts > 0], np.ones(len(unknown))].mean()
    bound = float(np.mean(list(bounds.values())))
    return Certificate(
        bound, float(risk), "holdout", delta, len(y), "balanced", class_bounds=bounds
    )


def with_abstention(errors: Array, confidence: Array, max_risk: float, delta: float) -> Certificate:
    """Find the lowest threshold above which the error rate is certified within `max_risk`."""
    n = len(errors)
    order = np.argsort(-confidence)
    ranked = np.r_[confidence[order], -np.inf]
    wanted_counts = np.ceil(np.arange(1, CANDIDATES + 1) * n / CANDIDATES).astype(int)
    # The allowance keeps rows that tie with a candidate below it, however they are rounded later.
    candidates = ranked[wanted_counts] + TIE
    counts = np.searchsorted(-ranked, -candidates)
    wrong = np.r_[0, np.cumsum(errors[order])][counts]
    limits = clopper_pearson(wrong, counts, delta / CANDIDATES)
    nothing = Certificate(
        1.0, math.nan, "holdout", delta, n, "zero-one", max_risk, threshold=math.inf, coverage=0.0
    )
    passing = np.flatnonzero(limits <= max_risk)
    if len(passing) == 0:
        return nothing
    lowest = passing[-1]
    return replace(
        nothing,
        risk_bound=float(limits[lowest]),
        empirical_risk=float(wrong[lowest] / counts[lowest]),
        threshold=float(candidates[lowest]),
        coverage=float(counts[lowest] / n),
    )
