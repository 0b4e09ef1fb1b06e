"""Exported graphs, run in onnxruntime, against `predict` and `predict_proba`."""

import subprocess
import sys

import numpy as np
import onnx
import oracles
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose, assert_array_equal
from onnxmltools.convert.lightgbm.operator_converters.LightGbm import convert_lightgbm
from onnxmltools.convert.xgboost.operator_converters.XGBoost import convert_xgboost
from onnxruntime import InferenceSession
from skl2onnx import to_onnx, update_registered_converter
from skl2onnx.common.shape_calculator import calculate_linear_classifier_output_shapes
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from voters import Centroids, frozen, pool
from xgboost import XGBClassifier

from mincq_multiclass import (
    CascadeClassifier,
    CertifiedThresholdClassifier,
    register_onnx_converter,
    voters_from,
)
from mincq_multiclass import MinCqMulticlassClassifier as Vote

register_onnx_converter()
X, Y = make_classification(400, 6, n_informative=4, n_classes=3, flip_y=0.1, random_state=0)
X = X.astype(np.float32)
TEXT = np.array(["é", "b", "a"])
votings = pytest.mark.parametrize("voting", ["hard", "soft"])
RULES = [
    {},
    {"alpha": np.inf},
    {"calibration": "temperature"},
    {"calibration": "temperature", "class_weight": "balanced"},
    {"calibration": "classwise"},
    {"calibration": "classwise", "decision": "f1_macro"},
]


def run(exported, X):
    onnx.checker.check_model(exported)
    session = InferenceSession(exported.SerializeToString())
    if isinstance(X, pd.DataFrame):
        return session.run(None, {name: X[[name]].to_numpy() for name in X})
    return session.run(None, {"X": X})


def assert_exports(model, X, **options):
    labels, probabilities = run(to_onnx(model, X[:1], options={"zipmap": False}, **options), X)
    assert_allclose(probabilities, model.predict_proba(X), atol=2e-5)
    assert_array_equal(labels, model.predict(X))


@votings
@pytest.mark.parametrize("rule", RULES, ids=str)
@pytest.mark.parametrize("y", [TEXT[Y], np.array([-3, 7])[Y % 2]], ids=["text", "two, gapped"])
def test_every_rule(voting, rule, y):
    assert_exports(Vote(pool(), voting=voting, **rule).fit(X[:200], y[:200]), X[200:])


@votings
@pytest.mark.parametrize("y", [Y == 1, 2.0 * Y, TEXT[Y % 2].astype(object), 4 * (Y % 2) + 3])
def test_other_labels(voting, y):
    forest = RandomForestClassifier(3, max_depth=3, random_state=0)
    voters = [*pool(), ("forest", forest), ("ridge", RidgeClassifier())]
    assert_exports(Vote(voters, voting=voting, alpha=np.inf).fit(X, y), X)


@votings
@pytest.mark.parametrize("opset", [13, None])
def test_pipelines_searches_and_votes_around_and_inside(voting, opset):
    voters = [
        ("knn", make_pipeline(StandardScaler(), KNeighborsClassifier())),
        ("near", KNeighborsClassifier(3)),
        ("svm", make_pipeline(FrozenEstimator(StandardScaler().fit(X)), LinearSVC())),
        ("search", GridSearchCV(LogisticRegression(), {"C": [0.1, 1]}, cv=2)),
        ("inner", Vote(pool(), alpha=np.inf)),
    ]
    model = make_pipeline(StandardScaler(), Vote(voters, voting=voting, alpha=np.inf))
    assert_exports(model.fit(X[:200], TEXT[Y[:200]]), X[200:], target_opset=opset)


def test_voters_that_read_different_columns_of_a_frame():
    frame = pd.DataFrame({"a": X[:, 0], "b c": X[:, 1], "kind": TEXT[(X[:, 2] > 0) * 1]})
    frame = frame.astype({"kind": object}).rename(columns={"b c": "b"})
    steps = (OneHotEncoder(sparse_output=False), ["kind"]), (StandardScaler(), ["a", "b"])
    voters = [
        (f"v{i}", make_pipeline(make_column_transformer(*steps[i:]), LogisticRegression()))
        for i in range(2)
    ]
    assert_exports(Vote(voters, voting="soft", calibration="classwise").fit(frame, Y), frame)


