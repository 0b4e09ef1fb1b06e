"""The convex program for the coefficients of a `Calibration`:

    minimise over t ≥ 0, a ≥ 0, A, b, M:
        Σ_rows log loss + 0.01‖t‖² + κ‖a‖² + 2κ‖A‖² + ‖b‖² + ‖M‖²        κ = max(1, k/8)²

Given a + A, the best a has a closed form, so each class is left with one free vector u: its column
of a + A, its b, and its column of M.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import DTypeLike

from .._theory.chunk import LabelledChunk
from .._theory.sources import LabelledVotes
from .._theory.votes import is_hard
from .._typing import Array
from .absences import can_be_down, class_frequencies, with_stand_ins
from .blas import one_blas_thread
from .calibration import Calibration
from .calibration_loss import HARD_FEATURE, Features, LogLoss, Loss
from .calibration_solver import Solution, solve
from .sparse_loss import SparseLogLoss

_MAX_CLASSES_WITH_M = 200
# From this many votes the passes are in float32, and end when about `_ROUGH` of the summed log
# loss is left to gain. Smaller programs are solved to rounding.
_MANY_CELLS = 2**17
_ROUGH = 1e-3
_EXACT = 1e-14


def calibrate(
    source: LabelledVotes, weights: Array, coverage: Array, classwise: bool
) -> Calibration:
    """`coverage` is the share of the rows on which each voter gave a vote."""
    rough = len(source.y) * source.n_voters * source.n_outputs >= _MANY_CELLS
    program = _Program(
        source=source,
        weights=weights,
        reliable=can_be_down(coverage),
        frequencies=class_frequencies(source) if classwise else None,
        dtype=np.float32 if rough else np.float64,
        tolerance=_ROUGH if rough else _EXACT,
    )
    # NumPy and SciPy each have BLAS threads, which fight over these many small products.
    with one_blas_thread():
        if classwise:
            calibration = program.classwise(complete=bool((coverage == 1).all()))
        else:
            calibration = Calibration(program.temperature(program.temperature_features()))
    return replace(calibration, reliable=program.reliable, frequencies=program.frequencies)


@dataclass(frozen=True)
class _Program:
    source: LabelledVotes
    weights: Array
    reliable: Array
    frequencies: Array | None
    dtype: DTypeLike
    tolerance: float

    def temperature(self, chunks: list[Features]) -> Array:
        loss = LogLoss(chunks, self.source.multilabel)
        return solve(loss, 1, np.array([1.0, 1.0, 0.0]), self.tolerance).t

    def temperature_features(self) -> list[Features]:
        k = self.source.n_voters
        are_codes = self.source.map(lambda chunk: chunk.codes() is not None, k, dense=False)
        if self.source.n_outputs > k + 1 and all(are_codes):
            return list(self.source.map(self._hard_temperature_features, 4 * k * k, dense=False))
        return list(self.source.map(self._soft_temperature_features, 4 * self.source.n_outputs))

    def classwise(self, complete: bool) -> Calibration:
        source = self.source
        k = source.n_voters
        hard = complete and all(source.map(lambda chunk: is_hard(chunk.block()), k))
        with_m = source.n_outputs <= _MAX_CLASSES_WITH_M
        loss: Loss
        if hard and not with_m and not source.multilabel:
            codes = source.gather(LabelledChunk.block, k).astype(np.intp)
            row_weights = np.ones(len(codes)) if source.weight is None else source.weight
            loss = SparseLogLoss(codes, source.y, row_weights, self.weights, source.n_outputs)
            start = self.temperature_features()
        else:
            build = partial(self._classwise_features, hard=hard, with_m=with_m)
            chunks = list(source.map(build, k * source.n_outputs))
            loss = LogLoss(chunks, source.multilabel)
            start = [chunk.without_voters() for chunk in chunks]
        kappa = max(1, k / 8) ** 2
        # The temperature alone is a cheap and good start.
        solution = solve(loss, kappa, self.temperature(start), self.tolerance)
        return _classwise_calibration(solution, k, hard)

    def _filled(self, chunk: LabelledChunk) -> LabelledChunk:
        return with_stand_ins(chunk.held(), self.weights, self.reliable, self.frequencies)

    def _hard_temperature_features(self, chunk: LabelledChunk) -> Features:
        return Features.for_hard_temperature(chunk, self.weights, self.reliable, self.dtype)

    def _soft_temperature_features(self, chunk: LabelledChunk) -> Features:
        return Features.for_temperature(self._filled(chunk), self.weights, self.dtype)

    def _classwise_features(self, chunk: LabelledChunk, hard: bool, with_m: bool) -> Features:
        return Features.of(self._filled(chunk), self.weights, self.dtype, hard, with_m)


def _classwise_calibration(solution: Solution, n_voters: int, hard: bool) -> Calibration:
    own, shared = np.split(solution.u.T, [n_voters if hard else 2 * n_voters])
    trust = np.array([own, own]) / HARD_FEATURE if hard else own.reshape(2, n_voters, -1)
    M = shared[1:].copy() if len(shared) > 1 else None
    return Calibration(solution.t, trust.copy(), shared[0].copy(), M)
