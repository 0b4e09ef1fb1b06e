"""Classwise calibration of hard votes and of gaps, and voters that are down or join late."""

import pickle
from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import oracles
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnxruntime import InferenceSession
from scipy.special import expit
from scipy.stats import rankdata
from sklearn.metrics import f1_score

from mincq_multiclass import (
    CascadeClassifier,
    MinCqAnswerEnsemble,
    MinCqMulticlassClassifier,
    MinCqMultiLabelClassifier,
    WeightsDisplay,
    export_onnx,
)
from mincq_multiclass._calibration import program
from mincq_multiclass._decision import rule_learner
from mincq_multiclass._weights import moments

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
Vote = partial(MinCqMulticlassClassifier, "precomputed", calibration="classwise")


def judges(n, k, skill, positive, seed=0):
    """Independent judges of two classes."""
    rng = np.random.default_rng(seed)
    y = (rng.random(n) < positive).astype(int)
    return np.where(rng.random((n, k)) < skill, y[:, None], 1 - y[:, None]).astype(float), y


def with_gaps(votes, share, seed=1):
    gaps = np.random.default_rng(seed).random(votes.shape[:2]) < share
    return np.where(gaps if votes.ndim == 2 else gaps[..., None], np.nan, votes)


@pytest.mark.parametrize("kind", ["hard", "soft", "mixed"])
@pytest.mark.parametrize(("k", "weights"), [(3, "counts"), (4, "any"), (14, None)])
def test_gaps_equal_cvxpy(kind, k, weights):
    shares, y = oracles.random_votes(0, 80, k, soft=True)
    n_hard = {"hard": k, "soft": 0, "mixed": 2}[kind]
    shares[:, :n_hard] = np.eye(3)[shares[:, :n_hard].argmax(axis=2)]
    shares = with_gaps(shares, 0.3)
    X = {f"v{j}": shares[:, j] @ range(3) if j < n_hard else shares[:, j] for j in range(k)}
    weight = {"counts": 1 + np.arange(80) % 3, "any": np.linspace(0.1, 1, 80)}.get(weights)
    vote = Vote().fit(X, y, weight)
    expected = oracles.calibrated(shares, y, vote.weights_, True, weight, weights == "counts")
    assert_allclose(vote.predict_proba(X), expected, atol=3e-4)


def test_a_sparse_crowd_finds_its_rare_class():
    scores = []
    for seed in range(8):
        X, y = judges(3150, 120, 0.85, 0.12, seed)
        X[np.random.default_rng([1, seed]).random(X.shape).argsort(axis=1) >= 3] = np.nan
        scores.append(f1_score(y[150:], Vote().fit(X[:150], y[:150]).predict(X[150:])))
    assert np.mean(scores) > 0.65


def busy_crowd(n_workers, seed):
    """Three answers a row, from workers whose activity falls as 1 / rank."""
    X, y = crowd(n_workers, n_workers, seed)
    waits = np.random.default_rng(seed + 100).exponential(np.arange(1, n_workers + 1), X.shape)
    return np.where(rankdata(waits, axis=1) <= 3, X, np.nan), y


def crowd(n_workers, per_row, seed, n=1200):
    """Workers of unlike skill, of whom a few answer each row."""
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=n)
    knows = rng.random((n, n_workers)) < rng.uniform(0.3, 0.9, n_workers)
    X = np.where(knows, y[:, None], rng.integers(3, size=knows.shape))
    return np.where(rng.random(X.shape).argsort(axis=1) < per_row, X, np.nan), y


@pytest.mark.parametrize(
    ("n_workers", "per_row", "n_labels"), [(30, 3, 50), (300, 3, 100), (1000, 5, 200)]
)
def test_workers_with_few_labelled_votes_keep_up_with_the_commonest_answer(
    n_workers, per_row, n_labels
):
    gains = []
    overconfidence = []
    for seed in range(5):
        X, y = crowd(n_workers, per_row, seed)
        vote = Vote().fit(X[:n_labels], y[:n_labels])
        X, y = X[200:], y[200:]
        commonest = (X[..., None] == np.arange(3)).sum(axis=1).argmax(axis=1)
        gains.append(vote.score(X, y) - np.mean(commonest == y))
        overconfidence.append(vote.predict_confidence(X).mean() - vote.score(X, y))
    assert np.mean(gains) > -0.03
    assert np.mean(overconfidence) < 0.06


