"""Frozen, prefit and mixed pools, `voters_from`, and the scorer."""

import pickle
import warnings

import numpy as np
import oracles
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp
from sklearn.base import clone
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    ExtraTreesClassifier,
    RandomForestClassifier,
)
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from voters import Logged, Lookup, callers, fitted, frozen, lookups, pool

from mincq_multiclass import MinCqMulticlassClassifier as Vote
from mincq_multiclass import MinCqMultiLabelClassifier, cbound_scorer, learn_weights, voters_from

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
votings = pytest.mark.parametrize("voting", ["hard", "soft"])


@votings
@pytest.mark.parametrize("labels", [[1, 2, 3], ["a", "b", "c"], [-7, -1, 0]])
def test_any_labels_give_the_same_predictions(data, voting, labels):
    X, y = data
    labels = np.array(labels)
    plain, named = (
        Vote(frozen(pool(), X[:120], t[:120]), voting=voting).fit(X[120:], t[120:])
        for t in (y, labels[y])
    )
    assert_array_equal(named.predict(X), labels[plain.predict(X)])


@votings
def test_voters_that_know_different_classes_are_matched_by_label(data, voting):
    X, y = data
    low, high = (GaussianNB().fit(X[y != out], y[y != out]) for out in (2, 0))
    vote = Vote([("low", low), ("high", high)], cv="prefit", voting=voting).fit(X, y)
    a, b = (m.predict_proba(X) for m in (low, high))
    if voting == "hard":
        a, b = np.eye(2)[a.argmax(axis=1)], np.eye(2)[b.argmax(axis=1)]
    shares = np.stack([np.insert(a, 2, 0, axis=1), np.insert(b, 0, 0, axis=1)], axis=1)
    assert_allclose(vote.weights_, learn_weights(shares, y).weights)
    assert_allclose(vote.predict_proba(X), vote.weights_ @ shares, atol=1e-12)


@pytest.mark.parametrize("labels", [np.array([1, 2, 3]), np.array(["a", "b", "longer"])])
def test_a_voters_extra_classes_join_and_unknown_labels_are_errors(data, labels):
    X, y = data[0], labels[data[1]]
    known = y != labels[2]
    vote = Vote(frozen(pool(), X, y)).fit(X[known], y[known].tolist())
    assert_array_equal(vote.classes_, labels)
    assert vote.omega_ == 3
    vote = Vote(pool()).fit(X[known], y[known])
    literal = oracles.multiclass_bounds(vote.predict_proba(X), data[1])
    assert vote.cbound_score(X, y).as_dict() == pytest.approx(literal)
    assert cbound_scorer(vote, X, y) == pytest.approx(-literal["best"])
    assert literal["risk"] > 1 / 3


@votings
@pytest.mark.parametrize("shape", [lambda p: p[:, None], pd.Series, lambda p: p * 1.0, list])
def test_unsorted_classes_and_odd_predictions(voting, shape):
    class Odd(Lookup):
        def predict(self, X):
            return shape(super().predict(X))

    votes, y = oracles.random_votes(0, k=2, soft=True)
    voters, X = lookups(votes, 3)
    odd = [voters[0], ("odd", Odd(votes[:, 1][:, [2, 0, 1]], [2, 0, 1]))]
    expected, vote = (Vote(v, cv="prefit", voting=voting).fit(X, y) for v in (voters, odd))
    assert_allclose(vote.predict_proba(X), expected.predict_proba(X))


@pytest.mark.parametrize("form", ["prefit", "frozen"])
def test_searches_neither_refit_nor_change_fitted_voters(data, form):
    X, y = data
    voters = (fitted if form == "prefit" else frozen)(pool(), X[:120], y[:120])
    before = pickle.dumps(voters)
    vote = Vote(voters, cv="prefit" if form == "prefit" else None)
    search = GridSearchCV(vote, {"omega": [2, 3], "nb": [voters[1][1], "drop"][form == "prefit" :]})
    search.fit(X[120:], y[120:])
    assert search.best_score_ > 0.5
    assert search.best_estimator_.estimators_[0] is voters[0][1]
    assert pickle.dumps(voters) == before


