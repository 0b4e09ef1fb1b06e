"""A term's features on n rows, laid out for the solver's many passes, behind one interface.

Scores, and derivatives in them, have the shape (Q, n) for Q classes or labels. Coefficients, and
derivatives in them, are flat, with those of the first class first.
"""

from functools import lru_cache
from typing import Protocol

import numpy as np
from scipy.sparse import csr_array

from .._table.slots import Slots
from .._typing import Array


class Design(Protocol):
    def scores(self, coef: Array) -> Array:
        """Compute the term's part of the scores, in a shape that broadcasts to theirs."""

    def gradient(self, coef: Array, residuals: Array) -> Array:
        """Compute the loss's gradient in the coefficients, from that in the scores."""

    def curvature(self, coef: Array, variances: Array) -> Array:
        """Compute the diagonal of the Hessian in the coefficients, from that in the scores."""

    def of_class(self, c: int) -> Array:
        """Return the features in the score of one class, (width, n)."""


class SharedDesign:
    """One feature, (Q, n), with one coefficient for all the classes."""

    def __init__(self, feature: Array) -> None:
        self.feature = feature

    def scores(self, coef: Array) -> Array:
        return coef[0] * self.feature

    def gradient(self, coef: Array, residuals: Array) -> Array:
        return np.atleast_1d(np.vdot(self.feature, residuals))

    def curvature(self, coef: Array, variances: Array) -> Array:
        return np.atleast_1d(np.vdot(np.square(self.feature), variances))

    def of_class(self, c: int) -> Array:
        return self.feature[c : c + 1]


class RowDesign:
    """Features of the rows, (width, n), for which each class has its own coefficients."""

    def __init__(self, features: Array) -> None:
        self.features = features

    def scores(self, coef: Array) -> Array:
        return np.dot(coef.reshape(-1, len(self.features)), self.features)

    def gradient(self, coef: Array, residuals: Array) -> Array:
        return (residuals @ self.features.T).ravel()

    def curvature(self, coef: Array, variances: Array) -> Array:
        return (variances @ np.square(self.features).T).ravel()

    def of_class(self, c: int) -> Array:
        return self.features


class DenseDesign:
    """Features that differ by class, (Q, n, width), as their coefficients do."""

    def __init__(self, features: Array) -> None:
        self.features = features

    def scores(self, coef: Array) -> Array:
        return (self.features @ coef.reshape(len(self.features), -1, 1))[..., 0]

    def gradient(self, coef: Array, residuals: Array) -> Array:
        return (residuals[:, None] @ self.features).ravel()

    def curvature(self, coef: Array, variances: Array) -> Array:
        return (variances[:, None] @ np.square(self.features)).ravel()

    def of_class(self, c: int) -> Array:
        return self.features[c].T


class SparseDesign:
    """A sparse matrix with a row for each score, and a column for each coefficient."""

    def __init__(self, matrix: csr_array, n_rows: int) -> None:
        values = matrix.data
        if len(values) and values.min() == values.max():
            # Hard votes all have one value. Batches share the array of it, which halves their size.
            matrix.data = _repeated(float(values[0]), len(values), values.dtype)
        self.matrix = matrix
        self.transposed = matrix.T
        self.n_rows = n_rows

    def scores(self, coef: Array) -> Array:
        return (self.matrix @ coef).reshape(-1, self.n_rows)

    def gradient(self, coef: Array, residuals: Array) -> Array:
        return self.transposed @ residuals.ravel()

    def curvature(self, coef: Array, variances: Array) -> Array:
        return self.transposed.power(2) @ variances.ravel()

    def of_class(self, c: int) -> Array:
        n_scores, n_coefs = self.matrix.shape
        width = n_coefs * self.n_rows // n_scores
        rows = slice(c * self.n_rows, (c + 1) * self.n_rows)
        return self.matrix[rows, c * width : (c + 1) * width].toarray().T


@lru_cache(maxsize=1)
def _repeated(value: float, count: int, dtype: np.dtype[np.floating]) -> Array:
    return np.full(count, value, dtype)


class SlotIntercepts:
    """Intercepts of many classes, in `Slots`. A pass costs n·k + Q, and not n·Q.

    A class that got no vote has only its intercept b_c as its score. The last slot, which stands
    for all of those, therefore gets the logarithm of their mean exp(b_c).
    """

    def __init__(self, slots: Slots, n_classes: int) -> None:
        self.classes = np.ascontiguousarray(slots.classes.T)
        self.n_unnamed = slots.sizes[:, -1]
        rows, places = np.nonzero(slots.classes >= 0)
        indices = rows, slots.classes[rows, places]
        self.is_named = csr_array((np.ones(len(rows)), indices), (len(slots.classes), n_classes))

    def scores(self, coef: Array) -> Array:
        scores = coef[self.classes]  # an empty slot counts for nothing, whatever its score
        _, totals = self._powers(coef)
        scores[-1] = np.log(totals / self.n_unnamed) + coef.max()
        return scores

    def gradient(self, coef: Array, residuals: Array) -> Array:
        named = np.bincount(self.classes.ravel() + 1, residuals.ravel(), len(coef) + 1)[1:]
        powers, totals = self._powers(coef)
        scaled = residuals[-1] / totals
        return named + powers * (scaled.sum() - scaled @ self.is_named)

    def curvature(self, coef: Array, variances: Array) -> Array:
        return self.gradient(coef, variances)

    def of_class(self, c: int) -> Array:
        raise TypeError("A slot holds different classes on different rows.")

    def _powers(self, coef: Array) -> tuple[Array, Array]:
        """Compute exp(b) up to a factor, (Q,), and its sum over each row's last slot, (n,)."""
        powers = np.exp(coef.astype(np.float64) - coef.max())
        totals = powers.sum() - self.is_named @ powers
        return powers, np.maximum(totals, np.finfo(float).eps)