@pytest.mark.parametrize("estimator", [Vote, MinCqAnswerEnsemble])
@pytest.mark.parametrize("n_labels", [50, 200])
def test_a_few_busy_workers_win_no_trust_for_the_others(estimator, n_labels):
    gains = []
    for seed in range(3):
        X, y = busy_crowd(600, seed)
        vote = estimator().fit(X[:n_labels], y[:n_labels])
        X, y = X[200:], y[200:]
        commonest = (X[..., None] == np.arange(3)).sum(axis=1).argmax(axis=1)
        gains.append(vote.score(X, y) - np.mean(commonest == y))
    assert np.mean(gains) > -0.03


@pytest.mark.parametrize("estimator", [Vote, MinCqAnswerEnsemble])
def test_a_column_that_fit_never_saw_never_votes(estimator):
    X, y = crowd(12, 3, seed=0, n=100)
    table = pd.DataFrame(X).add_prefix("worker ")
    rows = [row.dropna().to_dict() for _, row in table.iterrows()]
    vote = estimator().fit(rows, y)
    with pytest.raises(ValueError, match=r"columns \['new'\].*pass a LongTable"):
        vote.predict(table.assign(new=1))
    jury = table.fillna(0)
    vote = estimator().fit(jury, y)
    assert vote.predict(jury.assign(question="Why?")).tolist() == vote.predict(jury).tolist()


@pytest.mark.parametrize("estimator", [Vote, MinCqAnswerEnsemble])
def test_a_new_worker_in_row_dicts_counts_as_one_with_an_empty_column(estimator):
    X, y = crowd(12, 3, seed=0, n=100)
    table = pd.DataFrame(X).add_prefix("worker ")
    rows = [row.dropna().to_dict() for _, row in table.iterrows()]
    later = [row | {"new": 1} for row in rows]
    vote = estimator().fit(rows, y)
    expected = estimator().fit(table.assign(new=None), y).predict(table.assign(new=1))
    assert vote.predict(later).tolist() == expected.tolist() != vote.predict(rows).tolist()
    assert vote.predict([{"new": 1}, {"new": 2}]).tolist() == [1, 2]


def test_a_sparse_crowd_equals_cvxpy():
    X, y = crowd(12, 3, seed=0, n=40)
    shares = np.where(np.isnan(X)[..., None], np.nan, X[..., None] == np.arange(3))
    vote = Vote().fit(X, y)
    expected = oracles.calibrated(shares, y, vote.weights_, classwise=True)
    assert_allclose(vote.predict_proba(X), expected, atol=3e-4)


def test_only_the_automatic_alpha_of_a_classwise_crowd_is_raised():
    X, y = crowd(20, 3, seed=0, n=60)
    votes = np.isfinite(X).sum(axis=0)
    other_votes = np.mean(votes - 1)
    vote = Vote().fit(X, y)
    assert vote.alpha_ == pytest.approx((15 / other_votes) ** 2 / 20)
    assert_allclose(vote.weights_, Vote(calibration=None, alpha=vote.alpha_).fit(X, y).weights_)
    assert Vote(alpha=0.001).fit(X, y).alpha_ == 0.001
    assert Vote(calibration="temperature").fit(X, y).alpha_ <= 0.002
    assert Vote().fit(*crowd(20, 15, seed=0, n=60)).alpha_ <= 0.002
    counts = np.arange(60) % 3
    repeated = Vote().fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert Vote().fit(X, y, counts).alpha_ == pytest.approx(repeated.alpha_)


