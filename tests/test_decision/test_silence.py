"""Rows on which no voter with weight votes."""

import warnings

import numpy as np
import pytest

from mincq_multiclass import MinCqMulticlassClassifier as Vote


@pytest.mark.parametrize(
    "options", [{"calibration": None}, {"calibration": "temperature"}, {"alpha": np.inf}]
)
@pytest.mark.parametrize(("rare", "given"), [("fraud", "fraud"), ("scam", "ok")])
def test_rows_without_a_vote_are_pointed_out(rare, given, options):
    rng = np.random.default_rng(0)
    y = np.where(rng.random(1000) < 0.1, rare, "ok")
    fires = rng.random((1000, 4)) < np.where(y == rare, 0.5, 0.01)[:, None]
    X = np.where(fires, rare, None)
    with pytest.warns(UserWarning, match=f"get the class '{given}'.*calibration='classwise'"):
        vote = Vote("precomputed", **options).fit(X, y)
    assert set(vote.predict(X[~fires.any(axis=1)])) == {given}
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert vote.set_params(calibration="classwise").fit(X, y).score(X, y) > 0.95
