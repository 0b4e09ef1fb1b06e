"""The fitted vote follows the public attributes, and a chunk cannot be misread."""

import numpy as np
import oracles
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.dummy import DummyClassifier
from voters import pool

from mincq_multiclass import MinCqMulticlassClassifier as Vote
from mincq_multiclass import MinCqMultiLabelClassifier


def test_predict_follows_changes_to_the_public_attributes(data, label_data):
    X, y = data
    vote = Vote(pool(), voting="soft").fit(X, y)
    vote.weights_[:] = [0, 1, 0]
    assert_allclose(vote.predict_proba(X), vote.estimators_[1].predict_proba(X))
    vote.estimators_[1] = DummyClassifier(strategy="constant", constant=2).fit(X, y)
    assert_array_equal(vote.predict(X), 2)
    del vote.estimators_[1]
    vote.weights_ = np.array([0, 1.0])
    assert_allclose(vote.predict_proba(X), vote.named_estimators_.tree.predict_proba(X))
    assert list(vote.prune().named_weights_) == ["tree"]

    stored = Vote("precomputed").fit(np.eye(3)[y][:, None], y)
    stored.classes_ = np.array(["a", "b", "c"])
    assert_array_equal(stored.predict(np.eye(3)[:, None]), ["a", "b", "c"])

    tagger = MinCqMultiLabelClassifier(pool()[1:]).fit(*label_data)
    tagger.thresholds_[0] = 1
    assert not tagger.predict(label_data[0])[:, 0].any()


@pytest.mark.parametrize("calibration", [None, "temperature", "classwise"])
def test_a_weight_that_is_set_to_zero_by_hand_is_followed(calibration):
    votes, y = oracles.random_votes(0, 900, soft=True, skill=[0.6] * 4)
    vote = Vote("precomputed", calibration=calibration).fit(votes[:300], y[:300])
    vote.weights_[1] = 0
    weights = vote.weights_ / vote.weights_.sum()
    X, y = votes[300:], y[300:]
    if calibration != "classwise":
        assert_array_equal(vote.predict(X), (weights @ X).argmax(axis=1))
        assert vote.certify(X, y, method="cover").risk_bound > 1 - vote.score(X, y)
    assert vote.certify(X, y, method="holdout").empirical_risk == np.mean(vote.predict(X) != y)
    X[::2, 2] = np.nan
    assert_allclose(vote.predict_proba(X).sum(axis=1), 1)
    assert_allclose(vote.prune().predict_proba(X), vote.predict_proba(X))


def test_weight_for_a_voter_of_prior_zero_leaves_only_the_holdout_certificate():
    votes, y = oracles.random_votes(0, 400, soft=True)
    vote = Vote("precomputed", weights=[0, 1, 1, 1], calibration="temperature")
    vote.fit(votes[:200], y[:200]).weights_ = np.array([2, 0, 0, 0])
    X, y = votes[200:], y[200:]
    risk = np.mean(X[:, 0].argmax(axis=1) != y)
    assert vote.certify(X, y, method="holdout").empirical_risk == risk
    with pytest.raises(ValueError, match="gives weight to another"):
        vote.certify(X, y, method="cover")
    vote.weights_[:] = 0
    with pytest.raises(ValueError, match="weights_ is all zero"):
        vote.predict(X)


def test_a_series_as_the_new_weights_is_matched_by_name(data):
    vote = Vote(pool(), voting="soft").fit(*data)
    vote.weights_ = pd.Series({"tree": 1, "lr": 0, "nb": 0})
    assert_allclose(vote.predict_proba(data[0]), vote.named_estimators_.tree.predict_proba(data[0]))