def test_prefit_hides_and_guards_nested_parameters(data):
    vote = clone(Vote(fitted(pool(), *data), cv="prefit"))
    assert not [key for key in vote.get_params() if "__" in key]
    for params in {"lr__max_iter": 5}, {"lr__max_iter": 5, "cv": 3}:
        with pytest.raises(ValueError, match=r"'lr__max_iter'.*FrozenEstimator"):
            vote.set_params(**params)
    assert (vote.named_estimators.lr.max_iter, vote.cv) == (1000, "prefit")


def test_prefit_is_never_inferred_and_needs_fitted_voters(data):
    X, y = data
    stale = fitted(pool(), X[:30], y[:30])
    assert_array_equal(Vote(stale).fit(X, y).weights_, Vote(pool()).fit(X, y).weights_)
    with pytest.raises(NotFittedError, match="'lr'"):
        Vote(pool(), cv="prefit").fit(X, y)


@votings
@pytest.mark.parametrize("margin", ["omega", "strength"])
def test_mixed_pools(data, voting, margin):
    (X, y), (X_old, y_old) = ([a[rows] for a in data] for rows in (slice(160), slice(160, None)))
    old = KNeighborsClassifier().fit(X_old, y_old)
    voters = [("nb", GaussianNB()), ("old", FrozenEstimator(old)), ("unused", pool()[0][1])]
    weight = np.linspace(1, 2, 160)
    vote = Vote(voters, voting=voting, margin=margin, weights=[1, 1, 0]).fit(X, y, weight)
    method = "predict_proba" if voting == "soft" else "predict"
    new = cross_val_predict(GaussianNB(), X, y, method=method, params={"sample_weight": weight})
    votes = np.stack([new, getattr(old, method)(X)], axis=1)
    expected = learn_weights(votes, y, margin=margin, sample_weight=weight).weights
    assert_allclose(vote.weights_, [*expected, 0])
    assert vote.transform(X).shape == (160, 9 if voting == "soft" else 3)


def test_fitted_pools_need_no_twenty_rows(data):
    X, y = data
    assert Vote(frozen(pool(), X[10:], y[10:])).fit(X[:10], y[:10]).margin_ == "omega"


def test_predict_skips_voters_of_weight_zero(data, tmp_path):
    vote = Vote([("nb", GaussianNB()), ("log", Logged(tmp_path))], weights=[1, 0]).fit(*data)
    vote.predict(data[0])
    assert (len(callers(tmp_path, "fit")), len(callers(tmp_path, "vote"))) == (1, 0)


@votings
def test_weights_learned_on_training_rows_get_a_warning(data, voting):
    X, y = data
    voters = frozen([("1nn", KNeighborsClassifier(1)), ("nb", GaussianNB())], X, y)
    with pytest.warns(UserWarning, match=r"\['1nn'\] make no error on these 240 rows"):
        Vote(voters, voting=voting).fit(X, y)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        Vote(voters, voting=voting).fit(X[:99], y[:99])
        Vote(voters[:1], voting=voting).fit(X, y)
    assert not caught


