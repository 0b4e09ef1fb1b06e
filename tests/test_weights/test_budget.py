"""A cheaper vote: `max_voters`, `prune`, `voter_results_`, fewer folds, and serving without us."""

import itertools
import pickle

import numpy as np
import oracles
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.ensemble import VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import PredefinedSplit, StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from voters import Logged, callers, pool

from mincq_multiclass import MinCqMulticlassClassifier as Vote
from mincq_multiclass import MinCqMultiLabelClassifier, learn_weights


def related_votes(seed, n=400):
    """Eight voters, of which four mostly copy another, so that the best three are not obvious."""
    votes, y = oracles.random_votes(seed, n, 8, soft=True)
    votes[:, 4:] = 0.7 * votes[:, :4] + 0.3 * votes[:, 4:]
    return votes, y


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("multilabel", [False, True])
def test_max_voters_finds_the_best_subset(seed, multilabel):
    votes, y = oracles.random_label_votes(seed, 200, 8) if multilabel else related_votes(seed)
    best = min(
        itertools.combinations(range(8), 3),
        key=lambda voters: learn_weights(votes[:, voters], y, alpha=0).objective,
    )
    kind = MinCqMultiLabelClassifier if multilabel else Vote
    vote = kind("precomputed", max_voters=3).fit(votes, y)
    assert list(vote.named_weights_) == [f"x{j}" for j in best]
    assert_allclose(vote.weights_, learn_weights(votes[:, best], y).weights)


@pytest.mark.parametrize(
    "options", [{}, {"margin": "strength"}, {"calibration": "classwise"}, {"alpha": np.inf}]
)
def test_the_others_are_as_if_dropped_and_are_not_refitted(data, options, tmp_path):
    X, y = data
    voters = [("poor", Logged(tmp_path, 1000.0)), *pool()]
    vote = Vote(voters, voting="soft", weights=[1, 2, 3, 4], max_voters=2, **options).fit(X, y)
    assert len(callers(tmp_path, "fit")) == 5
    dropped = {name: model for name, model in vote.named_estimators_.items() if model == "drop"}
    assert len(dropped) == len(vote.estimators_) == 2
    twin = clone(vote).set_params(max_voters=None, **dropped).fit(X, y)
    assert_allclose(vote.predict_proba(X), twin.predict_proba(X), atol=1e-6)
    assert_array_equal(vote.transform(X), twin.transform(X))
    assert len(vote.voter_results_["name"]) == 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_voters": 0}, "positive integer"),
        ({"max_voters": 0.5}, "positive integer"),
        ({"max_voters": True}, "positive integer"),
        ({"max_voters": 2, "max_weight": 0.4}, "cannot be met"),
    ],
)
def test_bad_budgets(data, options, message):
    with pytest.raises(ValueError, match=message):
        Vote(pool(), **options).fit(*data)


@pytest.mark.parametrize("calibration", [None, "temperature", "classwise"])
@pytest.mark.parametrize("form", ["unfitted", "frozen", "prefit"])
def test_a_pruned_model_answers_the_same_and_is_small(data, form, calibration):
    X, y = data
    big = KNeighborsClassifier(40).fit(X[:80], y[:80])
    big.ballast_ = np.zeros(100_000)
    voters = [("big", FrozenEstimator(big)), ("gone", "drop"), *pool()]
    if form != "unfitted":
        wrap = FrozenEstimator if form == "frozen" else lambda model: model
        voters[2:] = [(name, wrap(model.fit(X[:80], y[:80]))) for name, model in pool()]
    vote = Vote(voters, voting="soft", weights=[1, 2, 3, 4, 5], alpha=0, calibration=calibration)
    vote.set_params(cv="prefit" if form == "prefit" else None).fit(X[80:160], y[80:160])
    before, pruned = pickle.dumps(vote), vote.prune()
    assert pickle.dumps(vote) == before
    kept = [name for name, w in vote.named_weights_.items() if w or calibration == "classwise"]
    assert [name for name, _ in pruned.estimators] == list(pruned.named_estimators_) == kept
    assert (len(pickle.dumps(pruned)) < len(before) / 10) == (calibration != "classwise")
    pruned = pickle.loads(pickle.dumps(pruned))
    assert_array_equal(pruned.predict_proba(X), vote.predict_proba(X))
    for method in ["holdout"] + ["cover", "tandem", "cbound"] * (calibration != "classwise"):
        ours, theirs = (v.certify(X[160:], y[160:], method=method) for v in (pruned, vote))
        assert ours == theirs
    assert len(clone(pruned).fit(X[80:], y[80:]).weights_) == len(kept)


