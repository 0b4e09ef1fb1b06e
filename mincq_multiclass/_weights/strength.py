"""Solving the program for the strengths S_c = V_y − V_c:

    minimise over w ≥ 0:   E[ Σ_{c≠y} (1 − S_c·w)₊² ] + α s wᵀRw

Near any w the loss is a quadratic in the (row, class) pairs with S_c·w < 1. Each round solves
that quadratic and steps toward its solution: Newton's method, which ends in a few rounds. It
starts from the ω-margin's solution, and works on the voters that are near to getting weight. After
the first round, the quadratic changes only by the few pairs that have crossed 1.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from .._table.labelled import LabelledTable
from .._table.shares import TIE
from .._table.table import T
from .._typing import Array
from .omega import Solution, add_penalty
from .rivals import Rivals, squared_strengths
from .solvers import Quadratic

_MAX_ROUNDS = 500
_SMALLEST_STEP = 2.0**-30
# A round that could gain less than this is not worth a pass over the votes.
_TOLERANCE = 1e-13
# A voter that is left out stays so unless weight on it lowers the objective faster than this.
_FLAT = 1e-9
# A pool this small is worked on whole, and no fewer voters than this are added at once.
_FEW_VOTERS = 32


def solve_strength(
    source: LabelledTable, start: Solution, prior: Array, cap: float, solver: str
) -> Solution:
    """Solve the program with the α of `start`, which solves the ω-margin program at ω = Q."""
    width = source.n_voters * (source.n_outputs if source.table.may_have_gaps else 1)
    sums = source.total(squared_strengths, width)
    alpha = start.alpha
    scale = float(prior @ sums[:-1] / sums[-1])
    first_chunk = next(_map(source, lambda rivals: rivals))
    w = start.w * _best_multiple(first_chunk.leads(start.w), first_chunk.mass)
    del first_chunk
    active = (w > 0) | (len(w) <= _FEW_VOTERS or cap < 1)  # a cap ties all the voters together
    while True:
        if active.mean() > 0.5:  # picking out the voters would then cost more than it saves
            active[:] = True
        voter_indices = np.flatnonzero(active)
        ridge = add_penalty(
            np.zeros((len(voter_indices), len(voter_indices))), alpha, scale, prior[voter_indices]
        )
        w[voter_indices], objective, residual = _newton(
            source.select(voter_indices), w[voter_indices], ridge, cap, solver
        )
        if active.all():
            break
        descent = sum(_map(source, partial(_descent, w))) / source.total_weight
        descent = descent + alpha * scale * (w.sum() - w / prior)
        descent[active] = -np.inf
        if descent.max() <= _FLAT:
            break
        n_wanted = max(2 * np.count_nonzero(descent > 0), _FEW_VOTERS)
        n_allowed = max(len(voter_indices), _FEW_VOTERS)
        active[np.argsort(-descent)[: min(n_wanted, n_allowed)]] = True
    return Solution(w, alpha, objective, residual)


def _newton(
    source: LabelledTable, w: Array, ridge: Array, cap: float, solver: str
) -> tuple[Array, float, float]:
    """Return the optimal w, the objective and the KKT residual."""
    H, b, loss, wrong = _mean_loss(source, None, w)
    objective = loss + w @ ridge @ w
    peak = H.diagonal().copy()
    for _ in range(_MAX_ROUNDS):
        if not (wrong or ridge.any()):  # every row is right, so a multiple of w has no loss
            return w / min(_map(source, partial(_least_lead, w))), 0.0, 0.0
        model = Quadratic(H + ridge, b, cap)
        direction = model.solve(solver) - w
        gain = model.value(w) - model.value(w + direction)
        step = 1.0
        while gain > _TOLERANCE and step >= _SMALLEST_STEP:
            trial = w + step * direction
            H_change, b_change, loss, wrong = _mean_loss(source, w, trial)
            excess = loss + trial @ ridge @ trial - objective
            if excess <= -1e-4 * step * gain:
                break
            # The least point of the parabola through what is known, within safe limits.
            step *= np.clip(step * gain / (excess + 2 * step * gain), 0.1, 0.5)
        else:
            break
        w = trial
        objective = objective + excess
        H = H + H_change
        b = b + b_change
        peak = np.maximum(peak, H.diagonal())
        if (H.diagonal() < 1e-6 * peak).any():  # little is left but the rounding of differences
            H, b, *_ = _mean_loss(source, None, w)
            peak = H.diagonal().copy()
    return w, max(float(objective), 0.0), Quadratic(H + ridge, b, cap).kkt_residual(w)


def _map(source: LabelledTable, function: Callable[[Rivals], T]) -> Iterator[T]:
    width = source.n_voters * min(source.n_outputs, source.n_voters + 2)
    return source.map(lambda chunk: function(Rivals.of(chunk)), width)


class _LocalLoss(NamedTuple):
    """A loss near some w, as wᵀHw − 2 bᵀw + c; or how H and b differ from an earlier one's."""

    H: Array
    b: Array
    value: float  # at w
    wrong: float  # the mass of the pairs that w gets wrong


def _mean_loss(source: LabelledTable, before: Array | None, w: Array) -> _LocalLoss:
    H = np.zeros((len(w), len(w)))
    b = np.zeros(len(w))
    value = 0.0
    wrong = 0.0
    for part in _map(source, partial(_local_loss, before, w)):
        H += part.H
        b += part.b
        value += part.value
        wrong += part.wrong
    total = source.total_weight
    return _LocalLoss(H / total, b / total, value / total, wrong / total)


def _least_lead(w: Array, rivals: Rivals) -> float:
    return rivals.leads(w).min(where=rivals.mass > 0, initial=np.inf)


def _best_multiple(leads: Array, mass: Array) -> float:
    """Find roughly the multiple of w with the least loss on these pairs, which saves rounds."""
    multiples = 1.1 ** np.arange(-15, 16)
    return min(multiples, key=lambda t: (mass * np.maximum(1 - t * leads, 0) ** 2).sum())


def _descent(w: Array, rivals: Rivals) -> Array:
    """Compute minus half the gradient of the loss, (k,)."""
    return rivals.weighted_strengths(rivals.mass * np.maximum(1 - rivals.leads(w), 0))


def _local_loss(before: Array | None, w: Array, rivals: Rivals) -> _LocalLoss:
    """Compute one chunk's loss near w, with H and b as changes from `before` if that is given."""
    leads = rivals.leads(np.array([w] if before is None else [w, before]))
    lead = leads[:, 0]
    short = (leads < 1) * rivals.mass[:, None]
    change = short[:, 0] if before is None else short[:, 0] - short[:, 1]
    H = np.zeros((len(w), len(w)))
    b = np.zeros(len(w))
    for sign in 1, -1:
        row, rival = np.nonzero(sign * change > 0)
        pairs = rivals.strengths(row, rival)
        root = np.sqrt(sign * change[row, rival])
        if (root != 1).any():
            pairs *= root[:, None]
        H += sign * (pairs.T @ pairs)
        b += sign * (root @ pairs)
    loss = (rivals.mass * np.maximum(1 - lead, 0) ** 2).sum()
    return _LocalLoss(H, b, loss, (rivals.mass * (lead <= TIE)).sum())