def test_judges_that_are_down_leave_what_bayes_would_say():
    X, y = judges(4000, 4, 0.8, 0.67)
    vote = Vote().fit(X, y)
    nobody, one_no = vote.predict_proba([[None] * 4, [None, 0, None, None]])[:, 1]
    assert nobody == pytest.approx((y.sum() + 1) / 4002)
    assert one_no == pytest.approx(0.34, abs=0.05)


def test_a_voter_that_abstains_a_little_more_often_makes_no_cliff():
    rng = np.random.default_rng(0)
    y = rng.random(8000) < 0.02
    p = expit(5 * y[:, None] - 6 + rng.normal(0, 1.5, (8000, 4)))
    later = np.where([True, True, False, False], np.nan, p)
    flagged = [Vote().fit(with_gaps(p, share), y).predict(later).mean() for share in (0.005, 0.012)]
    assert_allclose(flagged, 0.015, atol=0.01)


def test_a_temperature_keeps_the_plain_decision_in_an_outage():
    X, y = oracles.random_votes(0, 600, 6, soft=True)
    plain, vote = (Vote(calibration=c).fit(X, y) for c in (None, "temperature"))
    later = with_gaps(X, 0.6)
    assert_array_equal(vote.predict(later), plain.predict(later))
    assert_array_equal(vote.predict_proba(later).argmax(axis=1), plain.predict(later))


@pytest.mark.parametrize("calibration", ["temperature", "classwise"])
def test_outages_depend_on_no_order_and_leave_other_rows_alone(calibration):
    codes, y = oracles.random_votes(0, 300, 5)
    X = pd.DataFrame(codes, columns=list("abcde"))
    later = pd.DataFrame(with_gaps(codes, 0.2), columns=X.columns)
    vote = Vote(calibration=calibration, alpha=0.1).fit(X, y)
    found = vote.predict_proba(later)
    complete = later.notna().all(axis=1)
    assert_allclose(found[complete], vote.predict_proba(X[complete]), atol=1e-14)
    assert_allclose(vote.fit(X[list("dbeac")], y).predict_proba(later), found, atol=1e-6)


def test_the_decision_is_tuned_on_evidence_that_leaves_each_row_out(monkeypatch):
    seen = []

    def spy(name, probabilities, y, weight, positive_class):
        seen.append(np.mean(probabilities.argmax(axis=1) != y))
        return 1 - np.eye(12)

    monkeypatch.setattr(rule_learner, "costs_for_metric", spy)
    rng = np.random.default_rng(0)
    y = rng.integers(12, size=3200)
    X = (
        np.where(rng.random((3200, 10)) < 0.25, y[:, None] + 1, rng.integers(12, size=(3200, 10)))
        % 12
    )
    vote = Vote(decision="f1_macro", alpha=np.inf).fit(X[:200], y[:200])
    assert 1 - vote.score(X[:200], y[:200]) < seen[0] - 0.1


@pytest.fixture
def late():
    codes, y = oracles.random_votes(0, 1300, 6, skill=[0.5] * 6)
    X = pd.DataFrame(with_gaps(codes, 0.3), columns=[f"worker{j}" for j in range(6)])
    X.loc[:299, ["worker0", "worker4"]] = np.nan
    return X, y


def test_a_voter_that_joins_late_counts_and_may_be_absent(late):
    X, y = late
    vote = Vote().fit(X[:300], y[:300])
    early = X.drop(columns=["worker0", "worker4"])
    assert vote.named_weights_["worker0"] == 0
    assert vote.score(X[300:], y[300:]) > vote.score(early[300:], y[300:]) + 0.02
    assert_allclose(
        vote.predict_proba(early), Vote().fit(early[:300], y[:300]).predict_proba(early)
    )
    for twin in vote.prune(), pickle.loads(pickle.dumps(vote)):
        assert_array_equal(twin.predict_proba(X), vote.predict_proba(X))
    assert (WeightsDisplay.from_estimator(vote, by_class=True).trust[0] > 0).all()
    plt.close("all")
    costs = dict.fromkeys(early, 1)
    cascade = CascadeClassifier(vote, costs=costs | {"worker1": 3}, max_disagreement=0.05)
    assert cascade.fit(X[300:]).costs_["worker0"] == 3


