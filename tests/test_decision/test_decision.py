"""`decision`: against brute force, scikit-learn's metrics and finite differences."""

from functools import partial

import matplotlib.pyplot as plt
import numpy as np
import oracles
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn import metrics
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from voters import Logged, callers, pool

from mincq_multiclass import CoverageDisplay, MinCqMulticlassClassifier
from mincq_multiclass._decision.metrics import METRICS

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
Vote = partial(MinCqMulticlassClassifier, "precomputed", calibration="classwise")
PEERS = {
    "f1": metrics.f1_score,
    "f1_macro": partial(metrics.f1_score, average="macro"),
    "matthews_corrcoef": metrics.matthews_corrcoef,
    "quadratic_kappa": partial(metrics.cohen_kappa_score, weights="quadratic"),
}
LABELS = np.array(["a", "b", "c"])
COSTS = np.array([[0, 1, 4], [9, 0, 1], [2, 1, -1]])
VOTES, CODES = oracles.random_votes(0, 600, soft=True, skill=[0.4, 0.3, 0.3, 0.2])


def uneven(name, n):
    """Noisy views of a hidden grade, with one common class."""
    rng = np.random.default_rng(0)
    q = 2 if name == "f1" else 4
    y = rng.choice(q, n, p=softmax(-2.5 * (np.arange(q) > 0)))
    views = y[:, None] + rng.normal(0, 1.6, (n, 3))
    return softmax(-((views[..., None] - np.arange(q)) ** 2) / 5, axis=2), y


@pytest.mark.parametrize("name", PEERS)
def test_each_metric_and_its_gradient(name):
    q = 2 if name == "f1" else 4
    confusion = np.random.default_rng(0).random((q, q))

    def peer(matrix):
        return PEERS[name](*np.divmod(np.arange(q * q), q), sample_weight=matrix.ravel())

    steps = 1e-6 * np.eye(q * q).reshape(-1, q, q)
    differences = [(peer(confusion + step) - peer(confusion - step)) / 2e-6 for step in steps]
    value, gradient = METRICS[name](confusion)
    assert value == pytest.approx(peer(confusion))
    assert_allclose(gradient.ravel(), differences, atol=1e-7)


@pytest.mark.parametrize("calibration", ["temperature", "classwise"])
@pytest.mark.parametrize("scale", [1e-15, 1, 1e9])
@pytest.mark.parametrize("q", [2, 3])
def test_predict_has_the_least_expected_cost(q, scale, calibration):
    votes, y = oracles.random_votes(0, 200, q=q, soft=True)
    costs = scale * COSTS[:q, :q]
    vote = Vote(decision=costs, calibration=calibration).fit(votes, y)
    P = vote.predict_proba(votes)
    assert_array_equal(P, Vote(calibration=calibration).fit(votes, y).predict_proba(votes))
    expected = np.array([[sum(p * costs[:, c]) for c in range(q)] for p in P])
    assert_array_equal(vote.predict(votes), expected.argmin(axis=1))
    scores = expected[:, 0] - expected[:, 1] if q == 2 else -expected
    assert_allclose(vote.decision_function(votes), scores, atol=1e-12 * scale)
    assert_array_equal(vote.prune().predict(votes), vote.predict(votes))
    assert_array_equal(vote.set_params(decision=np.ones((q, q))).fit(votes, y).predict(votes), 0)


def test_a_frame_is_matched_by_label():
    frame = pd.DataFrame(COSTS, index=LABELS, columns=LABELS).iloc[[2, 0, 1], [1, 0, 2]]
    assert_array_equal(Vote(decision=frame).fit(VOTES, LABELS[CODES]).cost_matrix_, COSTS)
    assert Vote().fit(VOTES, CODES).cost_matrix_ is None


@pytest.mark.parametrize("name", PEERS)
def test_a_tuned_decision_beats_the_most_probable_class_on_fresh_rows(name):
    X, y = uneven(name, 6000)
    plain, tuned = (Vote(decision=d).fit(X[:3000], y[:3000]) for d in (None, name))
    before, after = (PEERS[name](y[3000:], vote.predict(X[3000:])) for vote in (plain, tuned))
    assert after > before + 0.01
    assert_array_equal(tuned.cost_matrix_.min(axis=1), 0)


