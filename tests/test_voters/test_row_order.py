"""The folds of large data, where the rows come in order of time or have uneven weights."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import BaseEstimator, ClassifierMixin
from voters import Logged, callers

from mincq_multiclass import MinCqMulticlassClassifier as Vote
from mincq_multiclass import MinCqMultiLabelClassifier as Tagger


class Column(ClassifierMixin, BaseEstimator):
    """Votes as one column of X says."""

    def __init__(self, column):
        self.column = column

    def fit(self, X, y, sample_weight=None):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return X[:, self.column]


def drifting(n=60_000):
    """The first voter is the better on the first quarter of the rows, and the second after it."""
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=n)
    skill = np.where(np.arange(n)[:, None] < n // 4, [0.95, 0.6], [0.6, 0.9])
    return np.where(rng.random((n, 2)) < skill, y[:, None], 1 - y[:, None]), y


@pytest.mark.parametrize("groups", [None, np.arange(60_000) // 100, np.arange(60_000) // 12_000])
@pytest.mark.parametrize("kind", [Vote, Tagger])
def test_rows_in_order_of_time_give_the_weights_of_shuffled_rows(kind, groups):
    X, y = drifting()
    y = y[:, None] if kind is Tagger else y
    vote = kind([("old", Column(0)), ("new", Column(1))])
    order = np.random.default_rng(0).permutation(len(y))
    shuffled = vote.fit(X[order], y[order]).weights_
    assert_allclose(vote.fit(X, y, groups=groups).weights_, shuffled, atol=0.03)
    assert vote.fit(X, y, np.arange(len(y)) >= 15_000, groups).weights_[1] > 0.85


def test_only_the_effective_number_of_rows_counts(tmp_path):
    X, y = drifting()
    Vote([("log", Logged(tmp_path))]).fit(X, y, np.where(np.arange(len(y)) % 10, 1e-3, 1))
    assert len(callers(tmp_path, "fit")) == 6
