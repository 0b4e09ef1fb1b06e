"""Stored predictions in every container, and how the voters are found in them."""

import subprocess
import sys
import tracemalloc
import warnings
from collections import namedtuple
from types import SimpleNamespace

import dask.dataframe as dd
import matplotlib.pyplot as plt
import narwhals as nw
import numpy as np
import oracles
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from stored_tables import (
    ANSWERS,
    BITS,
    CODES,
    PAIRS,
    PETS,
    SHARES,
    TAGS,
    TRUTH,
    VOTES,
    Y,
    frames,
    stored,
    tagger,
)
from voters import lookups

from mincq_multiclass import (
    MarginDisplay,
    MinCqMulticlassClassifier,
    WeightsDisplay,
    cbound_scorer,
    cbounds,
    learn_weights,
)
from mincq_multiclass._io.frames import (
    all_column_names,
    column_at,
    column_names,
    select_columns,
    to_array,
)
from mincq_multiclass._io.keys import is_missing

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

NAMES = list("pqrs")
SKILL = [0.6, 0.5, 0.4, 0.3]


def by_name(votes, make=np.asarray):
    return {name: make(votes[:, j]) for j, name in enumerate(NAMES)}


def tables(shares, columns=PETS, order=slice(None)):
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
    "prefixed": lambda p: tables(p, [f"proba_{label}" for label in PETS], [2, 1, 0]),
    "rows as lists": lambda p: pd.DataFrame(by_name(p, np.ndarray.tolist)),
}


@pytest.mark.parametrize("labels", [PETS, np.array([-4, 1, 7]), np.array([1.0, 2.0, 3.0])])
@pytest.mark.parametrize("missing", [False, True])
@pytest.mark.parametrize("form", HARD)
def test_labels_in_any_container(form, missing, labels):
    codes, y = oracles.random_votes(0, 200, skill=SKILL)
    answers, shares = labels[codes], np.eye(3)[codes]
    if missing:
        gaps = np.random.default_rng(1).random(codes.shape) < 0.15
        answers, shares[gaps] = np.where(gaps, None, answers.astype(object)), 1 / 3
    X = HARD[form](answers)
    vote, expected = stored(calibration=None).fit(X, labels[y]), learn_weights(shares, y).weights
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
    vote, expected = stored().fit(X, PETS[y]), learn_weights(shares, y).weights
    assert_allclose(vote.weights_, expected, atol=1e-10)
    assert vote.cbound_score(X, PETS[y]).as_dict() == pytest.approx(
        cbounds(shares, y, expected).as_dict()
    )
    assert_allclose(vote.transform(X), shares.reshape(200, -1))
    assert np.isnan(given).any() == missing


@pytest.mark.parametrize("soft", [False, True])
@pytest.mark.parametrize("form", ["array", "dict", "two levels", "scikit-learn's lists"])
def test_multilabel(form, soft):
    votes, Y = oracles.random_label_votes(0, 200, soft=soft)
    given = votes.astype(float)
    given[:9, 2, 1] = np.nan
    votes = np.nan_to_num(given, nan=0.5)
    make = SOFT.get(form, lambda p: by_name(p, lambda v: list(np.dstack([1 - v.T, v.T]))))
    vote = tagger(calibration=None)
    vote.fit(make(given), pd.DataFrame(Y, columns=PETS))
    assert_allclose(vote.weights_, learn_weights(votes, Y).weights)
    assert_array_equal(vote.predict(make(given)), vote.weights_ @ votes > 0.5 + 1e-12)


def test_masked_votes_abstain():
    codes, y = oracles.random_votes(0, 200, skill=SKILL)
    shares = np.eye(3)[codes]
    codes[:30, 0], shares[:30, 0] = -999, 1 / 3
    expected = learn_weights(shares, y).weights
    assert_allclose(stored().fit(np.ma.masked_equal(codes, -999), y).weights_, expected)
    cube = np.ma.masked_equal(shares, 1 / 3)
    assert_allclose(stored().fit(cube, y).weights_, expected)