@pytest.mark.parametrize("name", PEERS)
def test_sample_weights_count_as_repeated_rows(name):
    X, y = uneven(name, 300)
    counts = np.arange(300) % 3 + 2 * (y == 1)
    repeated = Vote(decision=name).fit(X.repeat(counts, axis=0), y.repeat(counts)).cost_matrix_
    assert_allclose(Vote(decision=name).fit(X, y, counts).cost_matrix_, repeated, atol=1e-9)


def test_in_a_search_no_voter_is_trained_again(data, tmp_path):
    (tmp_path / "log").mkdir()
    voters = [*pool(), ("log", Logged(tmp_path / "log"))]
    vote = MinCqMulticlassClassifier(voters, calibration="classwise", memory=tmp_path / "cache")
    grid = {"mincqmulticlassclassifier__decision": [None, "f1_macro", COSTS]}
    search = GridSearchCV(make_pipeline(StandardScaler(), vote), grid, cv=2, refit=False)
    assert len(set(search.fit(*data).cv_results_["mean_test_score"])) > 1
    assert len(callers(tmp_path / "log", "fit")) == 2 * 6


def test_certificates_and_plots_follow_predict():
    vote = Vote(decision=COSTS, calibration="temperature").fit(VOTES[:200], CODES[:200])
    X, y = VOTES[200:], CODES[200:]
    predicted = vote.predict(X)
    assert vote.certify(X, y).empirical_risk == pytest.approx(np.mean(predicted != y))
    assert vote.score(X, y) == np.mean(predicted == y)
    display = CoverageDisplay.from_estimator(vote, X, y, max_risk=0.3)
    decided = vote.predict_proba(X)[np.arange(400), predicted] > display.certificate.threshold
    assert 0 < decided.mean() == display.certificate.coverage < 1
    assert "probability of the predicted class" in str(display.certificate)
    assert display.risk[-1] == np.mean(predicted != y)
    assert "not for predict" in repr(vote.cbound_score(X, y))
    with pytest.raises(ValueError, match="with decision this model predicts otherwise"):
        vote.certify(X, y, method="cover")
    plt.close("all")


@pytest.mark.parametrize("name", ["f1_macro", "matthews_corrcoef", "quadratic_kappa"])
def test_classes_that_are_too_rare(name):
    y = np.where(np.arange(600) == 0, 2, CODES % 2)
    assert np.isfinite(Vote(decision=name).fit(VOTES, y).cost_matrix_).all()
    assert np.isfinite(Vote(decision=name).fit(VOTES, y, y < 2).cost_matrix_).all()
    with pytest.raises(ValueError, match="at least two classes"):
        Vote(decision=name, alpha=np.inf).fit(VOTES, y, y == 0)


@pytest.mark.parametrize("name", ["f1_macro", "matthews_corrcoef", "quadratic_kappa"])
def test_a_declared_class_with_no_row_is_predicted_where_all_voters_name_it(name):
    votes, y = oracles.random_votes(0, 90, skill=[0.9, 0.7, 0.6, 0.4])
    vote = Vote(decision=name, classes=range(3)).fit(votes[y < 2], y[y < 2])
    unanimous = np.arange(3)[:, None].repeat(4, axis=1)
    assert_array_equal(vote.predict(unanimous), range(3))


@pytest.mark.parametrize("labels", [["ill", "well"], [1, 2], [0, 1]])
def test_f1_is_that_of_the_class_that_is_named(labels):
    X, codes = uneven("f1", 2000)
    expected = Vote(decision="f1").fit(X, codes).predict(X) == 1
    y = np.array(labels)[1 - codes]  # the rare class now comes first
    rare, common = (Vote(decision={"f1": label}).fit(X[..., ::-1], y) for label in labels)
    assert_array_equal(rare.predict(X[..., ::-1]) == labels[0], expected)
    assert np.mean(common.predict(X[..., ::-1]) == labels[0]) < expected.mean()
    with pytest.raises(ValueError, match="'other', which is not among"):
        Vote(decision={"f1": "other"}).fit(X[..., ::-1], y)


