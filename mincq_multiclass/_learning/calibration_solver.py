"""The solver of the calibration's program: L-BFGS on a loss plus a penalty.

Voters are much alike, which would take L-BFGS thousands of steps. It therefore works in
coordinates in which each class's Hessian starts as the identity.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, minimize
from sklearn.exceptions import ConvergenceWarning

from .._typing import Array
from .._warnings import warn
from .calibration_loss import Evaluation, LogLoss

_T_PENALTY = 0.01
# With t = 0 every class would tie.
_LEAST_FIRST_T = 1e-4
# A warning comes if more than both of these is left to gain: per row, and in all.
_UNCONVERGED_PER_ROW = 1e-5
_UNCONVERGED = 0.1
_FIRST_STEPS = 15
_MAX_STEPS = 2000
# Up to this many coefficients a class, its whole Hessian is worth what it costs.
_MAX_WHOLE_HESSIAN = 64
# No more numbers than this are kept of all the Hessians.
_MAX_HESSIAN_CELLS = 2**23


class Solution(NamedTuple):
    t: Array
    u: Array
    gap: float  # about how much of the objective is left to gain


@dataclass(frozen=True)
class Penalty:
    """0.01‖t‖² + κ‖a‖² + 2κ‖A‖² + ‖b‖² + ‖M‖², with the best a for the a + A that u holds.

    Each class has a row of u: first `n_own` of a + A, and then `n_shared` others.
    """

    n_outputs: int
    kappa: float = 1
    n_own: int = 0
    n_shared: int = 0
    rarely_overlap: bool = False  # whether two voters seldom vote on the same row
    t_factors: Array | float = 1.0  # what each t's penalty is multiplied by

    @property
    def t_ridge(self) -> Array | float:
        return _T_PENALTY * self.t_factors

    @property
    def ridge(self) -> Array:
        return np.r_[np.full(self.n_own, 2 * self.kappa), np.ones(self.n_shared)]

    def evaluate(self, t: Array, u: Array) -> Evaluation:
        a = np.maximum(2 * u[:, : self.n_own].sum(axis=0) / (1 + 2 * len(u)), 0)
        free = u.copy()  # A, b and M
        free[:, : self.n_own] -= a
        value = (self.t_ridge * t) @ t + self.kappa * a @ a + (self.ridge * free**2).sum()
        return Evaluation(float(value), 2 * self.t_ridge * t, 2 * self.ridge * free)


@dataclass(frozen=True)
class _Coordinates:
    """A factor of the inverse Hessian, which takes each class's score on its own.

    The first H coefficients of each class, its head, are decorrelated in full. The rest, and t,
    are only scaled, and the head moves to make up for what it shares with them.
    """

    factor: Array  # (Q, H, H)
    shift: Array  # how the head makes up for a move of the rest and of t: (Q, H, F − H + T)
    rest_unit: Array  # (Q, F − H)
    t_unit: Array  # (T,)

    @classmethod
    def at(cls, loss: LogLoss, penalty: Penalty, t: Array, u: Array) -> "_Coordinates":
        ridge = penalty.ridge
        n_head = _head_size(penalty)
        n_rest = len(ridge) - n_head
        head, diagonal = loss.hessians(t, u, n_head)
        square = head[:, :, :n_head]
        # The last term covers the rounding of float32, which could make a Hessian indefinite.
        places = np.arange(n_head)
        square[:, places, places] += 2 * ridge[:n_head] + 1e-5 * diagonal[:, :n_head]
        factor = np.linalg.inv(np.linalg.cholesky(square))
        half = factor @ head[:, :, n_head:]
        unexplained = np.maximum(diagonal[:, n_head:] - np.square(half).sum(axis=1), 0)
        return cls(
            factor=factor,
            shift=factor.transpose(0, 2, 1) @ half,
            rest_unit=(unexplained[:, :n_rest] + 2 * ridge[n_head:]) ** -0.5,
            t_unit=(unexplained[:, n_rest:].sum(axis=0) + 2 * penalty.t_ridge) ** -0.5,
        )

    def move(self, x: Array) -> tuple[Array, Array]:
        """The moves of t and of u that the point x stands for."""
        n_outputs, n_head, _ = self.factor.shape
        n_t = len(self.t_unit)
        z = x[n_t:].reshape(n_outputs, -1)
        t_move = x[:n_t] * self.t_unit
        rest_move = z[:, n_head:] * self.rest_unit
        others = np.hstack([rest_move, np.broadcast_to(t_move, (n_outputs, n_t))])
        head_move = (z[:, None, :n_head] @ self.factor)[:, 0]
        head_move -= (self.shift @ others[..., None])[..., 0]
        return t_move, np.hstack([head_move, rest_move])

    def gradient(self, t_gradient: Array, u_gradient: Array) -> Array:
        """The gradient in x."""
        n_head = self.factor.shape[1]
        n_rest = self.rest_unit.shape[1]
        head_gradient = u_gradient[:, :n_head]
        through_head = (head_gradient[:, None] @ self.shift)[:, 0]
        in_head = (self.factor @ head_gradient[..., None])[..., 0]
        in_rest = (u_gradient[:, n_head:] - through_head[:, :n_rest]) * self.rest_unit
        in_t = (t_gradient - through_head[:, n_rest:].sum(axis=0)) * self.t_unit
        return np.r_[in_t, np.hstack([in_head, in_rest]).ravel()]


def _head_size(penalty: Penalty) -> int:
    """All of a class's coefficients; or those of the voters and b; or none, if they are many."""
    size = penalty.n_own + penalty.n_shared
    if penalty.rarely_overlap and size > _MAX_WHOLE_HESSIAN:
        return 0  # their features are nearly orthogonal already
    n_head = size if size <= _MAX_WHOLE_HESSIAN else penalty.n_own + 1
    return n_head if penalty.n_outputs * n_head * size <= _MAX_HESSIAN_CELLS else 0