@pytest.mark.parametrize("options", [{"weights": [0, 1, 1, 1, 0, 1]}, {"max_voters": 4}])
def test_a_late_voter_that_was_left_out_stays_out(late, options):
    X, y = late
    vote = Vote(**options).fit(X[:300], y[:300])
    assert_array_equal(vote.predict_proba(X), vote.predict_proba(X.assign(worker0=1, worker4=2)))


@pytest.mark.parametrize("calibration", ["temperature", "classwise"])
@pytest.mark.parametrize("kind", ["hard", "soft", "labels"])
def test_the_graph_follows_gaps_outages_and_late_voters(kind, calibration):
    if kind == "labels":
        X, y = oracles.random_label_votes(0, 300, 5, soft=True)
        vote = MinCqMultiLabelClassifier("precomputed", calibration=calibration)
    else:
        X, y = oracles.random_votes(0, 300, 5, soft=kind == "soft", skill=[0.5] * 5)
        X = oracles.as_shares(X, 3)
        vote = Vote(calibration=calibration, class_weight={0: 2})
    seen = np.concatenate([X[:, :2], with_gaps(X[:, 2:4], 0.3), X[:, 4:] * np.nan], axis=1)
    later = with_gaps(X, 0.5, seed=2).astype(np.float32)
    session = InferenceSession(export_onnx(vote.fit(seen, y), later).SerializeToString())
    labels, probabilities = session.run(None, {"X": later})
    assert_allclose(probabilities, vote.predict_proba(later), atol=1e-6)
    assert_array_equal(labels, vote.predict(later))


@pytest.mark.parametrize("weighted", [False, True])
def test_the_shortcuts_for_a_large_crowd_change_nothing(weighted, monkeypatch):
    X, y = judges(3000, 250, 0.8, 0.3)
    X, weight = with_gaps(X, 0.98), 1 + np.arange(3000) % 2 if weighted else None
    quick = Vote().fit(X, y, weight)
    monkeypatch.setattr(moments, "_MANY_VOTERS", np.inf)
    monkeypatch.setattr(program, "_SPARSE_SHARE", 0)
    plain = Vote().fit(X, y, weight)
    assert_allclose(quick.weights_, plain.weights_, atol=1e-9)
    assert np.abs(quick.predict_proba(X) - plain.predict_proba(X)).mean() < 1e-3


@pytest.mark.parametrize("calibration", ["temperature", "classwise"])
def test_whole_weights_are_repeated_rows_in_an_outage_too(calibration):
    X, y = oracles.random_votes(0, 200, 5)
    counts, later = np.arange(200) % 4, with_gaps(X, 0.5)
    repeated = Vote(calibration=calibration).fit(X.repeat(counts, axis=0), y.repeat(counts))
    weighted = Vote(calibration=calibration).fit(X, y, counts)
    assert_allclose(weighted.predict_proba(later), repeated.predict_proba(later), atol=1e-6)


def test_an_item_that_no_rule_fires_on_can_be_served_alone():
    X, y = judges(300, 3, 0.8, 0.3)
    table = pd.DataFrame(with_gaps(X, 0.5), columns=["a", "b", "c"])
    vote = Vote().fit(table.assign(blank=""), y)
    assert_allclose(vote.predict_proba([{}]), vote.predict_proba([{}, {"a": 1}])[:1])


@pytest.mark.parametrize("place", [0, 12])
def test_the_rows_of_fit_are_known_after_a_late_voter_has_answered_them(place):
    codes, y = oracles.random_votes(0, 200, 13, q=6, skill=[0.3] * 13)
    before = np.where(np.arange(13) == place, np.nan, codes)
    vote = Vote(classes=range(6)).fit(before, y)
    with pytest.raises(ValueError, match="fit has seen many"):
        vote.certify(codes[::-1], y[::-1])
    with pytest.raises(ValueError, match="they are the rows of fit"):
        vote.certify(codes, y, method="holdout")
