"""`threshold` and `min_labels`, against brute force."""

import numpy as np
import oracles
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import accuracy_score, f1_score, hamming_loss
from voters import pool

from mincq_multiclass import MinCqMultiLabelClassifier as Vote


def best_f1(p, truth, weight):
    return max(f1_score(truth, p >= cut, sample_weight=weight) for cut in np.unique(p[p > 0]))


@pytest.mark.parametrize("calibration", [None, "temperature", "classwise"])
@pytest.mark.parametrize("soft", [False, True])
@pytest.mark.parametrize("rule", ["f1_macro", "f1_micro"])
def test_the_threshold_is_the_best_cut_or_half_the_best_f1(rule, soft, calibration):
    votes, Y = oracles.random_label_votes(0, 40, soft=soft, flips=[0.25, 0.3, 0.3, 0.35])
    Y[:, 2], weight = 0, np.random.default_rng(0).random(40)
    vote = Vote("precomputed", threshold=rule, calibration=calibration).fit(votes, Y, weight)
    p = vote.predict_proba(votes).round(11)
    if rule == "f1_macro":
        best = [best_f1(p[:, label], Y[:, label], weight) for label in (0, 1)]
    else:
        best = [best_f1(p.ravel(), Y.ravel(), weight.repeat(3))] * 2
    if calibration == "classwise":
        assert_allclose(vote.thresholds_, np.r_[best, 1] / 2)
    elif rule == "f1_macro":
        found = f1_score(Y[:, :2], vote.predict(votes)[:, :2], average=None, sample_weight=weight)
        assert_allclose(found, best)
    else:
        flags = (p > vote.thresholds_[0]).ravel()
        assert f1_score(Y.ravel(), flags, sample_weight=weight.repeat(3)) == pytest.approx(best[0])
    assert_array_equal(vote.predict(votes), p > vote.thresholds_)


@pytest.mark.parametrize("threshold", [0.3, [0.2, 0.5, 0.9], 1, 0])
@pytest.mark.parametrize("min_labels", [0, 1, 2, 3])
def test_every_output_agrees_with_predict(threshold, min_labels):
    votes, Y = oracles.random_label_votes(0, 200, soft=True)
    vote = Vote("precomputed", threshold=threshold, min_labels=min_labels)
    vote.fit(votes[:100], Y[:100])
    votes, Y = votes[100:], Y[100:]
    p = vote.predict_proba(votes)
    expected = p > threshold
    for row, shares in zip(expected, p, strict=True):
        while row.sum() < min_labels:
            row[np.where(row, -1, shares).argmax()] = True
    assert_array_equal(vote.predict(votes), expected)
    assert_array_equal(vote.decision_function(votes) > 0, expected)
    assert vote.score(votes, Y) == accuracy_score(Y, expected)
    certificate = vote.certify(votes, Y)
    assert certificate.method == "holdout"
    assert certificate.empirical_risk == pytest.approx(hamming_loss(Y, expected))
    bounds = vote.cbound_score(votes, Y)
    assert bounds.as_dict() == pytest.approx(oracles.multilabel_bounds(p, Y))
    assert "for the threshold 1/2" in repr(bounds)
    with pytest.raises(ValueError, match="Use method='holdout'"):
        vote.certify(votes, Y, method="cover")


def test_thresholds_in_a_series_are_matched_by_name():
    votes, Y = oracles.random_label_votes(0)
    vote = Vote("precomputed", threshold=pd.Series({"c": 0.3, "a": 0.1, "b": 0.2}))
    vote.fit(votes, pd.DataFrame(Y, columns=list("abc")))
    assert_array_equal(vote.thresholds_, [0.1, 0.2, 0.3])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": 1.5}, r"lie in \[0, 1\]"),
        ({"threshold": np.nan}, r"lie in \[0, 1\]"),
        ({"threshold": [0.5, 0.5]}, "each of the 4 labels"),
        ({"threshold": "f1"}, "'f1_macro' or 'f1_micro'"),
        ({"threshold": None}, "threshold must be"),
        ({"min_labels": 5}, "from 0 to the 4 labels"),
        ({"min_labels": 0.5}, "min_labels must be an integer"),
    ],
)
def test_bad_settings(label_data, options, message):
    with pytest.raises(ValueError, match=message):
        Vote(pool(), **options).fit(*label_data)


@pytest.mark.parametrize("calibration", [None, "temperature"])
def test_f1_thresholds_of_uncalibrated_votes_are_no_worse_than_a_half(calibration):
    rng = np.random.default_rng(0)
    Y = rng.random((4000, 4)) < 0.05
    votes = 1 / (1 + np.exp(1 - 1.5 * Y[:, None] - rng.normal(0, 0.8, (4000, 3, 4))))
    scores = []
    for threshold in 0.5, "f1_micro":
        vote = Vote("precomputed", calibration=calibration, threshold=threshold)
        predicted = vote.fit(votes[:2000], Y[:2000]).predict(votes[2000:])
        scores.append(f1_score(Y[2000:], predicted, average="micro"))
    assert scores[1] >= scores[0] - 0.01 > 0.5
