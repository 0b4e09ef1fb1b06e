"""Sparse votes give the results of the same votes in an array."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array

from mincq_multiclass._table.dense import ClassShares, LabelVotes
from mincq_multiclass._table.sparse import SparseVotes
from mincq_multiclass._table.votes import Entries

SHAPE = 30, 6


def both_forms(multilabel):
    """Draw votes with repeats, and average those cell by cell."""
    rng = np.random.default_rng(0)
    rows, voters, classes = (rng.integers(size, size=150) for size in (*SHAPE, 3))
    shares = rng.integers(2, size=150).astype(float) if multilabel else np.ones(150)
    totals = np.zeros((*SHAPE, 3))
    counts = np.zeros((*SHAPE, 3 if multilabel else 1))
    for row, voter, c, share in zip(rows, voters, classes, shares, strict=True):
        totals[row, voter, c] += share
        counts[row, voter, c if multilabel else 0] += 1
    values = np.where(counts > 0, totals / np.maximum(counts, 1), 0.5 if multilabel else 1 / 3)
    hold = SparseVotes.of_labels if multilabel else SparseVotes.of_classes
    sparse = hold(Entries(rows, voters, classes, shares), SHAPE, 3)
    return sparse, (LabelVotes if multilabel else ClassShares)(values, 3, counts == 0)


VIEWS = {
    "whole": lambda votes: votes,
    "slice": lambda votes: votes.take(slice(4, 17)),
    "rows": lambda votes: votes.take(np.array([9, 2, 2, 29])),
    "voters": lambda votes: votes.select(np.array([5, 0, 3])),
    "silenced": lambda votes: votes.without(np.indices(SHAPE).sum(axis=0) % 3 == 0),
}


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("multilabel", [False, True])
def test_every_sum_is_that_of_the_array(multilabel, view):
    sparse, dense = map(VIEWS[view], both_forms(multilabel))
    weights = np.linspace(0.1, 1, dense.n_voters)
    row_weights = np.linspace(1, 2, dense.n_rows)
    assert_allclose(sparse.shares(), dense.shares())
    for method in "cast_sum", "cast_weight", "absent_weight":
        assert_allclose(
            getattr(sparse, method)(weights), getattr(dense, method)(weights), atol=1e-12
        )
    assert_allclose(sparse.presences(row_weights), dense.presences(row_weights))
    assert_allclose(sparse.cast_matrix().toarray(), csr_array(dense.cast_matrix()).toarray())
    total = np.zeros((dense.n_rows, 3))
    sparse.add_weighted(total, weights)
    assert_allclose(total, weights @ dense.shares())