def test_gaussian_needs_the_whole_pool():
    votes, y = oracles.random_votes(0, 500, 30, soft=True, skill=np.linspace(0, 0.5, 30))
    vote = Vote("precomputed", alpha=0).fit(votes, y)
    assert vote.certify(votes, y, method="gaussian").risk_bound < 1
    for smaller in vote.prune(), clone(vote).set_params(max_voters=25).fit(votes, y):
        assert smaller.certify(votes, y, method="cover").risk_bound < 1
        with pytest.raises(ValueError, match=r"whole pool.*method='cover'"):
            smaller.certify(votes, y, method="gaussian")
    assert_array_equal(vote.prune().predict(votes), vote.predict(votes))


@pytest.mark.parametrize("soft", [False, True])
@pytest.mark.parametrize("multilabel", [False, True])
def test_voter_results(multilabel, soft):
    make = oracles.random_label_votes if multilabel else oracles.random_votes
    votes, y = make(0, 300, 6, soft=soft)
    kind = MinCqMultiLabelClassifier if multilabel else Vote
    vote = kind("precomputed", weights=[1, 1, 1, 1, 1, 0], max_voters=3).fit(votes, y)
    table, votes = pd.DataFrame(vote.voter_results_), votes[:, :5]
    columns = ["name", "weight", "risk", "risk_low", "risk_high", "estimated_risk", "n_votes"]
    columns += ["n_labelled", "closest", "correlation", "coverage", "n_folds"]
    assert list(table) == columns
    assert list(table["weight"]) == [vote.named_weights_.get(name, 0) for name in table["name"]]
    if multilabel:
        risks = ((votes > 0.5) != y[:, None]).mean(axis=(0, 2))
        margins = -np.abs(votes - y[:, None]).swapaxes(1, 2).reshape(-1, 5)
    else:
        risks = (oracles.as_shares(votes, 3).argmax(axis=2) != y[:, None]).mean(axis=0)
        margins = oracles.voter_margins(votes, y, 3, 3)
    assert_allclose(table["risk"], risks)
    others = (table["weight"].to_numpy() > 0) & ~np.eye(5, dtype=bool)
    correlations = np.where(others, np.corrcoef(margins.T), -2)
    assert list(table["closest"]) == [f"x{j}" for j in correlations.argmax(axis=1)]
    assert_allclose(table["correlation"], correlations.max(axis=1))


@pytest.mark.parametrize(
    ("n", "n_rare", "cv", "n_folds"),
    [
        (50_000, 5000, None, 1),
        (30_000, 5000, None, 2),
        (50_000, 400, None, 3),
        (50_000, 150, None, 5),
        (50_000, 5000, 5, 5),
        (9000, 4000, None, 5),
    ],
)
@pytest.mark.parametrize("multilabel", [False, True])
def test_large_data_uses_fewer_folds_unless_a_class_is_rare(
    n, n_rare, cv, n_folds, multilabel, tmp_path
):
    y = (np.arange(n) < n_rare).astype(int)
    X = np.random.default_rng(0).normal(size=(n, 1)) + 2 * y[:, None]
    kind = MinCqMultiLabelClassifier if multilabel else Vote
    vote = kind([("log", Logged(tmp_path)), ("flat", GaussianNB(var_smoothing=1))], cv=cv)
    vote.fit(X, y[:, None] if multilabel else y)
    assert len(callers(tmp_path, "fit")) == n_folds + 1
    if not multilabel:
        first = list(StratifiedKFold(5).split(X, y))
        if n_folds < 5:
            runs = np.r_[
                np.arange(n_rare) * 100 // n_rare, np.arange(n - n_rare) * 100 // (n - n_rare)
            ]
            first = list(PredefinedSplit(runs % 5).split())[:n_folds]
        assert_array_equal(clone(vote).set_params(cv=first).fit(X, y).weights_, vote.weights_)


@pytest.mark.parametrize("voting", ["hard", "soft"])
@pytest.mark.parametrize("calibration", [None, "temperature"])
def test_a_plain_votingclassifier_serves_the_same_predictions(data, voting, calibration):
    X, y = data[0], np.array(["b", "c", "a"])[data[1]]
    vote = Vote(pool(), voting=voting, calibration=calibration, max_voters=2).fit(X, y)
    small = vote.prune()
    plain = VotingClassifier(small.estimators, voting=voting, weights=small.weights_).fit(X, y)
    unseen = np.random.default_rng(0).normal(size=(2000, 6))
    assert_array_equal(plain.predict(unseen), vote.predict(unseen))
    if voting == "soft":
        same = np.allclose(plain.predict_proba(unseen), vote.predict_proba(unseen))
        assert same == (calibration is None)
