"""Bounds on the true risk of the weighted vote, whose weights may come from the rows given.

Each holds with probability 1 − δ. The proofs are in docs/theory.md.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln, ndtr, rel_entr

from .._typing import Array
from .limits import kl_upper
from .margins import label_margins, margin
from .sources import Chunk
from .votes import TIE, true_share

# The cover bound tries weights in multiples of 1/N for each of these N.
_GRIDS = 2 ** np.arange(2, 17)
# The Gaussian bound tries every combination of these.
_S = 2.0 ** -np.arange(1, 13)
_Z = np.array([1.3, 1.8, 2.3])
_R = np.array([1, 1.1, 1.25, 1.5, 2, 4, 8, 16, 32, 64])
_C = 0.05 * 2.0 ** np.arange(6)


@dataclass(frozen=True)
class RiskBound:
    """A bound in two steps: sums over each chunk of rows, and the bound from their means."""

    method: str
    loss: str
    delta: float
    weights: Array  # of the voters that are read, which for "gaussian" are the whole pool
    prior: Array  # their prior in the whole pool
    pool_size: int  # the voters with a positive prior, also those that were dropped
    n_chosen: int  # how many of them were allowed weight

    def sums(self, chunk: Chunk) -> Array:
        """The chunk must be held."""
        if self.method == "gaussian":
            return self._gaussian_losses(chunk)
        if self.method == "cover":
            grids = (chunk.weighted_sum(round_to_grid(self.weights, int(N))) for N in _GRIDS)
            slacks = self.n_chosen / (2 * _GRIDS) + 2 * TIE
            losses = (
                vote_losses(v, chunk.y, self.loss, s) for v, s in zip(grids, slacks, strict=True)
            )
            return np.array([loss.sum() for loss in losses])
        missed = 1 - true_share(chunk.vote(self.weights), chunk.y)
        return np.array([missed.sum(), missed @ missed])

    def bound(self, means: Array, n: int) -> float:
        if self.method == "gaussian":
            bound = self._gaussian(means, n)
        elif self.method == "cover":
            bound = self._cover(means, n)
        else:
            bound = self._pac_bayes(means[0], means[1], n)
        return min(float(bound), 1.0)

    def _cover(self, losses: Array, n: int) -> float:
        m = self.n_chosen
        log_points = _log_choose(self.pool_size, m) + _log_choose(_GRIDS + m - 1, m - 1)
        budgets = (log_points + math.log(len(_GRIDS)) - math.log(self.delta)) / n
        return min(map(kl_upper, losses, budgets))

    def _gaussian_losses(self, chunk: Chunk) -> Array:
        """For each s and z, bound the chance of a loss under weights drawn around ρ."""
        shares = chunk.shares()
        strengths = true_share(shares, chunk.y)[..., None] - shares
        lead = self.weights @ strengths - TIE
        strengths -= strengths.mean(axis=1, keepdims=True)
        spread = np.sqrt(np.einsum("ijc,ijc->ic", strengths, strengths))
        ratio = np.divide(lead, spread, out=np.where(lead > 0, np.inf, -np.inf), where=spread > 0)
        ratio[np.arange(chunk.n_outputs) == chunk.y[:, None]] = np.inf
        return np.array(
            [[np.minimum(ndtr(z - ratio / s).sum(axis=1), 1).sum() for z in _Z] for s in _S]
        )

    def _gaussian(self, losses: Array, n: int) -> float:
        s, z, r, c = np.ix_(_S, _Z, _R, _C)
        divergence = (self.pool_size - 1) * (np.log(r) - 0.5 + 0.5 / r**2)
        divergence = divergence + np.square(self.weights - self.prior).sum() / (2 * (r * s) ** 2)
        confidence = math.log(s.size * z.size * r.size * c.size) - math.log(self.delta)
        exponent = c * losses[..., None, None] + (divergence + confidence) / n
        return (np.expm1(-exponent) / (np.expm1(-c) * ndtr(z))).min()

    def _pac_bayes(self, gibbs: float, tandem: float, n: int) -> float:
        divergence = max(float(rel_entr(self.weights, self.prior).sum()), 0.0)
        confidence = math.log(2 * math.sqrt(n)) - math.log(self.delta)
        if self.method == "tandem":
            return 4 * kl_upper(tandem, (2 * divergence + confidence) / n)
        confidence += math.log(2)  # δ is shared between the two moments
        second = kl_upper(tandem, (2 * divergence + confidence) / n)
        budget = (divergence + confidence) / n
        bound = 1.0
        for first, side in (1 - kl_upper(1 - gibbs, budget), max), (kl_upper(gibbs, budget), min):
            if first < 0.5:
                # The ratio has one minimum in μ. Each limit of g serves one side of μ = 0.
                mu = side((first / 2 - second) / (0.5 - first), 0.0)
                bound = min(bound, (second - 2 * mu * first + mu**2) / (0.5 - mu) ** 2)
        return bound


def vote_losses(shares: Array, y: Array, loss: str, slack: float = 0) -> Array:
    """Each row's loss, where a margin of at most `slack`, on the scale [−1, 1], is an error."""
    if y.ndim == 1:
        return margin(shares, y) <= slack
    return row_losses(2 * label_margins(shares, y) <= slack, loss)


def row_losses(wrong: Array, loss: str) -> Array:
    """Each row's loss, from whether its class, or each of its labels, is wrong."""
    if wrong.ndim == 1:
        return wrong
    return np.asarray(wrong.mean(axis=1) if loss == "hamming" else wrong.any(axis=1))


def _log_choose(n: Array | int, m: int) -> Array:
    return gammaln(n + 1) - gammaln(m + 1) - gammaln(n - m + 1)


def round_to_grid(weights: Array, size: int) -> Array:
    """Round weights to multiples of 1/size that sum to 1, by largest remainders."""
    counts, remainders = np.divmod(weights * size, 1)
    counts[np.argsort(-remainders, kind="stable")[: size - int(counts.sum())]] += 1
    return counts / size
