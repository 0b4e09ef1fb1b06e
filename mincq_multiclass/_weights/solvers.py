"""Solvers for the one quadratic program that every margin leads to:

minimise wᵀHw − 2 bᵀw   over w ≥ 0, with w_j ≤ cap · Σw if there is a cap
"""

import warnings
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.linalg.lapack import dpstrf
from scipy.optimize import nnls

from .._table.shares import TIE
from .._typing import Array

# The exact methods are trusted up to this KKT residual.
_KKT_TOLERANCE = 1e-7
# From this many voters, NNLS takes long enough for a quicker first try to pay.
_MANY_VOTERS = 200
_MAX_EXCHANGES = 20
# Above this many voters, a copy of their matrix matters more than a little time.
_MANY_TO_COPY = 1000
# Iterative solvers never reach zero; a weight this small beside the largest stands for it.
_NEGLIGIBLE = 1e-7
# Far above rounding, and far below what the KKT check can see.
_RIDGE = 1e-10
_CVXPY_OPTIONS: dict[str, dict[str, float]] = {
    "CLARABEL": {"tol_gap_abs": 1e-12, "tol_gap_rel": 1e-12, "tol_feas": 1e-10},
    "OSQP": {"eps_abs": 1e-9, "eps_rel": 1e-9, "max_iter": 100_000},
    "SCS": {"eps_abs": 1e-9, "eps_rel": 1e-9},
}


def check_solver(solver: object) -> str:
    if isinstance(solver, str) and solver == "auto":
        return solver
    import cvxpy

    installed = cvxpy.installed_solvers()
    if not isinstance(solver, str) or solver.upper() not in installed:
        raise ValueError(
            f"solver must be 'auto' or an installed cvxpy solver ({', '.join(installed)});"
            f" got {solver!r}."
        )
    return solver.upper()


def best_allowed(gains: Array, cap: float) -> Array:
    """Find the weights ρ on the simplex, none above `cap`, with the largest gains·ρ."""
    weights = np.empty(len(gains))
    weights[np.argsort(-gains, kind="stable")] = np.clip(1 - cap * np.arange(len(gains)), 0, cap)
    return weights


@dataclass(frozen=True)
class Quadratic:
    """A quadratic program. H is positive semi-definite, often singular, and b is in its range."""

    H: Array
    b: Array
    cap: float  # 1 for none

    def value(self, w: Array) -> float:
        return float(w @ self.H @ w - 2 * self.b @ w)

    def kkt_residual(self, w: Array) -> float:
        """Compute the steepest slope still open to w, by rescaling or adding allowed weights."""
        descent = self.b - self.H @ w  # minus half the gradient
        units = self._units()
        direction = best_allowed(descent if self.cap < 1 else descent / units, self.cap)
        return float(max(abs(descent @ w), descent @ direction / (units @ direction)))

    def solve(self, solver: str) -> Array:
        """Return the optimal w. It is zero only if no allowed ρ has b·ρ > 0."""
        simplest = best_allowed(self.b, self.cap)
        if self.b @ simplest <= 0:
            return np.zeros(len(self.b))
        if solver == "auto":
            w = self._without_cap()
            if w is not None and w.max() <= self.cap * w.sum():
                return w
        # If b·ρ is barely positive, a solver's noise can be worse than the simplest point.
        candidates = [simplest]
        if self.cap * len(self.b) > 1 + TIE:  # else no other point is allowed
            candidates.insert(0, self._cvxpy("CLARABEL" if solver == "auto" else solver))
        return min(map(self._best_multiple, candidates), key=self.value)

    def _units(self) -> Array:
        """Compute scales that give H a unit diagonal, so that faint voters count like others."""
        diagonal = self.H.diagonal()
        return np.sqrt(np.where(diagonal > TIE**2, diagonal, 1.0))

    def _best_multiple(self, direction: Array) -> Array:
        gain = self.b @ direction
        return direction * (gain / (direction @ self.H @ direction) if gain > 0 else 0.0)

    def _without_cap(self) -> Array | None:
        """Solve exactly, as if there were no cap. Return None if no method passes the KKT check."""
        # A voter whose margins are mere rounding must not be scaled up into a perfect one.
        scale = (self.H.diagonal() > TIE**2) / self._units()
        first_tries = [_exchange] if len(scale) >= _MANY_VOTERS else []
        for method in [*first_tries, _nnls, _ridged_nnls]:
            with suppress(RuntimeError, np.linalg.LinAlgError):
                w = method(self.H, self.b, scale)
                if w.any() and self.kkt_residual(w) <= _KKT_TOLERANCE:
                    return w
        return None

    def _cvxpy(self, solver: str) -> Array:
        """Return the direction of the optimal w, with exact zeros and within the cap."""
        import cvxpy as cp

        units = self._units()
        gains = self.b / units
        x = cp.Variable(len(units))  # w, in those units and up to a factor
        constraints = [x >= 0]
        if self.cap < 1:
            total = cp.Variable()
            relative = units.min() / units
            constraints += [total == relative @ x, cp.multiply(relative, x) <= self.cap * total]
        form = cp.quad_form(x, self.H / np.outer(units, units), assume_PSD=True)
        # Scaling b scales the solution alone. This keeps it well above the solver's tolerance.
        gains = gains / max(gains.max(), 1e-4)
        problem = cp.Problem(cp.Minimize(form - 2 * gains @ x), constraints)
        try:
            with warnings.catch_warnings():
                # The KKT residual is the judge of accuracy, for every solver alike.
                warnings.filterwarnings("ignore", "Solution may be inaccurate")
                problem.solve(solver=solver, **_CVXPY_OPTIONS.get(solver, {}))
            if x.value is None:
                raise cp.SolverError(f"Its status is {problem.status!r}.")
        except cp.SolverError as error:
            raise ValueError(
                f"The solver {solver} failed on the quadratic program: {error}"
            ) from error
        return _within_cap(
            np.where(x.value > _NEGLIGIBLE * abs(x.value.max()), x.value, 0) / units, self.cap
        )


