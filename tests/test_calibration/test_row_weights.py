"""How much the weights of rows count in a calibration."""

import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose

from mincq_multiclass import MinCqMulticlassClassifier as Vote


def test_one_light_row_hardly_matters_to_calibration():
    votes, y = oracles.random_votes(0, 200, 12, 6)
    vote = Vote("precomputed", calibration="classwise")
    expected = vote.fit(votes[1:], y[1:]).predict_proba(votes)
    weight = np.r_[0.001, np.ones(199)]
    assert_allclose(vote.fit(votes, y, weight).predict_proba(votes), expected, atol=0.01)


@pytest.mark.parametrize("weight", [1e-9, 2.0, 1e6])
def test_equal_weights_count_as_one_row_each(weight):
    votes, y = oracles.random_votes(0)
    vote = Vote("precomputed", calibration="classwise")
    expected = vote.fit(votes, y).predict_proba(votes)
    assert_allclose(vote.fit(votes, y, weight).predict_proba(votes), expected, atol=1e-5)
