"""Parameters that have a value for each voter or class are matched by name."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from stored_tables import ANSWERS, CODES, PETS, TRUTH, VOTES, stored

from mincq_multiclass import cbounds

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

COSTS = pd.DataFrame([[0, 1, 9], [4, 0, 1], [2, 7, 0]], index=PETS, columns=PETS)


def decide(costs, **options):
    vote = stored(calibration="temperature", decision=costs, **options).fit(ANSWERS, TRUTH)
    return vote.predict(ANSWERS)


def test_weights_in_a_series_are_matched():
    weights = pd.Series({"c": 5, "a": 3, "b": 2})
    assert_allclose(
        stored(weights=weights, alpha=np.inf).fit(ANSWERS, TRUTH).weights_, [0.3, 0.2, 0.5]
    )
    votes = pd.DataFrame(VOTES, columns=list("abc"))
    assert cbounds(votes, CODES, weights) == cbounds(votes, CODES, [3, 2, 5])


def test_weights_with_default_numbers_go_by_position():
    vote = stored(weights=pd.Series([5, 3, 2]), alpha=np.inf)
    X = ANSWERS.set_axis(["m2", "m0", "m1"], axis=1)
    assert_allclose(vote.fit(X, TRUTH).weights_, [0.5, 0.3, 0.2])


@pytest.mark.parametrize("index", [[1, 2, 0], ["a", "b", "other"], ["A", "B", "C"]])
def test_weights_with_other_names_are_refused(index):
    with pytest.raises(ValueError, match=r"matched by name.*weights.to_numpy\(\)"):
        stored(weights=pd.Series([5, 3, 2], index)).fit(ANSWERS, TRUTH)


def test_costs_are_matched_on_both_axes():
    shares = stored(calibration="temperature").fit(ANSWERS, TRUTH).predict_proba(ANSWERS)
    expected = PETS[(shares @ COSTS.to_numpy()).argmin(axis=1)]
    for costs in COSTS.iloc[[2, 0, 1], ::-1], COSTS.reset_index(drop=True), COSTS.to_numpy():
        assert_array_equal(decide(costs), expected)


def test_costs_that_name_one_axis_in_an_unsorted_order_are_refused():
    with pytest.raises(ValueError, match="Name both"):
        decide(COSTS.iloc[::-1, ::-1].reset_index(drop=True))


def test_costs_with_no_names_are_refused_beside_unsorted_classes():
    with pytest.raises(ValueError, match=r"decision has no names.*sorted order"):
        decide(COSTS.to_numpy(), classes=["eel", "cat", "dog"])
    assert_array_equal(decide(COSTS, classes=["eel", "cat", "dog"]), decide(COSTS))


def test_costs_with_other_names_are_refused():
    with pytest.raises(ValueError, match=r"matched by label.*'fox'"):
        decide(COSTS.rename(columns={"eel": "fox"}))
