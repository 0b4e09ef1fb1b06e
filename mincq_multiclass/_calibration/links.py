"""Links from scores to probabilities, with their losses: a softmax, and a logistic function.

NumPy is slow along a short last axis, so scores have the classes or labels first: (Q, n).
"""

import math
from abc import ABC, abstractmethod

import numpy as np
from scipy.special import expit, logit

from .._table.problems import Multiclass, Problem
from .._table.shares import TIE
from .._typing import Array

LOG_SCALE = 1e3
# A score that adds nothing to the loss, for a slot with no class or a label that is missing.
NEVER = -1e4


class Link(ABC):
    neutral_share: float  # the share whose features are zero

    @abstractmethod
    def linear(self, shares: Array) -> Array:
        """Make shares a feature. Like `log`, it rises by 1 from a share of 0 to one of 1."""

    @abstractmethod
    def log(self, shares: Array, scale: float) -> Array:
        """Take a logarithm of the shares that stays finite at 0."""

    @abstractmethod
    def probabilities(self, scores: Array) -> Array:
        """Compute the probabilities, of shape (n, Q). The scores may be overwritten."""

    @abstractmethod
    def scores(self, probabilities: Array) -> Array:
        """Compute scores that give these probabilities."""

    @abstractmethod
    def loss(self, scores: Array, truth: Array) -> tuple[Array, Array]:
        """Compute each row's log loss, and rough probabilities, (Q, n). It may change `scores`."""

    @abstractmethod
    def keep_winners(self, probabilities: Array, vote: Array) -> None:
        """Part again, in place, the ties that a low temperature has made of narrow leads."""


class Softmax(Link):
    neutral_share = 0.0

    def linear(self, shares: Array) -> Array:
        return shares

    def log(self, shares: Array, scale: float) -> Array:
        return scaled_log(shares, scale)

    def probabilities(self, scores: Array) -> Array:
        scores -= scores.max(axis=0)
        np.exp(scores, out=scores)
        scores /= scores.sum(axis=0)
        return scores.T

    def scores(self, probabilities: Array) -> Array:
        return np.log(probabilities)

    def loss(self, scores: Array, truth: Array) -> tuple[Array, Array]:
        scores -= scores.max(axis=0)
        # Smaller probabilities would be subnormal in float32, where arithmetic is very slow.
        powers = np.exp(np.maximum(scores, -50))
        totals = powers.sum(axis=0)
        return np.log(totals) - (scores * truth).sum(axis=0), powers / totals

    def keep_winners(self, probabilities: Array, vote: Array) -> None:
        winners = vote.argmax(axis=1)
        rows = np.flatnonzero(probabilities.argmax(axis=1) != winners)
        probabilities[rows, winners[rows]] = probabilities[rows].max(axis=1) + 2 * TIE


class Logistic(Link):
    neutral_share = 0.5

    def linear(self, shares: Array) -> Array:
        return shares - 0.5

    def log(self, shares: Array, scale: float) -> Array:
        return (scaled_log(shares, scale) - scaled_log(1 - shares, scale)) / 2

    def probabilities(self, scores: Array) -> Array:
        return expit(scores).T

    def scores(self, probabilities: Array) -> Array:
        return logit(probabilities)

    def loss(self, scores: Array, truth: Array) -> tuple[Array, Array]:
        losses = np.log(1 + np.exp(-np.abs(scores))) + np.maximum(scores, 0) - scores * truth
        return losses.sum(axis=0), (1 + np.tanh(scores / 2)) / 2  # quicker than expit

    def keep_winners(self, probabilities: Array, vote: Array) -> None:
        tied = probabilities == 0.5
        probabilities[tied] += 2 * TIE * np.sign(vote[tied] - 0.5)


def link_for(problem: Problem) -> Link:
    return Softmax() if isinstance(problem, Multiclass) else Logistic()


def scaled_log(shares: Array, scale: float) -> Array:
    """Compute ℓ(p) = ln(1 + scale · p) / ln(1 + scale)."""
    values = scale * shares
    values += 1
    np.log(values, out=values)
    values /= math.log(1 + scale)
    return values
