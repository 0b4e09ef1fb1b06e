"""Weights for free-text answers: the ω-margin program needs only to know who is right."""

from typing import NamedTuple

import numpy as np

from .._io.answers import never_right
from .._table.answers import LabelledAnswers
from .._table.shares import TIE
from .._typing import Array
from .._warnings import VacuousBoundWarning, warn
from .._weights.crowds import crowd_shrinkage
from .._weights.learner import check_pool_size
from .._weights.moments import Moments
from .._weights.omega import solve_linear
from .._weights.selection import choose_voters


class Weighing(NamedTuple):
    """Learned weights. They and the indices are for all the voters of the table."""

    called: Array  # the voters whose answers are read from now on
    weights: Array
    omega: float
    moments: Moments
    shrinkage: float  # of the weights; 0 unless the voters are a sparse crowd


def weigh(table: LabelledAnswers, omega: float | None, max_voters: int | None) -> Weighing:
    """Choose the voters to call, and learn their weights. `omega=None` stands for "auto"."""
    check_pool_size(len(table.names))
    called = _answering_voters(table)
    if not table.right.any():
        raise never_right(table)
    omega = omega or _automatic_omega(table.groups)
    moments = _moments(table, omega)
    if max_voters is not None and max_voters < len(called):
        called = called[choose_voters(moments.select(called), omega, max_voters)]
    weights = np.zeros(len(table.names))
    weights[called] = _solve(moments.select(called), omega)

    coverage = table.answered.mean(axis=0)
    shrinkage = crowd_shrinkage(coverage[called], len(table.answered))
    keeps_all = max_voters is None or max_voters >= len(table.names)
    counts_silent = shrinkage > 0 and keeps_all
    if counts_silent:  # a worker with no labelled answer is then about as good as any other
        called = np.arange(len(table.names))
    return Weighing(called, weights, omega, moments, shrinkage)


def _answering_voters(table: LabelledAnswers) -> Array:
    answers = table.answered.any(axis=0)
    if not answers.any():
        raise ValueError(
            "No voter gave any answer: every cell of X is missing or blank, or normalize gave None."
        )
    return np.flatnonzero(answers)


def _automatic_omega(groups: Array) -> float:
    """Compute the mean number of candidates on the rows that have any, and at least 2."""
    counts = np.count_nonzero(groups == np.arange(groups.shape[1]), axis=1)
    return max(float(counts[counts > 0].mean()), 2.0)


def _moments(table: LabelledAnswers, omega: float) -> Moments:
    """Compute the moments of the voters' agreement, on the rows where some voter is right.

    A missing answer agrees by 1/ω, so that its margin is 0.
    """
    rows = table.right.any(axis=1)
    agreement = np.where(table.answered[rows], table.right[rows], 1 / omega)
    mean = agreement.mean(axis=0)
    agreement -= mean
    return Moments(mean, agreement.T @ agreement / len(agreement))


def _solve(moments: Moments, omega: float) -> Array:
    equal = np.full(len(moments.mean), 1 / len(moments.mean))
    if moments.mean.max() - 1 / omega <= TIE:
        warn(
            f"No weights have a positive mean margin. With omega={omega:g}, a voter must be right"
            f" in over {1 / omega:.3g} of its answers on the rows where some voter is, and none"
            " is. Keeping equal weights. Use a larger omega, or better voters.",
            VacuousBoundWarning,
        )
        return equal
    w = solve_linear(moments, omega, equal, alpha=None, cap=1.0, solver="auto").w
    return w / w.sum()
