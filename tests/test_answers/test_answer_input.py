"""Which answers are equal, how they come back, and what bad input is told."""

import datetime
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from answer_tables import questions
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from mincq_multiclass import MinCqAnswerEnsemble
from mincq_multiclass._io.keys import label_key

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
NULLABLE = {int: "Int64", bool: "boolean"}
EQUAL = [
    ["18", " 18.0 ", 18, 18.0, "+18", "1.8E1", "018", np.int8(18), Decimal("18.00")],
    ["1e3", 1000, "1000.", "1,000"],
    ["007", 7],
    ["-0", 0, -0.0, "0.00", "0e5"],
    [0.1, np.float32(0.1), np.float16(0.1), ".10"],
    ["0.10000000000000001"],
    ["1e23", 10**23],
    [2**62, str(2**62)],
    [2**62 + 1, f"{2**62 + 1}.0"],
    [10**5000, "1" + "0" * 5000, "1e5000"],
    [10**5000 + 1],
    [True, "true", np.True_],
    [1, "1"],
    ["Straße", "STRASSE\n"],
    ["nan", "NaN"],
    ["None"],
    ["-"],
    ["."],
    ["10,00"],
    [("Paris", 1), ("paris", "1.0")],
    [datetime.date(2020, 1, 2)],
]


@pytest.fixture(scope="module")
def alone():
    return MinCqAnswerEnsemble().fit({"model": ["a", "b", "c"]}, ["a", "b", "d"])


def test_which_answers_are_equal(alone):
    for i, group in enumerate(EQUAL):
        for j, other in enumerate(EQUAL):
            assert alone.score({"model": group}, [other] * len(group)) == (i == j), (i, j)
        assert alone.score({"model": group}, [group[0]] * len(group)) == 1, i


NUMBERS = st.from_regex(r"[+-]?[01]{1,3}0{0,32}(\.[01]{0,2})?(e[+-]?[0-3]{1,2})?", fullmatch=True)


@given(NUMBERS, NUMBERS)
def test_numbers_are_equal_as_fractions_are(first, second):
    assert (label_key(first) == label_key(second)) == (Fraction(first) == Fraction(second))
    assert label_key(first) == label_key(f"{Decimal(first):f}")


@pytest.mark.parametrize("cells", [[3, None, 2**62 + 1], [3, None, 4], [True, None, False]])
@pytest.mark.parametrize(
    "make",
    [
        lambda cells: {"model": cells},
        lambda cells: [{} if cell is None else {"model": cell} for cell in cells],
        lambda cells: pd.DataFrame({"model": pd.array(cells, NULLABLE[type(cells[0])])}),
        lambda cells: pl.DataFrame({"model": cells}),
        lambda cells: pa.table({"model": cells}),
    ],
)
def test_answers_come_back_as_they_were_written(alone, make, cells):
    assert list(map(str, alone.predict(make(cells)))) == list(map(str, cells))


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_a_float32_is_its_shortest_text(alone, make):
    X = make({"model": np.array([0.1, np.nan, 2.7], dtype=np.float32)})
    assert alone.score(X, ["0.1", "5", 2.7]) == pytest.approx(2 / 3)


def test_a_masked_cell_is_no_answer(alone):
    assert alone.predict({"model": np.ma.array([4, 5], mask=[0, 1])}).tolist() == [4, None]


def test_normalize_gets_each_answer_as_written_and_no_blank():
    got = []
    X = [[1, 2.5, " "], [True, None, "A "], [(1, 2), np.nan, pd.NA]]
    MinCqAnswerEnsemble(normalize=lambda a: got.append(a) or repr(a)).fit(X, [1, True, (1, 2)])
    assert set(map(repr, got)) == {"1", "2.5", "True", "'A '", "(1, 2)"}


def test_normalize_can_drop_an_answer_or_make_it_hashable():
    X = {"large": [["b", "a"], [], ["c"]], "small": [["a", "b"], [], ["d"]]}
    vote = MinCqAnswerEnsemble(normalize=lambda answer: frozenset(answer) or None)
    vote.fit(X, [("a", "b"), ("e",), ("c",)])
    assert vote.predict(X).tolist() == [["b", "a"], None, ["c"]]


def test_new_answers_gaps_and_the_heaviest_spelling():
    X, y = questions(0, 300, skills=(0.4, 0.9, 0.5))
    vote = MinCqAnswerEnsemble().fit(X, y)
    new = pd.DataFrame([["lima", " LIMA", "Lima"], [None, "", " "], ["x", None, "X"]])
    new.columns = X.columns
    heavier = "x" if vote.weights_[0] >= vote.weights_[2] else "X"
    assert vote.predict(new).tolist() == [" LIMA", None, heavier]
    assert vote.predict_confidence(new)[0] > 0.9
    assert vote.predict([{}]).tolist() == [None]
    assert vote.predict_confidence([{}]).tolist() == [0]
    assert vote.cbound_score([{}], ["a"]).risk == 1


