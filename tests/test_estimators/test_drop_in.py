"""The contract of VotingClassifier, and scikit-learn's own checks."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier, VotingClassifier
from sklearn.exceptions import NotFittedError, UnsetMetadataPassedError
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import parametrize_with_checks
from voters import pool

from mincq_multiclass import MinCqMulticlassClassifier as Vote
from mincq_multiclass import cbound_scorer

UNCALIBRATED = {
    "check_class_weight_classifiers": (
        "it wants class_weight to overrule every voter, which takes calibration"
    )
}


def checked_pool():
    return [("lr", LogisticRegression()), ("tree", DecisionTreeClassifier(random_state=0))]


@pytest.mark.filterwarnings("ignore::UserWarning")
@parametrize_with_checks(
    [
        Vote(checked_pool()),
        Vote(checked_pool(), voting="soft"),
        # Where only what is learned from the votes differs, two folds will do.
        Vote(checked_pool(), cv=2, voting="soft", margin="strength"),
        Vote(checked_pool(), cv=2, calibration="temperature"),
        Vote(checked_pool(), cv=2, calibration="classwise"),
        Vote(checked_pool(), voting="soft", calibration="temperature", max_voters=1),
        Vote(checked_pool(), cv=2, voting="soft", calibration="classwise"),
    ],
    expected_failed_checks=lambda vote: UNCALIBRATED if vote.calibration == "auto" else {},
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("voting", ["hard", "soft"])
@pytest.mark.parametrize("weights", [None, [1, 5, 2, 1], [0, 1, 1, 3]])
@pytest.mark.parametrize("flatten", [True, False])
@pytest.mark.parametrize("labels", [[0, 1, 2], ["b", "c", "a"], [4, 7, 7]])
def test_infinite_alpha_is_votingclassifier(data, voting, weights, flatten, labels):
    X, y = data[0], np.array(labels)[data[1]]
    voters = pool()
    voters.insert(1, ("gone", "drop"))
    options = {"voting": voting, "weights": weights, "flatten_transform": flatten}
    ours = Vote(voters, alpha=np.inf, **options).fit(X[:150], y[:150])
    theirs = VotingClassifier(voters, **options).fit(X[:150], y[:150])
    assert_array_equal(ours.predict(X), theirs.predict(X), strict=True)
    assert ours.transform(X).shape == theirs.transform(X).shape
    assert_allclose(ours.transform(X), theirs.transform(X), atol=1e-12)
    assert ours.score(X, y, np.arange(240)) == pytest.approx(theirs.score(X, y, np.arange(240)))
    if voting == "soft":
        assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-12)
    else:
        shares = np.eye(len(ours.classes_))[theirs.transform(X)]
        kept = None if weights is None else np.delete(weights, 1)
        assert_allclose(ours.predict_proba(X), np.average(shares, axis=1, weights=kept))
    assert_array_equal(ours.le_.classes_, theirs.le_.classes_)
    assert list(ours.named_estimators_) == list(theirs.named_estimators_)
    assert ours.named_estimators_.gone == "drop"
    assert ours.named_estimators.lr is voters[0][1]
    assert ours.named_weights_ == dict(zip(["lr", "nb", "tree"], ours.weights_, strict=True))


def test_nested_parameters_match_votingclassifier():
    ours, theirs = Vote(pool()), VotingClassifier(pool())
    assert set(theirs.get_params()) <= set(ours.get_params())
    given = pool()[:2]
    ours.set_params(
        lr__max_iter=3, nb="drop", estimators=given, lr=LogisticRegression(tol=1), omega=2
    )
    assert (ours.get_params()["lr__max_iter"], ours.get_params()["lr__tol"], ours.omega) == (
        3,
        1,
        2,
    )
    assert ours.estimators[1] == ("nb", "drop")
    assert isinstance(given[1][1], GaussianNB)
    with pytest.raises(ValueError, match="Invalid parameter 'tree'"):
        ours.set_params(tree__max_depth=1)


def test_searches_in_a_pipeline(data):
    model = make_pipeline(StandardScaler(), Vote(pool(), voting="soft"))
    grid = {
        "mincqmulticlassclassifier__omega": [2, 5],
        "mincqmulticlassclassifier__tree__max_depth": [2, 6],
    }
    search = GridSearchCV(model, grid, scoring=cbound_scorer, cv=3, error_score="raise").fit(*data)
    assert len(set(search.cv_results_["mean_test_score"])) == 4
    best, (X, y) = search.best_estimator_, data
    expected = -best[-1].cbound_score(best[0].transform(X), y).best
    assert cbound_scorer(best, X, y) == pytest.approx(expected)


@pytest.mark.parametrize("container", ["pandas", "polars"])
@pytest.mark.parametrize("voting", ["hard", "soft"])
def test_feature_names_are_unique(container, voting):
    rng = np.random.default_rng(0)
    y = np.arange(120) % 12
    X = pd.DataFrame({"x": y + rng.normal(size=120), "z": rng.normal(size=120)}, index=y + 7)
    vote = Vote([(name, GaussianNB()) for name in ("a", "a1", "a_1")], voting=voting)
    out = vote.set_output(transform=container).fit_transform(X, y)
    assert type(out).__module__.startswith(container)
    assert len(set(out.columns)) == (36 if voting == "soft" else 3)
    suffix = "_11" if voting == "soft" else ""
    assert list(out.columns)[-1] == f"mincqmulticlassclassifier_a_1{suffix}"
    assert_array_equal(vote.feature_names_in_, ["x", "z"])
    with pytest.raises(ValueError, match="input_features is not equal"):
        vote.get_feature_names_out(["z", "x"])


def test_three_dimensions_have_no_feature_names(data):
    vote = Vote(pool(), voting="soft", flatten_transform=False).fit(*data)
    with pytest.raises(ValueError, match="flatten_transform=False"):
        vote.get_feature_names_out()


def test_tags_come_from_the_voters():
    tree, boost = ("tree", DecisionTreeClassifier()), ("boost", HistGradientBoostingClassifier())
    sparse_tree = get_tags(tree[1]).input_tags.sparse  # scikit-learn 1.6.0 does not set it
    for voters, nan, sparse in [
        ([tree, ("gone", "drop")], True, sparse_tree),
        ([tree, boost], True, False),
        ([tree, ("lr", LogisticRegression())], False, sparse_tree),
    ]:
        tags = get_tags(Vote(voters)).input_tags
        assert (tags.allow_nan, tags.sparse) == (nan, sparse)


@pytest.mark.parametrize("q", [2, 3])
def test_outputs_agree_and_the_first_class_wins_a_tie(data, q):
    X, y = data[0], data[1] % q
    vote = Vote(pool(), weights=[0.1, 0.2, 0.3], alpha=np.inf).fit(X, y)
    shares, scores = vote.predict_proba(X), vote.decision_function(X)
    assert np.any(np.sort(shares)[:, -1] == np.sort(shares)[:, -2])
    assert_array_equal(vote.predict(X), shares.argmax(axis=1))
    assert_array_equal(vote.predict(X), scores > 0 if q == 2 else scores.argmax(axis=1))
    exact = VotingClassifier(pool(), weights=[1, 2, 3]).fit(X, y)
    assert_array_equal(vote.predict(X), exact.predict(X))
    assert vote.cbound_score(X, y).risk > 1 - vote.score(X, y)


@pytest.mark.parametrize("margin", ["omega", "strength"])
def test_results_do_not_depend_on_n_jobs(data, margin):
    one, two = (Vote(pool(), voting="soft", margin=margin, n_jobs=n).fit(*data) for n in (1, 2))
    assert_array_equal(one.weights_, two.weights_)
    X = np.tile(data[0], (150, 1))
    assert_array_equal(one.predict_proba(X), two.predict_proba(X))


def test_verbose_shows_a_progress_bar(data, capsys):
    Vote(pool()).fit(*data)
    assert capsys.readouterr() == ("", "")
    Vote(pool(), verbose=True).fit(*data)
    assert "18/18" in capsys.readouterr().err


class Tagged(GaussianNB):
    def fit(self, X, y, sample_weight=None, row=None, note=None):
        assert_array_equal(row, X[:, 0])
        self.note_ = note
        return super().fit(X, y, sample_weight)


@pytest.mark.usefixtures("routing")
class TestRouting:
    def test_metadata_is_sliced_for_each_fold(self, data):
        X, y = data
        voters = [("a", Tagged().set_fit_request(row="first", note=True)), ("b", GaussianNB())]
        vote = Vote(voters).fit(X, y, first=X[:, 0], note="hello")
        assert vote.named_estimators_.a.note_ == "hello"
        with pytest.raises(TypeError, match="typo"):
            vote.fit(X, y, first=X[:, 0], typo=1)

    def test_sample_weight_reaches_the_program_and_those_who_ask(self, data):
        X, y = data
        weight = np.where(y == 0, 9.0, 1.0)
        undecided = GaussianNB().set_fit_request(sample_weight=None)
        with pytest.raises(UnsetMetadataPassedError):
            Vote([("nb", undecided)]).fit(X, y, sample_weight=weight)
        voters = [
            ("yes", GaussianNB().set_fit_request(sample_weight=True)),
            ("no", GaussianNB().set_fit_request(sample_weight=False)),
            ("knn", KNeighborsClassifier()),
        ]
        vote = make_pipeline(Vote(voters)).fit(X, y, sample_weight=weight)[-1]
        assert vote.named_estimators_.yes.class_prior_[0] > 0.7
        assert vote.named_estimators_.no.class_prior_[0] < 0.4
        weighted, plain = (Vote(voters[1:]).fit(X, y, w).weights_ for w in (weight, None))
        assert np.abs(weighted - plain).max() > 0.01

    def test_last_in_a_pipeline(self, data):
        model = make_pipeline(StandardScaler(), Vote(pool()))
        scores = cross_val_score(model, *data, cv=2, params={})
        assert (scores > 0.5).all()


def test_other_fit_parameters_need_routing(data):
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        Vote(pool()).fit(*data, note=1)


def test_a_failed_fit_leaves_no_model_or_the_earlier_one(data):
    X, y = data
    broken = np.where(X > 2, np.nan, X)
    vote = Vote(pool(), voting="soft")
    with pytest.raises(ValueError, match=r"Voter 'lr'.*NaN"):
        vote.fit(broken, y)
    with pytest.raises(NotFittedError):
        vote.predict(X)
    before = vote.fit(X, y).predict_proba(X)
    with pytest.raises(ValueError, match="NaN"):
        vote.set_params(voting="hard", nb="drop").fit(broken[:, :3], y + 1)
    assert_array_equal(vote.predict_proba(X), before)
    assert (vote.n_features_in_, vote.classes_.tolist()) == (6, [0, 1, 2])


def test_a_refit_leaves_no_stale_names(data):
    X, y = data
    vote = Vote(pool()).fit(pd.DataFrame(X, columns=list("abcdef")), y)
    assert not hasattr(vote.fit(X[:, :4], y), "feature_names_in_")
    assert vote.n_features_in_ == 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"estimators": []}, "non-empty list"),
        ({"estimators": [GaussianNB()]}, "non-empty list"),
        ({"estimators": pool() * 2}, "not unique"),
        ({"estimators": [("a__b", GaussianNB())]}, "__"),
        ({"estimators": [("omega", GaussianNB())]}, "conflict"),
        ({"estimators": [("a", "drop")]}, "dropped"),
        ({"estimators": [("a", LinearRegression())]}, "'a'.*should be a classifier"),
        ({"estimators": [("a", None)]}, "should be a classifier"),
        ({"estimators": [("a", GaussianNB)]}, "pass an instance"),
        ({"voting": "loud"}, "voting must"),
        ({"margin": "labelwise"}, "margin must"),
        ({"omega": 0.5}, "1/omega"),
        ({"weights": [1, 2]}, r"shape \(3,\)"),
        ({"weights": [1, -1, 1]}, "negative"),
        ({"weights": [0, 0, 0]}, "all zero"),
        ({"cv": 1}, "cv must"),
        ({"cv": "fitted"}, "cv must"),
        ({"cv": [([0, 1], [999])]}, "indices into the 240 rows"),
        ({"n_jobs": 0}, "n_jobs must"),
        ({"verbose": "yes"}, "verbose must"),
        ({"memory": 3}, "memory"),
    ],
)
def test_bad_parameters_are_refused_by_fit_alone(data, options, message):
    vote = clone(Vote(pool()).set_params(**options))
    get_tags(vote)
    with pytest.raises(ValueError, match=message):
        vote.fit(*data)
