"""The one key that says whether two labels, or two answers, are the same."""

import datetime
import sys
import unicodedata
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from stored_tables import (
    ANSWERS,
    CODES,
    PETS,
    ROWS,
    SHARES,
    TRUTH,
    VOTES,
    frames,
    live,
    stored,
)
from voters import Lookup

from mincq_multiclass import (
    MinCqAnswerEnsemble,
)
from mincq_multiclass._io import keys
from mincq_multiclass._io.keys import label_key

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

SAME = [
    ["Paris", " paris ", "PARIS\n"],
    ["été", unicodedata.normalize("NFD", "ÉTÉ")],
    [2, 2.0, "2", "2.0", "+2", "002", np.int8(2), np.float32(2)],
    [-5, "-5", "−5"],
    [70_000, "70,000", "7e4"],
    [0, "-0", 0.0],
    [0.1, np.float32(0.1), "0.1", ".10"],
    [2**70, str(2**70)],
    [2**70 + 1],
    ["7,0000"],
    ["nan"],
    ["None"],
    [True, "true", np.True_],
    [pd.Timestamp("2031-01-02 10:00"), "2031-01-02 10:00:00", "2031-01-02T10:00:00.000"],
    [pd.Timestamp("2031-01-02 10:00:00.5", tz="UTC"), "2031-01-02T10:00:00.500Z"],
    [
        datetime.date(2024, 3, 1),
        "2024-03-01",
        np.datetime64("2024-03-01"),
        pd.Timestamp("2024-03-01"),
    ],
    [datetime.datetime(2024, 3, 1, 9, 30), "2024-03-01T09:30:00"],
    [("Paris", 1), ("paris", "1")],
]


@pytest.mark.parametrize("spellings", SAME, ids=lambda spellings: ascii(spellings[0]))
def test_spellings_of_one_label_share_a_key(spellings):
    assert len({label_key(spelling) for spelling in spellings}) == 1


def test_different_labels_have_different_keys():
    assert len({label_key(spellings[0]) for spellings in SAME} - {None}) == len(SAME)


@pytest.mark.parametrize(
    "value", [None, np.nan, np.float32("nan"), pd.NA, pd.NaT, np.ma.masked, "", " \t"], ids=repr
)
def test_what_is_missing_has_no_key(value):
    assert label_key(value) is None


def counted_steps(text):
    """Count the calls, of Python and of C, that keying a text takes."""
    events = []
    sys.setprofile(lambda frame, event, arg: events.append(event))
    try:
        label_key(text)
    finally:
        sys.setprofile(None)
    return len(events)


