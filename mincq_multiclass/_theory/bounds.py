"""C-bounds on the rows given: Pr(Z ≤ 0) ≤ 1 − E[Z]² / E[Z²] for each kind of margin Z."""

from collections.abc import Callable
from dataclasses import asdict, dataclass

import numpy as np
from numpy.typing import ArrayLike

from .._chunks import CACHE_CELLS, Array, row_chunks
from .._validation import check_distribution, check_omega, check_table
from .margins import label_margins, margin, omega_margin, strengths
from .votes import checked_label_votes, checked_shares, settle, tally


@dataclass(frozen=True, repr=False)
class _Bounds:
    risk: float
    margin_bound: float
    omega_bound: float
    omega: float
    omega_loss: float
    best: float

    def as_dict(self) -> dict[str, float]:
        """Return the figures by name."""
        figures = asdict(self)
        # Theorem 4 goes between Theorems 3 and 5.
        first = [name for name in ("risk", "margin_bound", "strength_bound") if name in figures]
        return {name: figures[name] for name in first} | figures

    def __repr__(self) -> str:
        figures = ", ".join(f"{name}={value:.4g}" for name, value in self.as_dict().items())
        note = "; omega_bound is no bound on the risk, as omega > 2" if self.omega > 2 else ""
        return f"{type(self).__name__}({figures}{note})"


@dataclass(frozen=True, repr=False)
class MulticlassBounds(_Bounds):
    """The risk of a multiclass vote and its three C-bounds, on the rows given.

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
    """The two risks of a multi-label vote and their C-bounds, on the rows given.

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
    votes : array-like of shape (n_rows, n_voters) or (n_rows, n_voters, n_outputs)
        Class codes, or each voter's class probabilities. Multi-label: each voter's vote in
        [0, 1] for each label.
    y : array-like of shape (n_rows,) or (n_rows, n_labels)
        Class codes 0, 1, ..., or an indicator matrix. A code that is no class counts as an
        error, with a warning.
    weights : array-like of shape (n_voters,), default=None
        The voters' weights, normalised to sum to 1. None is equal weights.
    omega : float, default=2
        The ω of `omega_bound`, at least 1. Above 2, that figure is no bound on the risk.
    sample_weight : array-like of shape (n_rows,), default=None
        The weight of each row in every mean.
    n_classes : int, default=None
        The number of classes, where the votes are codes. None is the largest code plus 1.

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
    table = check_table(votes, y, sample_weight, n_classes)
    rho = check_distribution(weights, table.votes.shape[1], "weights")
    multilabel, n_outputs = table.y.ndim == 2, table.count_outputs()

    def shares_of(rows: slice) -> Array:
        block = table.votes[rows]
        if block.ndim == 2:
            return settle(tally(block.T, rho[None], len(block), n_outputs)[0], multilabel)
        check = checked_label_votes if multilabel else checked_shares
        return settle(rho @ check(block), multilabel)

    width = max(table.votes[0].size, n_outputs)
    return _chunked_bounds(shares_of, table.y, table.sample_weight, omega, width)


def share_bounds(shares: Array, y: Array, sample_weight: Array | None, omega: float) -> Bounds:
    """Bound a settled vote V."""
    return _chunked_bounds(shares.__getitem__, y, sample_weight, omega, shares.shape[1])


def _chunked_bounds(
    shares_of: Callable[[slice], Array],
    y: Array,
    sample_weight: Array | None,
    omega: float,
    width: int,
) -> Bounds:
    """Bound the vote that `shares_of` gives in chunks, at a cost of `width` numbers a row."""
    omega = check_omega(omega)
    multilabel = y.ndim == 2
    sums = np.zeros(1)
    for rows in row_chunks(len(y), width, 4 * CACHE_CELLS):
        shares, truth = shares_of(rows), y[rows]
        z = np.column_stack(
            [
                margin(shares, truth),
                omega_margin(shares, truth, omega),
                omega_margin(shares, truth, 2),
                (label_margins if multilabel else strengths)(shares, truth),
            ]
        )
        weight = np.ones(len(z)) if sample_weight is None else sample_weight[rows]
        sums = sums + np.array([weight @ z, weight @ z**2, weight @ (z <= 0), weight @ (z > 0)])
    means = sums[:3] / (sums[2] + sums[3])

    risk, omega_loss = map(float, means[2, :2])
    margin_bound, omega_bound, bound_at_2 = (_cbound(*column) for column in means[:, :3].T)
    shared = risk, margin_bound, omega_bound, omega, omega_loss
    best = min(margin_bound, bound_at_2)
    if multilabel:
        pairs = means[:, 3:].mean(axis=1)
        return MultiLabelBounds(*shared, best, float(pairs[2]), _cbound(*pairs))
    strength_bound = max(sum(_cbound(*column) for column in means[:, 3:].T) - 1, risk)
    return MulticlassBounds(*shared, min(best, strength_bound), strength_bound)


def _cbound(mean: float, mean_square: float, loss: float) -> float:
    """C(Z). Where it equals the loss Pr(Z ≤ 0), rounding must not put it below."""
    return float(max(1 - mean**2 / mean_square, loss)) if mean > 0 else 1.0
