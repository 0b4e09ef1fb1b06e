"""The convex program for the coefficients of a `Calibration`:

    minimise over t ≥ 0, a ≥ 0, A, b, M:
        Σ_rows log loss + 0.01‖t‖² + κ‖a‖² + 2κ‖A‖² + ‖b‖² + ‖M‖²        κ = max(1, k/8)²

Given a + A, the best a has a closed form, so each class is left with one free vector u: its column
of a + A, its b, and its column of M.
"""

from functools import partial

import numpy as np

from .._theory.sources import LabelledVotes
from .._theory.votes import is_hard
from .._typing import Array
from .calibration import Calibration
from .calibration_loss import HARD_FEATURE, Features, LogLoss
from .calibration_solver import Solution, solve

_MAX_CLASSES_WITH_M = 200
# From this many votes the passes are in float32, and end when about `_ROUGH` of the summed log
# loss is left to gain. Smaller programs are solved to rounding.
_MANY_CELLS = 2**17
_ROUGH = 1e-3
_EXACT = 1e-14


def calibrate(source: LabelledVotes, weights: Array, classwise: bool) -> Calibration:
    n_voters = source.n_voters
    n_outputs = source.n_outputs
    rough = len(source.y) * n_voters * n_outputs >= _MANY_CELLS
    dtype = np.float32 if rough else np.float64
    tolerance = _ROUGH if rough else _EXACT
    if not classwise:
        build = partial(Features.for_temperature, weights=weights, dtype=dtype)
        loss = LogLoss(list(source.map(build, 4 * n_outputs)), source.multilabel)
        return Calibration(solve(loss, 1, np.ones(2), tolerance).t)

    hard = all(source.map(lambda chunk: is_hard(chunk.block()), n_voters))
    with_m = n_outputs <= _MAX_CLASSES_WITH_M
    build = partial(Features.of, weights=weights, dtype=dtype, hard=hard, with_m=with_m)
    chunks = list(source.map(build, n_voters * n_outputs))
    # The temperature alone is a cheap and good start.
    start_loss = LogLoss([chunk.without_voters() for chunk in chunks], source.multilabel)
    start = solve(start_loss, 1, np.ones(2), tolerance)
    kappa = max(1, n_voters / 8) ** 2
    solution = solve(LogLoss(chunks, source.multilabel), kappa, start.t, tolerance)
    return _classwise_calibration(solution, n_voters, hard)


def _classwise_calibration(solution: Solution, n_voters: int, hard: bool) -> Calibration:
    own, shared = np.split(solution.u.T, [n_voters if hard else 2 * n_voters])
    trust = np.array([own, own]) / HARD_FEATURE if hard else own.reshape(2, n_voters, -1)
    M = shared[1:].copy() if len(shared) > 1 else None
    return Calibration(solution.t, trust.copy(), shared[0].copy(), M)