@pytest.mark.parametrize(
    "unit", ["1", "0", "1,000", "1.", "x", " 1", "é", "\u0301\u0316"], ids=ascii
)
def test_a_long_answer_takes_a_linear_number_of_steps(unit):
    short, long = (counted_steps("1" + unit * (n // len(unit)) + "x") for n in (10_000, 100_000))
    assert long <= 10 * short < 100_000 / 10


def test_accents_are_sorted_in_short_pieces(monkeypatch):
    """Python sorts a run of accents in quadratic time, so the work is the sum of the squares."""
    lengths = []

    def normalize(form, text):
        lengths.append(len(text))
        return unicodedata.normalize(form, text)

    def work(n):
        lengths.clear()
        label_key("\u0301\u0316" * (n // 2))
        return sum(length**2 for length in lengths)

    monkeypatch.setattr(keys, "unicodedata", SimpleNamespace(normalize=normalize))
    assert work(100_000) == 10 * work(10_000) > 0


def test_a_run_of_digits_has_one_reading():
    """A pattern that could split a run in many ways would try them all, inside a single call."""
    for text in "1" * 100_000, "0" * 100_000, "1" + ",000" * 25_000:
        assert label_key(text + "x") == text + "x"
        assert label_key(text + ".0") == label_key(text)
    assert label_key("1" + "0" * 99_999) == label_key(10**99_999) == "1e99999"
    assert label_key("1e" + "9" * 18) == "1e" + "9" * 18  # and is never written out


def test_the_key_serves_votes_y_classes_columns_and_costs():
    costs = np.array([[0, 1, 2], [4, 0, 1], [2, 1, 0]])
    plain = stored(calibration="temperature", decision=costs).fit(SHARES, TRUTH)
    named = pd.DataFrame(costs, index=["CAT", "Dog ", "eel"], columns=[" cat", "dog", "EEL"])
    X = frames(["Cat", "DOG", " eel"])
    vote = stored(calibration="temperature", decision=named.iloc[::-1], classes=PETS)
    assert_array_equal(vote.fit(X, np.char.upper(TRUTH)).predict(X), plain.predict(SHARES))
    assert_array_equal(
        stored().fit(np.char.title(PETS[VOTES]), TRUTH).transform(PETS[VOTES]), VOTES
    )


def test_labels_that_are_listed_apart_stay_apart():
    vote = stored(classes=["A", "a", "b"]).fit([["a"], ["A"], ["B"]], ["a", "A", "b"])
    assert vote.transform([["A"], ["a "], [" B"]]).ravel().tolist() == [0, 1, 2]
    cased = stored(classes=["AB", "ab"]).fit([["ab"], ["AB"]], ["ab", "AB"])
    assert cased.transform([["Ab"], ["ab"]]).ravel().tolist() == [-1, 1]


def test_labels_that_a_fitted_voter_lists_apart_stay_apart():
    labels = np.array(["A", "a", "b"])
    vote = live(Lookup(VOTES[:, 0], labels)).fit(ROWS, labels[CODES])
    assert_array_equal(vote.predict(ROWS), labels[VOTES[:, 0]])


def test_the_names_of_voters_match_exactly():
    vote = stored().fit(ANSWERS, TRUTH)
    with pytest.raises(ValueError, match=r"\['a'\] are needed"):
        vote.predict(ANSWERS.rename(columns={"a": "A"}))


COLUMNS = {
    "list": lambda cells, _: cells,
    "pandas": lambda cells, kind: pd.Series(cells, dtype=kind),
    "array": lambda cells, kind: pd.array(cells, dtype=kind),
    "categorical": lambda cells, kind: pd.Series(cells, dtype=kind).astype("category"),
    "frame": lambda cells, kind: pd.DataFrame({"id": pd.array(cells, dtype=kind)}),
    "polars": lambda cells, kind: pl.Series(cells, dtype=getattr(pl, kind)),
    "arrow": lambda cells, kind: pa.array(cells, kind.lower()),
    "table": lambda cells, kind: pa.table({"id": pa.array(cells, kind.lower())}),
}


@pytest.mark.parametrize(
    ("kind", "ids"),
    [("Int64", [2**53, 2**53 + 1, 2**53 + 2]), ("UInt64", [5, 2**63 + 1, 2**63 + 2])],
)
@pytest.mark.parametrize("form", COLUMNS)
def test_large_ids_are_exact(form, kind, ids):
    y = ids * 4
    X = {"a": COLUMNS[form]([*y[:-1], None], kind), "b": COLUMNS[form](y, kind)}
    vote = stored().fit(X, y)
    assert vote.transform(X)[:, 0].tolist() == [0, 1, 2] * 3 + [0, 1, -1]
    assert vote.predict(X).tolist() == y


@pytest.mark.parametrize("model", [stored(), MinCqAnswerEnsemble()], ids=["classes", "free text"])
def test_floats_that_may_have_been_rounded_are_refused(model):
    ids = [2**60, 2**60 + 1, 7] * 4
    for X, y in ({"a": np.array(ids, float)}, ids), ({"a": ids}, np.array(ids, float)):
        with pytest.raises(ValueError, match=r"may have been rounded.*Int64"):
            model.fit(X, y)


def test_normalize_gets_whole_floats_as_integers():
    X = pd.DataFrame({"a": [12, None, 14, 15] * 5, "b": [12, 13, 14, 16] * 5})
    vote = MinCqAnswerEnsemble(normalize=str).fit(X, [12, 13, 14, 15] * 5)
    assert_allclose(vote.voter_results_["risk"], [0, 0.25])


def test_what_normalize_empties_is_no_vote_but_is_refused_as_a_truth():
    X = {"a": ["x", "?", "y", "z"] * 5, "b": ["x", "w", "y", "?"] * 5}
    vote = MinCqAnswerEnsemble(normalize=lambda text: text.strip("?")).fit(X, list("xwyz") * 5)
    assert_allclose(vote.voter_results_["coverage"], [0.75, 0.75])
    with pytest.raises(ValueError, match="normalize leaves nothing"):
        vote.fit(X, list("x?yz") * 5)


def test_times_with_a_zone_are_labels():
    times = pd.to_datetime(["2031-01-01 10:00", "2031-02-01 11:00", "2031-03-04 09:00"], utc=True)
    X = pd.DataFrame({name: times[VOTES[:, j]] for j, name in enumerate("abc")})
    vote = stored().fit(X, pd.Series(times[CODES]))
    assert list(vote.predict(X)) == list(times[stored().fit(VOTES, CODES).predict(VOTES)])