def test_nulls_of_arrow_dictionaries_and_numpy_strings_are_missing():
    answers = PETS[VOTES].astype(object)
    answers[::3, 0] = None
    table = pa.table({f"x{j}": pa.array(answers[:, j]).dictionary_encode() for j in range(3)})
    vote = stored().fit(answers, TRUTH)
    assert_array_equal(vote.predict_proba(table), vote.predict_proba(answers))
    targets = [table["x0"], table.select(["x0"])]
    if hasattr(np.dtypes, "StringDType"):
        targets.append(answers[:, 0].astype(np.dtypes.StringDType(na_object=None)))
    warnings.filterwarnings("ignore", "A column-vector y")
    expected = stored().fit(answers[:, 1:], answers[:, 0]).predict_proba(answers[:, 1:])
    for y in targets:
        found = stored().fit(answers[:, 1:], y).predict_proba(answers[:, 1:])
        assert_array_equal(found, expected)


def test_views_of_text_and_wide_integers_are_ordinary_types():
    views = pa.table({name: pa.array(ANSWERS[name].tolist(), pa.string_view()) for name in ANSWERS})
    wide = pl.DataFrame(VOTES, schema=list("abc")).cast(pl.Int128)
    assert_array_equal(stored().fit(views, TRUTH).transform(views), VOTES)
    assert_array_equal(stored().fit(wide, pl.Series(CODES).cast(pl.Int128)).transform(wide), VOTES)


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_a_column_may_be_called_self(make):
    X = make({"self": VOTES[:, 0], "other": VOTES[:, 1]})
    vote = stored().fit(X, CODES)
    assert list(vote.named_weights_) == ["self", "other"]
    assert_array_equal(vote.transform(X), VOTES[:, :2])


COLUMNS = {"text": ["007", None, "b"], "count": [1, 2, 3], "flag": [True, None, False]}


def wrapped(columns):
    return nw.from_native(pl.DataFrame(columns))


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch, wrapped])
def test_columns_keep_their_names_types_and_nulls(make):
    table = make(COLUMNS)
    assert column_names(table) == list(COLUMNS)
    for position, cells in enumerate(COLUMNS.values()):
        read = to_array(column_at(table, position)).tolist()
        read = [None if is_missing(cell) else cell for cell in read]
        assert [(type(cell), cell) for cell in read] == [(type(cell), cell) for cell in cells]
    assert column_names(select_columns(table, ["flag", "text"])) == ["flag", "text"]


@pytest.mark.parametrize(
    "values",
    [np.eye(2), [[1]], COLUMNS, pd.Series([1]), pl.Series([1]), pa.array([1]), SimpleNamespace()],
)
def test_other_containers_are_no_frames(values):
    assert all_column_names(values) is None


def test_lazy_frames_of_stored_predictions():
    X, y = pd.DataFrame({"a": [0, 1, 1, 0], "b": [0, 1, 0, 1]}), [0, 1, 1, 0]
    vote = stored().fit(dd.from_pandas(X, 2), y)
    assert vote.named_weights_ == stored().fit(X, y).named_weights_
    with pytest.raises(ValueError, match=r"X.collect\(\)"):
        vote.predict(pl.from_pandas(X).lazy())


