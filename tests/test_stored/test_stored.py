"""`estimators="precomputed"`: every form of stored predictions, and what is refused."""

import tracemalloc

import matplotlib.pyplot as plt
import numpy as np
import oracles
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from voters import lookups

from mincq_multiclass import (
    MarginDisplay,
    MinCqMulticlassClassifier,
    MinCqMultiLabelClassifier,
    WeightsDisplay,
    cbound_scorer,
    cbounds,
    learn_weights,
)

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
NAMES, LABELS = list("pqrs"), np.array(["ant", "bee", "cat"])
SKILL = [0.6, 0.5, 0.4, 0.3]


def stored(**options):
    return MinCqMulticlassClassifier("precomputed", **options)


def by_name(votes, make=np.asarray):
    return {name: make(votes[:, j]) for j, name in enumerate(NAMES)}


def tables(shares, columns=LABELS, order=slice(None)):
    return by_name(shares, lambda p: pd.DataFrame(p, columns=columns).iloc[:, order])


HARD = {
    "array": lambda a: a,
    "lists": lambda a: a.tolist(),
    "pandas": lambda a: pd.DataFrame(a, columns=NAMES, index=np.arange(len(a))[::-1] // 2),
    "categorical": lambda a: pd.DataFrame(a, columns=NAMES).astype("category"),
    "nullable": lambda a: pd.DataFrame(a, columns=NAMES).convert_dtypes(),
    "polars": lambda a: pl.DataFrame(by_name(a, np.ndarray.tolist)),
    "dict": by_name,
    "dict of lists": lambda a: by_name(a, np.ndarray.tolist),
    "dict of series": lambda a: by_name(a, pd.Series),
}
SOFT = {
    "array": lambda p: p,
    "lists": lambda p: p.tolist(),
    "dict": by_name,
    "dict of frames": lambda p: tables(p, order=[2, 0, 1]),
    "two levels": lambda p: pd.concat(tables(p, order=[1, 2, 0]), axis=1),
    "interleaved": lambda p: pd.concat(tables(p), axis=1).sort_index(axis=1, level=1),
    "prefixed": lambda p: tables(p, [f"proba_{label}" for label in LABELS], [2, 1, 0]),
    "rows as lists": lambda p: pd.DataFrame(by_name(p, np.ndarray.tolist)),
}


@pytest.mark.parametrize("labels", [LABELS, np.array([-4, 1, 7]), np.array([1.0, 2.0, 3.0])])
@pytest.mark.parametrize("missing", [False, True])
@pytest.mark.parametrize("form", HARD)
def test_labels_in_any_container(form, missing, labels):
    codes, y = oracles.random_votes(0, 200, skill=SKILL)
    answers, shares = labels[codes], np.eye(3)[codes]
    if missing:
        gaps = np.random.default_rng(1).random(codes.shape) < 0.15
        answers, shares[gaps] = np.where(gaps, None, answers.astype(object)), 1 / 3
    X = HARD[form](answers)
    vote, expected = stored().fit(X, labels[y]), learn_weights(shares, y).weights
    assert_allclose(vote.weights_, expected, atol=1e-10)
    assert_allclose(vote.predict_proba(X), expected @ shares, atol=1e-10)
    assert_array_equal(vote.predict(X), labels[vote.predict_proba(X).argmax(axis=1)])
    assert_array_equal(vote.transform(X), np.where(gaps, -1, codes) if missing else codes)
    named = form not in ("array", "lists")
    assert list(vote.named_weights_) == (NAMES if named else ["x0", "x1", "x2", "x3"])


@pytest.mark.parametrize("missing", [False, True])
@pytest.mark.parametrize("form", SOFT)
def test_shares_in_any_container(form, missing):
    shares, y = oracles.random_votes(0, 200, soft=True, skill=SKILL)
    given = shares.copy()
    given[: 20 * missing, 1], shares[: 20 * missing, 1] = np.nan, 1 / 3
    X = SOFT[form](given)
    vote, expected = stored().fit(X, LABELS[y]), learn_weights(shares, y).weights
    assert_allclose(vote.weights_, expected, atol=1e-10)
    assert vote.cbound_score(X, LABELS[y]).as_dict() == pytest.approx(
        cbounds(shares, y, expected).as_dict()
    )
    assert_allclose(vote.transform(X), shares.reshape(200, -1))
    assert np.isnan(given).any() == missing


def test_masked_votes_abstain():
    codes, y = oracles.random_votes(0, 200, skill=SKILL)
    shares = np.eye(3)[codes]
    codes[:30, 0], shares[:30, 0] = -999, 1 / 3
    expected = learn_weights(shares, y).weights
    assert_allclose(stored().fit(np.ma.masked_equal(codes, -999), y).weights_, expected)
    cube = np.ma.masked_equal(shares, 1 / 3)
    assert_allclose(stored().fit(cube, y).weights_, expected)


def test_an_answer_that_is_no_label_abstains_with_a_warning():
    codes, y = oracles.random_votes(0, 200, skill=SKILL)
    frame = pd.DataFrame(LABELS[codes], columns=NAMES)
    frame.loc[:9, "q"] = "I cannot say"
    with pytest.warns(UserWarning, match="'q': \\['I cannot say'\\]") as caught:
        vote = stored().fit(frame, LABELS[y])
    assert caught[0].filename == __file__
    assert_array_equal(vote.classes_, LABELS)
    clean = stored().fit(frame.mask(frame == "I cannot say"), LABELS[y])
    assert_array_equal(vote.weights_, clean.weights_)


@pytest.mark.parametrize("labels", [["no", "yes"], [0, 1], [1, 2], [False, True]])
def test_one_probability_serves_two_classes_and_fit_decides(labels):
    shares, y = oracles.random_votes(0, 200, q=2, soft=True, skill=SKILL)
    labels = np.array(labels)
    vote = stored().fit(pd.DataFrame(shares[..., 1], columns=NAMES), labels[y])
    assert_allclose(vote.weights_, learn_weights(shares, y).weights)
    sure = pd.DataFrame([[1.0] * 4, [0.0] * 4], columns=NAMES)
    assert_array_equal(vote.predict(sure), labels[::-1])
    hard = stored().fit(labels[shares.argmax(axis=2)], labels[y])
    with pytest.raises(ValueError, match="fractions where labels are expected"):
        hard.predict(shares[..., 1])


def test_hard_and_soft_voters_mix():
    shares, y = oracles.random_votes(0, 200, soft=True, skill=SKILL)
    X = by_name(shares.copy()) | {"q": LABELS[shares[:, 1].argmax(axis=1)]}
    shares[:, 1] = np.eye(3)[shares[:, 1].argmax(axis=1)]
    assert_allclose(stored().fit(X, LABELS[y]).weights_, learn_weights(shares, y).weights)


def test_voters_are_matched_by_name_and_those_without_weight_may_be_absent():
    codes, y = oracles.random_votes(0, 200, skill=SKILL)
    frame = pd.DataFrame(codes, columns=NAMES)
    vote = stored(weights=[1, 1, 0, 1]).fit(frame, y)
    expected = vote.predict_proba(frame)
    for X in frame[NAMES[::-1]], frame.drop(columns="r"), frame.assign(id="x"), by_name(codes):
        assert_array_equal(vote.predict_proba(X), expected)
    with pytest.raises(ValueError, match=r"\['q'\] are needed"):
        vote.predict(frame.drop(columns="q"))
    with pytest.warns(UserWarning, match="matched by position"):
        assert_array_equal(vote.predict_proba(codes), expected)


@pytest.mark.parametrize("soft", [False, True])
@pytest.mark.parametrize("form", ["array", "dict", "two levels", "scikit-learn's lists"])
def test_multilabel(form, soft):
    votes, Y = oracles.random_label_votes(0, 200, soft=soft)
    given = votes.astype(float)
    given[:9, 2, 1] = np.nan
    votes = np.nan_to_num(given, nan=0.5)
    make = SOFT.get(form, lambda p: by_name(p, lambda v: list(np.dstack([1 - v.T, v.T]))))
    vote = MinCqMultiLabelClassifier("precomputed")
    vote.fit(make(given), pd.DataFrame(Y, columns=LABELS))
    assert_allclose(vote.weights_, learn_weights(votes, Y).weights)
    assert_array_equal(vote.predict(make(given)), vote.weights_ @ votes > 0.5 + 1e-12)


@pytest.mark.parametrize("soft", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {"margin": "strength"},
        {"calibration": "classwise", "class_weight": "balanced"},
        {"calibration": "temperature", "max_voters": 2},
    ],
)
def test_the_same_model_as_from_fitted_voters(options, soft):
    votes, y = oracles.random_votes(0, 300, soft=soft, skill=SKILL)
    (voters, X), weight = lookups(votes, 3), np.random.default_rng(0).random(200)
    live = MinCqMulticlassClassifier(voters, cv="prefit", voting="soft" if soft else "hard")
    live.set_params(**options).fit(X[:200], y[:200], weight)
    vote = stored(**options).fit(votes[:200], y[:200], weight)
    assert_allclose(vote.predict_proba(votes), live.predict_proba(X), atol=1e-6)
    assert vote.certify(votes[200:], y[200:]) == live.certify(X[200:], y[200:])


