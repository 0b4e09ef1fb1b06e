"""Minimising the objective of a calibration, with L-BFGS-B."""

import numpy as np
from scipy.optimize import Bounds, minimize
from sklearn.exceptions import ConvergenceWarning

from .._typing import Array
from .._warnings import warn
from .objective import Objective
from .preconditioner import Preconditioner
from .terms import SharedTerm, Term

# In float32, the solver ends when this much of the summed log loss is left to gain.
_ROUGH = 1e-3
# In float64, it goes on to the rounding of the loss.
_EXACT_PER_ROW = 1e-15
_ENOUGH_FOR_A_START = 0.05
# A warning comes if more than both of these is left to gain: per row, and in all.
_UNCONVERGED_PER_ROW = 1e-5
_UNCONVERGED = 0.1
_FIRST_STEPS = 15
_MAX_STEPS = 2000


def solve(objective: Objective, decorrelate: bool, rough_start: bool) -> list[Term]:
    """Learn the terms' coefficients, starting from those that they hold.

    Unless `decorrelate`, the preconditioner only scales the coefficients. With `rough_start`, the
    first fit, of the shared terms alone, ends early.
    """
    total_weight = sum(float(batch.weight.sum()) for batch in objective.batches)
    tolerance = _ROUGH if objective.dtype == np.float32 else _EXACT_PER_ROW * max(total_weight, 10)
    coef = _warm_start(objective, _ENOUGH_FOR_A_START if rough_start else _ROUGH)
    # The Hessian at the start is far from that at the optimum, so it is soon measured again.
    for n_steps in min(_FIRST_STEPS, _MAX_STEPS), _MAX_STEPS:
        coef, gap = _descend(objective, coef, decorrelate, n_steps, tolerance)
        if gap <= tolerance:
            break
    if not gap <= max(_UNCONVERGED_PER_ROW * total_weight, _UNCONVERGED):
        warn(
            "The calibration did not converge, so its probabilities may be less good than"
            " they could be. Try max_voters, or calibration='temperature'.",
            ConvergenceWarning,
        )
    return objective.fitted_terms(coef)


def _warm_start(objective: Objective, tolerance: float) -> Array:
    """Fit the shared terms alone, which is cheap, and return the coefficients of all the terms."""
    coef = objective.start.copy()
    shared = [i for i, term in enumerate(objective.terms) if isinstance(term, SharedTerm)]
    if len(shared) < len(objective.terms):
        places = [objective.parts[i].start for i in shared]
        alone = objective.only(shared)
        coef[places], _ = _descend(alone, alone.start, False, _MAX_STEPS, tolerance)
    return coef


def _descend(
    objective: Objective, start: Array, decorrelate: bool, n_steps: int, tolerance: float
) -> tuple[Array, float]:
    """Take at most `n_steps`. Return the coefficients, and about how much is left to gain."""
    preconditioner = Preconditioner(objective, start, decorrelate)
    if not preconditioner.head.size and len(start) > len(objective.terms):
        tolerance /= 10  # with only the Hessian's diagonal, what is left is underestimated
    lower = (objective.lower_bounds - start) / preconditioner.unit
    gap = np.inf

    def evaluate(x: Array) -> tuple[float, Array]:
        nonlocal gap
        value, gradient = objective.evaluate(start + preconditioner.step(x))
        gradient = preconditioner.gradient(gradient)
        # With the identity as Hessian, a step to the optimum would gain this much.
        gap = float(np.square(np.minimum(gradient, x - lower)).sum()) / 2
        return value, gradient

    def stop_if_close(_: Array) -> None:
        if gap <= tolerance:
            raise StopIteration

    result = minimize(
        evaluate,
        np.zeros(len(start)),
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds(lower, np.inf),
        callback=stop_if_close,
        options={"maxiter": n_steps, "ftol": 0, "gtol": 0, "maxls": 10},
    )
    return np.maximum(start + preconditioner.step(result.x), objective.lower_bounds), gap
