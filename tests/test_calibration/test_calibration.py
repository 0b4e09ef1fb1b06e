"""Calibration and class weights: against cvxpy, and one story in every output."""

import matplotlib.pyplot as plt
import numpy as np
import oracles
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import log_loss, recall_score
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.utils.class_weight import compute_sample_weight
from voters import Logged, callers, pool

from mincq_multiclass import (
    MarginDisplay,
    MinCqMultiLabelClassifier,
    WeightsDisplay,
    cbound_scorer,
    learn_weights,
)
from mincq_multiclass import MinCqMulticlassClassifier as Vote
from mincq_multiclass._calibration import preconditioner, program, solver

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
calibrations = pytest.mark.parametrize("calibration", ["temperature", "classwise"])


def case(multilabel, soft, n=120, k=4):
    """An unfitted vote, its votes, the same as shares, and y."""
    if multilabel:
        votes, y = oracles.random_label_votes(0, n, k, soft=soft)
        return MinCqMultiLabelClassifier("precomputed"), votes, votes.astype(float), y
    votes, y = oracles.random_votes(0, n, k, soft=soft)
    return Vote("precomputed"), votes, oracles.as_shares(votes, 3), y


@calibrations
@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.parametrize("soft", [False, True])
@pytest.mark.parametrize(("k", "weighted"), [(3, True), (12, False)])
def test_equals_cvxpy(calibration, multilabel, soft, k, weighted):
    vote, votes, shares, y = case(multilabel, soft, k=k)
    weight = np.random.default_rng(0).random(len(y)) if weighted else None
    vote.set_params(calibration=calibration).fit(votes, y, weight)
    assert_allclose(vote.weights_, learn_weights(votes, y, sample_weight=weight).weights)
    expected = oracles.calibrated(shares, y, vote.weights_, calibration == "classwise", weight)
    assert np.abs(expected - vote.weights_ @ shares).max() > 0.05
    assert_allclose(vote.predict_proba(votes), expected, atol=3e-4)


@pytest.mark.parametrize("multilabel", [False, True])
@pytest.mark.parametrize("soft", [False, True])
@pytest.mark.parametrize("hessians", ["whole", "diagonal"])
def test_large_programs_in_float32_reach_the_same_solution(multilabel, soft, hessians, monkeypatch):
    vote, votes, _, y = case(multilabel, soft, 12_000, 8)
    vote.set_params(calibration="classwise")
    if hessians == "diagonal":
        monkeypatch.setattr(preconditioner, "_MAX_HESSIAN_CELLS", 0)
    rough = vote.fit(votes, y).predict_proba(votes)
    monkeypatch.undo()
    monkeypatch.setattr(program, "_MANY_CELLS", np.inf)
    assert 0 < np.abs(rough - vote.fit(votes, y).predict_proba(votes)).mean() < 1e-3


def test_a_warning_if_it_does_not_converge(monkeypatch):
    vote, votes, _, y = case(False, True)
    monkeypatch.setattr(solver, "_MAX_STEPS", 1)
    with pytest.warns(ConvergenceWarning, match="calibration did not converge"):
        vote.set_params(calibration="classwise").fit(votes, y)


def test_over_200_classes():
    votes, y = oracles.random_votes(0, 3000, 3, 250, skill=[0.7, 0.6, 0.5])
    plain, vote = (
        Vote("precomputed", calibration=c).fit(votes[:2500], y[:2500]) for c in (None, "classwise")
    )
    before, after = (
        log_loss(y[2500:], v.predict_proba(votes[2500:]), labels=range(250)) for v in (plain, vote)
    )
    assert after < before / 2


@calibrations
@pytest.mark.parametrize("alpha", ["auto", np.inf])
def test_it_uses_the_out_of_fold_votes_and_trains_no_voter_again(
    data, calibration, alpha, tmp_path
):
    X, y = data
    voters = [*pool(), ("log", Logged(tmp_path, 0.1))]
    vote = Vote(voters, voting="soft", calibration=calibration, alpha=alpha).fit(X, y)
    assert len(callers(tmp_path, "fit")) == 6
    votes = np.stack([cross_val_predict(m, X, y, method="predict_proba") for _, m in voters], 1)
    stored = Vote("precomputed", calibration=calibration, alpha=alpha).fit(votes, y)
    expected = stored.predict_proba(vote.transform(X).reshape(240, 4, 3))
    assert_allclose(vote.predict_proba(X), expected, atol=1e-6)


@pytest.mark.parametrize("voting", ["hard", "soft"])
def test_temperature_keeps_the_prediction_with_its_ties(data, voting):
    plain, vote = (
        Vote(pool(), voting=voting, alpha=np.inf, calibration=c).fit(*data)
        for c in (None, "temperature")
    )
    X = np.random.default_rng(0).normal(scale=3, size=(2000, 6))
    assert_array_equal(vote.predict(X), plain.predict(X))


def test_temperature_keeps_the_prediction_of_useless_voters():
    votes, y = oracles.random_votes(0, soft=True, skill=[1] * 4)
    vote = Vote("precomputed", calibration="temperature", alpha=np.inf)
    named = {f"x{j}": pd.DataFrame(votes[:, j], columns=["0", "1", "2"]) for j in range(4)}
    vote.fit(named, (y + 1) % 3)
    assert_array_equal(vote.predict(votes), votes.sum(axis=1).argmax(axis=1))


