"""`classes=`, and the certificates where y may lack some classes."""

import warnings
from functools import partial

import numpy as np
import oracles
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import beta
from sklearn.frozen import FrozenEstimator
from sklearn.naive_bayes import GaussianNB
from voters import pool

from mincq_multiclass import MinCqMulticlassClassifier

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
Vote = partial(MinCqMulticlassClassifier, "precomputed")
calibrations = pytest.mark.parametrize("calibration", [None, "temperature", "classwise"])
METHODS = ["cover", "gaussian", "tandem", "cbound"]
EVEN = np.full(77, 1 / 77)
LONG_TAIL = np.r_[np.full(3, 0.75 / 3), np.full(500, 0.25 / 500)]


def jury(n, frequencies, seed, skill=(0.92, 0.85, 0.8)):
    rng = np.random.default_rng(seed)
    q = len(frequencies)
    y = rng.choice(q, n, p=frequencies)
    wrong = (y[:, None] + rng.integers(1, q, (n, 3))) % q
    return np.where(rng.random((n, 3)) < skill, y[:, None], wrong), y


@calibrations
def test_a_class_with_no_row_is_predicted(calibration):
    X, y = jury(100, EVEN, 0)
    X_new, y_new = jury(5000, EVEN, 1)
    vote = Vote(classes=range(77), calibration=calibration).fit(X, y)
    unseen = ~np.isin(y_new, y)
    assert_array_equal(vote.classes_, range(77))
    assert vote.score(X_new, y_new) > 0.9
    assert vote.score(X_new[unseen], y_new[unseen]) > 0.8


@calibrations
@pytest.mark.parametrize("classes", [["c", "a", "b"], {"a", "b", "c"}, pd.Series(list("abcab"))])
def test_y_may_hold_one_class(classes, calibration):
    X = pd.DataFrame({"judge": ["a"] * 9 + ["b"], "rule": ["c"] + ["a"] * 9})
    vote = Vote(classes=classes, calibration=calibration).fit(X, ["a"] * 10)
    assert vote.classes_.tolist() == ["a", "b", "c"]
    assert vote.predict_proba(X).shape == (10, 3)


def test_live_voters_get_a_column_for_each_class(data):
    X, y = data
    vote = MinCqMulticlassClassifier(pool(), voting="soft", classes=[7, 2, 1, 0]).fit(X, y)
    assert_array_equal(vote.predict_proba(X)[:, 3], 0)
    assert vote.score(X, y) > 0.6


@pytest.mark.parametrize(
    ("classes", "message"),
    [
        ([0, 1], r"y has the labels \[2\]"),
        (["a", "b"], r"y has the labels \[0, 1, 2\]"),
        ([0, 1, "2"], "only strings or only numbers"),
        ([0, 1, 2, None], "missing"),
        ([[0, 1, 2]], "flat list"),
        ([0, 0], "at least 2"),
        ("012", "list of labels"),
        (3, "list of labels"),
    ],
)
def test_bad_classes(classes, message):
    with pytest.raises(ValueError, match=message):
        Vote(classes=classes).fit(*oracles.random_votes(0))


def test_a_voter_with_another_label_is_refused(data):
    X, y = data
    model = GaussianNB().fit(X, y)
    with pytest.raises(ValueError, match=r"Voter 'nb' has the labels \[2\]"):
        MinCqMulticlassClassifier([("nb", FrozenEstimator(model))], classes=[0, 1]).fit(X, y % 2)
    with pytest.raises(ValueError, match=r"labels \[2\], which are not in classes"):
        Vote(classes=[0, 1]).fit({"nb": model.predict_proba(X)}, y % 2)


