"""The log loss of a calibration on the rows of `fit`, with its gradient and its Hessians.

There are Q classes or labels. The coefficients are t, of shape (T,), for the common terms, and u,
of shape (Q, F), for the class terms side by side.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np

from .._typing import Array
from .designs import Design
from .links import Link

# The Hessians are estimated from about this many rows.
_HESSIAN_ROWS = 4000


class Evaluation(NamedTuple):
    value: float
    t_gradient: Array  # (T,)
    u_gradient: Array  # (Q, F)


class Hessians(NamedTuple):
    """Parts of each class's Hessian in (u_c, t)."""

    head: Array  # its first rows: (Q, n_head, F + T)
    diagonal: Array  # (Q, F + T)


class RowFeatures(Protocol):
    """What the loss needs of the features of some rows."""

    @property
    def truth(self) -> Array: ...

    @property
    def weight(self) -> Array: ...

    def scores(self, t: Array, u: Array) -> Array: ...

    def gradients(self, u: Array, residuals: Array) -> tuple[Array, Array]:
        """The gradients in t and in u, given the gradient in the scores."""

    def by_class(self, u: Array, probabilities: Array) -> Iterator[tuple[Array, Array]]:
        """For each class, the features of its scores, those of t last, and the loss's curvature."""


@dataclass(frozen=True)
class Features:
    """The features of n rows. Classes come first, so that every sum runs along long axes."""

    common: Array  # (T, Q, n)
    designs: list[Design]
    truth: Array  # (Q, n)
    weight: Array  # (n,)
    offset: Array | None = None  # (Q, n), added to the scores

    def common_only(self) -> "Features":
        return replace(self, designs=[])

    def scores(self, t: Array, u: Array) -> Array:
        scores = np.tensordot(t, self.common, 1)
        if self.offset is not None:
            scores += self.offset
        start = 0
        for design in self.designs:
            scores += design.scores(np.ascontiguousarray(u[:, start : start + design.width]))
            start += design.width
        return scores

    def gradients(self, u: Array, residuals: Array) -> tuple[Array, Array]:
        parts = [design.gradient(residuals) for design in self.designs]
        return np.tensordot(self.common, residuals, 2), np.hstack(parts) if parts else u

    def by_class(self, u: Array, probabilities: Array) -> Iterator[tuple[Array, Array]]:
        for c, curvature in enumerate(self.curvatures(probabilities)):
            parts = [design.of_class(c) for design in self.designs]
            yield np.vstack([*parts, self.common[:, c]]), curvature

    def curvatures(self, probabilities: Array) -> Array:
        return (probabilities * (1 - probabilities) + 1e-6) * self.weight


class LogLoss:
    """The weighted sum of the log loss over chunks of features."""

    def __init__(self, chunks: Sequence[RowFeatures], link: Link) -> None:
        self.chunks = chunks
        self.link = link
        self.dtype = chunks[0].weight.dtype
        self.total_weight = sum(float(chunk.weight.sum()) for chunk in chunks)

    def evaluate(self, t: Array, u: Array) -> Evaluation:
        value = 0.0
        t_gradient = np.zeros_like(t)
        u_gradient = np.zeros_like(u)
        t = t.astype(self.dtype)
        u = u.astype(self.dtype)
        for chunk in self.chunks:
            losses, probabilities = self.link.loss(chunk.scores(t, u), chunk.truth)
            value += float((losses * chunk.weight).sum(dtype=np.float64))
            residuals = (probabilities - chunk.truth) * chunk.weight
            t_part, u_part = chunk.gradients(u, residuals)
            t_gradient += t_part
            u_gradient += u_part
        return Evaluation(value, t_gradient, u_gradient)

    def hessians(self, t: Array, u: Array, n_head: int) -> Hessians:
        n_outputs = len(u)
        size = u.shape[1] + len(t)
        head = np.zeros((n_outputs, n_head, size))
        diagonal = np.zeros((n_outputs, size))
        n_rows = sum(len(chunk.weight) for chunk in self.chunks)
        step = max(1, n_rows // max(_HESSIAN_ROWS, 200 * n_outputs))
        sample = self.chunks[::step]
        t = t.astype(self.dtype)
        u = u.astype(self.dtype)
        for chunk in sample:
            _, probabilities = self.link.loss(chunk.scores(t, u), chunk.truth)
            for c, (x, curvature) in enumerate(chunk.by_class(u, probabilities)):
                head[c] += (x[:n_head] * curvature) @ x.T
                diagonal[c] += np.square(x) @ curvature
        scale = n_rows / sum(len(chunk.weight) for chunk in sample)
        head *= scale
        return Hessians(head, diagonal * scale)