def solve(loss: LogLoss, penalty: Penalty, t: Array, tolerance: float) -> Solution:
    """Minimise from t and u = 0, until about `tolerance` is left to gain."""
    solution = Solution(t, np.zeros((penalty.n_outputs, len(penalty.ridge))), np.inf)
    if penalty.n_own and not _head_size(penalty):
        tolerance /= 10  # with only the Hessians' diagonals, what is left is underestimated
    # 1. Take a few steps, since the Hessian at the start is far from that at the optimum.
    # 2. Measure it again, and finish.
    for n_steps in min(_FIRST_STEPS, _MAX_STEPS), _MAX_STEPS:
        solution = _descend(loss, penalty, solution, n_steps, tolerance)
        if solution.gap <= tolerance:
            break
    if not solution.gap <= max(_UNCONVERGED_PER_ROW * loss.total_weight, _UNCONVERGED):
        warn(
            "The calibration did not converge, so its probabilities may be less good than"
            " they could be. Try max_voters, or calibration='temperature'.",
            ConvergenceWarning,
        )
    return solution


def _descend(
    loss: LogLoss, penalty: Penalty, start: Solution, n_steps: int, tolerance: float
) -> Solution:
    coordinates = _Coordinates.at(loss, penalty, start.t, start.u)
    least_t = np.zeros_like(start.t)
    least_t[0] = _LEAST_FIRST_T
    lower = np.r_[(least_t - start.t) / coordinates.t_unit, np.full(start.u.size, -np.inf)]
    gap = np.inf

    def objective(x: Array) -> tuple[float, Array]:
        nonlocal gap
        t_move, u_move = coordinates.move(x)
        fit = loss.evaluate(start.t + t_move, start.u + u_move)
        ridge = penalty.evaluate(start.t + t_move, start.u + u_move)
        gradient = coordinates.gradient(
            fit.t_gradient + ridge.t_gradient, fit.u_gradient + ridge.u_gradient
        )
        # With the identity as Hessian, a step to the optimum would gain this much.
        gap = float(np.square(np.minimum(gradient, x - lower)).sum()) / 2
        return fit.value + ridge.value, gradient

    def stop_if_close(_: Array) -> None:
        if gap <= tolerance:
            raise StopIteration

    result = minimize(
        objective,
        np.zeros(len(lower)),
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds(lower, np.inf),
        callback=stop_if_close,
        options={"maxiter": n_steps, "maxcor": 10, "ftol": 0, "gtol": 0, "maxls": 10},
    )
    t_move, u_move = coordinates.move(result.x)
    return Solution(np.maximum(start.t + t_move, least_t), start.u + u_move, gap)
