"""Features of which each class has its own coefficients, in three layouts behind one interface.

There are n rows, Q classes or labels, and `width` features for each. Coefficients have the shape
(Q, width). Scores, and their gradients, have the shape (Q, n).
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Protocol

import numpy as np
from scipy.sparse import csc_array, csr_array

from .._typing import Array


class Design(Protocol):
    @property
    def width(self) -> int: ...

    def scores(self, coefficients: Array) -> Array: ...

    def gradient(self, residuals: Array) -> Array:
        """The gradient in the coefficients, given that in the scores."""

    def of_class(self, c: int) -> Array:
        """The features of one class's score, of shape (width, n)."""


@dataclass(frozen=True)
class DenseDesign:
    features: Array  # (Q, n, width)

    @property
    def width(self) -> int:
        return self.features.shape[2]

    def scores(self, coefficients: Array) -> Array:
        return (self.features @ coefficients[..., None])[..., 0]

    def gradient(self, residuals: Array) -> Array:
        return (residuals[:, None] @ self.features)[:, 0]

    def of_class(self, c: int) -> Array:
        return self.features[c].T


@dataclass(frozen=True)
class SharedDesign:
    """The features are the same for every class."""

    features: Array  # (width, n)

    @property
    def width(self) -> int:
        return len(self.features)

    def scores(self, coefficients: Array) -> Array:
        return coefficients @ self.features

    def gradient(self, residuals: Array) -> Array:
        return residuals @ self.features.T

    def of_class(self, c: int) -> Array:
        return self.features


@dataclass(frozen=True)
class SparseDesign:
    features: csr_array  # (Q · n, Q · width), with one block on the diagonal for each class
    n_outputs: int

    @classmethod
    def of(cls, features: csr_array, n_outputs: int) -> "SparseDesign":
        """Hard votes all have one value. Chunks share the array of it, which halves their size."""
        values = features.data
        if len(values) and values.min() == values.max():
            features.data = _repeated(float(values[0]), len(values), values.dtype)
        return cls(features, n_outputs)

    @property
    def width(self) -> int:
        return self.features.shape[1] // self.n_outputs

    def scores(self, coefficients: Array) -> Array:
        return (self.features @ coefficients.ravel()).reshape(self.n_outputs, -1)

    def gradient(self, residuals: Array) -> Array:
        return (self._transposed @ residuals.ravel()).reshape(self.n_outputs, -1)

    def of_class(self, c: int) -> Array:
        n = self.features.shape[0] // self.n_outputs
        block = self.features[c * n : (c + 1) * n, c * self.width : (c + 1) * self.width]
        return block.toarray().T

    @cached_property
    def _transposed(self) -> csc_array:
        return self.features.T


@lru_cache(maxsize=1)
def _repeated(value: float, count: int, dtype: np.dtype[np.floating]) -> Array:
    return np.full(count, value, dtype)