def test_a_vote_needs_no_library_of_frames():
    program = (
        "import sys; sys.modules.update(pandas=None, polars=None, pyarrow=None)\n"
        "from mincq_multiclass import MinCqMulticlassClassifier as Vote\n"
        "X = {'a': [0, 1, 1, 0], 'b': [0, 1, None, 1]}\n"
        "print(Vote('precomputed').fit(X, [0, 1, 1, 0]).predict(X))"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout.strip() == "[0 1 1 0]", done.stderr


def test_voters_are_matched_by_name_and_those_without_weight_may_be_absent():
    codes, y = oracles.random_votes(0, 200, skill=SKILL)
    frame = pd.DataFrame(codes, columns=NAMES)
    vote = stored(weights=[1, 1, 0, 1]).fit(frame, y)
    expected = vote.predict_proba(frame)
    for X in frame[NAMES[::-1]], frame.drop(columns="r"), frame.assign(id="x"), by_name(codes):
        assert_array_equal(vote.predict_proba(X), expected)
    with pytest.raises(ValueError, match=r"\['q'\] are needed"):
        vote.predict(frame.drop(columns="q"))


def test_an_array_goes_by_position_after_a_fit_with_names():
    assert_array_equal(stored().fit(ANSWERS, TRUTH).transform(PETS[VOTES]), VOTES)


def test_names_are_refused_after_a_fit_with_none():
    with pytest.raises(ValueError, match=r"fit had no names, so pass X.to_numpy\(\)"):
        stored().fit(PETS[VOTES], TRUTH).predict(ANSWERS)


@pytest.mark.parametrize("first", [[0, 1, 2], [2, 0, 1]])
def test_default_numbers_name_the_voters(first):
    frame = pd.DataFrame(VOTES)
    vote = stored().fit(frame if first == [0, 1, 2] else frame[first], CODES)
    expected = stored().fit(frame.to_numpy(), CODES).predict_proba(frame.to_numpy())
    for later in frame, frame[[2, 0, 1]], frame[[2, 1, 0]].rename(columns=str):
        assert_allclose(vote.predict_proba(later), expected)


def test_a_list_of_row_dicts():
    X = pd.DataFrame(PETS[VOTES], columns=list("abc"))
    rows = X.to_dict("records")
    del rows[0]["b"]
    X.loc[0, "b"] = None
    vote = stored().fit(rows, TRUTH)
    assert vote.named_weights_ == pytest.approx(clone(vote).fit(X, TRUTH).named_weights_)
    with pytest.raises(ValueError, match="lists of dicts"):
        vote.fit({"a": [[{"label": "cat", "score": 1}]] * 200}, TRUTH)


def test_named_tuples_are_matched_by_name():
    Row = namedtuple("Row", ["c", "a", "b"])
    rows = [Row(**record) for record in ANSWERS.to_dict("records")]
    assert_array_equal(stored().fit(ANSWERS, TRUTH).transform(rows), VOTES)
    assert_array_equal(stored().fit(rows, TRUTH).transform(ANSWERS), VOTES[:, [2, 0, 1]])


@pytest.mark.parametrize("calibration", [None, "classwise"])
@pytest.mark.parametrize("kind", ["labels", "shares", "one probability", "tags"])
def test_a_row_dict_may_lack_a_voter_but_not_beside_an_unknown_key(kind, calibration):
    votes, y = {
        "labels": (ANSWERS.to_numpy(), TRUTH),
        "shares": (SHARES, CODES),
        "one probability": (PAIRS[..., 1], BITS),
        "tags": (TAGS, Y),
    }[kind]
    rows = [dict(zip("abc", row, strict=True)) for row in votes.tolist()]
    vote = (tagger if kind == "tags" else stored)(calibration=calibration).fit(rows, y)
    renamed = rows[0].pop("a")
    del rows[1]["b"], rows[1]["c"]
    alone = [vote.predict_proba([row])[0] for row in rows[:3]]
    assert_allclose(alone, vote.predict_proba(rows)[:3])
    assert_allclose(vote.predict_proba([rows[2] | {"id": 7}])[0], alone[2])
    with pytest.raises(ValueError, match="are needed"):
        vote.predict([{"id": 7}])
    with pytest.raises(ValueError, match=r"unknown keys \['A '\], and lacks the voters \['a'\]"):
        vote.predict([rows[0] | {"A ": renamed}])


def test_nested_dicts_are_told_how_to_convert():
    with pytest.raises(ValueError, match=r"pass pd.DataFrame\(X\)"):
        stored().fit(ANSWERS.to_dict(), TRUTH)


@pytest.mark.parametrize(("table", "y"), [(ANSWERS, TRUTH), (pd.DataFrame(VOTES), CODES)])
def test_a_long_table_is_told_how_to_convert(table, y):
    long = table.reset_index(names="q").melt("q", var_name="who", value_name="said")
    with pytest.raises(ValueError, match=r"long table.*LongTable\(X"):
        stored().fit(long, np.tile(y, 3))
    with pytest.raises(ValueError, match=r"long table.*LongTable\(X"):
        stored().fit(long, y)
    wide = long.pivot(index="q", columns="who", values="said")
    vote = stored().fit(wide, y)
    assert_array_equal(vote.transform(wide), VOTES)
    with pytest.raises(ValueError, match=r"long table.*LongTable\(X"):
        vote.predict(long)


HALF = np.full((4, 2), 0.5)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ({"a": [0, 1, 0, 1], "b": [0, 1, 0]}, "'b'.*3 rows, but 'a' has 4"),
        ({"a": [0, 1, 0]}, "inconsistent numbers of samples: 3 and 4"),
        ({"a": HALF, "b": [[1, 0], [1], [0, 1], [0, 1]]}, "'b'.*differ in length"),
        ({"a": HALF, "b": HALF * [-1, 3]}, r"'b'.*must lie in \[0, 1\]"),
        ({"a": [0.1, 0.9, 0.2, 0.7], "b": [10.5, 90, 20, 70]}, r"'b'.*must lie in \[0, 1\]"),
        ({"a": HALF, "b": HALF * [1, np.nan]}, "'b'.*only some probabilities are missing"),
        ({"a": HALF, "b": np.full((4, 1, 2), 0.5)}, "'b'.*one or two dimensions"),
        ({"a": np.full((4, 3), 1 / 3), "b": HALF}, "'b'.*2 columns"),
        ({"a": [None] * 4, "b": [None] * 4}, "'a' has no valid answer.*missing"),
        ({"a": [0, 1, 0, 1], "b": list("abcd")}, "'b'.*cannot be read.*'a', 'b'"),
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


def test_a_float_array_is_not_copied():
    votes = np.random.default_rng(0).dirichlet(np.ones(10), (10_000, 100))
    y = votes[:, :3].sum(axis=1).argmax(axis=1)
    tracemalloc.start()
    stored().fit(votes, y).predict(votes)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < votes.nbytes / 3


@pytest.mark.parametrize("soft", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {"calibration": None, "margin": "strength"},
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
    X, y = pd.DataFrame(PETS[codes], columns=NAMES), PETS[y]
    X.iloc[::7, 0] = None
    assert cross_val_score(stored(), X, y).min() > 0.8
    search = GridSearchCV(stored(), {"omega": [2, 9]}, scoring=cbound_scorer, error_score="raise")
    vote = search.fit(X, y).best_estimator_
    assert len(set(search.cv_results_["mean_test_score"])) == 2
    plain = clone(vote).set_params(calibration=None).fit(X, y)
    certificate = plain.certify(X, y, method="cover")
    assert (certificate.method, certificate.doubt) == ("cover", None)
    assert 1 - plain.score(X, y) < certificate.risk_bound < 0.3
    assert WeightsDisplay.from_estimator(search).names == NAMES
    assert MarginDisplay.from_estimator(plain, X, y).bounds == plain.cbound_score(X, y)
    shown = MarginDisplay.from_estimator(vote, X, y).bounds.as_dict()
    assert shown == pytest.approx(vote.cbound_score(X, y).as_dict(), rel=1e-12)
    assert clone(vote).estimators == "precomputed"
    plt.close("all")


def test_a_pruned_model_fits_again_on_its_columns():
    X = frames(PETS)
    pruned = stored(weights=[3, 0, 1]).fit(X, TRUTH).prune().prune()
    assert pruned.weights == [3, 1]
    kept = {name: X[name] for name in pruned.named_weights_}
    before = pruned.predict_proba(kept)
    assert_allclose(pruned.fit(kept, TRUTH).predict_proba(kept), before)
