"""Orders, weights and rare classes that must not mislead `fit`."""

import warnings

import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import make_classification
from sklearn.metrics import balanced_accuracy_score, f1_score
from sklearn.naive_bayes import GaussianNB
from voters import Logged, callers, pool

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


def test_one_light_row_hardly_matters_to_calibration():
    votes, y = oracles.random_votes(0, 200, 12, 6)
    vote = Vote("precomputed", calibration="classwise")
    expected = vote.fit(votes[1:], y[1:]).predict_proba(votes)
    weight = np.r_[0.001, np.ones(199)]
    assert_allclose(vote.fit(votes, y, weight).predict_proba(votes), expected, atol=0.01)


@pytest.mark.parametrize(("weight", "copies"), [(1e-9, 1), (2.0, 2), (1e6, 4)])
def test_equal_weights_count_as_one_to_four_rows(weight, copies):
    votes, y = oracles.random_votes(0)
    vote = Vote("precomputed", calibration="classwise")
    expected = vote.fit(votes.repeat(copies, axis=0), y.repeat(copies)).predict_proba(votes)
    assert_allclose(vote.fit(votes, y, weight).predict_proba(votes), expected, atol=1e-5)


@pytest.mark.filterwarnings("ignore:.*cv leaves too few of them")
@pytest.mark.parametrize("one_in", [3, 15, 300])
def test_balanced_holds_where_cv_tests_a_part_of_one_class(one_in):
    X, y = make_classification(9000, weights=[0.7], class_sep=0.6, random_state=0)
    later = np.arange(3000, 6000)
    tested = later[(y[later] == 0) | (later % one_in == 0)]
    vote = Vote([("nb", GaussianNB())], voting="soft", cv=[(np.arange(3000), tested)])
    vote.set_params(calibration="classwise", class_weight="balanced").fit(X[:6000], y[:6000])
    best = GaussianNB(priors=[0.5, 0.5]).fit(X[:6000], y[:6000])
    ours, theirs = (balanced_accuracy_score(y[6000:], m.predict(X[6000:])) for m in (vote, best))
    assert ours > theirs - 0.02


@pytest.mark.parametrize("calibration", [None, "temperature"])
def test_f1_thresholds_of_uncalibrated_votes_are_no_worse_than_a_half(calibration):
    rng = np.random.default_rng(0)
    Y = rng.random((4000, 4)) < 0.05
    votes = 1 / (1 + np.exp(1 - 1.5 * Y[:, None] - rng.normal(0, 0.8, (4000, 3, 4))))
    scores = []
    for threshold in 0.5, "f1_micro":
        vote = Tagger("precomputed", calibration=calibration, threshold=threshold)
        predicted = vote.fit(votes[:2000], Y[:2000]).predict(votes[2000:])
        scores.append(f1_score(Y[2000:], predicted, average="micro"))
    assert scores[1] >= scores[0] - 0.01 > 0.5


@pytest.mark.parametrize("multilabel", [False, True])
def test_temperature_keeps_the_narrowest_leads(multilabel):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=400)
    p = 0.5 + 1e-9 * (2 * y[:, None] - 1) * rng.uniform(0.5, 1, (400, 3))
    kind, X, y = (Tagger, p[..., None], y[:, None]) if multilabel else (Vote, p, y)
    vote = kind("precomputed", calibration="temperature", alpha=np.inf).fit(X, y)
    assert_array_equal(vote.predict(X), y)
    assert_array_equal(vote.decision_function(X) > 0, y)
    assert vote.certify(X, y, method="cover", assume_fresh=True).empirical_risk == 0


def test_class_weight_may_name_an_absent_class_if_it_names_the_others(data):
    expected = Vote(pool(), class_weight={0: 1, 1: 3, 2: 1}).fit(*data).weights_
    vote = Vote(pool(), class_weight={0: 1, 1: 3, 2: 1, 9: 50}).fit(*data)
    assert_array_equal(vote.weights_, expected)


@pytest.mark.parametrize("options", [{}, {"calibration": "temperature"}, {"alpha": np.inf}])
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