@pytest.mark.parametrize("labels", [[0, 1], [-1, 1], [False, True], [1, 2], ["ill", "well"]])
def test_plain_f1_needs_labels_that_say_which_class_is_positive(labels):
    X, codes = uneven("f1", 300)
    y = np.array(labels)[codes]
    if labels[1] == 1:
        named = Vote(decision={"f1": labels[1]}).fit(X, y)
        assert_array_equal(Vote(decision="f1").fit(X, y).cost_matrix_, named.cost_matrix_)
    else:
        with pytest.raises(ValueError, match=r"positive class.*\{'f1': label\}"):
            Vote(decision="f1").fit(X, y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"decision": "f1_macro", "calibration": None}, "Set calibration="),
        ({"decision": COSTS, "class_weight": "balanced"}, "Leave class_weight out"),
        ({"decision": "auc"}, "one of"),
        ({"decision": "f1"}, "Use 'f1_macro'"),
        ({"decision": "quadratic_kappa"}, "numbers as labels"),
        ({"decision": COSTS[:2]}, r"each of the 3 classes.*\(2, 3\)"),
        ({"decision": 3}, "each of the 3 classes"),
        ({"decision": COSTS * np.nan}, "NaN"),
        ({"decision": pd.DataFrame(COSTS, LABELS, list("abz"))}, "columns.*'z'"),
        ({"decision": pd.DataFrame(COSTS, [1, 2, 3], LABELS)}, "rows.*matched by label"),
        ({"decision": pd.DataFrame(COSTS, columns=list("cab"))}, "Name both"),
    ],
)
def test_bad_settings(options, message):
    with pytest.raises(ValueError, match=message):
        Vote(**options).fit(VOTES, LABELS[CODES])


@pytest.mark.parametrize("name", PEERS)
@pytest.mark.parametrize("seed", range(3))
def test_a_temperature_on_class_balanced_voters_never_ends_below_the_plain_rule(name, seed):
    rng = np.random.default_rng(seed)
    y = (rng.random(6000) < 0.04).astype(int)
    views = 2.5 * y[:, None] + rng.normal(size=(6000, 1)) + rng.normal(0, 0.5, (6000, 3))
    X = 1 / (1 + np.exp(2.5 - 2 * views))  # as if the two classes were equally common
    plain, tuned = (
        Vote(decision=d, calibration="temperature").fit(X[:3000], y[:3000]) for d in (None, name)
    )
    for rows, gain in (slice(3000), 0), (slice(3000, None), 0.03):
        before, after = (PEERS[name](y[rows], vote.predict(X[rows])) for vote in (plain, tuned))
        assert after >= before + gain


@pytest.mark.parametrize("name", PEERS)
def test_no_rule_is_worse_than_the_plain_one_on_the_rows_of_fit(name):
    for seed in range(15):
        X, y = oracles.random_votes(seed, 40, q=2 if name == "f1" else 3, soft=True)
        plain, tuned = (Vote(decision=d, alpha=np.inf).fit(X, y).predict(X) for d in (None, name))
        assert PEERS[name](y, tuned) >= PEERS[name](y, plain) - 1e-12


@pytest.mark.parametrize("huge", [1e12, 1e30])
def test_a_cost_that_forbids_one_outcome_leaves_the_others_as_they_are(huge):
    costs = 1 - np.eye(3)
    costs[0, 2] = huge
    vote = Vote(decision=costs).fit(VOTES, CODES)
    expected = (vote.predict_proba(VOTES) @ costs).argmin(axis=1)
    assert set(expected) == {0, 1}
    assert_array_equal(vote.predict(VOTES), expected)
    assert_array_equal(vote.decision_function(VOTES).argmax(axis=1), expected)


@pytest.mark.parametrize("labels", [[1, 0], [True, False]])
def test_a_frame_that_names_one_side_in_another_order_is_refused(labels):
    votes, codes = oracles.random_votes(0, 100, q=2, soft=True)
    y, costs = codes.astype(type(labels[0])), np.array([[0, 5], [1, 0]])
    for side in "index", "columns":
        with pytest.raises(ValueError, match=r"only its rows or only its columns.*Name both"):
            Vote(decision=pd.DataFrame(costs, **{side: labels})).fit(votes, y)
    vote = Vote(decision=pd.DataFrame(costs, index=labels[::-1], columns=labels)).fit(votes, y)
    assert_array_equal(vote.cost_matrix_, costs[:, ::-1])
    Vote(decision=pd.DataFrame(costs, columns=labels[::-1])).fit(votes, y)
