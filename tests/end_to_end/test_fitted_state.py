"""A fitted model reads only fitted state, whatever later happens to its parameters or its input."""

from copy import deepcopy

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from cases import CASES, FIT, TEST, answers
from cases import vote as vote_case
from numpy.testing import assert_array_equal, assert_equal
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from mincq_multiclass import (
    CascadeClassifier,
    CertifiedThresholdClassifier,
    LongTable,
    estimate_prevalence,
)
from mincq_multiclass import MinCqMulticlassClassifier as Vote

# Another value for each parameter of any estimator. A new parameter must be listed.
OTHER_VALUES = {
    "alpha": np.inf,
    "assume_fresh": True,
    "calibration": "temperature",
    "class_weight": "balanced",
    "classes": ["x", "y"],
    "costs": [9, 1],
    "cv": "prefit",
    "decision": "quadratic_kappa",
    "delta": 0.5,
    "estimator": GaussianNB(),
    "estimators": [("other", GaussianNB())],
    "flatten_transform": False,
    "margin": "joint",
    "max_disagreement": 0.5,
    "max_voters": 1,
    "max_weight": 0.5,
    "memory": "nowhere",
    "min_labels": 3,
    "min_precision": 0.1,
    "min_recall": 0.1,
    "n_jobs": 1,
    "normalize": lambda answer: "the same",
    "omega": 7,
    "race": True,
    "solver": "OSQP",
    "threshold": 0.9,
    "verbose": True,
    "voting": "soft",
    "weights": [1, 0],
}
RNG = np.random.default_rng(0)
X = RNG.normal(size=(900, 3)) * [1, 5, 25]
Y = (X[:, 0] + RNG.normal(size=900) > 0).astype(int)
WRAPPERS = [
    lambda model: CertifiedThresholdClassifier(model, min_recall=0.8),
    lambda model: CascadeClassifier(model, max_disagreement=0.1),
]


def outputs(model, problem):
    found = answers(model, problem)
    if not hasattr(model, "certify"):
        return found | {"certificate": str(model.certificate_)}
    for options in {}, {"loss": "cost"}, {"method": "cover"}:
        try:
            found[str(options)] = str(model.certify(problem.X(TEST), problem.y(TEST), **options))
        except (TypeError, ValueError) as refusal:
            found[str(options)] = str(refusal)
    return found


@pytest.mark.parametrize("case", CASES, ids=str)
def test_set_params_changes_no_prediction_and_no_certificate(case):
    problem = case.problem()
    model = case.fit(problem)
    expected = outputs(model, problem)
    others = {name: OTHER_VALUES[name] for name in model.get_params(deep=False)}
    if case.inner:
        inner = model.estimator
        inner.set_params(**{name: OTHER_VALUES[name] for name in inner.get_params(deep=False)})
    assert_equal(outputs(model.set_params(**others), problem), expected)
    assert_equal(outputs(model.set_params(**dict.fromkeys(others)), problem), expected)


def test_a_prevalence_leaves_its_estimator_alone_and_outlives_set_params():
    problem = vote_case("labels").problem(long=True, few_labels=True)
    model = Vote("precomputed")
    before = dict(vars(model))
    prevalence = estimate_prevalence(model, problem.X(FIT), problem.y(FIT))
    assert vars(model) == before
    expected = deepcopy(vars(prevalence))
    model.set_params(**{name: OTHER_VALUES[name] for name in model.get_params(deep=False)})
    assert_equal(vars(prevalence), expected)


@pytest.mark.parametrize("column", ["item", "voter", "vote"])
def test_a_long_table_outlives_a_change_to_its_frame(column):
    rows, voters = np.divmod(np.arange(300), 3)
    frame = pd.DataFrame({"item": rows, "voter": voters, "vote": Y[:300]})
    table = LongTable(frame, item="item", voter="voter", vote="vote")
    model = Vote("precomputed").fit(table)
    expected = model.predict_proba(table)
    frame.loc[:, column] = 0
    assert_array_equal(model.predict_proba(table), expected)


def test_set_params_does_not_reach_a_voter_that_came_fitted():
    model = KNeighborsClassifier().fit(X[:300], Y[:300])
    frozen = Vote([("near", FrozenEstimator(model))], voting="soft").fit(X[300:], Y[300:])
    prefit = Vote([("near", model)], voting="soft", cv="prefit").fit(X[300:], Y[300:])
    expected = model.predict_proba(X)
    frozen.set_params(near__estimator=GaussianNB().fit(X, Y))
    prefit.set_params(cv=None).set_params(near__n_neighbors=1)
    assert prefit.get_params()["near__n_neighbors"] == 1
    for vote in frozen, prefit:
        assert vote.predict_proba(X) == pytest.approx(expected)


@pytest.mark.parametrize("wrap", WRAPPERS)
@pytest.mark.parametrize("freeze", [FrozenEstimator, lambda model: model])
def test_a_wrapper_outlives_a_new_fit_of_a_voter(wrap, freeze):
    model = GaussianNB().fit(X[:300], Y[:300])
    vote = Vote([("bayes", freeze(model))], voting="soft", cv="prefit").fit(X[300:600], Y[300:600])
    wrapper = wrap(vote).fit(X[600:], Y[600:])
    expected = wrapper.predict(X)
    model.fit(X, 1 - Y)
    assert_array_equal(wrapper.predict(X), expected)


class ByPosition(ClassifierMixin, BaseEstimator):
    """It ignores the names of the columns, as LightGBM does."""

    def fit(self, X, y):
        self.model_ = GaussianNB().fit(np.asarray(X), y)
        self.classes_ = self.model_.classes_
        return self

    def predict_proba(self, X):
        return self.model_.predict_proba(np.asarray(X))

    def predict(self, X):
        return self.model_.predict(np.asarray(X))


def columns(names, rows=slice(None)):
    return {name: X[rows, "abc".index(name.lower())] for name in names}


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_voters_get_the_columns_in_the_order_of_fit(frame):
    first = pd.DataFrame(columns("abc", slice(450)))
    second = pd.DataFrame(columns("abc", slice(450, None)))
    vote = Vote([("voter", ByPosition())], voting="soft").fit(first, Y[:450])
    foreign = WRAPPERS[0](ByPosition().fit(first, Y[:450]))
    wrappers = [model.fit(second, Y[450:]) for model in (foreign, *(w(vote) for w in WRAPPERS))]
    for model in vote, *wrappers:
        expected = model.predict(frame(columns("abc")))
        for names in "cab", "Abc", "Acb":  # a column that was renamed stays in its place
            assert_array_equal(model.predict(frame(columns(names))), expected)


def test_voters_that_pick_by_name_take_extra_columns_and_need_no_unused_ones():
    voter = make_pipeline(make_column_transformer(("passthrough", ["a", "b"])), GaussianNB())
    table = pd.DataFrame(columns("abc"))
    vote = Vote([("voter", voter)]).fit(table, Y)
    for other in table[["b", "a"]], table.assign(new=0)[["new", "c", "b", "a"]]:
        assert_array_equal(vote.predict(other), vote.predict(table))
