"""Means and covariances of the voters' margins, which are all that the linear programs need."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from .._chunks import row_chunks
from .._table.dense import DenseVotes
from .._table.labelled import LabelledTable
from .._table.shares import TIE
from .._typing import Array

# From this many voters, with under this share of the votes cast, a sparse product is the quicker.
_MANY_VOTERS = 200
_SPARSE_SHARE = 0.05


@dataclass(frozen=True)
class Moments:
    """Weighted mean, (k,), and covariance, (k, k), of the voters' agreement with the truth.

    They serve every ω, which only shifts the mean. They are centred so that margins near zero
    keep their precision.
    """

    mean: Array
    covariance: Array

    def select(self, voter_indices: Array) -> "Moments":
        return Moments(
            self.mean[voter_indices], self.covariance[np.ix_(voter_indices, voter_indices)]
        )

    def closest(self, among: Array) -> tuple[Array, Array]:
        """Find each voter's most correlated other voter in `among`, and that correlation, (k,).

        They are −1 and NaN where there is no other, or where margins never vary.
        """
        variance = self.covariance.diagonal()
        deviation = np.sqrt(np.where(variance > TIE**2, variance, np.nan))
        voter_indices = np.arange(len(variance))
        closest = np.empty_like(voter_indices)
        most = np.empty(len(voter_indices))
        for rows in row_chunks(len(voter_indices), len(among)):
            table = self.covariance[rows, among] / np.outer(deviation[rows], deviation[among])
            table[np.isnan(table) | (voter_indices[rows, None] == among)] = -np.inf
            closest[rows] = among[table.argmax(axis=1)]
            most[rows] = table.max(axis=1)
        found = np.isfinite(most)
        return np.where(found, closest, -1), np.where(found, most.clip(-1, 1), np.nan)


class Summary(NamedTuple):
    """Moments, errors and coverage of k voters, from one pass over their votes."""

    moments: dict[str, Moments]  # by margin: "omega"; or "labelwise", and "joint" if asked for
    risks: Array  # each voter's error where it voted; multi-label, its Hamming loss
    n_judged: Array  # the number of the rows with weight on which it voted
    row_errors: Array  # the share of rows on which it errs at all
    weighted_row_errors: Array  # the same, by the rows' weights
    coverage: Array  # the weighted share of rows on which it gave a vote

    def moments_for(self, margin: str) -> Moments:
        """Return the moments of a margin, or of the default one if it has none of its own."""
        default = "labelwise" if "labelwise" in self.moments else "omega"
        return self.moments.get(margin, self.moments[default])


def summarise(source: LabelledTable, joint: bool, with_errors: bool) -> Summary:
    draws = source.y[0].size
    sums: dict[str, _RunningMoments] = {}
    errors = np.zeros((6, source.n_voters))
    # Each chunk costs k² to add, so it needs enough draws to be worth that.
    min_rows = min(4 * source.n_voters, 1024) // draws
    function = partial(_summarise_chunk, joint, with_errors)
    parts = source.map(function, source.n_voters * draws, min_rows)
    for products, chunk_errors in parts:
        errors += chunk_errors
        while products:  # each k × k matrix is freed as soon as it is added
            name, product = products.popitem()
            sums.setdefault(name, _RunningMoments()).add(product)
            del product
    total = source.total_weight
    row_errors, weighted_row_errors, presences, losses, judged_weight, n_judged = errors
    risks = np.divide(losses, judged_weight, out=np.full(len(losses), np.nan), where=n_judged > 0)
    return Summary(
        moments={name: running.result() for name, running in sums.items()},
        risks=risks.clip(0, 1),
        n_judged=n_judged.astype(int),
        row_errors=row_errors / len(source.y),
        weighted_row_errors=weighted_row_errors / total,
        coverage=np.round(presences / total, 12),
    )


class _Products(NamedTuple):
    """A chunk's weight, its mean, and the sum of (draw − centre)(draw − centre)ᵀ."""

    total: float
    mean: Array
    centre: Array
    matrix: Array

    @classmethod
    def of(cls, draws: Array, weight: Array | None) -> "_Products":
        if weight is None and draws.dtype == bool:
            # A chunk's counts are exact in float32, which is twice as fast.
            ones = draws.view(np.uint8).astype(np.float32)
            counts = ones.T @ ones
            mean = counts.diagonal().astype(np.float64) / len(draws)
            return cls(len(draws), mean, np.zeros_like(mean), counts)
        total = len(draws) if weight is None else weight.sum()
        mean = (np.ones(len(draws)) if weight is None else weight) @ draws / (total or 1)
        if draws.shape[1] >= _MANY_VOTERS:
            # In a crowd nearly every vote is a gap, and they all have the same margin.
            usual = np.median(draws[0])
            if np.count_nonzero(draws != usual) < _SPARSE_SHARE * draws.size:
                offsets = csr_array(draws - usual)
                weighted = offsets if weight is None else offsets * weight[:, None]
                return cls(total, mean, np.full_like(mean, usual), (weighted.T @ offsets).toarray())
        centred = draws - mean
        if weight is not None:
            centred *= np.sqrt(weight)[:, None]
        return cls(total, mean, mean, centred.T @ centred)