def test_searches_certificates_and_displays():
    codes, y = oracles.random_votes(0, 600, skill=[0.8, 0.7, 0.6, 0.3])
    X, y = pd.DataFrame(LABELS[codes], columns=NAMES), LABELS[y]
    X.iloc[::7, 0] = None
    assert cross_val_score(stored(), X, y).min() > 0.8
    search = GridSearchCV(stored(), {"omega": [2, 9]}, scoring=cbound_scorer, error_score="raise")
    vote = search.fit(X, y).best_estimator_
    assert len(set(search.cv_results_["mean_test_score"])) == 2
    certificate = vote.certify(X, y, method="cover")
    assert (certificate.method, certificate.doubt) == ("cover", None)
    assert 1 - vote.score(X, y) < certificate.risk_bound < 0.3
    assert WeightsDisplay.from_estimator(search).names == NAMES
    assert MarginDisplay.from_estimator(vote, X, y).bounds == vote.cbound_score(X, y)
    assert clone(vote).estimators == "precomputed"
    plt.close("all")


def test_a_float_array_is_not_copied():
    votes = np.random.default_rng(0).dirichlet(np.ones(10), (10_000, 100))
    y = votes[:, :3].sum(axis=1).argmax(axis=1)
    tracemalloc.start()
    stored().fit(votes, y).predict(votes)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < votes.nbytes / 3


