"""The ensemble among scikit-learn's tools and this package's, and those that refuse it."""

import pickle
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pytest
import skops.io
from answer_tables import questions
from numpy.testing import assert_allclose, assert_array_equal
from skl2onnx import to_onnx
from sklearn.base import is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from mincq_multiclass import (
    CascadeClassifier,
    CertifiedThresholdClassifier,
    CoverageDisplay,
    MinCqAnswerEnsemble,
    MinCqMulticlassClassifier,
    WeightsDisplay,
    cbound_scorer,
    export_onnx,
    register_onnx_converter,
)

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
X, Y = questions(0, 150)
NEW, NEW_Y = questions(1, 400)


def piped():
    return make_pipeline(FunctionTransformer(lambda X: X.iloc[:, 1:]), MinCqAnswerEnsemble())


@pytest.mark.parametrize("y", [Y, [[t, "other"][: 1 + i % 2] for i, t in enumerate(Y)]])
def test_cross_validation_and_searches(y):
    vote = MinCqAnswerEnsemble()
    assert not is_classifier(vote)
    expected = [
        np.mean(vote.fit(X.iloc[a], np.array(Y)[a]).predict(X.iloc[b]) == np.array(Y)[b])
        for a, b in KFold(3).split(X)
    ]
    assert_allclose(cross_val_score(vote, X, y, cv=3), expected)
    assert np.mean(cross_val_predict(vote, X, y, cv=3) == Y) == pytest.approx(np.mean(expected))
    grid = {"mincqanswerensemble__max_voters": [1, None]}
    search = GridSearchCV(piped(), grid, scoring=cbound_scorer, cv=3).fit(X, y)
    bounds = search.best_estimator_[-1].cbound_score(NEW.iloc[:, 1:], NEW_Y)
    assert search.score(NEW, NEW_Y) == cbound_scorer(search, NEW, NEW_Y) == -bounds.best


@pytest.mark.usefixtures("routing")
def test_a_pipeline_scores_under_metadata_routing():
    expected = cross_val_score(MinCqAnswerEnsemble(), X.iloc[:, 1:], Y, cv=2, params={})
    assert_allclose(cross_val_score(piped(), X, Y, cv=2, params={}, error_score="raise"), expected)


def test_saved_files_hold_plain_state():
    vote = MinCqAnswerEnsemble(max_voters=3).fit(X, Y)
    saved = skops.io.dumps(vote)
    own = "mincq_multiclass._estimators.answers.MinCqAnswerEnsemble"
    trusted = [own, "sklearn.utils._bunch.Bunch"]
    for twin in pickle.loads(pickle.dumps(vote)), skops.io.loads(saved, trusted=trusted):
        assert_array_equal(twin.predict_confidence(NEW), vote.predict_confidence(NEW))
        with pytest.raises(ValueError, match="they are the rows of fit"):
            twin.certify(X, Y)
    assert b"answer " not in pickle.dumps(vote)
    with pytest.raises(ValueError, match="later release"):
        MinCqAnswerEnsemble().__setstate__(vote.__getstate__() | {"_format": 99})
    with pytest.raises(NotFittedError):
        pickle.loads(pickle.dumps(MinCqAnswerEnsemble())).predict(X)


def test_the_displays():
    warnings.filterwarnings("ignore", "No threshold can be certified")
    model = piped().fit(X, Y)
    weights = WeightsDisplay.from_estimator(model)
    assert dict(zip(weights.names, weights.weights, strict=True)) == model[-1].named_weights_
    curve = CoverageDisplay.from_estimator(model, NEW, NEW_Y, max_risk=0.3)
    assert curve.certificate == model[-1].certify(NEW, NEW_Y, max_risk=0.3)
    assert curve.risk[-1] == pytest.approx(1 - model.score(NEW, NEW_Y))
    with pytest.raises(ValueError, match="has none"):
        WeightsDisplay.from_estimator(model, by_class=True)
    plt.close("all")


@pytest.mark.parametrize("make", [MinCqAnswerEnsemble, piped])
def test_what_needs_classes_refuses_it_by_name(make):
    model = make().fit(X, Y)
    with pytest.raises(TypeError, match="MinCqAnswerEnsemble"):
        CascadeClassifier(model).fit(NEW)
    with pytest.raises(TypeError, match="MinCqAnswerEnsemble"):
        CertifiedThresholdClassifier(model, min_recall=0.9).fit(NEW, NEW_Y)
    with pytest.raises(NotImplementedError, match="MinCqAnswerEnsemble"):
        export_onnx(model, NEW)


def test_skl2onnx_refuses_it_by_name():
    register_onnx_converter()
    with pytest.raises(NotImplementedError, match="MinCqAnswerEnsemble"):
        to_onnx(MinCqAnswerEnsemble().fit(X, Y), np.zeros((1, 5), np.float32))


def test_the_multiclass_classifier_points_here():
    vote = MinCqMulticlassClassifier("precomputed")
    for table, y in [
        (X, Y),
        (X, [[truth, "other"] for truth in Y]),
        (X, [[truth] * (1 + i % 2) for i, truth in enumerate(Y)]),
        (X, [truth + "." for truth in Y]),
        (np.arange(20).reshape(10, 2) / 4, np.arange(10) / 2),
    ]:
        with pytest.raises(ValueError, match="MinCqAnswerEnsemble"):
            vote.fit(table, y)
    few = {"large": ["a", "b", "N/A"], "small": ["a", "b", "b"]}
    assert vote.fit(few, ["a", "b", "b"]).predict(few).tolist() == ["a", "b", "b"]
