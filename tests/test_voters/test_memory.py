"""`memory=` trains each voter once per split, and never serves a stale entry."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.naive_bayes import GaussianNB
from voters import Logged, Probed, callers, pool

from mincq_multiclass import MinCqMulticlassClassifier as Vote
from mincq_multiclass import MinCqMultiLabelClassifier


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_a_search_trains_each_voter_once_per_split(data, tmp_path, n_jobs):
    voters = [("log", Logged(tmp_path)), pool()[2]]
    vote = Vote(voters, voting="soft", cv=3, memory=str(tmp_path / "cache"), n_jobs=n_jobs)
    grid = {
        "omega": [2, 3],
        "alpha": [0, 1],
        "margin": ["omega", "strength"],
        "max_weight": [None, 0.6],
    }
    cached = GridSearchCV(vote, grid, cv=2, scoring="neg_log_loss").fit(*data)
    assert len(callers(tmp_path, "fit")) == (2 + 1) * (3 + 1)
    plain = clone(cached).set_params(estimator__memory=None, estimator__n_jobs=None).fit(*data)
    assert_array_equal(cached.cv_results_["mean_test_score"], plain.cv_results_["mean_test_score"])


def test_a_search_over_the_decisions_trains_no_voter_again(data, label_data, tmp_path):
    voters = [("log", Logged(tmp_path)), pool()[2]]
    shared = {"calibration": [None, "temperature", "classwise"], "max_voters": [None, 1]}
    for kind, (X, y), grid in [
        (Vote, data, {"class_weight": [None, "balanced"]}),
        (
            MinCqMultiLabelClassifier,
            label_data,
            {"threshold": [0.5, "f1_macro"], "min_labels": [1]},
        ),
    ]:
        vote = kind(voters, voting="soft", cv=2, memory=tmp_path / "cache")
        GridSearchCV(vote, {}, cv=2, refit=False).fit(X, y)
        fits = len(callers(tmp_path, "fit"))
        GridSearchCV(vote, shared | grid, cv=2, refit=False, error_score="raise").fit(X, y)
        assert len(callers(tmp_path, "fit")) == fits > 0


def test_fit_asks_a_fitted_voter_once_and_notices_when_it_changes(data, tmp_path):
    X, y = data
    voter = Probed(tmp_path).fit(X[:100], y[:100])
    voters = [("log", voter), ("lr", pool()[0][1].fit(X[:100], y[:100]))]
    vote = Vote(voters, voting="soft", cv="prefit", memory=tmp_path / "cache")
    for omega in 2, 3, 4:
        before = clone(vote).set_params(omega=omega).fit(X, y).weights_
    assert (len(callers(tmp_path, "vote")), len(callers(tmp_path, "probe"))) == (1, 3)
    voter.fit(X, y)
    after = vote.set_params(omega=4).fit(X, y).weights_
    assert_array_equal(after, vote.set_params(memory=None).fit(X, y).weights_)
    assert after[0] != before[0]


def test_multilabel_voters_are_cached_too(label_data, tmp_path):
    vote = MinCqMultiLabelClassifier([("log", Logged(tmp_path))], memory=tmp_path / "cache")
    first = vote.fit(*label_data).predict(label_data[0])
    fits = len(callers(tmp_path, "fit"))
    assert_array_equal(vote.set_params(omega=3).fit(*label_data).predict(label_data[0]), first)
    assert len(callers(tmp_path, "fit")) == fits > 0


@pytest.mark.parametrize(
    "change", ["X", "y", "labels", "sample_weight", "groups", "cv", "parameter", "voter", "voting"]
)
def test_no_change_hits_a_stale_entry(data, tmp_path, change):
    X, y = data
    extra = {"sample_weight": np.ones(240), "groups": np.arange(240) % 10}
    vote = Vote(pool()[1:], voting="soft", memory=str(tmp_path))
    before = vote.fit(X, y, **extra).predict_proba(X), vote.classes_
    if change == "X":
        X[100, 0] += 5  # in place, and in one cell
    elif change == "y":
        y[100] = (y[100] + 1) % 3
    elif change == "labels":
        y += 1
    elif change in extra:
        extra[change][100] = 7
    elif change == "cv":
        vote.set_params(cv=KFold(5))
        del extra["groups"]
    else:
        params = {
            "parameter": {"tree__max_depth": 2},
            "voter": {"tree": GaussianNB(priors=[1, 0, 0])},
        }
        vote.set_params(**params.get(change, {"voting": "hard"}))
    with np.errstate(divide="ignore"):
        fresh = clone(vote).set_params(memory=None).fit(X, y, **extra)
        assert_array_equal(vote.fit(X, y, **extra).weights_, fresh.weights_)
        assert_array_equal(vote.predict_proba(X), fresh.predict_proba(X))
        assert_array_equal(vote.predict(X), fresh.predict(X))
        assert not all(map(np.array_equal, before, (vote.predict_proba(X), vote.classes_)))


def test_unseeded_twins_stay_different(data, tmp_path):
    voters = [(name, ExtraTreesClassifier(2)) for name in "ab"]
    a, b = Vote(voters, memory=str(tmp_path)).fit(*data).estimators_
    assert not np.array_equal(a.feature_importances_, b.feature_importances_)


class Rows(list):
    """Rows that count how often they are pickled, which hashing does."""

    pickled = 0

    def __reduce_ex__(self, protocol):
        self.pickled += 1
        return list, (list(self),)


def test_x_is_hashed_once_for_all_the_fitted_voters(data, tmp_path):
    X, y = Rows(data[0].tolist()), data[1]
    voters = [(name, clone(model).fit(*data)) for name, model in pool()]
    vote = Vote(voters, voting="soft", cv="prefit", memory=tmp_path).fit(X, y)
    assert X.pickled == 1
    assert_array_equal(vote.weights_, clone(vote).set_params(memory=None).fit(X, y).weights_)
