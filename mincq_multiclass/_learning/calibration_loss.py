"""The log loss of a calibration on the rows of `fit`, with its gradient and its Hessians.

There are Q classes or labels. The coefficients are t, of shape (T,), which every class shares,
and u, of shape (Q, F). Row c of u multiplies the features of class c: first `n_own` from the
voters' own votes for c, and then `n_shared` that are the same for every class.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import DTypeLike
from scipy.sparse import csr_array

from .._theory.chunk import LabelledChunk
from .._theory.votes import as_shares
from .._typing import Array
from .absences import hard_vote_weights
from .calibration import features, vote_features

# A hard vote's two features are equal. They become one, of this size, which has the same penalty.
HARD_FEATURE = 2**0.5
# The Hessians are estimated from about this many rows.
_HESSIAN_ROWS = 4000
# The logit of a column that stands for no class.
_NEVER = -1e4


class Evaluation(NamedTuple):
    value: float
    t_gradient: Array  # (T,)
    u_gradient: Array  # (Q, F)


class Hessians(NamedTuple):
    """Parts of each class's Hessian in (u_c, t)."""

    head: Array  # its first rows: (Q, n_head, F + T)
    diagonal: Array  # (Q, F + T)


class Loss(Protocol):
    """What the solver needs of a loss."""

    n_outputs: int
    n_own: int
    n_shared: int
    total_weight: float

    def evaluate(self, t: Array, u: Array) -> Evaluation: ...

    def hessians(self, t: Array, u: Array, n_head: int) -> Hessians: ...


@dataclass(frozen=True)
class Features:
    """The features of n rows. Classes come first, so that every sum runs along long axes."""

    vote: Array  # g(V): (T, Q, n)
    own: Array | csr_array  # f(v): (Q, n, n_own); for class codes sparse, (Q·n, Q·n_own)
    shared: Array  # 1, and V if there is an M: (n_shared, n)
    truth: Array  # (Q, n)
    weight: Array  # (n,)
    offset: Array | None = None  # (Q, n), added to the logits

    @classmethod
    def of(
        cls, chunk: LabelledChunk, weights: Array, dtype: DTypeLike, hard: bool, with_m: bool
    ) -> "Features":
        """The features of classwise calibration."""
        chunk = chunk.held()
        vote = np.ascontiguousarray(chunk.vote(weights).T)
        ones = np.ones((1, chunk.n_rows))
        return replace(
            cls._of_vote(chunk, vote, dtype),
            own=_own_features(chunk, dtype, hard),
            shared=(np.vstack([ones, vote]) if with_m else ones).astype(dtype),
        )

    @classmethod
    def for_temperature(cls, chunk: LabelledChunk, weights: Array, dtype: DTypeLike) -> "Features":
        return cls._of_vote(chunk, np.ascontiguousarray(chunk.vote(weights).T), dtype)

    @classmethod
    def _of_vote(cls, chunk: LabelledChunk, vote: Array, dtype: DTypeLike) -> "Features":
        truth = chunk.y.T.copy() if chunk.multilabel else np.arange(len(vote))[:, None] == chunk.y
        return cls(
            vote=np.array(vote_features(vote, chunk.multilabel), dtype),
            own=np.empty((*truth.shape, 0), dtype),
            shared=np.empty((0, chunk.n_rows), dtype),
            truth=truth,
            weight=chunk.row_weights().astype(dtype),
        )

    @classmethod
    def for_hard_temperature(
        cls, chunk: LabelledChunk, weights: Array, reliable: Array, dtype: DTypeLike
    ) -> "Features":
        """For class codes: a row's columns are its k votes, and one for all the other classes."""
        chunk = chunk.held()
        codes = chunk.codes()
        assert codes is not None
        carried, spread = hard_vote_weights(codes, weights, reliable)
        same = codes[:, :, None] == codes[:, None, :]
        is_first = (same.argmax(axis=1) == np.arange(codes.shape[1])) & (codes >= 0)
        vote = np.c_[np.einsum("ijl,il->ij", same, carried), np.zeros(chunk.n_rows)]
        vote += spread[:, None] / chunk.n_outputs
        is_true = is_first & (codes == chunk.y[:, None])
        truth = np.c_[is_true, ~is_true.any(axis=1)].T
        n_classes = np.c_[is_first, chunk.n_outputs - is_first.sum(axis=1)].T
        return cls(
            vote=np.array(vote_features(np.ascontiguousarray(vote.T), False), dtype),
            own=np.empty((*truth.shape, 0), dtype),
            shared=np.empty((0, chunk.n_rows), dtype),
            truth=np.ascontiguousarray(truth),
            weight=chunk.row_weights().astype(dtype),
            offset=np.where(n_classes > 0, np.log(np.maximum(n_classes, 1)), _NEVER).astype(dtype),
        )

    def without_voters(self) -> "Features":
        own = np.empty((*self.truth.shape, 0), self.vote.dtype)
        return replace(self, own=own, shared=self.shared[:0])

    @property
    def n_own(self) -> int:
        if isinstance(self.own, np.ndarray):
            return self.own.shape[2]
        return self.own.shape[1] // len(self.truth)

    def logits(self, t: Array, own: Array, shared: Array) -> Array:
        """The scores, (Q, n), for the coefficients of the own and of the shared features."""
        logits = np.tensordot(t, self.vote, 1)
        if self.offset is not None:
            logits += self.offset
        if own.size:
            dense = isinstance(self.own, np.ndarray)
            logits += (self.own @ (own[..., None] if dense else own.ravel())).reshape(logits.shape)
            logits += shared @ self.shared
        return logits

    def gradients(self, residuals: Array) -> tuple[Array, Array]:
        """The gradients in t and in u, given the gradient in the logits."""
        if isinstance(self.own, np.ndarray):
            own = residuals[:, None] @ self.own
        else:
            own = self.own.T @ residuals.ravel()
        u_gradient = np.hstack([own.reshape(len(residuals), -1), residuals @ self.shared.T])
        return np.tensordot(self.vote, residuals, 2), u_gradient

    def of_class(self, c: int) -> Array:
        """All the features of one class's score, those of t last: (F + T, n)."""
        if isinstance(self.own, np.ndarray):
            own = self.own[c]
        else:
            n = len(self.weight)
            own = self.own[c * n : (c + 1) * n, c * self.n_own : (c + 1) * self.n_own].toarray()
        return np.vstack([own.T, self.shared, self.vote[:, c]])