def test_the_first_voter_of_fit_wins_a_tie():
    X, y = questions(0, 100, skills=(0.7,))
    for first, second in ("large", "twin"), ("twin", "large"):
        vote = MinCqAnswerEnsemble().fit({first: X["model 0"], second: X["model 0"]}, y)
        assert vote.predict({second: ["a", "B"], first: ["z", "b"]}).tolist() == ["z", "b"]


def test_a_voter_that_never_answers_changes_nothing_and_is_not_needed():
    X, y = questions(0, 100)
    vote = MinCqAnswerEnsemble().fit(X.assign(down=""), y)
    assert vote.named_weights_["down"] == 0
    expected = MinCqAnswerEnsemble().fit(X, y).predict_confidence(X)
    assert_allclose(vote.predict_confidence(X), expected, atol=1e-6)


@pytest.mark.parametrize(
    "make",
    [
        pd.Series,
        pl.Series,
        pa.array,
        np.array,
        pd.DataFrame,
        iter,
        lambda rows: list(map(set, rows)),
    ],
)
def test_several_right_answers_in_any_container(make):
    X, y = questions(0, 60)
    truths = [[truth, truth[:-1] + "1"] for truth in y]
    expected = MinCqAnswerEnsemble().fit(X, truths).weights_
    assert_array_equal(MinCqAnswerEnsemble().fit(X, make(truths)).weights_, expected)


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_frame_as_y_must_have_only_the_right_answers(alone, make):
    X = {"model": ["a", "b"]}
    gold = {"answer": ["a", "c"]}
    assert alone.score(X, make(gold)) == 0.5
    with pytest.raises(ValueError, match=r"y has the columns \['answer', 'draft'\]"):
        alone.score(X, make(gold | {"draft": ["a", "b"]}))


GOOD = {"large": ["1", "2"], "small": ["1", "3"]}


@pytest.mark.parametrize(
    ("settings", "X", "y", "message"),
    [
        ({}, GOOD | {"small": ["1", ["3"]]}, [1, 2], r"'small' has \['3'\] on row 1.*unhashable"),
        ({}, GOOD, [1, {"a": 2}], "y has .* on row 1.*unhashable dict"),
        ({"normalize": int}, GOOD | {"small": ["1", "x"]}, [1, 2], "'small' .* row 1.*normalize"),
        ({"normalize": str.lower}, GOOD, [1, 2], "y has 1 on row 0.*normalize raised TypeError"),
        ({"normalize": list}, GOOD, ["1", "2"], "normalize must return something hashable"),
        ({"normalize": {"1": 1}.get}, GOOD, ["1", "2"], "row 1, of which normalize leaves nothing"),
        ({"normalize": "lower"}, GOOD, [1, 2], "normalize must be None or a function"),
        ({"omega": 0.5}, GOOD, [1, 2], "omega must be"),
        ({"max_voters": 0}, GOOD, [1, 2], "max_voters must be"),
        ({}, GOOD, [1, 2, 3], "inconsistent numbers of samples"),
        ({}, GOOD, [None, None], "every row is missing"),
        ({}, GOOD, [[" "], 2], "missing or blank on row 0"),
        ({}, GOOD, None, "requires y"),
        ({}, GOOD, "12", "for each row"),
        ({}, GOOD, {1, 2}, "for each row"),
        ({}, GOOD, ["$1", "$2"], r"may need normalize.*'large' gave '1', and y has '\$1'"),
        ({}, GOOD, [[], []], "No voter is ever right"),
        ({}, {"large": [None, ""]}, [1, 2], "No voter gave any answer"),
        ({}, {"large": []}, [], "0 samples"),
        ({}, [["1", "2"], ["1"]], [1, 2], "differ in length"),
        ({}, ["1", "2"], [1, 2], "must have shape"),
        ({}, {"large": "12"}, [1, 2], "one answer for each row"),
        ({}, np.ones((2, 2, 3)), [1, 2], "one answer for each row"),
        ({}, pd.DataFrame(GOOD).to_dict(), [1, 2], r"pass pd.DataFrame\(X\)"),
    ],
)
def test_bad_input_is_named_and_changes_nothing(settings, X, y, message):
    vote = MinCqAnswerEnsemble().fit(GOOD, [1, 2])
    weights = vote.weights_
    with pytest.raises(ValueError, match=message):
        vote.set_params(**settings).fit(X, y)
    assert vote.weights_ is weights


def test_doubtful_input_is_read_rightly_or_refused(alone):
    assert alone.score({"model": ["a"]}, [("a", "b")]) == 1
    with pytest.raises(ValueError, match="may need normalize"):
        alone.score({"model": ["$1"] * 50}, [1] * 50)
    with pytest.raises(ValueError, match="another order"):
        alone.score(pd.DataFrame({"model": ["a", "b"]}), pd.Series(["a", "b"])[::-1])
    with pytest.raises(ValueError, match="may have been rounded"):
        alone.predict(pd.DataFrame({"model": [2**62 + 1, None]}))


def test_a_voter_that_is_needed_and_absent_is_named():
    with pytest.raises(ValueError, match=r"\['small'\] are needed"):
        MinCqAnswerEnsemble().fit(GOOD, [1, 2]).predict({"large": ["1"]})
