"""The graphs of multi-label votes, run in onnxruntime, against Python."""

import numpy as np
import onnx
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from onnxruntime import InferenceSession
from skl2onnx import to_onnx
from sklearn.datasets import make_multilabel_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from voters import frozen

from mincq_multiclass import MinCqMultiLabelClassifier as Vote
from mincq_multiclass import export_onnx, register_onnx_converter, voters_from

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
register_onnx_converter()
X, Y = make_multilabel_classification(500, 8, n_classes=4, random_state=0)
X = (X + np.random.default_rng(0).normal(size=X.shape)).astype(np.float32)
votings = pytest.mark.parametrize("voting", ["hard", "soft"])
calibrations = pytest.mark.parametrize("calibration", [None, "temperature", "classwise"])
DECISIONS = [{}, {"threshold": "f1_macro", "min_labels": 1}, {"threshold": 0.7, "min_labels": 3}]


def pool():
    """A voter for each layout in which skl2onnx gives probabilities."""
    network = MLPClassifier((8,), max_iter=20, learning_rate_init=0.03, random_state=0)
    return [
        ("rest", OneVsRestClassifier(LogisticRegression())),
        ("each", MultiOutputClassifier(GaussianNB())),
        ("knn", make_pipeline(StandardScaler(), KNeighborsClassifier(10))),
        ("tree", DecisionTreeClassifier(max_depth=3, random_state=0)),
        ("stump", make_pipeline(StandardScaler(), DecisionTreeClassifier(max_depth=1))),
        ("forest", RandomForestClassifier(10, max_depth=4, random_state=0)),
        ("network", make_pipeline(StandardScaler(), network)),
        ("per_label", LinearSVC()),
    ]


def assert_exports(model, X, **arguments):
    exported = to_onnx(model, X[:1], **arguments)
    onnx.checker.check_model(exported)
    labels, probabilities = InferenceSession(exported.SerializeToString()).run(None, {"X": X})
    assert_allclose(probabilities, model.predict_proba(X), atol=2e-4)
    assert_array_equal(labels, model.predict(X))


@votings
@calibrations
@pytest.mark.parametrize("decision", DECISIONS, ids=str)
def test_every_rule(voting, calibration, decision):
    voters = frozen(pool()[:-1], X[:150], Y[:150])
    vote = Vote(voters, voting=voting, calibration=calibration, **decision)
    assert_exports(vote.fit(X[150:300], Y[150:300]), X[300:])


@votings
@pytest.mark.parametrize(
    "y",
    [
        Y[:, :1],
        Y[:, :2],
        np.c_[Y[:, 0], 0 * Y[:, 0], Y[:, 1:], 1 + 0 * Y[:, 0]],
        0 * Y + [0, 1, 0, 1],
    ],
    ids=["one", "two", "some constant", "all constant"],
)
def test_few_or_constant_labels(voting, y):
    model = make_pipeline(StandardScaler(), Vote(pool(), voting=voting, alpha=np.inf))
    assert_exports(model.fit(X[:200], y[:200]), X[300:], target_opset=13)


@votings
def test_fitted_forests_and_their_members_with_constant_labels(voting):
    y = np.c_[Y, np.ones(500, int), np.zeros(500, int)]
    forest = RandomForestClassifier(3, max_depth=3, random_state=0)
    voters = [*frozen([("forest", forest)], X, y), *voters_from(forest)]
    assert_exports(Vote(voters, voting=voting, alpha=np.inf).fit(X, y), X)


@pytest.mark.parametrize("decision", [{}, {"threshold": 0.3}, {"min_labels": 3}], ids=str)
def test_float32_does_not_decide_exact_ties(decision):
    voters = [("forest", RandomForestClassifier(10, random_state=0)), pool()[2]]
    vote = Vote(voters, voting="soft", alpha=np.inf, **decision).fit(X[:200], Y[:200])
    assert np.isclose(vote.predict_proba(X[200:]), vote.thresholds_).any(axis=1).mean() > 0.05
    assert_exports(vote, X[200:])


@calibrations
@pytest.mark.parametrize("decision", DECISIONS, ids=str)
def test_stored_votes_with_gaps(calibration, decision):
    rng = np.random.default_rng(0)
    votes = (0.3 * Y[:, None] + 0.7 * rng.random((500, 3, 4))).astype(np.float32)
    votes[::9, 2] = np.nan
    votes[250:][rng.random((250, 3, 4)) < 0.4] = np.nan
    vote = Vote("precomputed", calibration=calibration, **decision).fit(votes[:250], Y[:250])
    assert_exports(vote, votes)
    export_onnx(vote, votes, tolerance=1e-6)


def test_voters_that_fail_are_named():
    chain = Vote([("chain", ClassifierChain(GaussianNB()))]).fit(X, Y)
    with pytest.raises(NotImplementedError, match="Voter 'chain'"):
        export_onnx(chain, X)
    voters = [("margins", OneVsRestClassifier(LinearSVC())), pool()[3]]
    with pytest.raises(
        ValueError, match=r"graphs: 'margins' \(OneVsRestClassifier\) differs[^;]*$"
    ):
        export_onnx(Vote(voters, alpha=np.inf).fit(X, Y), X)


@pytest.mark.parametrize("voting", ["hard", "soft"])
@pytest.mark.parametrize("in_pipeline", [False, True])
def test_a_vote_as_a_voter_is_matched_by_its_label_names(voting, in_pipeline):
    X = np.random.default_rng(0).normal(size=(400, 3)).astype(np.float32)
    Y = pd.DataFrame(X > 0, columns=["a", "b", "c"]).astype(int)
    inner = Vote([("linear", LogisticRegression())], voting="soft")
    inner = make_pipeline(StandardScaler(), inner) if in_pipeline else inner
    inner.fit(X[:200], Y[["c", "a", "b"]][:200])
    outer = Vote([("inner", inner)], voting=voting, cv="prefit")
    outer.fit(X[200:], Y[200:])
    assert_array_equal(outer.predict(X), inner.predict(X)[:, [1, 2, 0]])
    graph = InferenceSession(export_onnx(outer, X).SerializeToString())
    assert_array_equal(graph.run(None, {"X": X})[0], outer.predict(X))
