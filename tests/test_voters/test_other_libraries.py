"""Voters from other libraries, and voters that bend the conventions: none is misread or fails."""

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_digits
from sklearn.ensemble import BaggingClassifier, VotingClassifier
from sklearn.exceptions import FitFailedWarning
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from voters import Lookup, pool
from xgboost import XGBClassifier

from mincq_multiclass import MinCqMulticlassClassifier as Vote
from mincq_multiclass import MinCqMultiLabelClassifier, learn_weights

votings = pytest.mark.parametrize("voting", ["hard", "soft"])
LETTERS = np.array(["a", "b", "c"])


def xgboost(**options):
    return XGBClassifier(n_estimators=5, n_jobs=1, **options)


def catboost(**options):
    return CatBoostClassifier(5, verbose=0, allow_writing_files=False, thread_count=1, **options)


@pytest.mark.filterwarnings("error::UserWarning")
@votings
@pytest.mark.parametrize("labels", [[1, 2, 3], [-1, 0, 1], [10, 20, 30], LETTERS])
def test_a_fitted_voter_that_knows_codes_is_read_by_position(data, labels, voting):
    (X, y), labels = data, np.array(labels)
    model = xgboost().fit(X[:120], y[:120])
    vote = Vote([("xgb", FrozenEstimator(model))], voting=voting).fit(X[120:], labels[y[120:]])
    assert_array_equal(vote.classes_, labels)
    assert_array_equal(vote.predict(X), labels[model.predict(X)])


@votings
@pytest.mark.parametrize("labels", [[1, 2, 3], LETTERS])
@pytest.mark.parametrize("kind", [Vote, VotingClassifier])
def test_a_models_own_voters_work_as_a_fitted_pool(data, kind, labels, voting):
    X, y = data[0], np.array(labels)[data[1]]
    first = kind([*pool(), ("xgb", xgboost())], voting=voting).fit(X[:120], y[:120])
    options = {"weights": getattr(first, "weights_", None), "alpha": np.inf, "cv": "prefit"}
    for voters in first.named_estimators_, list(first.named_estimators_.items()):
        second = clone(Vote(voters, voting=voting, **options)).fit(X[120:], y[120:])
        assert_array_equal(second.predict(X), first.predict(X))


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (FixedThresholdClassifier(xgboost(), threshold=0.2, pos_label=1), "pos_label"),
        (
            make_sampling_pipeline(RandomOverSampler(sampling_strategy={1: 600}), xgboost()),
            "sampling_strategy",
        ),
    ],
)
def test_codes_are_not_tried_where_a_parameter_names_labels(data, model, name):
    X, y = data[0], data[1] % 2
    with pytest.raises(ValueError, match=f"(?s)Voter 'v'.*its {name} must name classes"):
        Vote([("v", model)]).fit(X, y + 1)
    assert Vote([("v", model)]).fit(X, y).score(X, y) > 0.6


def test_codes_are_not_tried_with_an_eval_set_in_labels(data):
    X, y = data[0], 2 * (data[1] % 2) - 1
    with config_context(enable_metadata_routing=True):
        model = xgboost(early_stopping_rounds=2).set_fit_request(eval_set=True)
        with pytest.raises(ValueError, match="its eval_set must name classes"):
            Vote([("v", model)]).fit(X, y, eval_set=[(X[:50], y[:50])])


def test_the_second_error_is_not_hidden(data):
    with pytest.raises(ValueError, match=r"(?s)Invalid classes.*failed too.*max_depth"):
        Vote([("v", xgboost(max_depth=-3))]).fit(data[0], LETTERS[data[1]])


class Indexing(ClassifierMixin, BaseEstimator):
    """Indexes with y, as a net does, and sets no `classes_`."""

    def fit(self, X, y):
        self.means_ = np.linalg.pinv(np.eye(3)[y]) @ X
        return self

    def predict_proba(self, X):
        return 1 / ((X[:, None] - self.means_) ** 2).sum(axis=2)

    def predict(self, X):
        return self.predict_proba(X).argmax(axis=1)


@votings
@pytest.mark.parametrize(
    "model", [catboost(classes_count=3), Indexing(), make_pipeline(StandardScaler(), Indexing())]
)
def test_a_voter_that_refuses_labels_in_its_own_way_gets_codes(data, model, voting):
    X, y = data
    vote = Vote([("v", model)], voting=voting).fit(X, LETTERS[y])
    assert vote.margin_ == "omega"
    assert_array_equal(vote.predict(X), LETTERS[clone(model).fit(X, y).predict(X).ravel()])


def test_catboost_is_fitted_once_per_label(label_data):
    X, Y = label_data
    vote = MinCqMultiLabelClassifier([("cat", catboost())], voting="soft").fit(X, Y)
    expected = [catboost().fit(X, column).predict_proba(X)[:, 1] for column in Y.T]
    assert_allclose(vote.predict_proba(X), np.transpose(expected))