@calibrations
def test_which_voters_are_called(data, calibration, tmp_path):
    (X, y), folders = data, [tmp_path / name for name in ("poor", "no prior")]
    for folder in folders:
        folder.mkdir()
    voters = [(f.name, FrozenEstimator(Logged(f).fit(X[:10], y[:10]))) for f in folders]
    vote = Vote([*voters, *pool()], voting="soft", weights=[1, 0, 1, 1, 1], alpha=0)
    vote.set_params(calibration=calibration).fit(X, y)
    assert vote.weights_[0] == 0
    before = len(callers(folders[0], "vote"))
    vote.predict(X)
    assert len(callers(folders[0], "vote")) - before == (calibration == "classwise")
    assert callers(folders[1], "vote") == []


def test_classwise_learns_whom_to_trust_on_each_class():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=3000)
    # Voter j says j exactly where that is true, and otherwise guesses among the other classes.
    guesses = (np.arange(3) + rng.integers(1, 3, size=(3000, 3))) % 3
    votes = np.where(y[:, None] == np.arange(3), y[:, None], guesses)
    plain, vote = (Vote("precomputed", calibration=c).fit(votes, y) for c in (None, "classwise"))
    assert plain.score(votes, y) < 0.9
    assert vote.score(votes, y) == 1
    display = WeightsDisplay.from_estimator(vote, by_class=True)
    assert_array_equal(display.trust.argmax(axis=0), [0, 1, 2])
    rows = [int(label.get_text()[1]) for label in display.ax_.get_yticklabels()]
    assert_array_equal(display.image_.get_array(), display.trust[rows])
    with pytest.raises(ValueError, match="needs a model fitted with calibration='classwise'"):
        WeightsDisplay.from_estimator(plain, by_class=True)
    plt.close("all")


@calibrations
@pytest.mark.parametrize("q", [2, 3])
def test_every_output_follows_from_the_probabilities(data, calibration, q):
    X, y = data[0], data[1] % q
    vote = Vote(pool(), voting="soft", calibration=calibration, class_weight={0: 4})
    vote.fit(X[:140], y[:140])
    X, y = X[140:], y[140:]
    shares, scores = vote.predict_proba(X), vote.decision_function(X)
    assert_array_equal(vote.predict(X), shares.argmax(axis=1))
    assert_array_equal(vote.predict(X), scores > 0 if q == 2 else scores.argmax(axis=1))
    bounds = oracles.multiclass_bounds(shares, y)
    assert vote.cbound_score(X, y).as_dict() == pytest.approx(bounds)
    assert cbound_scorer(vote, X, y) == pytest.approx(-bounds["best"])
    assert_allclose(MarginDisplay.from_estimator(vote, X, y).margins, oracles.margins(shares, y))
    assert vote.certify(X, y).empirical_risk == pytest.approx(1 - vote.score(X, y))
    assert vote.score(X, y) == np.mean(vote.predict(X) == y)
    for method in "cover", "gaussian", "tandem", "cbound":
        with pytest.raises(ValueError, match=r"predicts otherwise\. Use method='holdout'"):
            vote.certify(X, y, method=method)
    plt.close("all")


@calibrations
def test_without_folds_the_vote_stays_uncalibrated(data, calibration):
    X, y = data[0][:12], np.arange(12) % 3
    with pytest.warns(UserWarning, match="uncalibrated.*under 20 rows"):
        vote = Vote(pool(), calibration=calibration).fit(X, y)
    assert_array_equal(vote.predict_proba(X), Vote(pool(), alpha=np.inf).fit(X, y).predict_proba(X))


@pytest.mark.parametrize("class_weight", ["balanced", {"b": 5, "c": 0.5}])
def test_class_weight_weights_the_rows_and_then_the_probabilities(class_weight):
    votes, codes = oracles.random_votes(0, 200, soft=True)
    keep = (codes != 1) | (np.arange(200) < 50)
    votes, codes, y = votes[keep], codes[keep], np.array(["a", "b", "c"])[codes[keep]]
    weight = compute_sample_weight(class_weight, y)
    vote = Vote("precomputed", class_weight=class_weight).fit(votes, y)
    assert_allclose(vote.weights_, learn_weights(votes, codes, sample_weight=weight).weights)
    assert_allclose(vote.predict_proba(votes), vote.weights_ @ votes)
    costs = [weight[codes == c][0] for c in range(3)]
    expected = oracles.calibrated(votes, codes, vote.weights_, classwise=True) * costs
    vote.set_params(calibration="classwise").fit(votes, y)
    assert_allclose(vote.predict_proba(votes), expected / expected.sum(axis=1)[:, None], atol=1e-3)


def test_balanced_weights_find_a_rare_class_and_never_reach_the_voters():
    X, y = make_classification(4000, weights=[0.95], class_sep=0.6, random_state=0)
    plain = Vote(pool(), voting="soft").fit(X[:2000], y[:2000])
    vote = Vote(pool(), voting="soft", calibration="classwise", class_weight="balanced")
    vote.fit(X[:2000], y[:2000])
    before, after = (recall_score(y[2000:], v.predict(X[2000:])) for v in (plain, vote))
    assert after > before + 0.25
    bayes = GaussianNB().fit(X[:2000], y[:2000])
    assert_array_equal(vote.named_estimators_.nb.class_prior_, bayes.class_prior_)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"calibration": "isotonic"}, "calibration must be"),
        ({"calibration": True}, "calibration must be"),
        ({"class_weight": {7: 2}}, r"names \[7\], which are not among the classes"),
        ({"class_weight": {"zero": 2}}, "not among the classes"),
        ({"class_weight": {0: -1}}, "none negative"),
        ({"class_weight": {0: np.nan}}, "finite"),
        ({"class_weight": dict.fromkeys(range(3), 0)}, "class_weight is zero"),
        ({"class_weight": [1, 2, 3]}, "dict by label"),
    ],
)
def test_bad_settings(data, options, message):
    with pytest.raises(ValueError, match=message):
        Vote(pool(), **options).fit(*data)
