"""`export_onnx`, and skl2onnx's options and meta-estimators around a vote."""

import runpy
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnxruntime import InferenceSession
from scipy.sparse import csr_matrix
from skl2onnx import to_onnx, update_registered_converter
from skl2onnx.common.data_types import DoubleTensorType
from skl2onnx.common.shape_calculator import calculate_linear_classifier_output_shapes
from skl2onnx.operator_converters.linear_classifier import convert_sklearn_linear_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from voters import pool

from mincq_multiclass import CascadeClassifier, export_onnx, register_onnx_converter
from mincq_multiclass import MinCqMulticlassClassifier as Vote

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
register_onnx_converter()
X, CODES = make_classification(400, 6, n_informative=4, n_classes=3, flip_y=0.1, random_state=0)
X = X.astype(np.float32)
Y = np.array([7, -2, 1])[CODES]
NAMES = list("abcdef")
BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


class Contrary(LogisticRegression):
    """In Python it reverses its probabilities where the first feature is above `above`."""

    above = np.inf

    def predict_proba(self, X):
        p = super().predict_proba(X)
        return np.where(X[:, :1] > self.above, p[:, ::-1], p)


update_registered_converter(
    Contrary,
    "Contrary",
    calculate_linear_classifier_output_shapes,
    convert_sklearn_linear_classifier,
    options={"zipmap": [True, False], "nocl": [True, False], "raw_scores": [True, False]},
)


def equal_vote(voters=None, **options):
    return Vote(voters or pool(), **{"voting": "soft", "alpha": np.inf} | options)


def assert_agrees(exported, model, X, inputs=None):
    inputs = {"X": X} if inputs is None else inputs
    labels, probabilities = InferenceSession(exported.SerializeToString()).run(None, inputs)
    assert_allclose(probabilities, model.predict_proba(X), atol=2e-5)
    assert_array_equal(labels, model.predict(X))


@pytest.mark.parametrize(
    "container",
    [
        lambda X: X.astype(float),
        np.ndarray.tolist,
        csr_matrix,
        lambda X: pd.DataFrame(X, columns=NAMES).astype({"a": "Float64"}),
        lambda X: pl.DataFrame(X, schema=NAMES),
        lambda X: pa.table(dict(zip(NAMES, X.T, strict=True))),
    ],
)
def test_numbers_become_one_float32_input(container):
    rows = container(X)
    vote = equal_vote(pool()[::2]).fit(rows, Y)
    assert_agrees(export_onnx(vote, rows), vote, rows, {"X": X})


@pytest.mark.parametrize("library", [pd, pl])
def test_columns_picked_by_name_are_an_input_each(library):
    columns = {
        "the size": X[:, 0],
        "n": (3 * X[:, 1]).astype(int),
        "kind": np.where(Y > 0, "é", "b"),
    }
    frame = library.DataFrame(columns)
    steps = (OneHotEncoder(sparse_output=False), ["kind"]), (StandardScaler(), ["the size", "n"])
    model = make_pipeline(make_column_transformer(*steps), equal_vote(pool()[::2])).fit(frame, Y)
    inputs = {
        "the_size": X[:, :1],
        "n": columns["n"][:, None].astype(np.float32),
        "kind": columns["kind"][:, None],
    }
    assert_agrees(export_onnx(model, frame), model, frame, inputs)


def test_bare_voters_beside_one_that_picks_columns():
    frame = pd.DataFrame(X, columns=NAMES)
    picky = make_pipeline(make_column_transformer((StandardScaler(), ["e", "a"])), GaussianNB())
    vote = equal_vote([*pool(), ("picky", picky)]).fit(frame, Y)
    assert_agrees(export_onnx(vote, frame), vote, frame, {c: frame[[c]].to_numpy() for c in frame})


def test_documents():
    documents = [f"word{code} other{i % 7}" for i, code in enumerate(CODES)]
    model = make_pipeline(CountVectorizer(lowercase=False), equal_vote(pool()[:1]))
    exported = export_onnx(model.fit(documents, Y), documents)
    assert_agrees(exported, model, documents, {"X": np.array(documents)})


@pytest.mark.parametrize("calibration", [None, "temperature", "classwise"])
def test_stored_labels_become_one_array_of_shares(calibration):
    rng = np.random.default_rng(0)
    codes = np.where(rng.random((400, 4)) < 0.6, CODES[:, None], rng.integers(3, size=(400, 4)))
    codes[200:][rng.random((200, 4)) < 0.3] = -1
    words = np.array(["a", "b", "c", None])
    table = pd.DataFrame(words[codes], columns=list("wxyz"))
    vote = Vote("precomputed", weights=[1, 0, 1, 1], calibration=calibration)
    vote.fit(table[:200], words[CODES[:200]])
    shares = np.where(codes[..., None] < 0, np.nan, np.eye(3)[codes]).astype(np.float32)
    assert_agrees(export_onnx(vote, table[["z", "w", "y"]]), vote, table, {"X": shares})


