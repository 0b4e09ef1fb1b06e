"""What must never change a result, for every estimator that `cases.py` lists.

Warnings are errors here, so each presentation must give the same answers, and in silence.
"""

import pickle
import warnings
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd
import pytest
from cases import (
    CASES,
    CONTAINERS,
    FIT,
    FRAMES,
    NAMES,
    SECOND,
    TEST,
    Problem,
    answers,
    make_problem,
    row_answers,
)
from numpy.testing import assert_allclose, assert_array_equal
from onnxruntime import InferenceSession
from skl2onnx import to_onnx
from sklearn.base import BaseEstimator
from voters import Lookup

import mincq_multiclass
from mincq_multiclass import (
    CascadeClassifier,
    CertifiedThresholdClassifier,
    MinCqMulticlassClassifier,
    MinCqMultiLabelClassifier,
    register_onnx_converter,
)

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
SPELLINGS = {
    "integers": [7, -2, 3],
    "codes": [2, 0, 1],
    "floats": [3.0, 1.0, 2.0],
    "booleans": [True, False],
    "text": ["Not spam", "spam", "été"],
    "digits as text": ["2", "10", "1"],
    "ids": [2**62 + 2, 2**62, 2**62 + 1],
}


def each(condition=lambda case: True):
    return pytest.mark.parametrize("case", [case for case in CASES if condition(case)], ids=str)


def pairs(options, condition):
    chosen = [(case, option) for case in CASES for option in options if condition(case, option)]
    return pytest.mark.parametrize(("case", "option"), chosen, ids=str)


def is_stored(case):
    return case.kind != "features"


def is_calibrated(case):
    return calibration_of(case.inner or case) is not None


def calibration_of(case):
    default = "classwise" if case.kind in ("labels", "tags") else None
    return case.settings.get("calibration", default)


def outcome(case, problem):
    return answers(case.fit(problem), problem)


@cache
def _plain(position, with_gaps):
    weight = None if with_gaps else 1 + FIT % 3
    problem = CASES[position].problem(with_gaps, sample_weight=weight)
    model = CASES[position].fit(problem)
    return problem, model, answers(model, problem)


def plain(case, with_gaps=True):
    """The problem as it is first presented, the model fitted on it, and that model's answers."""
    return _plain(CASES.index(case), with_gaps)


def assert_same(found, expected, atol=1e-6):
    for name, values in found.items():
        assert_allclose(np.float64(values), np.float64(expected[name]), atol=atol, err_msg=name)


def test_every_public_estimator_is_listed():
    public = [getattr(mincq_multiclass, name) for name in mincq_multiclass.__all__]
    estimators = {
        item for item in public if isinstance(item, type) and issubclass(item, BaseEstimator)
    }
    assert estimators == {case.estimator for case in CASES}


def can_hold(case, container):
    if case.kind == "features":  # what scikit-learn's voters take
        return container in ("lists", "pandas", "nullable", "polars")
    if "long" in case.presentation:
        return container in FRAMES
    has_tables = case.kind in ("shares", "tags")
    return container != "dict" and not (has_tables and container in ("nullable", "categorical"))


@pairs(CONTAINERS, can_hold)
def test_1_the_container(case, option):
    problem, _, expected = plain(case)
    assert_same(outcome(case, replace(problem, container=option)), expected)


@pairs(
    CONTAINERS, lambda case, option: can_hold(case, option) and is_stored(case) and not case.inner
)
def test_1_the_container_with_no_gap_and_with_sample_weights(case, option):
    problem, _, expected = plain(case, with_gaps=False)
    assert_same(outcome(case, replace(problem, container=option)), expected)


@each(is_stored)
def test_1_a_long_table_and_its_pivot(case):
    problem, _, expected = plain(case)
    assert_same(outcome(case, replace(problem, long=not problem.long)), expected)


@pairs(["dict", "pyarrow"], lambda case, _: case.kind in ("shares", "one probability"))
def test_1_float32(case, option):
    problem, _, expected = plain(case)
    found = outcome(case, replace(problem, container=option, dtype=np.float32))
    assert_same(found, expected, atol=1e-4)