def _nnls(H: Array, b: Array, scale: Array) -> Array:
    """Factor the scaled H, and solve as non-negative least squares."""
    factor = H * scale
    factor *= scale[:, None]
    # Cholesky with pivoting stops at the rank, so duplicate voters need no special care.
    factor, order, rank, _ = dpstrf(factor.T, lower=True, overwrite_a=True)
    factor = factor.T[:rank]
    order = order - 1
    w = np.zeros(len(b))
    if rank:
        factor[np.tri(rank, len(b), -1, dtype=bool)] = 0
        target = solve_triangular(factor[:, :rank], (b * scale)[order[:rank]], trans="T")
        w[order] = nnls(factor, target, maxiter=30 * len(w))[0]
    return w * scale


def _ridged_nnls(H: Array, b: Array, scale: Array) -> Array:
    """Solve as non-negative least squares, with a slightly larger diagonal of H.

    Margins can cancel exactly, as those of two workers who answered just one row, one rightly and
    one wrongly. Their weights can then grow together at no cost, and rounding drives them up.
    """
    ridged = H.copy()
    np.fill_diagonal(ridged, (1 + _RIDGE) * H.diagonal())
    return _nnls(ridged, b, scale)


def _exchange(H: Array, b: Array, scale: Array) -> Array:
    """Guess which weights are positive, solve for them, and swap all wrong guesses at once.

    NNLS admits one voter per step; this takes about eight steps in all. It can cycle, and it
    needs H to be regular on the voters guessed, so it is only a first try.
    """
    free = b * scale > 0
    w = np.zeros(len(b))
    for _ in range(_MAX_EXCHANGES):
        lower = _cholesky(H, np.flatnonzero(free))
        w = np.zeros(len(b))
        half = solve_triangular(lower, b[free], lower=True, check_finite=False)
        w[free] = solve_triangular(lower, half, lower=True, trans="T", check_finite=False)
        del lower
        wrong = np.where(free, w < 0, (b - H @ w) * scale > TIE)
        if not wrong.any():
            break
        free ^= wrong
    return np.maximum(w, 0)


def _cholesky(H: Array, indices: Array) -> Array:
    if len(indices) > _MANY_TO_COPY:
        return cholesky(H[np.ix_(indices, indices)].T, True, overwrite_a=True, check_finite=False)
    # SciPy's works in place, but on a second pool of BLAS threads that fights NumPy's.
    return np.linalg.cholesky(H[indices].take(indices, axis=1))


def _within_cap(w: Array, cap: float) -> Array:
    """Normalise w, and move any excess over the cap to the weights below it."""
    weights = np.minimum(w / (w.sum() or 1), cap)
    room = cap - weights
    missing = 1 - weights.sum()
    if room[weights > 0].sum() >= missing - TIE:
        room[weights == 0] = 0
    return weights + room * (max(missing, 0) / (room.sum() or 1))