def _own_features(chunk: LabelledChunk, dtype: DTypeLike, hard: bool) -> Array | csr_array:
    block = chunk.block()
    n, k = block.shape[:2]
    if hard and not chunk.multilabel:
        codes = block.astype(np.int32)
        rows = codes * n + np.arange(n, dtype=np.int32)[:, None]
        columns = codes * k + np.arange(k, dtype=np.int32)
        values = np.full(n * k, HARD_FEATURE, dtype)
        shape = chunk.n_outputs * n, chunk.n_outputs * k
        return csr_array((values, (rows.ravel(), columns.ravel())), shape=shape)
    shares = np.ascontiguousarray(as_shares(block, chunk.n_outputs).transpose(2, 0, 1), dtype)
    if hard:
        return (shares - 0.5) * HARD_FEATURE
    return np.concatenate(features(shares, chunk.multilabel), axis=2)


class LogLoss:
    """The weighted sum of the log loss over chunks of features."""

    def __init__(self, chunks: list[Features], multilabel: bool) -> None:
        self.chunks = chunks
        self.multilabel = multilabel
        self.n_outputs = len(chunks[0].truth)
        self.n_own = chunks[0].n_own
        self.n_shared = len(chunks[0].shared)
        self.total_weight = sum(float(chunk.weight.sum()) for chunk in chunks)

    def evaluate(self, t: Array, u: Array) -> Evaluation:
        value = 0.0
        t_gradient = np.zeros_like(t)
        u_gradient = np.zeros_like(u)
        coefficients = self._split(t, u)
        for chunk in self.chunks:
            losses, probabilities = self._losses(chunk.logits(*coefficients), chunk.truth)
            value += float((losses * chunk.weight).sum(dtype=np.float64))
            residuals = (probabilities - chunk.truth) * chunk.weight
            t_part, u_part = chunk.gradients(residuals)
            t_gradient += t_part
            u_gradient += u_part
        return Evaluation(value, t_gradient, u_gradient)

    def hessians(self, t: Array, u: Array, n_head: int) -> Hessians:
        size = u.shape[1] + len(t)
        head = np.zeros((self.n_outputs, n_head, size))
        diagonal = np.zeros((self.n_outputs, size))
        n_rows = sum(len(chunk.weight) for chunk in self.chunks)
        step = max(1, n_rows // max(_HESSIAN_ROWS, 200 * self.n_outputs))
        sample = self.chunks[::step]
        coefficients = self._split(t, u)
        for chunk in sample:
            _, p = self._losses(chunk.logits(*coefficients), chunk.truth)
            curvatures = (p * (1 - p) + 1e-6) * chunk.weight
            for c, curvature in enumerate(curvatures):
                x = chunk.of_class(c)
                head[c] += (x[:n_head] * curvature) @ x.T
                diagonal[c] += np.square(x) @ curvature
        scale = n_rows / sum(len(chunk.weight) for chunk in sample)
        head *= scale
        return Hessians(head, diagonal * scale)

    def _split(self, t: Array, u: Array) -> list[Array]:
        """t, and the own and the shared part of u, in the features' precision."""
        parts = t, u[:, : self.n_own], u[:, self.n_own :]
        return [np.ascontiguousarray(part, self.chunks[0].vote.dtype) for part in parts]

    def _losses(self, logits: Array, truth: Array) -> tuple[Array, Array]:
        """Each row's log loss, and the probabilities."""
        if self.multilabel:
            losses = np.log(1 + np.exp(-np.abs(logits))) + np.maximum(logits, 0) - logits * truth
            return losses.sum(axis=0), (1 + np.tanh(logits / 2)) / 2  # quicker than expit
        logits -= logits.max(axis=0)
        # Smaller probabilities would be subnormal in float32, where arithmetic is very slow.
        powers = np.exp(np.maximum(logits, -50))
        totals = powers.sum(axis=0)
        return np.log(totals) - (logits * truth).sum(axis=0), powers / totals