def can_spell(case, spelling):
    return len(SPELLINGS[spelling]) >= len(case.problem().labels)


@pairs(SPELLINGS, can_spell)
def test_2_the_spelling_of_the_labels(case, option):
    problem, _, expected = plain(case)
    labels = SPELLINGS[option][: len(problem.labels)]
    container = "nullable" if case.kind == "labels" else "dict"
    assert_same(outcome(case, replace(problem, labels=labels, container=container)), expected)


@each(lambda case: len(case.problem().labels) == 3)
def test_2_minus_one_as_a_label(case):
    problem, _, expected = plain(case)
    problem = replace(problem, labels=[7, -1, 3])
    vote = case.inner or case
    is_stored_vote = is_stored(case) and vote.estimator is MinCqMulticlassClassifier
    if is_stored_vote and "classes" not in vote.settings:
        with pytest.raises(ValueError, match="-1 may be a class"):
            case.fit(problem)
        vote = replace(vote, settings=vote.settings | {"classes": [-1, 3, 7]})
        case = replace(case, inner=vote) if case.inner else vote
    assert_same(outcome(case, problem), expected)


@each()
def test_3_the_order_of_what_has_names(case):
    problem, _, expected = plain(case)
    assert_same(outcome(case, replace(problem, shuffle=True)), expected)


@each(lambda case: case.estimator is CascadeClassifier)
def test_3_the_order_of_the_rows_that_ask_returns(case):
    problem, model, expected = plain(case)
    ids = pd.DataFrame({"row": TEST}, index=TEST)

    def ask(name, rows, step=1):
        cells = problem.cells(NAMES.index(name), rows.index.to_numpy())
        return pd.Series(cells, rows.index).iloc[::step]

    for step in 1, -1:
        found = model.predict(ids, ask=partial(ask, step=step))
        assert_array_equal(found, np.array(problem.labels)[expected["predict"]])


@pairs(["dict", "row dicts", "polars"], lambda case, option: is_stored(case) or option == "dict")
def test_4_the_batch(case, option):
    problem, model, expected = plain(case)
    problem = replace(problem, container=option)
    for row in range(12):
        alone = row_answers(model, problem, TEST[[row]])
        assert_same(alone, {name: expected[name][[row]] for name in alone}, atol=1e-12)


def can_have_idle_rows(case, option):
    return case.takes_sample_weight and (is_stored(case) or option == "votes")


def with_idle_rows(problem, gaps):
    """Add rows of weight zero, whose votes have nothing to do with their truth."""
    idle = FIT[FIT % 3 == 0]
    values = problem.values.copy()
    values[idle] = values[idle[::-1]]
    all_gaps = problem.gaps.copy()
    all_gaps[idle] = gaps
    return replace(problem, values=values, gaps=all_gaps)


@pairs(["votes", "gaps"], can_have_idle_rows)
def test_5_rows_of_weight_zero(case, option):
    weight = (FIT % 3).astype(float)
    problem = replace(plain(case)[0], sample_weight=weight)
    found = outcome(case, with_idle_rows(problem, [option == "gaps", False, False, False]))
    if is_stored(case):  # otherwise the rows count for the folds
        problem = replace(problem, fit_rows=FIT[weight > 0], sample_weight=weight[weight > 0])
    assert_same(found, outcome(case, problem))


@each(lambda case: is_stored(case) and case.takes_sample_weight and not case.inner)
def test_5_a_voter_that_votes_only_on_rows_of_weight_zero(case):
    if not is_calibrated(case) and case.presentation == ():  # a plain vote may have no voter left
        warnings.filterwarnings("ignore", "On .* no voter with weight gives a vote")
    weight = (FIT % 3).astype(float)
    problem = plain(case)[0]
    gaps = problem.gaps.copy()
    gaps[FIT, 0] = weight > 0
    problem = replace(problem, gaps=gaps, sample_weight=weight)
    left_out = replace(problem, fit_rows=FIT[weight > 0], sample_weight=weight[weight > 0])
    assert_same(outcome(case, problem), outcome(case, left_out))


