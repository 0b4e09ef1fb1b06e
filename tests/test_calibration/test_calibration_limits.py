"""Calibration with very sure voters, with a voter that is down, and with many classes."""

import tracemalloc
import warnings
from functools import partial

import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, logit, softmax
from sklearn.metrics import log_loss

from mincq_multiclass import MinCqMulticlassClassifier as Vote
from mincq_multiclass import MinCqMultiLabelClassifier as Tagger
from mincq_multiclass._calibration import program, survey

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
calibrations = pytest.mark.parametrize("calibration", ["temperature", "classwise"])


def test_temperature_cools_a_very_sure_network():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (4000, 10))
    y = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    votes = softmax(3 * logits, axis=1)[:, None].astype(np.float32)
    vote = Vote("precomputed", calibration="temperature").fit(votes[:2000], y[:2000])
    best = log_loss(y[2000:], softmax(logits[2000:], axis=1))
    assert log_loss(y[2000:], vote.predict_proba(votes[2000:])) < 1.01 * best


@calibrations
@pytest.mark.parametrize("multilabel", [False, True])
def test_a_voter_that_is_down_takes_the_vote_of_the_others(calibration, multilabel):
    make = oracles.random_label_votes if multilabel else oracles.random_votes
    votes, y = make(0, 300, soft=True)
    vote = (Tagger if multilabel else Vote)("precomputed", calibration=calibration, alpha=0.1)
    gappy = votes.copy()
    gappy[:2, 0] = np.nan
    weights = vote.fit(gappy, y).weights_
    assert_allclose(vote.voter_results_["coverage"], [298 / 300, 1, 1, 1])
    gappy[:, 0], filled = np.nan, votes.copy()
    filled[:, 0] = weights[1:] @ votes[:, 1:] / weights[1:].sum()
    usual = (y.sum(axis=0) + 1) / 302 if multilabel else (np.bincount(y) + 1) / 303
    if calibration == "temperature":
        usual = np.full(3, 1 / 2 if multilabel else 1 / 3)
    to_scores, link = (logit, expit) if multilabel else (np.log, partial(softmax, axis=1))
    kept = (1 - (weights[0] + 1 / 4) / 2) ** vote.__getstate__()["_calibration"]["absences"][
        "gamma"
    ]
    shrunk = kept * to_scores(vote.predict_proba(filled)) + (1 - kept) * to_scores(usual)
    assert 0.5 < kept < 1
    assert_allclose(vote.predict_proba(gappy), link(shrunk))
    method = "cover" if calibration == "temperature" else "holdout"
    assert vote.certify(gappy[2:], y[2:], method=method)
    assert_allclose(vote.predict_proba(np.full((1, 4, 3), np.nan))[0], usual)


def test_under_temperature_a_voter_that_often_abstains_keeps_its_equal_shares():
    votes, y = oracles.random_votes(0, 300, soft=True)
    gappy = votes.copy()
    gappy[:3, 0], votes[:3, 0] = np.nan, 1 / 3
    vote = Vote("precomputed", calibration="temperature")
    assert_allclose(
        vote.fit(gappy, y).predict_proba(gappy), vote.fit(votes, y).predict_proba(votes)
    )
    assert (
        vote.set_params(alpha=np.inf, calibration=None).fit(gappy, y).voter_results_["coverage"][0]
        == 0.99
    )


def test_a_missing_model_does_not_flag_every_patient():
    rng = np.random.default_rng(0)
    y = rng.random(6000) < 0.02
    p = 1 / (1 + np.exp(6 - 5 * y[:, None] - rng.normal(0, 1.5, (6000, 3))))
    vote = Vote("precomputed", calibration="classwise").fit(p, y)
    p[:, vote.weights_.argmax()] = np.nan
    assert vote.predict(p).mean() < 0.04


@pytest.mark.parametrize("gaps", [0, 0.005, 0.2])
def test_hard_votes_give_the_temperature_of_their_shares(gaps):
    codes, y = oracles.random_votes(0, 600, 3, 8)
    missing = np.random.default_rng(1).random(codes.shape) < gaps
    shares = np.where(missing[..., None], np.nan, np.eye(8)[codes])
    vote = Vote("precomputed", calibration="temperature")
    expected = vote.fit(shares, y).predict_proba(shares)
    codes = np.ma.array(codes, mask=missing)
    assert_allclose(vote.fit(codes, y).predict_proba(codes), expected, atol=1e-6)


def test_the_sparse_loss_of_hard_votes_equals_the_dense_one(monkeypatch):
    monkeypatch.setattr(survey, "_MAX_CLASSES_TO_MIX", 0)
    codes, y = oracles.random_votes(0, 400, 3, 8)
    vote, weight = Vote("precomputed", calibration="classwise"), np.arange(400) % 3
    in_slots = vote.fit(codes, y, weight).predict_proba(codes)
    monkeypatch.setattr(program, "saves_room", lambda *_: False)
    expected = vote.fit(codes, y, weight).predict_proba(codes)
    assert 0 < np.abs(in_slots - expected).max() < 1e-5


@pytest.mark.parametrize("gaps", [0, 0.05])
def test_the_memory_of_temperature_on_hard_votes_does_not_grow_with_the_classes(gaps):
    peaks = []
    for n_classes in 200, 2000:
        codes, y = oracles.random_votes(0, 20_000, 5, n_classes)
        codes = np.where(np.random.default_rng(1).random(codes.shape) < gaps, np.nan, codes)
        tracemalloc.start()
        Vote("precomputed", calibration="temperature").fit(codes, y)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]


def test_the_rows_of_many_classes_are_recognised_in_either_form():
    warnings.filterwarnings("ignore", "On .* no voter with weight gives a vote")
    codes, y = oracles.random_votes(0, 1500, 3, 140, skill=[0.7] * 3)
    codes = np.where(np.arange(1500)[:, None] % 9 == 0, -1, codes)
    vote = Vote("precomputed").fit(np.ma.masked_less(codes, 0), y)
    with pytest.raises(ValueError, match="they are the rows of fit"):
        vote.certify(np.eye(140)[codes] * (codes >= 0)[..., None], y, method="holdout")


@calibrations
def test_stored_predictions_of_ids_are_refused(calibration):
    ids = np.arange(20_000)
    with pytest.raises(ValueError, match="ID column"):
        Vote("precomputed", calibration=calibration).fit(np.c_[ids, ids], ids)
    assert_allclose(
        Vote("precomputed", calibration=None).fit(np.c_[ids, ids], ids).weights_, [0.5, 0.5]
    )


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
