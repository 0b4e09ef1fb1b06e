"""Bounds on the true risk that hold with probability 1 − δ. The proofs are in docs/theory.md."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import betaincinv, gammaln, rel_entr

from .._chunks import Array
from .._validation import is_number
from .margins import label_margins, margin
from .votes import TIE, settle, true_share

# The cover bound tries weights in multiples of 1/N for each of these N.
GRIDS = 2 ** np.arange(2, 17)

_RISKS = {"zero-one": "error rate", "hamming": "Hamming risk", "subset": "subset risk"}


@dataclass(frozen=True, repr=False)
class Certificate:
    """A guarantee about unseen rows. It prints as one sentence.

    Attributes
    ----------
    risk_bound : float
        With probability at least 1 − `delta` over the rows given, the true risk is at most this.
    empirical_risk : float
        The same risk on the rows given. A tie is an error.
    method : str
        The method used; never "auto".
    delta : float
        The probability allowed for the guarantee to fail.
    n_samples : int
        The number of rows given.
    loss : str
        Which risk: "zero-one" (multiclass), "hamming" or "subset".
    """

    risk_bound: float
    empirical_risk: float
    method: str
    delta: float
    n_samples: int
    loss: str

    def __repr__(self) -> str:
        # Round the bound up and the confidence down, so that the sentence stays true.
        bound = math.ceil(self.risk_bound * 1e4) / 100
        confidence = math.floor(round((1 - self.delta) * 1e10, 3)) / 1e8
        rows = "1 row" if self.n_samples == 1 else f"{self.n_samples:,} rows"
        return (
            f"With {min(confidence, 100 - 1e-8):.10g}% confidence, the true {_RISKS[self.loss]}"
            f" is at most {bound:g}% ({self.method} bound, from {rows})."
        )


@dataclass(frozen=True)
class Certifier:
    """One certificate in three steps: the weightings to tally, their sums, and the bound."""

    method: str
    loss: str
    delta: float
    weights: Array
    prior: Array

    def weightings(self) -> Array:
        """The vote's weights, followed for the cover bound by their rounding to each grid."""
        grids = GRIDS.tolist() if self.method == "cover" else []
        return np.array([self.weights, *(round_to_grid(self.weights, size) for size in grids)])

    def sums(self, shares: Array, y: Array) -> Array:
        """Reduce a chunk's tallies to sums: the loss, then what the method needs."""
        vote = settle(shares[0], y.ndim == 2)
        sums = [self._losses(vote, y, 0)]
        if self.method == "cover":
            slacks = np.count_nonzero(self.prior) / (2 * GRIDS) + 2 * TIE
            sums += [self._losses(v, y, s) for v, s in zip(shares[1:], slacks, strict=True)]
        elif self.method != "holdout":
            missed = 1 - true_share(vote, y)
            sums += [missed.sum(), missed @ missed]
        return np.array(sums)

    def certificate(self, sums: Array, n: int) -> Certificate:
        risk, *means = sums / n
        if self.method == "holdout" and self.loss == "hamming":
            bound = kl_upper(risk, -math.log(self.delta) / n)
        elif self.method == "holdout":
            bound = 1 - betaincinv(n - sums[0], sums[0] + 1, self.delta) if sums[0] < n else 1
        elif self.method == "cover":
            bound = self._cover(means, n)
        else:
            bound = self._pac_bayes(means[0], means[1], n)
        return Certificate(
            min(float(bound), 1.0), float(risk), self.method, self.delta, n, self.loss
        )

    def _losses(self, shares: Array, y: Array, slack: float) -> float:
        """Count the rows whose margin, on the scale [−1, 1], is at most `slack`."""
        if y.ndim == 1:
            return float(np.count_nonzero(margin(shares, y) <= slack))
        wrong = 2 * label_margins(shares, y) <= slack
        return float((wrong.mean(axis=1) if self.loss == "hamming" else wrong.any(axis=1)).sum())

    def _cover(self, losses: list[float], n: int) -> float:
        k = np.count_nonzero(self.prior)
        log_points = gammaln(GRIDS + k) - gammaln(GRIDS + 1) - gammaln(k)
        budgets = (log_points + math.log(len(GRIDS)) - math.log(self.delta)) / n
        return min(map(kl_upper, losses, budgets))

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


def check_delta(delta: Any) -> float:
    if not (is_number(delta) and 0 < delta < 1):
        raise ValueError(
            "delta is the probability that the certificate fails, and must lie strictly between"
            f" 0 and 1; got {delta!r}."
        )
    return float(delta)


def kl_upper(p: float, budget: float) -> float:
    """The largest q with kl(p‖q) ≤ budget, by a bisection that never errs below it."""
    low, high = p, 1.0
    while low < (q := (low + high) / 2) < high:
        if rel_entr(p, q) + rel_entr(1 - p, 1 - q) <= budget:
            low = q
        else:
            high = q
    return high


def round_to_grid(weights: Array, size: int) -> Array:
    """Round weights to multiples of 1/size that sum to 1, by largest remainders."""
    counts, remainders = np.divmod(weights * size, 1)
    counts[np.argsort(-remainders, kind="stable")[: size - int(counts.sum())]] += 1
    return counts / size
