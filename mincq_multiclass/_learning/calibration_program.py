"""The convex program for the coefficients of a `Calibration`:

    minimise over t ≥ 0, a ≥ 0, A, b, M:
        Σ_rows log loss + 0.01‖t‖² + κ‖a‖² + 2κ‖A‖² + ‖b‖² + ‖M‖²        κ = max(1, k/8)²

Given a + A, the best a has a closed form, so each class is left with one free vector u: its column
of a + A, its b, and its column of M. Voters are much alike, which would take L-BFGS thousands of
steps; it therefore works in coordinates in which each class's Hessian starts as the identity.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning

from .._theory.sources import Chunk, VoteSource
from .._theory.votes import as_shares, is_hard
from .._typing import Array
from .._warnings import warn
from .calibration import Calibration, features

_T_PENALTY = 0.01
# With t = 0 every class would tie, and temperature scaling would not keep the prediction.
_LEAST_T = np.array([1e-4, 0])
_MAX_CLASSES_WITH_M = 200
# From this many votes the passes are in float32, and end when about this much of the summed log
# loss is left to gain. Smaller programs are solved to rounding.
_MANY_CELLS = 2**17
_ROUGH = 1e-3
_EXACT = 1e-14
# More than this left to gain, per row, gets a warning.
_UNCONVERGED = 1e-5
_MAX_STEPS = 2000
# Hessians with more numbers than this are cut down to their diagonals.
_MAX_HESSIAN_CELLS = 2**23
_HESSIAN_ROWS = 4000


def calibrate(source: VoteSource, weights: Array, classwise: bool) -> Calibration:
    k = source.n_voters
    n_outputs = source.n_outputs
    rough = len(source.y) * k * n_outputs >= _MANY_CELLS
    hard = classwise and all(source.map(lambda chunk: is_hard(chunk.block()), k))
    with_m = n_outputs <= _MAX_CLASSES_WITH_M
    build = partial(_Rows.of, weights, np.float32 if rough else np.float64, classwise, hard, with_m)
    chunks = list(source.map(build, (k if classwise else 4) * n_outputs))
    tolerance = _ROUGH if rough else _EXACT
    plain = _Program([rows.without_voters() for rows in chunks], 1, source.multilabel)
    t, u = plain.solve(np.ones(2), tolerance)
    if not classwise:
        return Calibration(t)
    program = _Program(chunks, max(1, k / 8) ** 2, source.multilabel)
    t, u = program.solve(t, tolerance)
    trust, rest = np.split(u.T, [program.n_own])
    # A hard vote's two features are equal, and share their coefficient.
    trust = np.array([trust, trust]) / 2**0.5 if hard else trust.reshape(2, k, n_outputs)
    return Calibration(t, trust.copy(), rest[0].copy(), rest[1:].copy() if with_m else None)


class _Rows(NamedTuple):
    """The features of some rows. Classes come first, so that every sum runs along long axes."""

    vote: Array  # f(V), of shape (2, Q, n)
    own: Any  # f(v), of shape (Q, n, features); for class codes sparse, of (Q·n, Q·k)
    shared: Array  # 1, and V if there is an M: (features, n)
    truth: Array  # (Q, n)
    weight: Array

    @classmethod
    def of(
        cls, weights: Array, dtype: Any, classwise: bool, hard: bool, with_m: bool, chunk: Chunk
    ) -> "_Rows":
        chunk, n, q, multilabel = chunk.held(), len(chunk.y), chunk.n_outputs, chunk.multilabel
        vote = np.ascontiguousarray(chunk.vote(weights).T)
        truth = chunk.y.T.copy() if multilabel else np.arange(q)[:, None] == chunk.y
        shared = np.vstack([np.ones((1, n)), vote[: q * with_m]]).astype(dtype)
        own = _own_features(chunk.block(), q, dtype, hard, multilabel) if classwise else None
        vote = np.array(features(vote, multilabel), dtype)
        return cls(vote, own, shared, truth, chunk.row_weights().astype(dtype))

    def without_voters(self) -> "_Rows":
        own = np.empty((*self.truth.shape, 0), self.vote.dtype)
        return self._replace(own=own, shared=self.shared[:0])

    @property
    def n_own(self) -> int:
        return self.own.shape[2] if self.own.ndim == 3 else self.own.shape[1] // len(self.truth)

    def scores(self, t: Array, own: Array, shared: Array) -> Array:
        voters = self.own @ (own[..., None] if self.own.ndim == 3 else own.ravel())
        return (
            voters.reshape(self.truth.shape) + shared @ self.shared + np.tensordot(t, self.vote, 1)
        )

    def slopes(self, misses: Array) -> tuple[Array, Array]:
        own = misses[:, None] @ self.own if self.own.ndim == 3 else self.own.T @ misses.ravel()
        slope = np.hstack([own.reshape(len(misses), -1), misses @ self.shared.T])
        return np.tensordot(self.vote, misses, 2), slope

    def of_class(self, c: int) -> Array:
        """All the features of one class's score, t's last: (n, features)."""
        n = len(self.weight)
        k = self.n_own
        if self.own.ndim == 3:
            own = self.own[c]
        else:
            own = self.own[c * n : (c + 1) * n, c * k : (c + 1) * k].toarray()
        return np.hstack([own, self.shared.T, self.vote[:, c].T])


def _own_features(block: Array, q: int, dtype: Any, hard: bool, multilabel: bool) -> Any:
    n, k = block.shape[:2]
    if hard and not multilabel:
        codes = block.astype(np.int32)
        cells = (
            codes * n + np.arange(n, dtype=np.int32)[:, None],
            codes * k + np.arange(k, dtype=np.int32),
        )
        values = np.full(n * k, 2**0.5, dtype)
        return csr_array((values, (cells[0].ravel(), cells[1].ravel())), shape=(q * n, q * k))
    shares = np.ascontiguousarray(as_shares(block, q).transpose(2, 0, 1), dtype)
    return (shares - 0.5) * 2**0.5 if hard else np.concatenate(features(shares, multilabel), axis=2)


class _Program:
    def __init__(self, chunks: list[_Rows], kappa: float, multilabel: bool) -> None:
        self.chunks = chunks
        self.kappa = kappa
        self.multilabel = multilabel
        self.n_own = chunks[0].n_own
        self.n_outputs = len(chunks[0].truth)
        self.ridge = np.r_[np.full(self.n_own, 2 * kappa), np.ones(len(chunks[0].shared))]
        self.total = sum(float(rows.weight.sum()) for rows in chunks)

    def solve(self, t: Array, tolerance: float) -> tuple[Array, Array]:
        """Return t and u. Each round takes its coordinates from the Hessian where it starts."""
        u = np.zeros((self.n_outputs, len(self.ridge)))
        for steps in 15, _MAX_STEPS:
            t, u, left = self._descend(t, u, min(steps, _MAX_STEPS), tolerance)
            if left <= tolerance:
                break
        if not left <= max(_UNCONVERGED * self.total, 100 * _ROUGH):
            warn(
                "The calibration did not converge, so its probabilities may be less good than"
                " they could be. Try max_voters, or calibration='temperature'.",
                ConvergenceWarning,
            )
        return t, u

    def _descend(
        self, t: Array, u: Array, steps: int, tolerance: float
    ) -> tuple[Array, Array, float]:
        """Run L-BFGS from (t, u). Also return about how much of the objective is left to gain."""
        root, shift, unit = self._coordinates(t, u)
        bounds = np.full((2 + u.size, 2), [-np.inf, np.inf])
        bounds[:2, 0] = (_LEAST_T - t) / unit
        left = np.inf

        def point(x: Array) -> tuple[Array, Array]:
            move = x[:2] * unit
            return t + move, u + root(x[2:].reshape(u.shape), False) - shift @ move

        def objective(x: Array) -> tuple[float, Array]:
            nonlocal left
            value, t_slope, u_slope = self._objective(*point(x))
            t_slope = (t_slope - np.tensordot(u_slope, shift, 2)) * unit
            slope = np.r_[t_slope, root(u_slope, True).ravel()]
            left = float(np.square(np.minimum(slope, x - bounds[:, 0])).sum()) / 2
            return value, slope

        def stop_if_close(_: Array) -> None:
            if left <= tolerance:
                raise StopIteration

        options = {"maxiter": steps, "maxcor": 20, "ftol": 0, "gtol": 0, "maxls": 10}
        x = minimize(
            objective,
            np.zeros(len(bounds)),
            jac=True,
            method="L-BFGS-B",
            bounds=bounds,
            callback=stop_if_close,
            options=options,
        ).x
        t, u = point(x)
        return np.maximum(t, _LEAST_T), u, left

    def _objective(self, t: Array, u: Array) -> tuple[float, Array, Array]:
        own = u[:, : self.n_own]
        a = np.maximum(2 * own.sum(axis=0) / (1 + 2 * self.n_outputs), 0)
        free = u.copy()  # A, b and M
        free[:, : self.n_own] -= a
        value = _T_PENALTY * t @ t + self.kappa * a @ a + (self.ridge * free**2).sum()
        t_slope = 2 * _T_PENALTY * t
        u_slope = 2 * self.ridge * free
        coefficients = self._coefficients(t, u)
        for rows in self.chunks:
            losses, probabilities = self._losses(rows.scores(*coefficients), rows.truth)
            value += (losses * rows.weight).sum(dtype=np.float64)
            t_more, u_more = rows.slopes((probabilities - rows.truth) * rows.weight)
            t_slope = t_slope + t_more
            u_slope = u_slope + u_more
        return float(value), t_slope, u_slope

    def _coefficients(self, t: Array, u: Array) -> list[Array]:
        dtype = self.chunks[0].vote.dtype
        return [np.ascontiguousarray(c, dtype) for c in (t, *np.split(u, [self.n_own], axis=1))]

    def _losses(self, scores: Array, truth: Array) -> tuple[Array, Array]:
        """Each row's log loss, and the probabilities."""
        if self.multilabel:
            losses = np.log1p(np.exp(-np.abs(scores))) + np.maximum(scores, 0) - scores * truth
            return losses.sum(axis=0), expit(scores)
        scores -= scores.max(axis=0)
        # Smaller probabilities would be subnormal in float32, where arithmetic is very slow.
        powers = np.exp(np.maximum(scores, -50))
        totals = powers.sum(axis=0)
        return np.log(totals) - (scores * truth).sum(axis=0), powers / totals

    def _coordinates(
        self, t: Array, u: Array
    ) -> tuple[Callable[[Array, bool], Array], Array, Array]:
        """Factor the inverse of the Hessian, taking each class's score on its own.

        Return the factor for u, as a function that applies it or its transpose; how u must shift
        to make up for a move of t; and the units of t.
        """
        size = len(self.ridge)
        hessians = self._hessians(t, u, self.n_outputs * size**2 <= _MAX_HESSIAN_CELLS)
        if hessians.ndim == 2:
            scale = (hessians[:, :size] + 2 * self.ridge) ** -0.5
            unit = (hessians[:, size:].sum(axis=0) + 2 * _T_PENALTY) ** -0.5
            return lambda z, _: z * scale, np.zeros((*u.shape, 2)), unit
        own = hessians[:, :size, :size]
        cross = hessians[:, :size, size:]
        # The last term covers the rounding of float32, which could make a Hessian indefinite.
        own[:, range(size), range(size)] += 2 * self.ridge + 1e-5 * own.diagonal(0, 1, 2)
        inverse = np.linalg.inv(np.linalg.cholesky(own))
        half = inverse @ cross
        left = hessians[:, size:, size:].diagonal(0, 1, 2).sum(axis=0) - (half**2).sum(axis=(0, 1))

        def root(z: Array, transposed: bool) -> Array:
            return (inverse @ z[..., None] if transposed else z[:, None] @ inverse).reshape(z.shape)

        unit = (np.maximum(left, 0) + 2 * _T_PENALTY) ** -0.5
        return root, inverse.transpose(0, 2, 1) @ half, unit

    def _hessians(self, t: Array, u: Array, whole: bool) -> Array:
        """Each class's Hessian of the loss, or its diagonal, estimated from some of the chunks."""
        size = len(self.ridge) + 2
        coefficients = self._coefficients(t, u)
        hessians = np.zeros((self.n_outputs, size, size) if whole else (self.n_outputs, size))
        n_rows = sum(len(rows.weight) for rows in self.chunks)
        sample = self.chunks[:: max(1, n_rows // max(_HESSIAN_ROWS, 200 * self.n_outputs))]
        for rows in sample:
            p = self._losses(rows.scores(*coefficients), rows.truth)[1]
            for c, root in enumerate(np.sqrt((p * (1 - p) + 1e-6) * rows.weight)):
                x = rows.of_class(c) * root[:, None]
                hessians[c] += x.T @ x if whole else np.einsum("ij,ij->j", x, x)
        return hessians * (n_rows / sum(len(rows.weight) for rows in sample))
