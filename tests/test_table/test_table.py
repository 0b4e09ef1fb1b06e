"""A table, its views and its slices hold the votes of the array that it was made of."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mincq_multiclass._table.labelled import LabelledTable
from mincq_multiclass._table.problems import MULTICLASS
from mincq_multiclass._table.table import HeldTable, VoteTable

RNG = np.random.default_rng(0)
CODES = RNG.integers(3, size=(50, 4))
SHARES = RNG.dirichlet(np.ones(3), size=(50, 4))
WIDE = 2**16  # so many numbers a row that the rows are cut into slices


@pytest.fixture(params=["hard", "soft"])
def table_and_shares(request):
    values, shares = (CODES, np.eye(3)[CODES]) if request.param == "hard" else (SHARES, SHARES)
    return HeldTable([MULTICLASS.votes(values, 3)], MULTICLASS), shares


@pytest.mark.parametrize("first", [slice(10, 40), np.arange(49, 9, -1)])
@pytest.mark.parametrize("second", [slice(5, 12), np.array([7, 0, 7])])
def test_a_view_of_a_view(table_and_shares, first, second):
    table, shares = table_and_shares
    view = table.take(first).select(np.array([3, 0, 2])).take(second).select(np.array([2, 0]))
    assert_array_equal(view.shares(), shares[first][second][:, [2, 3]])


def test_slices_add_up_to_the_whole(table_and_shares):
    table, shares = table_and_shares
    assert len(table.slices(WIDE)) > 1
    assert_array_equal(table.gather(VoteTable.shares, WIDE), shares)
    y = CODES[:, 0]
    total = LabelledTable.of(table, y).total(lambda part: part.y @ part.table.shares()[:, 1], WIDE)
    assert_allclose(total, y @ shares[:, 1])


def test_the_vote_is_the_weighted_mean(table_and_shares):
    table, shares = table_and_shares
    weights = np.array([0.1, 0.2, 0.3, 0.4])
    assert_allclose(table.vote(weights), np.average(shares, axis=1, weights=weights))