@pytest.mark.parametrize("wrap", [lambda vote: vote, lambda vote: make_pipeline(vote)])
def test_a_voter_that_differs_on_one_row_is_refused(wrap):
    vote = equal_vote([*pool(), ("contrary", Contrary())]).fit(X, Y)
    named = r".*graphs: 'contrary' \(Contrary\) differs[^;]*$"
    vote.estimators_[-1].above = np.sort(X[:, 0])[-2]
    with pytest.raises(ValueError, match=r"0\.25% of the rows \(1 of 400\)" + named):
        export_onnx(wrap(vote), X)


def test_rounding_may_change_one_percent_of_the_rows():
    """Two classes are equally probable in float32, and the second is ahead in float64."""
    rows = np.repeat([[0.0], [1.0]], [2, 400], axis=0)
    weight = np.r_[1, 1 + 1e-9, np.ones(400)]
    tree = DecisionTreeClassifier().fit(rows, np.r_[0, 1, np.full(400, 2)], weight)
    vote = Vote([("tree", tree)], cv="prefit", alpha=np.inf).fit(rows[:3], [0, 1, 2])
    with pytest.warns(UserWarning, match=r"\(2 of 200\).*rounding is the cause"):
        assert export_onnx(vote, rows[:200]).graph.node
    with pytest.raises(ValueError, match=r"\(2 of 199\).*rounding is the cause"):
        export_onnx(vote, rows[:199])


def test_rounding_between_the_steps_of_a_voter_is_not_the_fault_of_its_tree():
    """Every other row lies on a split, and float32 puts some on the other side of it."""
    rows = np.linspace(-3, 3, 301)[:, None] * 0.1 + 7
    labels = np.arange(151) % 2
    model = make_pipeline(StandardScaler(), DecisionTreeClassifier()).fit(rows[::2], labels)
    vote = Vote([("tree", model)], cv="prefit", alpha=np.inf).fit(rows[:4:2], [0, 1])
    with pytest.raises(ValueError, match="rounding is the cause"):
        export_onnx(vote, rows)


def test_columns_in_another_order_give_the_graph_of_fit():
    frame = pd.DataFrame(X, columns=list("abcdef"))
    vote = Vote([("bayes", GaussianNB())], voting="soft").fit(frame, CODES)
    assert_agrees(export_onnx(vote, frame.iloc[:, ::-1]), vote, frame, {"X": X.astype("float32")})


@pytest.mark.parametrize("n_classes", [6, 8, 10])
def test_ties_of_cost_survive_the_runtimes_optimiser(n_classes):
    warnings.filterwarnings("ignore", ".*no voter with weight gives a vote")
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=1000)
    guesses = rng.integers(n_classes, size=(1000, 4))
    votes = np.where(rng.random((1000, 4)) < 0.8, y[:, None], guesses).astype(float)
    votes[rng.random(votes.shape) < 0.5] = np.nan
    costs = np.abs(np.subtract.outer(range(n_classes), range(n_classes)))
    vote = Vote("precomputed", calibration="temperature", decision=costs).fit(votes, y)
    shares = (votes[:, :, None] == vote.classes_).astype(np.float32)
    shares[np.isnan(votes)] = np.nan
    assert_agrees(export_onnx(vote, votes), vote, votes, {"X": shares})


def test_rounding_is_named_where_a_calibration_magnifies_it():
    rows, y = make_classification(600, 6, flip_y=0, random_state=0)
    sure = LogisticRegression().fit(rows[:200], y[:200])
    sure.coef_ *= 12
    vote = Vote([("sure", sure)], cv="prefit", voting="soft", calibration="temperature")
    vote.fit(rows[200:], y[200:])
    with pytest.raises(ValueError, match=r"0 get another label.*rounding is the cause"):
        export_onnx(vote, rows)
    export_onnx(vote, rows, tolerance=0.5)


def test_a_wrong_step_before_the_vote_is_named():
    scaler = StandardScaler()
    model = make_pipeline(scaler, equal_vote()).fit(X, Y)
    scaler.transform = np.negative
    with pytest.raises(ValueError, match=r"steps before the vote, \['StandardScaler'\]"):
        export_onnx(model, X)


def test_searches_frozen_steps_and_arguments():
    search = GridSearchCV(equal_vote(), {"voting": ["soft"]}, cv=2)
    model = make_pipeline(FrozenEstimator(StandardScaler().fit(X)), search).fit(X, Y)
    assert_agrees(export_onnx(model, X, target_opset=15), model, X)
    vote = equal_vote(pool()[1:2]).fit(X.astype(float), Y)
    exported = export_onnx(vote, X, initial_types=[("rows", DoubleTensorType([None, 6]))])
    assert_agrees(exported, vote, X, {"rows": X.astype(float)})
    with pytest.warns(UserWarning, match=r"turned off \['zipmap'\]"):
        assert_agrees(export_onnx(vote, X, options={"zipmap": True}), vote, X)
    piped = make_pipeline(StandardScaler(), equal_vote()).fit(X, Y)
    for key in id(piped[-1]), Vote, "mincqmulticlassclassifier":
        exported = export_onnx(piped, X, options={key: {"nocl": True}})
        positions = InferenceSession(exported.SerializeToString()).run(None, {"X": X})[0]
        assert_array_equal(piped.classes_[positions], piped.predict(X))


