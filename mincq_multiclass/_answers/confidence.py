"""How likely each candidate is to be right. Its score is

    b  +  t · (V·k/m, ℓ(V), N/m, ℓ(N/k))  +  Σ over its voters of a_j          t ≥ 0, a ≥ 0

where V is the weight behind it, N its number of voters, k the number of all voters, m the mean
number of answers on a row, and ℓ(p) = ln(1 + 20p) / ln 21. A softmax runs over a row's candidates
and the outcome "none is right", whose score is 0. The parameters (b, t, a) minimise

    Σ over rows of −ln Pr(a right outcome)  +  0.01 (b² + ‖t‖²)  +  max(1, m/8)² ‖a‖²

In a sparse crowd, the shrinkage d of the weights is added to the 0.01 of the two t that read V.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.sparse import csr_array
from sklearn.exceptions import ConvergenceWarning

from .._calibration.blas import one_blas_thread
from .._typing import Array
from .._warnings import warn
from .candidates import Candidates

_START = np.array([-2.0, 1, 1, 1, 1])  # b and t
_N_SHARED = len(_START)
_SHARED_PENALTY = 0.01
_READS_WEIGHTS = np.array([False, True, True, False, False])
_SOLVER_OPTIONS = {"maxiter": 5000, "maxcor": 30, "ftol": 1e-14, "gtol": 1e-8}
# Scores up to this size need no shift to keep their exponentials within range.
_MODERATE_SCORE = 300


@dataclass(frozen=True)
class Confidence:
    """Learned parameters of the scores. Pickles hold these fields as a dict."""

    parameters: Array  # b, t and a
    mean_answers: float  # m

    def scores(self, candidates: Candidates, weights: Array) -> Array:
        """Score each candidate. Voters beyond those of `fit` have no coefficient of their own."""
        n_known = len(self.parameters) - _N_SHARED
        features = _Features.of(candidates.backers, weights, self.mean_answers, n_known)
        return features.scores(np.pad(self.parameters, (0, len(weights) - n_known)))


def probabilities(candidates: Candidates, scores: Array) -> Array:
    rows = candidates.rows
    top = np.zeros(candidates.n_rows)
    np.maximum.at(top, rows, scores)
    odds = np.exp(scores - top[rows])
    totals = np.exp(-top) + np.bincount(rows, odds, candidates.n_rows)
    return odds / totals[rows]


def learn_confidence(
    candidates: Candidates, right: Array, weights: Array, shrinkage: float
) -> Confidence:
    """Fit the scores of candidates by penalised likelihood. `right` marks the right ones."""
    n_voters = len(weights)
    mean_answers = candidates.backers.nnz / candidates.n_rows
    teams, team_of = _distinct_teams(candidates.backers)
    features = _Features.of(teams, weights, mean_answers, n_voters)
    outcomes, right_outcomes = _outcomes(candidates, team_of, right)
    own_penalty = max(1, mean_answers / 8) ** 2
    shared_penalty = _SHARED_PENALTY + shrinkage * _READS_WEIGHTS
    penalty = np.r_[shared_penalty, np.full(n_voters, own_penalty)]

    def objective(parameters: Array) -> tuple[float, Array]:
        scores = np.append(features.scores(parameters), 0)
        total, total_slopes = _log_sum_exp(outcomes, scores)
        hit, hit_slopes = _log_sum_exp(right_outcomes, scores)
        value = total - hit + penalty @ parameters**2
        gradient = features.gradient((total_slopes - hit_slopes)[:-1]) + 2 * penalty * parameters
        return value / candidates.n_rows, gradient / candidates.n_rows

    start = np.r_[_START, np.zeros(n_voters)]
    bounds = Bounds(np.r_[-np.inf, np.zeros(len(start) - 1)], np.inf)
    with one_blas_thread():
        result = minimize(
            objective, start, jac=True, method="L-BFGS-B", bounds=bounds, options=_SOLVER_OPTIONS
        )
    if result.status == 1:
        warn("The confidences have not converged, and may be poor.", ConvergenceWarning)
    return Confidence(result.x, mean_answers)


class _Features(NamedTuple):
    """A row for each team, which is a set of voters that give one answer."""

    shared: Array  # what b and t multiply
    members: csr_array  # what a multiplies

    @classmethod
    def of(cls, members: csr_array, weights: Array, mean_answers: float, k: int) -> "_Features":
        share = members @ weights
        count = np.diff(members.indptr)
        columns = [
            np.ones(len(share)),
            share * k / mean_answers,
            _soft_log(share),
            count / mean_answers,
            _soft_log(count / k),
        ]
        return cls(np.array(columns).T, members)

    def scores(self, parameters: Array) -> Array:
        return self.shared @ parameters[:_N_SHARED] + self.members @ parameters[_N_SHARED:]

    def gradient(self, slopes: Array) -> Array:
        """Turn the slopes along the scores into those along the parameters."""
        return np.r_[slopes @ self.shared, self.members.T @ slopes]


def _soft_log(share: Array) -> Array:
    return np.log1p(20 * share) / np.log(21)


def _distinct_teams(backers: csr_array) -> tuple[csr_array, Array]:
    """Find the distinct sets of backers, and which one each candidate has.

    A score depends on that set alone, so the loss scores each just once. A set is known by the
    sum of its voters' random 64-bit tags.
    """
    tags = np.random.default_rng(0).integers(2**64, size=backers.shape[1], dtype=np.uint64)
    sums = np.add.reduceat(tags[backers.indices], backers.indptr[:-1])
    distinct = np.unique(sums)
    team_of = np.searchsorted(distinct, sums)
    examples = np.empty(len(distinct), dtype=np.intp)
    examples[team_of] = np.arange(len(sums))
    return backers[examples], team_of


def _outcomes(candidates: Candidates, team_of: Array, right: Array) -> tuple[csr_array, csr_array]:
    """Mark each row's outcomes, and its right ones, each of shape (n, teams + 1).

    The last column is the outcome "none is right".
    """
    n_rows = candidates.n_rows
    none = team_of.max() + 1
    rows = np.r_[candidates.rows, np.arange(n_rows)]
    columns = np.r_[team_of, np.full(n_rows, none)]
    none_is_right = np.bincount(candidates.rows[right], minlength=n_rows) == 0
    is_right = np.r_[right, none_is_right]
    ones = np.ones(len(rows))
    shape = n_rows, none + 1
    return (
        csr_array((ones, (rows, columns)), shape=shape),
        csr_array((ones[is_right], (rows[is_right], columns[is_right])), shape=shape),
    )


def _log_sum_exp(outcomes: csr_array, scores: Array) -> tuple[float, Array]:
    """Compute the sum over the rows of ln Σ exp(score of each outcome), and its gradient."""
    if np.abs(scores).max() <= _MODERATE_SCORE:
        odds = np.exp(scores)
        totals = outcomes @ odds
        return np.log(totals).sum(), odds * (outcomes.T @ (1 / totals))
    own_scores = scores[outcomes.indices]
    logs = np.logaddexp.reduceat(own_scores, outcomes.indptr[:-1])
    shares = np.exp(own_scores - logs.repeat(np.diff(outcomes.indptr)))
    return logs.sum(), np.bincount(outcomes.indices, shares, len(scores))