@pairs([1e-12, 1e12], lambda case, _: Problem.costs in case.settings.values())
def test_6_the_scale_of_the_costs(case, option):
    problem, _, expected = plain(case)
    assert_same(outcome(case, replace(problem, cost_scale=option)), expected)


@pytest.mark.parametrize("target", ["min_recall", "min_precision"])
@pytest.mark.parametrize(("offset", "scale"), [(0, 1e-15), (0, 1e-100), (1 - 1e-9, 1e-9)])
def test_6_the_scale_of_a_score(offset, scale, target):
    problem = make_problem("one probability")

    def fitted(scores):
        model = Lookup(np.column_stack([1 - scores, scores]), [0, 1])
        screen = CertifiedThresholdClassifier(model, **{target: 0.7})
        return screen.fit(SECOND[:, None], problem.truth[SECOND])

    scores = problem.values[:, :, 1].mean(axis=1)
    unscaled = fitted(scores)
    expected = unscaled.predict(TEST[:, None])
    found = fitted(offset + scale * scores).predict(TEST[:, None])
    assert 0 < expected.mean() < 1
    if offset and target == "min_recall":
        # Near 1, a score ties with the threshold if it is short by a hundredth of what is left.
        threshold = unscaled.recall_thresholds_[1]
        expected = scores[TEST] >= threshold - (1 - threshold) / 100
    assert_array_equal(found, expected)


@each(lambda case: is_stored(case) and case.takes_sample_weight)
def test_6_the_scale_of_the_sample_weights(case):
    weight = np.random.default_rng(0).uniform(0.1, 1, len(FIT))
    expected = outcome(case, case.problem(sample_weight=weight))
    for scale in 1e-200, 5, 1e200:
        assert_same(outcome(case, case.problem(sample_weight=scale * weight)), expected)


@each()
def test_7_the_pickle_and_the_pruned_copy(case):
    problem, model, expected = plain(case)
    assert_same(answers(pickle.loads(pickle.dumps(model)), problem), expected, atol=0)
    if hasattr(model, "prune"):
        assert_same(row_answers(model.prune(), problem), expected, atol=1e-12)


def decides_as_the_plain_vote(case):
    overruled = calibration_of(case) == "classwise" or {"decision", "class_weight"} & {
        *case.settings
    }
    return case.estimator is MinCqMulticlassClassifier and not overruled


@each(decides_as_the_plain_vote)
def test_7_the_exact_cascade(case):
    problem, model, expected = plain(case)
    costs = np.arange(1, len(model.weights_) + 1)
    exact = CascadeClassifier(model, costs=costs, max_disagreement=0).fit(problem.X(SECOND))
    assert_same(row_answers(exact, problem), expected)


def has_a_graph(case):
    is_stored_tagger = case.estimator is MinCqMultiLabelClassifier and is_stored(case)
    return is_stored_tagger or case.estimator is MinCqMulticlassClassifier


@each(has_a_graph)
def test_7_the_onnx_graph(case):
    problem, model, expected = plain(case)
    X = problem.values[TEST]
    if is_stored(case):  # the graph takes shares, with NaN for a gap
        X = np.eye(3)[X] if case.kind == "labels" else X
        X = np.where(problem.gaps[TEST, :, None], np.nan, X)
    if problem.long:  # its voters are sorted
        X = X[:, np.argsort(NAMES)]
    X = X.astype(np.float32)
    register_onnx_converter()
    graph = to_onnx(model, X[:1], options=None if problem.multilabel else {"zipmap": False})
    labels, probabilities = InferenceSession(graph.SerializeToString()).run(None, {"X": X})
    predicted = expected["predict"]
    assert_array_equal(
        labels, predicted if problem.multilabel else np.array(problem.labels)[predicted]
    )
    assert_allclose(probabilities, expected["predict_proba"], atol=1e-4)