@votings
def test_fitted_voters_that_lack_a_class_or_know_codes(voting):
    y = np.array(["a", "b", "c"])[Y]
    voters = [
        *frozen(pool()[:1], X[Y != 1], y[Y != 1]),
        *frozen(pool()[1:2], X, Y),
        *frozen(pool()[2:], X[Y != 0], y[Y != 0]),
        *voters_from(RandomForestClassifier(3, max_depth=3, random_state=0).fit(X, y)),
        *voters_from(BaggingClassifier(GaussianNB(), 2, max_features=3, random_state=0).fit(X, y)),
    ]
    assert_exports(Vote(voters, voting=voting, calibration="classwise").fit(X, y), X)


@pytest.mark.parametrize("rule", RULES, ids=str)
@pytest.mark.parametrize("q", [2, 3])
def test_stored_shares_with_gaps(rule, q):
    shares, y = oracles.random_votes(0, 400, q=q, soft=True)
    shares = shares.astype(np.float32)
    shares[::9, 3] = shares[200::2, 0] = shares[200::3, 1] = shares[200::5, 2] = np.nan
    shares = shares[..., 1] if q == 2 else shares
    vote = Vote("precomputed", weights=[1, 2, 0, 1] if q == 2 else None, **rule)
    assert_exports(vote.fit(shares[:200], y[:200]), shares)


@votings
@pytest.mark.parametrize("y", [TEXT[Y], 5 * (Y % 2) + 2])
def test_lightgbm_and_xgboost(voting, y):
    options = {"zipmap": [True, False, "columns"], "nocl": [True, False]}
    for kind, converter in (LGBMClassifier, convert_lightgbm), (XGBClassifier, convert_xgboost):
        shapes = calculate_linear_classifier_output_shapes
        update_registered_converter(kind, kind.__name__, shapes, converter, options=options)
    voters = [
        ("light", LGBMClassifier(n_estimators=5, verbose=-1, n_jobs=1)),
        ("x", XGBClassifier(n_estimators=5, n_jobs=1)),
    ]
    vote = Vote(voters, voting=voting, calibration="classwise").fit(X[:200], y[:200])
    assert_exports(vote, X[200:], target_opset={"": 17, "ai.onnx.ml": 3})


def test_zipmap_is_the_default_and_doubles_stay_doubles():
    vote = Vote(pool()[1:2], voting="soft").fit(X.astype(float), TEXT[Y])
    labels, rows = run(to_onnx(vote, X[:1]), X[:2])
    assert_array_equal(labels, vote.predict(X[:2]))
    assert_allclose(
        [rows[0][label] for label in vote.classes_], vote.predict_proba(X)[0], atol=1e-5
    )
    positions, _ = run(to_onnx(vote, X[:1], options={"zipmap": False, "nocl": True}), X)
    assert_array_equal(vote.classes_[positions], vote.predict(X))
    exported = to_onnx(vote, X[:1].astype(float), options={"zipmap": False})
    assert_allclose(run(exported, X.astype(float))[1], vote.predict_proba(X), atol=1e-12)


def test_what_cannot_be_exported_is_named():
    voters = [*pool(), ("own", Centroids())]
    vote = Vote(voters, weights=[1, 1, 1, 0]).fit(X, Y)
    assert_exports(vote, X)  # that voter is not called
    for model, name in [
        (Vote(voters, alpha=np.inf).fit(X, Y), r"Voter 'own' \(Centroids\)"),
        (CascadeClassifier(vote, max_disagreement=0).fit(X), "CascadeClassifier"),
        (
            CertifiedThresholdClassifier(GaussianNB().fit(X, Y), min_recall=0.5).fit(X, Y),
            "Certified",
        ),
        (Vote("precomputed").fit(np.tile(Y[:, None], 6), Y), "one array of shares"),
    ]:
        with pytest.raises(NotImplementedError, match=name):
            to_onnx(model, X[:1])


def test_without_the_extra_the_error_says_what_to_install():
    code = (
        "import sys; sys.modules['skl2onnx'] = sys.modules['onnx'] = None;"
        " import mincq_multiclass as m; m.register_onnx_converter()"
    )
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "ImportError: Export to ONNX needs skl2onnx" in result.stderr
    assert "pip install skl2onnx" in result.stderr
