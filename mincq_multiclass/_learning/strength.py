"""The program for the strengths S_c = V_y − V_c:

    minimise over w ≥ 0:   E[ Σ_{c≠y} (1 − S_c·w)₊² ] + α s wᵀRw

Near any w the loss is a quadratic in the (row, class) pairs with S_c·w < 1. Each round solves
that quadratic and steps toward its solution: Newton's method, which ends in a few rounds.
"""

from collections.abc import Iterator

import numpy as np

from .._chunks import CACHE_CELLS, Array, row_chunks
from .._theory.votes import share_totals, true_share
from .._validation import VoteTable
from .omega import Solution, penalty
from .solvers import Quadratic

_MAX_ROUNDS = 200
_SMALLEST_STEP = 2.0**-30
# A round that could gain less than this is not worth a pass over the votes.
_TOLERANCE = 1e-13


def solve_strength(
    table: VoteTable,
    n_classes: int,
    voters: Array,
    prior: Array,
    alpha: float,
    cap: float,
    solver: str,
) -> Solution:
    """Solve the program for the columns `voters` of the table."""
    w = np.zeros(len(voters))
    H, b, n_pairs = _local_loss(table, n_classes, voters, w)  # at zero, every pair counts
    ridge = penalty(alpha, prior @ H.diagonal() / n_pairs, prior)
    model, objective = Quadratic(H + ridge, b, cap), n_pairs

    for _ in range(_MAX_ROUNDS):
        direction = model.solve(solver) - w
        gain = model.value(w) - model.value(w + direction)
        step = 1.0
        while gain > _TOLERANCE and step >= _SMALLEST_STEP:
            trial = w + step * direction
            H, b, constant = _local_loss(table, n_classes, voters, trial)
            trial_model = Quadratic(H + ridge, b, cap)
            trial_objective = trial_model.value(trial) + constant
            if trial_objective <= objective - 1e-4 * step * gain:
                break
            step /= 2
        else:
            break
        w, model, objective = trial, trial_model, trial_objective
        if objective <= _TOLERANCE:
            break
    if not w.any():  # the whole gain is below the tolerance, but its direction is still the answer
        w = direction
    return Solution(w, alpha, max(objective, 0.0), model.kkt_residual(w))


def _local_loss(
    table: VoteTable, n_classes: int, voters: Array, w: Array
) -> tuple[Array, Array, float]:
    """Return H, b and c for which the loss near w is wᵀHw − 2 bᵀw + c."""
    H, b, constant = np.zeros((len(w), len(w))), np.zeros(len(w)), 0.0
    for rows, shares in _class_shares(table, n_classes, voters):
        y = table.y[rows]
        truth = true_share(shares.transpose(0, 2, 1), y)
        lead = (truth @ w)[:, None] - (shares.reshape(-1, len(w)) @ w).reshape(len(y), -1)
        row, rival = np.nonzero((lead < 1) & (np.arange(n_classes) != y[:, None]))
        pairs = truth[row]
        pairs -= shares[row, rival]
        root = np.ones(len(row))
        if table.sample_weight is not None:
            root = np.sqrt(table.sample_weight[rows])[row]
            pairs *= root[:, None]
        H += pairs.T @ pairs
        b += root @ pairs
        constant += float(root @ root)
    total = len(table.y) if table.sample_weight is None else table.sample_weight.sum()
    return H / total, b / total, float(constant / total)


def _class_shares(table: VoteTable, n_classes: int, voters: Array) -> Iterator[tuple[slice, Array]]:
    """Yield the votes in chunks of shape (rows, classes, voters)."""
    cells = max(CACHE_CELLS, 1024 * len(voters))
    for rows in row_chunks(len(table.y), len(voters) * n_classes, cells):
        votes = table.votes[rows]
        if len(voters) < votes.shape[1]:
            votes = votes[:, voters]
        if votes.ndim == 2:
            yield rows, (votes[:, None, :] == np.arange(n_classes)[:, None]).astype(float)
        else:
            votes = np.ascontiguousarray(votes, dtype=np.float64)
            totals = share_totals(votes)[:, None, :]
            yield rows, np.divide(votes.transpose(0, 2, 1), totals, order="C")
