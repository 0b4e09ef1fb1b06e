"""C-bounds on the rows given: Pr(Z ≤ 0) ≤ 1 − E[Z]² / E[Z²] for each kind of margin Z."""

from dataclasses import asdict, dataclass, field
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from .._docstrings import documented
from .._io.arrays import checked_votes
from .._io.frames import column_names
from .._io.numbers import check_distribution
from .._io.parameters import in_voter_order
from .._table.labelled import LabelledTable
from .._table.problems import MultiLabel
from .._table.table import Probabilities, VoteTable
from .._typing import Array
from .._validation import check_omega


@dataclass(frozen=True, repr=False)
class _Bounds:
    risk: float
    margin_bound: float
    omega_bound: float
    omega: float
    omega_loss: float
    best: float
    _note: str = field(default="", kw_only=True, compare=False)

    def as_dict(self) -> dict[str, float]:
        """Return the figures by name."""
        figures = asdict(self)
        del figures["_note"]
        # Theorem 4 goes between Theorems 3 and 5.
        first = [name for name in ("risk", "margin_bound", "strength_bound") if name in figures]
        return {name: figures[name] for name in first} | figures

    def __repr__(self) -> str:
        figures = ", ".join(f"{name}={value:.4g}" for name, value in self.as_dict().items())
        parts = [figures]
        if self.omega > 2:
            parts.append("omega_bound is no bound on the risk, as omega > 2")
        if self._note:
            parts.append(self._note)
        return f"{type(self).__name__}({'; '.join(parts)})"


@dataclass(frozen=True, repr=False)
class MulticlassBounds(_Bounds):
    """Risk of a multiclass vote and its three C-bounds, on the rows given.

    Attributes
    ----------
    risk : float
        The share of rows on which the true class does not lead. A tie is an error.
    margin_bound : float
        The C-bound of the margin (Theorem 3). It bounds `risk`.
    strength_bound : float
        The sum of the C-bounds of the strengths, less 1 (Theorem 4). It bounds `risk`, and can
        pass 1.
    omega_bound : float
        The C-bound of the ω-margin (Theorem 5). It bounds `omega_loss`, and `risk` only if
        ω ≤ 2.
    omega : float
        The ω of `omega_bound` and `omega_loss`.
    omega_loss : float
        The share of rows on which the true class gets at most 1/ω of the vote.
    best : float
        The least of `margin_bound`, `strength_bound` and the ω-bound at ω = 2.
    """

    strength_bound: float


@dataclass(frozen=True, repr=False)
class MultiLabelBounds(_Bounds):
    """Subset and Hamming risks of a multi-label vote, and their C-bounds, on the rows given.

    Attributes
    ----------
    risk : float
        The subset risk: the share of rows with any label wrong. A tie is an error.
    margin_bound : float
        The C-bound of the multi-label margin (Definition 5). It bounds `risk`.
    omega_bound : float
        The C-bound of the joint margin (Theorem 6). It bounds `omega_loss`, and `risk` only if
        ω ≤ 2.
    omega : float
        The ω of `omega_bound` and `omega_loss`.
    omega_loss : float
        The share of rows whose joint margin is not positive.
    best : float
        The least of `margin_bound` and the joint bound at ω = 2.
    hamming_risk : float
        The share of (row, label) pairs that are wrong or tied.
    hamming_bound : float
        The C-bound of the labelwise margin at ω = 2. It bounds `hamming_risk`.
    """

    hamming_risk: float
    hamming_bound: float


Bounds = MulticlassBounds | MultiLabelBounds


@documented
def cbounds(
    votes: ArrayLike,
    y: ArrayLike,
    weights: ArrayLike | None = None,
    *,
    omega: float = 2,
    sample_weight: ArrayLike | None = None,
    n_classes: int | None = None,
) -> Bounds:
    """Compute the risk and the C-bounds of a weighted vote from its voters' predictions.

    The figures describe the rows given, and promise nothing about other rows.

    Parameters
    ----------
    {votes}
    {y_codes}
    weights : array-like of shape (n_voters,), default=None
        The voters' weights, normalised to sum to 1. None is equal weights.
    omega : float, default=2
        The ω of `omega_bound`, at least 1. Above 2, that figure is no bound on the risk.
    {sample_weight}
    {n_classes}

    Returns
    -------
    bounds : MulticlassBounds or MultiLabelBounds
        The figures, as attributes and through `as_dict()`.

    Examples
    --------
    >>> from mincq_multiclass import cbounds
    >>> votes = [[0, 0, 0], [1, 1, 2], [2, 2, 2], [0, 1, 1]]
    >>> bounds = cbounds(votes, [0, 1, 2, 0])
    >>> bounds.risk, round(bounds.margin_bound, 2)
    (0.25, 0.55)
    """
    source = checked_votes(votes, y, sample_weight, n_classes)
    weights = in_voter_order(weights, column_names(votes), "weights")
    rho = check_distribution(weights, source.n_voters, "weights")
    return source_bounds(source, partial(VoteTable.vote, weights=rho), source.n_outputs, omega)


def source_bounds(
    source: LabelledTable, probabilities: Probabilities, width: int, omega: float
) -> Bounds:
    """Bound the shares that `probabilities` makes of each chunk, with `width` numbers a row."""
    omega = check_omega(omega)
    sums = source.total(
        partial(_margin_sums, probabilities, omega), max(width, 8 * source.n_outputs)
    )
    first, second, lost, won = sums
    total = lost + won
    losses = lost / total
    bounds = _cbound(first / total, second / total, losses)
    margin_bound, omega_bound, bound_at_2 = bounds[:3].tolist()
    figures = {
        "risk": float(losses[0]),
        "margin_bound": margin_bound,
        "omega_bound": omega_bound,
        "omega": omega,
        "omega_loss": float(losses[1]),
    }
    best = min(margin_bound, bound_at_2)
    if isinstance(source.problem, MultiLabel):
        # Each (row, label) pair is one draw.
        mean, mean_square, loss = (sums[:3, 3:] / total[3:]).mean(axis=1)
        hamming_bound = float(_cbound(mean, mean_square, loss))
        return MultiLabelBounds(
            **figures, best=best, hamming_risk=float(loss), hamming_bound=hamming_bound
        )
    strength_bound = max(float(bounds[3:].sum()) - 1, figures["risk"])
    return MulticlassBounds(
        **figures, best=min(best, strength_bound), strength_bound=strength_bound
    )


def _margin_sums(probabilities: Probabilities, omega: float, chunk: LabelledTable) -> Array:
    """Sum z, z², and the weight lost and won, for each kind of margin z: (4, 3 + n_outputs)."""
    shares = probabilities(chunk.table)
    y = chunk.y
    problem = chunk.problem
    z = np.column_stack(
        [
            problem.margin(shares, y),
            problem.omega_margin(shares, y, omega),
            problem.omega_margin(shares, y, 2),
            problem.part_margins(shares, y),
        ]
    )
    weight = chunk.row_weights()
    return np.array([weight @ z, weight @ z**2, weight @ (z <= 0), weight @ (z > 0)])


def _cbound(mean: Array, mean_square: Array, loss: Array) -> Array:
    """Compute C(Z) from the moments of Z, and never round it below the loss Pr(Z ≤ 0)."""
    return np.maximum(1 - np.maximum(mean, 0) ** 2 / np.where(mean > 0, mean_square, 1), loss)