def test_unsorted_classes_refuse_what_is_read_by_position():
    shares, codes = oracles.random_votes(0, 200, soft=True)
    labels = np.array(["high", "low", "mid"])
    vote = Vote(classes=["low", "mid", "high"], calibration="temperature")
    named = {f"model{j}": pd.DataFrame(shares[:, j], columns=labels) for j in range(4)}
    expected = vote.fit(named, labels[codes]).predict_proba(named)
    with pytest.raises(ValueError, match=r"sorted order \['high', 'low', 'mid'\]"):
        vote.fit(shares, labels[codes])
    in_order = Vote(classes=labels, calibration="temperature").fit(shares, labels[codes])
    assert_allclose(in_order.predict_proba(shares), expected)
    with pytest.raises(ValueError, match="The matrix decision has no names"):
        vote.set_params(decision=1 - np.eye(3)).fit(named, labels[codes])
    vote.set_params(classes=labels).fit(shares, labels[codes])


def test_an_answer_that_is_no_label_points_to_classes():
    vote = Vote().fit(*jury(100, EVEN, 0))
    with pytest.raises(ValueError, match="every class listed in classes"):
        vote.predict(jury(100, EVEN, 1)[0])


@pytest.mark.parametrize("declared", [False, True])
@pytest.mark.parametrize("frequencies", [EVEN, LONG_TAIL], ids=["77 classes", "long tail"])
def test_no_method_fails_more_often_than_delta(frequencies, declared):
    warnings.simplefilter("ignore", UserWarning)
    votes, truth = jury(3000, frequencies, 0, skill=(0.98, 0.9, 0.9))
    failures = dict.fromkeys(METHODS, 0)
    for seed in range(1, 11):
        X, y = jury(100, frequencies, seed, skill=(0.98, 0.9, 0.9))
        vote = Vote(classes=range(len(frequencies)) if declared else None, calibration=None).fit(
            X, y
        )
        known_votes = np.where(np.isin(votes, vote.classes_), votes, np.nan)
        risk = np.mean(vote.predict(known_votes) != truth)
        for method in METHODS:
            # The best voter can be flawless on so few rows.
            certificate = vote.certify(X, y, method=method, assume_fresh=True)
            failures[method] += certificate.risk_bound < risk
    assert failures == dict.fromkeys(METHODS, 0)


@pytest.mark.parametrize("method", METHODS)
def test_the_allowance_equals_its_formula(method):
    X, y = oracles.random_votes(0, 600, 3, skill=[0.95] * 3)
    y[:2] = 3, 4
    declared = Vote(classes=range(5), calibration=None).fit(X, y)
    first, second = np.split(np.random.default_rng(0).permutation(y), 2)
    n_unseen = sum(label not in first for label in second)
    expected = declared.certify(X, y, method=method, delta=0.025).risk_bound
    expected += beta.ppf(0.975, n_unseen + 1, 300 - n_unseen)
    with pytest.warns(UserWarning, match="list every label in classes, or use method='holdout'"):
        certificate = Vote(calibration=None).fit(X, y).certify(X, y, method=method)
    assert (certificate.risk_bound, certificate.delta) == (pytest.approx(expected), 0.05)
    y[:6] = 3, 3, 3, 4, 4, 4
    assert Vote(calibration=None).fit(X, y).certify(X, y, method=method) == declared.fit(
        X, y
    ).certify(X, y, method=method)


def test_probabilities_fix_the_classes_themselves():
    shares, y = oracles.random_votes(0, 300, soft=True)
    y = np.where(np.arange(300) == 0, 2, y % 2)
    expected = Vote(classes=range(3)).fit(shares, y).certify(shares, y, method="cover")
    assert Vote().fit(shares, y).certify(shares, y, method="cover") == expected


def test_a_saved_model_of_stored_labels_has_its_classes_from_y():
    X, y = jury(100, EVEN, 0)
    warnings.simplefilter("ignore", UserWarning)
    vote = Vote(calibration=None).fit(X, y)
    state = vote.__getstate__() | {"_format": 3, "_label_names": None}
    for added in "classes", "_coding", "_classes_from_y":
        del state[added]
    old = Vote(calibration=None)
    old.__setstate__(state)
    expected = vote.certify(X, y, method="cover").risk_bound
    assert old.certify(X, y, method="cover").risk_bound == expected > 0.5