@pytest.mark.parametrize(
    ("voter", "message"),
    [
        (Lookup(np.full((4, 2), np.nan), [0, 1]), "NaN"),
        (Lookup(np.full((4, 2), -0.5), [0, 1]), "negative"),
        (Lookup(np.full((4, 4), 0.25), [0, 1]), "for 2 classes_"),
        (Lookup(np.full((4, 3), 1 / 3), ["a", "b", "c"]), "shares no label"),
    ],
)
def test_bad_votes_name_the_voter(voter, message):
    with pytest.raises(ValueError, match=f"Voter 'bad'.*{message}"):
        Vote([("bad", voter)], cv="prefit", voting="soft").fit(np.arange(4)[:, None], [0, 1, 0, 1])


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame])
def test_a_vote_that_float32_breaks_does_not_change_the_rest_of_its_batch(container):
    class Float32Bayes(GaussianNB):
        """As scikit-learn 1.9 computes it; older releases always work in float64."""

        def predict_proba(self, X):
            log = self.predict_joint_log_proba(X).astype(np.asarray(X).dtype)
            return np.exp(log - logsumexp(log, axis=1, keepdims=True))

    X, y = np.float32([[0, 0], [1, 0], [2, 0], [3, 0]] * 5), np.array([0, 0, 1, 1] * 5)
    unseen = container(np.float32([[0, 1], [1.4, 0]]))  # the second feature never varied
    bayes = Float32Bayes().fit(X, y)
    assert_allclose(bayes.predict_proba(unseen).sum(axis=1), [2, 1], atol=1e-5)
    vote = Vote([("bayes", bayes)], cv="prefit", voting="soft").fit(X, y)
    alone = np.vstack([vote.predict_proba(unseen[i : i + 1]) for i in range(2)])
    assert_array_equal(vote.predict_proba(unseen), alone)
    assert_allclose(alone, [[0.5, 0.5], bayes.predict_proba(unseen)[1]], atol=1e-6)
    labels = MinCqMultiLabelClassifier([("bayes", bayes)], voting="soft").fit(X, y[:, None])
    assert_allclose(labels.predict_proba(unseen), alone[:, 1:], atol=1e-6)


@pytest.mark.parametrize(
    ("output", "message"), [([0, 1, np.nan], "NaN"), ([0, 1, 7], "voted for 7"), ([0], "1 votes")]
)
def test_bad_predictions_name_the_voter(output, message):
    voter = Lookup(None, [0, 1])
    voter.predict = lambda X: output
    with pytest.raises(ValueError, match=f"Voter 'bad'.*{message}"):
        Vote([("bad", voter)], cv="prefit").fit(np.eye(3), [0, 1, 0])


@pytest.mark.parametrize(
    "ensemble",
    [
        RandomForestClassifier(7, min_samples_leaf=3),
        ExtraTreesClassifier(7, min_samples_leaf=3),
        BaggingClassifier(n_estimators=7, max_features=0.5, max_samples=0.5),
        BaggingClassifier(KNeighborsClassifier(), 7, max_samples=0.3, bootstrap_features=True),
        BaggingClassifier(RidgeClassifier(), 7, max_features=0.5),
    ],
)
def test_voters_from_rebuilds_the_ensemble(data, ensemble):
    X, y = pd.DataFrame(data[0], columns=list("abcdef")), np.array(["c", "a", "d"])[data[1]]
    y[0] = "b"
    voters = voters_from(ensemble.set_params(random_state=0).fit(X, y))
    assert [type(voter) for _, voter in voters] == [FrozenEstimator] * 7
    vote = clone(Vote(voters, voting="soft", alpha=np.inf)).fit(X, y)
    assert_allclose(vote.predict_proba(X), ensemble.predict_proba(X), atol=1e-12)
    assert vote.set_params(voting="hard").fit(X, y).score(X, y) > 0.6
    assert_array_equal(vote.predict(X[list("fedcba")]), vote.predict(X))
    with pytest.raises(ValueError, match="feature names"):
        vote.predict(X.rename(columns={"a": "z"}))


def test_voters_from_refuses_other_models(data):
    with pytest.raises(TypeError, match="got AdaBoostClassifier"):
        voters_from(AdaBoostClassifier().fit(*data))
    with pytest.raises(NotFittedError):
        voters_from(RandomForestClassifier())


def test_the_scorer_takes_any_classifier_with_probabilities(data):
    X, y = data
    model = GaussianNB().fit(X, y + 3)
    literal = oracles.multiclass_bounds(model.predict_proba(X), y)
    assert cbound_scorer(model, X, y + 3) == pytest.approx(-literal["best"])
    with pytest.raises(TypeError, match="predict_proba"):
        cbound_scorer(RidgeClassifier().fit(X, y), X, y)
    with pytest.raises(NotFittedError):
        cbound_scorer(Vote(pool()), X, y)