def test_bad_arguments():
    vote = equal_vote().fit(X, Y)
    for tolerance in -1, np.nan, "0.1", None:
        with pytest.raises(ValueError, match="tolerance"):
            export_onnx(vote, X, tolerance=tolerance)
    with pytest.raises(NotFittedError):
        export_onnx(equal_vote(), X)
    with pytest.raises(ValueError, match="0 samples"):
        export_onnx(vote, X[:0])
    for other in vote.estimators_[0], CascadeClassifier(vote, max_disagreement=0).fit(X):
        with pytest.raises(NotImplementedError, match=type(other).__name__):
            export_onnx(other, X)


@pytest.mark.parametrize("package", ["skl2onnx", "onnxruntime"])
def test_without_the_extra_the_error_says_what_to_install(package):
    code = f"import sys; sys.modules['{package}'] = None; import mincq_multiclass as m;"
    command = [sys.executable, "-c", code + "m.export_onnx(None, None)"]
    stderr = subprocess.run(command, capture_output=True, text=True).stderr
    assert f"ImportError: Export to ONNX needs {package}" in stderr
    assert "pip install skl2onnx onnxruntime" in stderr


@pytest.mark.parametrize("voting", ["hard", "soft"])
@pytest.mark.parametrize("option", ["nocl", "raw_scores", "output_class_labels"])
def test_options_that_change_a_voters_output_are_overridden(voting, option):
    piped = make_pipeline(StandardScaler(), LogisticRegression(C=0.1))
    vote = equal_vote([*pool(), ("piped", piped)], voting=voting).fit(X, Y)
    for key in LogisticRegression, id(vote.estimators_[0]), id(vote.estimators_[-1]):
        options = {id(vote): {"zipmap": False}, key: {option: True}}
        assert_agrees(to_onnx(vote, X[:1], options=options), vote, X)


def test_black_and_white_lists_reach_the_voters():
    def operators(**lists):
        exported = export_onnx(vote, X, **lists)
        assert_agrees(exported, vote, X)
        return {node.op_type for node in exported.graph.node}

    vote = equal_vote().fit(X, Y)
    assert "LinearClassifier" in operators()
    plain = operators(black_op={"LinearClassifier"})
    assert "LinearClassifier" not in plain
    assert operators(white_op=plain | {"Identity"}) <= plain
    with pytest.raises(NotImplementedError, match=r"Voter 'tree'.*black_op"):
        operators(black_op={"TreeEnsembleClassifier"})


@pytest.mark.parametrize("zipmap", [True, False])
def test_a_vote_as_a_transformer_is_refused(zipmap):
    for step in [
        make_union(equal_vote(), StandardScaler()),
        make_union(make_pipeline(StandardScaler(), equal_vote())),
        make_column_transformer((equal_vote(), [0, 1, 2])),
        equal_vote(),
    ]:
        model = make_pipeline(step, LogisticRegression()).fit(X, Y)
        with pytest.raises(NotImplementedError, match="MinCqMulticlassClassifier that serves as a"):
            to_onnx(model, X[:1], options={Vote: {"zipmap": zipmap}})


@pytest.mark.parametrize("y", [Y, CODES % 2], ids=["three", "two"])
@pytest.mark.parametrize(
    "rule", [{}, {"calibration": "classwise", "decision": "f1_macro"}], ids=str
)
def test_calibrated_classifier_around_the_vote(y, rule):
    model = CalibratedClassifierCV(equal_vote(cv=2, **rule), cv=2).fit(X, y)
    assert_agrees(to_onnx(model, X[:1], options={"zipmap": False}), model, X)
    assert_agrees(export_onnx(model, X), model, X)


def test_bare_voters_and_a_frame_are_told_to_pass_one_array():
    frame = pd.DataFrame(X, columns=NAMES)
    with pytest.raises(NotImplementedError, match=r"Voter 'lr'.*Pass one array") as caught:
        to_onnx(equal_vote().fit(frame, Y), frame[:1])
    assert "Register" not in str(caught.value)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize(
    "name",
    [
        "LinearDiscriminantAnalysis",
        "OneVsRestClassifier(LinearSVC())",
        'SGDClassifier(loss="modified_huber")',
        "OneVsOneClassifier(LinearSVC())",
        "NearestCentroid",
        "SVC",
    ],
)
def test_a_voter_agrees_on_fresh_rows_or_is_named(name, monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    sweep = runpy.run_path(str(BENCHMARKS / "export_sweep.py"))
    model = dict(sweep["classifiers"]())[name]
    outcomes = {sweep["outcome"](name, model, *case) for case in sweep["CASES"][::2]}
    assert outcomes <= {"agrees", "warning", "wrong", "cannot be run", "not converted"}
