"""Bounds on the true risk of the weighted vote, whose weights may come from the rows given.

Each holds with probability 1 − δ. The proofs are in docs/theory.md.
"""

import math

import numpy as np
from scipy.special import gammaln, ndtr, rel_entr

from .._table.labelled import LabelledTable
from .._table.shares import TIE, true_share
from .._typing import Array
from .limits import kl_lower, kl_upper

# The cover bound tries weights in multiples of 1/N for each of these N.
_GRIDS = 2 ** np.arange(2, 17)
# The Gaussian bound tries every combination of these. The letters are those of its proof.
_S = 2.0 ** -np.arange(1, 13)
_Z = np.array([1.3, 1.8, 2.3])
_R = np.array([1, 1.1, 1.25, 1.5, 2, 4, 8, 16, 32, 64])
_C = 0.05 * 2.0 ** np.arange(6)


def cover_losses(chunk: LabelledTable, weights: Array, n_chosen: int, loss: str) -> Array:
    """Sum the loss of the nearest weights on each grid, (n_grids,). The chunk must be held."""
    sums = []
    for size in _GRIDS.tolist():
        shares = chunk.table.weighted_sum(round_to_grid(weights, size))
        slack = n_chosen / (2 * size) + 2 * TIE
        sums.append(chunk.problem.vote_losses(shares, chunk.y, loss, slack).sum())
    return np.array(sums)


def cover_bound(losses: Array, n: int, pool_size: int, n_chosen: int, delta: float) -> float:
    """Bound the risk by a union over grids of weights, from the means of `cover_losses`."""
    log_subsets = _log_choose(pool_size, n_chosen)
    log_points = log_subsets + _log_choose(_GRIDS + n_chosen - 1, n_chosen - 1)
    budgets = (log_points + math.log(len(_GRIDS)) - math.log(delta)) / n
    return min(map(kl_upper, losses, budgets))


def gaussian_losses(chunk: LabelledTable, weights: Array) -> Array:
    """Sum a bound on the chance of a loss under weights drawn around ρ, of shape (s, z)."""
    shares = chunk.table.shares()
    strengths = true_share(shares, chunk.y)[..., None] - shares
    lead = weights @ strengths - TIE
    strengths -= strengths.mean(axis=1, keepdims=True)
    spread = np.sqrt(np.einsum("ijc,ijc->ic", strengths, strengths))
    ratio = np.divide(lead, spread, out=np.where(lead > 0, np.inf, -np.inf), where=spread > 0)
    ratio[np.arange(chunk.n_outputs) == chunk.y[:, None]] = np.inf  # the truth is no rival
    return np.array(
        [[np.minimum(ndtr(z - ratio / s).sum(axis=1), 1).sum() for z in _Z] for s in _S]
    )


def gaussian_bound(losses: Array, n: int, weights: Array, prior: Array, delta: float) -> float:
    """Bound the risk by a Gaussian posterior, from the whole pool's mean `gaussian_losses`."""
    s, z, r, c = np.ix_(_S, _Z, _R, _C)
    for_the_width = (len(weights) - 1) * (np.log(r) - 0.5 + 0.5 / r**2)
    for_the_distance = np.square(weights - prior).sum() / (2 * (r * s) ** 2)
    divergence = for_the_width + for_the_distance
    confidence = math.log(s.size * z.size * r.size * c.size) - math.log(delta)
    exponent = c * losses[..., None, None] + (divergence + confidence) / n
    return float((np.expm1(-exponent) / (np.expm1(-c) * ndtr(z))).min())


def gibbs_losses(chunk: LabelledTable, weights: Array) -> Array:
    """Sum 1 − V_y and its square, which are the Gibbs loss and the tandem loss: shape (2,)."""
    missed = 1 - true_share(chunk.table.vote(weights), chunk.y)
    return np.array([missed.sum(), missed @ missed])


def tandem_bound(losses: Array, n: int, weights: Array, prior: Array, delta: float) -> float:
    """Bound the risk by four times the tandem loss, from the means of `gibbs_losses`."""
    _, tandem = losses
    confidence = math.log(2 * math.sqrt(n)) - math.log(delta)
    return 4 * kl_upper(tandem, (2 * _divergence(weights, prior) + confidence) / n)


def pac_bayes_cbound(losses: Array, n: int, weights: Array, prior: Array, delta: float) -> float:
    """Bound the risk by the PAC-Bayesian C-bound, from the means of `gibbs_losses`."""
    gibbs, tandem = losses
    divergence = _divergence(weights, prior)
    confidence = math.log(4 * math.sqrt(n)) - math.log(delta)  # the two moments share δ
    second = kl_upper(tandem, (2 * divergence + confidence) / n)
    budget = (divergence + confidence) / n
    bound = 1.0
    # The ratio has one minimum in μ. Each limit of the Gibbs loss serves one side of μ = 0.
    for first, clip in (kl_lower(gibbs, budget), max), (kl_upper(gibbs, budget), min):
        if first < 0.5:
            mu = clip((first / 2 - second) / (0.5 - first), 0.0)
            bound = min(bound, (second - 2 * mu * first + mu**2) / (0.5 - mu) ** 2)
    return bound


def _divergence(weights: Array, prior: Array) -> float:
    return max(float(rel_entr(weights, prior).sum()), 0.0)


def _log_choose(n: Array | int, m: int) -> Array:
    return gammaln(n + 1) - gammaln(m + 1) - gammaln(n - m + 1)


def round_to_grid(weights: Array, size: int) -> Array:
    """Round weights to multiples of 1/size that sum to 1, by largest remainders."""
    counts, remainders = np.divmod(weights * size, 1)
    counts[np.argsort(-remainders, kind="stable")[: size - int(counts.sum())]] += 1
    return counts / size
