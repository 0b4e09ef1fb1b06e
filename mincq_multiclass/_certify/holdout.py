"""Certificates from rows that played no part in the model. They hold for any predictor."""

import math
from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from .._bounds.cuts import Ranking
from .._bounds.hurdles import fewest_rows, widest_cut
from .._bounds.limits import clopper_pearson, kl_upper
from .._typing import Array
from .._warnings import warn
from .certificates import Certificate


def holdout(losses: Array, loss: str, delta: float) -> Certificate:
    n = len(losses)
    risk = float(losses.mean())
    if loss == "hamming":
        bound = kl_upper(risk, -math.log(delta) / n)
    else:
        bound = float(clopper_pearson(losses.sum(), n, delta))
    return Certificate(bound, risk, "holdout", delta, n, loss)


def mean_cost(row_costs: Array, matrix: Array, delta: float) -> Certificate:
    """Bound the mean of costs, each of which is an entry of the matrix."""
    n = len(row_costs)
    least = float(matrix.min())
    largest = float(matrix.max())
    if least == largest:
        return Certificate(least, least, "holdout", delta, n, "cost")
    span = largest - least
    scaled_mean = float(np.mean((row_costs - least) / span))
    scaled_bound = kl_upper(scaled_mean, -math.log(delta) / n)
    bound = min(least + span * scaled_bound, largest)
    return Certificate(bound, float(row_costs.mean()), "holdout", delta, n, "cost")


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
    """Find the lowest threshold above which the error rate is certified within `max_risk`.

    If there is none, warn.
    """
    n = len(errors)
    ranking = Ranking.of(confidence, errors)
    cut = widest_cut(ranking, max_risk, delta)
    nothing = Certificate(
        1.0, math.nan, "holdout", delta, n, "zero-one", max_risk, threshold=math.inf, coverage=0.0
    )
    if cut is None:
        warn(
            f"No threshold can be certified for max_risk={max_risk:g} with n = {n:,}, so no row is"
            f" accepted. It needs at least {fewest_rows(max_risk, delta):,} rows above the"
            " threshold, and more if any of them is wrong. Trying again on the same rows, alone"
            " or among more, spends delta again."
        )
        return nothing
    return replace(
        nothing,
        risk_bound=cut.limit,
        empirical_risk=cut.n_wrong / cut.n_above,
        threshold=cut.threshold,
        coverage=cut.n_above / n,
    )
