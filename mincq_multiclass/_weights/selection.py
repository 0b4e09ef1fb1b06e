"""Choosing a few voters: add the best until there are enough, then swap while the C-bound falls."""

import numpy as np

from .._table.shares import TIE
from .._typing import Array
from .moments import Moments
from .solvers import Quadratic

# A smaller fall of the C-bound is rounding.
_GAIN = 1e-10
# Past this many voters their order matters little, and their best cases decide it.
_MAX_GREEDY_STEPS = 64


def choose_voters(moments: Moments, omega: float, count: int) -> Array:
    """Return, in increasing order, `count` voters whose best vote has a small C-bound."""
    m = moments.mean - 1 / omega
    bound = 1.0
    chosen: list[int] = []
    while len(chosen) < count:
        voter, bound = _best_addition(m, moments.covariance, chosen, np.inf)
        chosen.append(voter)
    # Each voter in turn is taken out and offered a successor, until none has a better one.
    unchanged = 1
    while unchanged < count:
        leaving = chosen.pop(0)
        voter, lower = _best_addition(m, moments.covariance, chosen, bound - _GAIN)
        if voter < 0:
            voter = leaving
            unchanged = unchanged + 1
        else:
            bound = lower
            unchanged = 1
        chosen.append(voter)
    return np.sort(chosen)


def order_by_value(moments: Moments, omega: float, costs: Array) -> Array:
    """Order all the voters: each lowers the logarithm of the C-bound most for its cost.

    Those that cost nothing go first.
    """
    m = moments.mean - 1 / omega
    order: list[int] = np.flatnonzero(costs == 0).tolist()
    paid_costs = np.where(costs > 0, costs, 1)
    while len(order) < len(m):
        bound, best_cases = _best_cases(m, moments.covariance, order)
        best_values = _log_gain(bound, best_cases) / paid_costs
        # Among the useless, the cheapest come first, and among those the most accurate.
        waiting = [j for j in np.lexsort([-m, costs, -best_values]).tolist() if j not in order]
        if len(order) >= _MAX_GREEDY_STEPS:
            return np.array(order + waiting)
        best = waiting[0]
        best_value = 0.0
        for candidate in waiting:
            if best_values[candidate] <= best_value:
                break
            lower, _ = _least_bound(m, moments.covariance, [*order, candidate])
            value = float(_log_gain(bound, np.array(lower))) / costs[candidate]
            if value > best_value:
                best = candidate
                best_value = value
        order.append(best)
    return np.array(order)


def _log_gain(before: float, after: Array) -> Array:
    return np.log(max(before, _GAIN) / np.clip(after, _GAIN, max(before, _GAIN)))


def _best_cases(m: Array, covariance: Array, chosen: list[int]) -> tuple[float, Array]:
    """Compute the chosen voters' C-bound, and the least to which each other could lower it, (k,).

    Let w solve the program for the chosen. One more can lower the bound by at most its gradient
    squared, over the part of its G_jj that the chosen do not explain.
    """
    G = covariance[chosen] + np.outer(m[chosen], m)
    bound, w = _least_bound(m, covariance, chosen)
    explained = np.einsum("ij,ij->j", G, np.linalg.pinv(G[:, chosen], hermitian=True) @ G)
    unexplained = np.maximum(covariance.diagonal() + m**2 - explained, TIE**2)
    gradient = m - w @ G
    best_cases = bound - np.where(gradient > TIE, gradient**2 / unexplained, 0)
    best_cases[chosen] = np.inf
    return bound, best_cases


def _best_addition(
    m: Array, covariance: Array, chosen: list[int], beat: float
) -> tuple[int, float]:
    """Find the voter to add for the least C-bound, and that bound; −1 if none is below `beat`.

    Voters are tried in the order of their best cases, so few need to be.
    """
    _, best_cases = _best_cases(m, covariance, chosen)
    best = -1
    # Among the useless, the most accurate come first.
    for candidate in np.lexsort([-m, best_cases]).tolist():
        needed = beat if best < 0 else beat - _GAIN
        if best_cases[candidate] >= needed:
            break
        lower, _ = _least_bound(m, covariance, [*chosen, candidate])
        if lower < beat:
            best = candidate
            beat = lower
    return best, beat


def _least_bound(m: Array, covariance: Array, indices: list[int]) -> tuple[float, Array]:
    b = m[indices]
    program = Quadratic(covariance[np.ix_(indices, indices)] + np.outer(b, b), b, 1)
    w = program.solve("auto")
    return 1 + program.value(w), w
