"""Solving the program for a linear margin Z = z·ρ:

    minimise over w ≥ 0:   wᵀ(G + α s R) w − 2 mᵀw + 1        then ρ = w / Σw
    m = E[z]    G = E[z zᵀ]    R = diag(1/π) − 11ᵀ    s = Σ π_j G_jj

Since min over t ≥ 0 of E[(1 − tZ)²] is the C-bound of Z, at α = 0 this finds the least C-bound.
"""

from typing import NamedTuple

import numpy as np

from .._chunks import row_chunks
from .._typing import Array
from .moments import Moments
from .solvers import Quadratic

LARGEST_AUTO_ALPHA = 0.002
_AUTO_ALPHAS = LARGEST_AUTO_ALPHA / 2 ** np.arange(11)
# The automatic α may cost this much C-bound.
_AUTO_SLACK = 0.02
# Here ρ is π to eight digits. Beyond it, rounding in the penalty would swamp the data.
_LARGEST_ALPHA = 1e8


class Solution(NamedTuple):
    w: Array
    alpha: float
    objective: float
    kkt_residual: float


def add_penalty(H: Array, alpha: float, scale: float, prior: Array) -> Array:
    """Add to H, in place, the matrix α s R, for which wᵀRw = (Σw)² χ²(ρ‖π)."""
    strength = min(alpha, _LARGEST_ALPHA) * scale
    diagonal = H.diagonal() + strength * (1 / prior - 1)
    H -= strength
    np.fill_diagonal(H, diagonal)
    return H


def solve_linear(
    moments: Moments, omega: float, prior: Array, alpha: float | None, cap: float, solver: str
) -> Solution:
    """Solve the program. For `alpha=None`, take the largest α that costs little C-bound."""
    m = moments.mean - 1 / omega
    covariance = moments.covariance
    G = np.empty_like(covariance)  # one matrix serves every α, as large pools have little room

    def solve(alpha: float) -> Solution:
        for rows in row_chunks(len(m), len(m)):
            np.add(covariance[rows], np.outer(m[rows], m), out=G[rows])
        program = Quadratic(add_penalty(G, alpha, float(prior @ G.diagonal()), prior), m, cap)
        w = program.solve(solver)
        return Solution(w, float(alpha), max(1 + program.value(w), 0.0), program.kkt_residual(w))

    if alpha is not None:
        return solve(alpha)
    optimum = solve(0)
    for solution in map(solve, _AUTO_ALPHAS):
        mean = m @ solution.w
        variance = solution.w @ covariance @ solution.w
        if variance / (variance + mean**2) <= optimum.objective + _AUTO_SLACK:
            return solution
    return optimum
