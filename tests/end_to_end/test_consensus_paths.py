"""Every way to use a vote that holds the terms of the consensus agrees with the vote itself."""

import pickle
from functools import cache
from typing import Any, NamedTuple

import matplotlib.pyplot as plt
import numpy as np
import oracles
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from onnxruntime import InferenceSession
from skl2onnx import to_onnx
from sklearn.multioutput import MultiOutputClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from mincq_multiclass import (
    CascadeClassifier,
    CertifiedThresholdClassifier,
    CoverageDisplay,
    MarginDisplay,
    MinCqMulticlassClassifier,
    MinCqMultiLabelClassifier,
    WeightsDisplay,
    register_onnx_converter,
)

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
N_ROWS = 1800
FIT, SECOND, TEST = slice(600), slice(600, 1200), slice(1200, None)
SITUATIONS = ["whole", "gaps", "down", "few labels", "no label", "zero prior", "late", "live"]
CLASSES = [(3, situation) for situation in SITUATIONS]
CLASSES += [(2, "gaps"), (2, "no label")]
CLASSES += [(210, situation) for situation in ("whole", "gaps", "down", "no label")]
TAGS = [("tags", situation) for situation in SITUATIONS]


class Fitted(NamedTuple):
    vote: Any
    X: np.ndarray
    y: np.ndarray


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: f"{case[0]}-{case[1]}")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@cache
def fitted(outputs, situation):
    rng = np.random.default_rng(1)
    if outputs == "tags":
        votes, y = oracles.random_label_votes(0, N_ROWS, 5, flips=[0.1, 0.15, 0.2, 0.25, 0.3])
        vote = MinCqMultiLabelClassifier("precomputed")
    else:
        votes, y = oracles.random_votes(0, N_ROWS, 5, outputs, skill=[0.8, 0.7, 0.6, 0.5, 0.4])
        vote = MinCqMulticlassClassifier("precomputed", classes=list(range(outputs)))
    X = votes.astype(float)

    if situation == "live":
        X = (X + rng.normal(0, 0.3, X.shape)).reshape(N_ROWS, -1).astype(np.float32)
        bayes = MultiOutputClassifier(GaussianNB()) if outputs == "tags" else GaussianNB()
        trees = [(f"tree{d}", DecisionTreeClassifier(max_depth=d, random_state=0)) for d in (2, 4)]
        vote = type(vote)([("bayes", bayes), *trees], calibration="classwise")
    elif situation != "whole":
        X[:, 1:][rng.random((N_ROWS, 4)) < 0.3] = np.nan
    if situation == "down":
        X[SECOND.start :: 3, 0] = np.nan
    if situation == "late":
        X[FIT, 1] = np.nan
    if situation == "zero prior":
        vote.set_params(weights=[2, 0, 1, 1, 3])

    labels = y[FIT]
    if situation == "few labels":
        labels = labels.astype(float)
        labels[40:] = np.nan
    return Fitted(vote.fit(X[FIT], None if situation == "no label" else labels), X, y)


@each(CLASSES + TAGS)
def test_the_vote_has_the_terms(case):
    terms = dict(fitted(*case).vote.__getstate__()["_calibration"]["terms"])
    evidence = {"tags": {"LabelEvidence"}, 210: set()}.get(case[0], {"ConsensusEvidence"})
    known = {"ConsensusLog", "ConsensusEvidence", "LabelEvidence"}
    assert known.intersection(terms) == {"ConsensusLog"} | evidence


@each(CLASSES + TAGS)
def test_saved_and_pruned_copies(case):
    vote, X, y = fitted(*case)
    saved = skops.io.dumps(vote)
    trusted = skops.io.get_untrusted_types(data=saved)
    own_types = [name for name in trusted if name.startswith("mincq")]
    assert own_types == [f"{type(vote).__module__}.{type(vote).__name__}"]
    pruned = vote.prune()
    copies = [pickle.loads(pickle.dumps(model)) for model in (vote, pruned)]
    for copy in pruned, *copies, skops.io.loads(saved, trusted=trusted):
        assert_allclose(copy.predict_proba(X), vote.predict_proba(X), atol=1e-12)
        assert_array_equal(copy.predict(X), vote.predict(X))
        assert copy.certify(X[TEST], y[TEST]) == vote.certify(X[TEST], y[TEST])


@each(CLASSES + TAGS)
def test_the_onnx_graph(case):
    vote, X, y = fitted(*case)
    X = inputs = X[TEST]
    if y.ndim == 1 and case[1] != "live":  # the graph takes shares, with NaN for a gap
        inputs = np.where(np.isnan(X[..., None]), np.nan, X[..., None] == vote.classes_)
    inputs = inputs.astype(np.float32)
    register_onnx_converter()
    graph = to_onnx(vote, inputs[:1], options={"zipmap": False} if y.ndim == 1 else None)
    labels, probabilities = InferenceSession(graph.SerializeToString()).run(None, {"X": inputs})
    assert_allclose(probabilities, vote.predict_proba(X), atol=1e-6)
    assert_array_equal(labels, vote.predict(X))


@each(CLASSES)
def test_the_cascade_keeps_its_promise(case):
    vote, X, _ = fitted(*case)
    costs = np.arange(1, len(vote.weights_) + 1)
    cascade = CascadeClassifier(vote, costs=costs, max_disagreement=0.05).fit(X[SECOND])
    assert np.mean(cascade.predict(X[TEST]) != vote.predict(X[TEST])) <= 0.05
    strict = CascadeClassifier(vote, costs=costs, max_disagreement=1e-6)
    with pytest.warns(UserWarning, match="every voter will be asked"):
        strict.fit(X[SECOND])
    assert_array_equal(strict.predict(X[TEST]), vote.predict(X[TEST]))


@each([case for case in CLASSES + TAGS if case[0] != 210])
def test_certified_thresholds_cut_the_probabilities_of_the_vote(case):
    vote, X, y = fitted(*case)
    targets = dict.fromkeys(vote.classes_.tolist(), 0.8)
    screen = CertifiedThresholdClassifier(vote, min_recall=targets).fit(X[SECOND], y[SECOND])
    flags = screen.predict_set(X[SECOND])
    probabilities = vote.predict_proba(X[SECOND])
    truth = y[SECOND] if y.ndim == 2 else np.eye(case[0])[y[SECOND]]
    for flagged, scores, is_true in zip(flags.T, probabilities.T, truth.T == 1, strict=True):
        assert scores[flagged].min() > scores[~flagged].max()
        assert flagged[is_true].mean() >= 0.8


@each(CLASSES + TAGS)
def test_the_displays(case):
    vote, X, y = fitted(*case)
    X, y = X[TEST], y[TEST]
    definition = oracles.definition_5 if y.ndim == 2 else oracles.margins
    margins = MarginDisplay.from_estimator(vote, X, y).margins
    assert_allclose(margins, definition(vote.predict_proba(X), y), atol=1e-12)
    bars = WeightsDisplay.from_estimator(vote).bars_
    assert_allclose([bar.get_width() for bar in bars], np.sort(vote.weights_)[::-1])
    trust = WeightsDisplay.from_estimator(vote, by_class=True).trust
    assert trust.shape == (len(vote.weights_), len(vote.classes_))
    if case[1] not in ("live", "zero prior"):  # the first voter is the best, and the last the worst
        assert trust[0].mean() > trust[-1].mean()
    if y.ndim == 1:
        coverage = CoverageDisplay.from_estimator(vote, X, y)
        assert coverage.risk[-1] == pytest.approx(1 - vote.score(X, y))
