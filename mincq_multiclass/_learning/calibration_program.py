"""The convex program for the coefficients of a `Calibration`:

    minimise over t ≥ 0, a ≥ 0, A, b, M:
        Σ_rows log loss + 0.01‖t‖² + κ‖a‖² + 2κ‖A‖² + ‖b‖² + ‖M‖²        κ = max(1, m/8)²

Here m is the mean number of votes on a row; multi-label, the number of voters. In a sparse
crowd, the t of the weighted vote's features have a larger penalty; see `crowds`.
Given a + A, the best a has a closed form, so each class is left with one free vector u: its column
of a + A, its b, and its column of M.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from numpy.typing import DTypeLike

from .._theory.chunk import LabelledChunk
from .._theory.slots import Slots, saves_room
from .._theory.sources import LabelledVotes
from .._typing import Array
from .._validation import are_counts
from .absences import OwnRows, Tallier, Tally, can_be_down
from .blas import one_blas_thread
from .calibration import Calibration
from .calibration_loss import Features, LogLoss
from .calibration_solver import Penalty, solve
from .crowds import distrust_of_weights
from .links import link_for
from .outages import learn_gamma
from .pool_survey import for_classwise, for_temperature, hard_voters
from .slot_features import SlotFeatures, counting_classes
from .terms import TIED_SCALE, ClassMix, ClassTerm

_MAX_CLASSES_WITH_M = 200
# Voters that give under this share of the votes seldom meet on a row.
_SPARSE_SHARE = 0.1
# From this many votes the passes are in float32, and end when about `_ROUGH` of the summed log
# loss is left to gain. Smaller programs are solved to rounding.
_MANY_CELLS = 2**17
_ROUGH = 1e-3
_EXACT = 1e-14
_ENOUGH_FOR_A_START = 0.05


def calibrate(
    source: LabelledVotes, weights: Array, coverage: Array, classwise: bool, pool_size: int
) -> Calibration:
    """`coverage` is the share of the rows on which each voter gave a vote.

    `pool_size` also counts the voters that the model will hold beside these.
    """
    may_have_outages = source.votes.may_have_gaps
    source = source.without_weightless_rows()
    # NumPy and SciPy each have BLAS threads, which fight over these many small products.
    with one_blas_thread():
        if classwise:
            hard = hard_voters(source)
            with_m = source.n_outputs <= _MAX_CLASSES_WITH_M
            blank, source = for_classwise(source, weights, coverage, hard, with_m, pool_size)
            program = _Program(source, weights, blank)
            calibration = program.classwise(coverage, bool(hard.all()), with_m)
        else:
            calibration = _Program(source, weights, for_temperature(coverage)).temperature()
        if may_have_outages and can_be_down(coverage).any():
            calibration = replace(calibration, gamma=learn_gamma(source, weights, calibration))
    return calibration


@dataclass(frozen=True)
class _Program:
    source: LabelledVotes
    weights: Array
    blank: Calibration  # with all but its coefficients

    @property
    def is_large(self) -> bool:
        return len(self.source.y) * self.source.n_voters * self.source.n_outputs >= _MANY_CELLS

    @property
    def dtype(self) -> DTypeLike:
        return np.float32 if self.is_large else np.float64

    @property
    def tolerance(self) -> float:
        if self.is_large:
            return _ROUGH
        # The count makes a flat valley, in which steps below the loss's rounding would wander.
        return _EXACT * max(1, len(self.source.y) / 10) if self.has_plain_count else _EXACT

    @property
    def has_plain_count(self) -> bool:
        return self.blank.mean_votes is not None

    @cached_property
    def are_repeats(self) -> bool:
        return are_counts(self.source.row_weights())

    def temperature(self) -> Calibration:
        source = self.source
        if self._fits_in_slots():
            chunks = source.map(self._common_slot_features, 16 * source.n_voters, dense=False)
        else:
            chunks = source.map(partial(self._features, []), 4 * source.n_outputs)
        return replace(self.blank, t=self._solve_common(list(chunks)))

    def classwise(self, coverage: Array, hard: bool, with_m: bool) -> Calibration:
        source = self.source
        k = source.n_voters
        n_outputs = source.n_outputs
        chunks: list[Features] | list[SlotFeatures]
        if not with_m and (coverage == 1).all() and self._fits_in_slots():
            chunks = list(source.map(self._slot_features, k * k))
        else:
            mix = ClassMix(self.blank.vote_share() if with_m else None)
            build = partial(self._features, [self.blank.voter_trust(tied=hard), mix])
            # Class codes need no number for each voter and class.
            width = 2 * (k + 4 * n_outputs) if self.has_plain_count else k * n_outputs
            chunks = list(source.map(build, width, dense=False))
        mean_votes = k if self.blank.presence is None else coverage.sum()
        distrust = distrust_of_weights(source, coverage) if self.has_plain_count else 0
        reads_weights = np.array([term.reads_weights for term in self.blank.common_terms()])
        penalty = Penalty(
            n_outputs,
            t_factors=1 + distrust * reads_weights,
            kappa=max(1, mean_votes / 8) ** 2,
            n_own=k if hard else 2 * k,
            n_shared=1 + n_outputs * with_m,
            rarely_overlap=hard and mean_votes < _SPARSE_SHARE * k,
        )
        # The common terms alone are a cheap and good start.
        start = self._solve_common([chunk.common_only() for chunk in chunks])
        loss = LogLoss(chunks, link_for(source.problem))
        t, u, _ = solve(loss, penalty, start, self.tolerance)
        own, shared = np.split(u.T, [penalty.n_own])
        trust = np.array([own, own]) / TIED_SCALE if hard else own.reshape(2, k, n_outputs).copy()
        M = shared[1:].copy() if with_m else None
        return replace(self.blank, t=t, trust=trust, b=shared[0].copy(), M=M)

    def _solve_common(self, chunks: list[Features]) -> Array:
        loss = LogLoss(chunks, link_for(self.source.problem))
        start = np.array([term.start for term in self.blank.common_terms()])
        tolerance = _ENOUGH_FOR_A_START if self.has_plain_count else self.tolerance
        penalty = Penalty(n_outputs=len(chunks[0].truth))
        return solve(loss, penalty, start, tolerance).t

    def _fits_in_slots(self) -> bool:
        source = self.source
        if not saves_room(source.n_voters, source.n_outputs):
            return False
        return all(source.map(lambda chunk: chunk.votes().as_codes(), source.n_voters, dense=False))

    def _features(self, terms: list[ClassTerm], chunk: LabelledChunk) -> Features:
        own_rows = OwnRows.of(chunk.y, chunk.row_weights(), self.are_repeats)
        tally = self.blank.tally(chunk.merged(), self.weights, own_rows)
        features = self._common_features(tally, chunk)
        return replace(features, designs=[term.design(tally, self.dtype) for term in terms])

    def _common_features(self, tally: Tally, chunk: LabelledChunk) -> Features:
        common = np.array([term.feature(tally) for term in self.blank.common_terms()], self.dtype)
        if self.has_plain_count:
            # The softmax ignores what all classes share, but the solver's Hessians would not.
            common -= common.mean(axis=1, keepdims=True)
        return Features(
            common=common,
            designs=[],
            truth=chunk.problem.indicators(chunk.y, chunk.n_outputs),
            weight=chunk.row_weights().astype(self.dtype),
        )

    def _common_slot_features(self, chunk: LabelledChunk) -> Features:
        return self._in_slots(chunk)[0]

    def _slot_features(self, chunk: LabelledChunk) -> SlotFeatures:
        return SlotFeatures(*self._in_slots(chunk), chunk.n_outputs)

    def _in_slots(self, chunk: LabelledChunk) -> tuple[Features, Slots]:
        codes = chunk.votes().as_codes()
        assert codes is not None
        assert self.blank.reliable is not None
        slots = Slots.of(codes, chunk.y)
        n_slots = slots.votes.n_outputs
        equal_shares = np.full(n_slots, 1 / chunk.n_outputs)
        tallier = Tallier(self.weights, self.blank.reliable, equal_shares, equal_shares)
        chunk = replace(chunk, blocks=[slots.votes], n_outputs=n_slots, y=slots.truth)
        return counting_classes(self._common_features(tallier.tally(chunk), chunk), slots), slots