class _RunningMoments:
    """A sum of the chunks' matrices, made in place, and moved to one centre at the end."""

    def __init__(self) -> None:
        self.matrix = np.empty(0)
        self.chunks: list[tuple[float, Array, Array]] = []

    def add(self, products: _Products) -> None:
        if self.chunks:
            self.matrix += products.matrix
        else:
            self.matrix = products.matrix.astype(np.float64, copy=False)
        self.chunks.append((products.total, products.mean, products.centre))

    def result(self) -> Moments:
        totals, means, centres = map(np.array, zip(*self.chunks, strict=True))
        shares = totals / totals.sum()
        reference = means[totals.argmax()]  # so that a margin that never varies stays exact
        mean = reference + shares @ (means - reference)
        gaps = np.vstack([means - mean, means - centres])
        signed = gaps * np.r_[totals, -totals][:, None]
        for rows in row_chunks(len(mean), len(mean)):
            self.matrix[rows] += signed[:, rows].T @ gaps
        self.matrix /= totals.sum()
        return Moments(mean, self.matrix)


def _summarise_chunk(
    joint: bool, with_errors: bool, chunk: LabelledTable
) -> tuple[dict[str, _Products], Array]:
    agreements = []
    sums = []
    for block in chunk.table.blocks():
        votes = block.dense()
        agreements.append(votes.agreement(chunk.y))
        sums.append(_error_sums(votes, chunk) if with_errors else np.zeros((6, votes.n_voters)))
    agreement = agreements[0] if len(agreements) == 1 else np.concatenate(agreements, axis=1)
    weight = chunk.weight if chunk.targets.is_labelled is None else chunk.targets.cell_weights()
    margins = chunk.problem.linear_margins(agreement, weight, joint)
    return {name: _Products.of(*draws) for name, draws in margins.items()}, np.hstack(sums)


def _error_sums(dense: DenseVotes, chunk: LabelledTable) -> Array:
    """Add up six figures for each voter, (6, k).

    They are its wrong rows, by number and by weight, of which a gap is one; the weight of the rows
    on which it voted; and, where a vote met a label, its loss, and those rows' weight and number.
    """
    row_weights = chunk.row_weights()
    errors = np.atleast_3d(dense.errors(chunk.y))
    is_labelled = chunk.targets.is_labelled
    if is_labelled is not None:
        errors &= is_labelled[:, None]
    is_wrong = errors[..., 0] if errors.shape[2] == 1 else errors.any(axis=2)
    n_wrong = np.count_nonzero(is_wrong, axis=0)
    wrong_weight = n_wrong if chunk.weight is None else chunk.weight @ is_wrong
    presences = dense.presences(row_weights)

    if dense.missing is None and is_labelled is None:
        losses = wrong_weight if errors.shape[2] == 1 else row_weights @ errors.mean(axis=2)
        n_judged = np.full(dense.n_voters, np.count_nonzero(row_weights))
        return np.array([n_wrong, wrong_weight, presences, losses, presences, n_judged])

    is_judged = np.ones(errors.shape, bool)
    if dense.missing is not None:
        is_judged &= ~dense.missing
    if is_labelled is not None:
        is_judged &= is_labelled[:, None]
    losses = row_weights @ (errors & is_judged).mean(axis=2)
    judged_weight = row_weights @ is_judged.mean(axis=2)
    n_judged = np.count_nonzero(is_judged[row_weights > 0].any(axis=2), axis=0)
    return np.array([n_wrong, wrong_weight, presences, losses, judged_weight, n_judged])
