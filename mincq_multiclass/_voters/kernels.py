"""Voters whose X is a precomputed kernel, with a column for each row of `fit`."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.pipeline import Pipeline

from .._io.rows import take
from .._typing import Array
from .voter import Voter


class KernelColumns(TransformerMixin, BaseEstimator):
    """Keeps, of a kernel with all `n_columns` rows of `fit`, the `columns` that a voter knows."""

    def __init__(self, columns: Array, n_columns: int) -> None:
        self.columns = columns
        self.n_columns = n_columns

    def fit(self, X: Any, y: Any = None) -> "KernelColumns":
        return self

    def transform(self, X: Any) -> Any:
        shape = np.shape(X)
        if shape[1:] != (self.n_columns,):
            raise ValueError(
                f"X must be a kernel matrix with a column for each of the {self.n_columns} rows"
                f" given to fit, held out or not; got shape {shape}."
            )
        return take(X, slice(None), self.columns)

    def __sklearn_is_fitted__(self) -> bool:
        return True


def on_whole_kernel(voter: Voter, columns: Array, n_columns: int) -> Voter:
    """Let a voter that was trained on some rows take a kernel with all the rows of `fit`."""
    steps = [("columns", KernelColumns(columns, n_columns)), ("voter", voter.model)]
    return voter._replace(model=Pipeline(steps))