def test_a_voter_without_tags_is_refused_with_a_remedy(data):
    class Untagged(BaseEstimator, ClassifierMixin):  # the bases are in the wrong order
        fit, predict = Indexing.fit, Indexing.predict

    with pytest.raises(ValueError, match=r"'v'.*tags.*ClassifierMixin first.*cv='prefit'"):
        Vote([("v", Untagged())]).fit(*data)


def rare_class(y, size):
    y = y % 2
    y[:size] = 2
    return y


@pytest.mark.parametrize("case", ["category", "smote", "priors", "num_class"])
def test_a_fold_on_which_a_voter_fails_is_left_out_for_all(data, case):
    X, y = data[0].copy(), rare_class(data[1], {"category": 60, "smote": 7}.get(case, 1))
    X[:, 0] = np.arange(240) == 0
    encoder = make_column_transformer((OneHotEncoder(), [0]), remainder="passthrough")
    model = {
        "category": make_pipeline(encoder, LogisticRegression()),
        "smote": make_sampling_pipeline(SMOTE(random_state=0), LogisticRegression()),
        "priors": GaussianNB(priors=[0.4, 0.4, 0.2]),
        "num_class": xgboost(objective="multi:softprob", num_class=3),
    }[case]
    voters = [("fussy", model), *pool()[::2]]
    with pytest.warns(FitFailedWarning, match="'fussy' works on all rows.*The error was") as caught:
        vote = Vote(voters, voting="soft").fit(X, y)
    assert caught.pop(FitFailedWarning).filename == __file__
    with pytest.warns(UserWarning, match="least populated") if sum(y == 2) < 5 else np.errstate():
        folds = list(StratifiedKFold(5).split(X, y))
    needed = 6 if case == "smote" else 1
    good = [
        f for f in folds if sum((X[f[0], 0] == 1) if case == "category" else y[f[0]] == 2) >= needed
    ]
    assert 0 < len(good) < 5
    assert_array_equal(vote.weights_, Vote(voters, voting="soft", cv=good).fit(X, y).weights_)


def test_with_no_fold_left_the_prior_stays(data):
    X, y = data[0][:30], np.arange(30) % 2
    voters = [("knn", KNeighborsClassifier(28)), ("nb", GaussianNB())]
    with pytest.warns(UserWarning, match="Keeping the prior"), pytest.warns(FitFailedWarning):
        assert Vote(voters).fit(X, y).weights_.tolist() == [0.5, 0.5]
    with pytest.raises(ValueError, match=r"Voter 'knn'.*n_neighbors"):
        Vote(voters).set_params(knn__n_neighbors=31).fit(X, y)


def test_scores_are_normalised_and_zeros_abstain(data):
    X, y = pd.DataFrame(data[0], columns=list("abcdef")), data[1]
    model = LGBMClassifier(objective="multiclassova", n_estimators=5, verbose=-1, n_jobs=1)
    scores = clone(model).fit(X, y).predict_proba(X)
    assert np.abs(scores.sum(axis=1) - 1).max() > 0.05
    vote = Vote([("v", model)], voting="soft").fit(X, y)
    assert_allclose(vote.predict_proba(X), scores / scores.sum(axis=1, keepdims=True))
    table, rows = np.array([[0.0, 0], [1, 3], [5, 0]]), np.arange(3)[:, None]
    vote = Vote([("v", Lookup(table, [0, 1]))], voting="soft", cv="prefit").fit(rows, [0, 1, 0])
    assert_allclose(vote.predict_proba(rows), [[0.5, 0.5], [0.25, 0.75], [1, 0]])
    with pytest.raises(ValueError, match="must sum to 1"):
        learn_weights(table[:, None], [0, 1, 0])


def test_a_rows_vote_does_not_depend_on_its_batch():
    X, y = load_digits(return_X_y=True)
    X = X.astype(np.float32)
    vote = Vote([("nb", GaussianNB())], voting="soft").fit(X[:300], y[:300])
    batches = [vote.predict_proba(rows) for rows in np.array_split(X, 200)]
    assert_allclose(np.vstack(batches), vote.predict_proba(X), atol=1e-5)


def test_bagging_a_vote_whose_voters_take_no_weights(data):
    voters = [
        ("knn", KNeighborsClassifier()),
        ("nb", make_pipeline(StandardScaler(), GaussianNB())),
    ]
    with pytest.warns(UserWarning, match=r"\['knn'\] do not support sample weights"):
        assert BaggingClassifier(Vote(voters), 2, random_state=0).fit(*data).score(*data) > 0.6


@pytest.mark.parametrize("name", ["calibration", "class_weight", "max_voters"])
def test_a_voter_may_not_have_the_name_of_a_parameter(data, name):
    with pytest.raises(ValueError, match=f"conflict with a parameter; got '{name}'"):
        Vote([(name, LogisticRegression())]).fit(*data)