HALF = np.full((4, 2), 0.5)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ({"a": [0, 1, 0, 1], "b": [0, 1, 0]}, "'b'.*3 rows, but 'a' has 4"),
        ({"a": [0, 1, 0]}, "voter 'a' has 3 rows, and y has 4"),
        ({"a": HALF, "b": [[1, 0], [1], [0, 1], [0, 1]]}, "'b'.*differ in length"),
        ({"a": HALF, "b": HALF * [-1, 3]}, r"'b'.*must lie in \[0, 1\]"),
        ({"a": [0.1, 0.9, 0.2, 0.7], "b": [10.5, 90, 20, 70]}, r"'b'.*must lie in \[0, 1\]"),
        ({"a": HALF, "b": HALF * [1, np.nan]}, "'b'.*only some probabilities are missing"),
        ({"a": HALF, "b": np.full((4, 1, 2), 0.5)}, "'b'.*one or two dimensions"),
        ({"a": np.full((4, 3), 1 / 3), "b": HALF}, "'b'.*2 columns"),
        ({"a": [None] * 4, "b": [None] * 4}, "'a' has no valid answer.*missing"),
        ({"a": [0, 1, 0, 1], "b": list("abab")}, "'b' has no valid answer.*text.*numbers"),
        ({"a": pd.Series([0, 1, 0, 1]), "b": pd.Series(1, [3, 2, 1, 0])}, "'b'.*index differs"),
        (pd.DataFrame(HALF, columns=["a", "a"]), "not unique"),
        ([0, 1, 0, 1], r"got shape \(4,\)"),
        (np.zeros((2, 4, 2)), "Rows come first"),
        ({}, "no voter"),
    ],
)
def test_bad_predictions_name_the_voter_and_the_cause(X, message):
    with pytest.raises(ValueError, match=message):
        stored().fit(X, [0, 1, 0, 1])


def test_a_y_of_the_wrong_kind():
    votes, Y = oracles.random_label_votes(0, soft=True)
    with pytest.raises(ValueError, match="MinCqMultiLabelClassifier"):
        stored().fit(votes, Y)
    with pytest.raises(ValueError, match="MinCqMulticlassClassifier"):
        MinCqMultiLabelClassifier("precomputed").fit(votes, Y[:, 0])
    with pytest.raises(ValueError, match=r"'x0'.*3 columns, but y has 2 labels"):
        MinCqMultiLabelClassifier("precomputed").fit(votes, Y[:, :2])
