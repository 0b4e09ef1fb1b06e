"""A voter's columns are matched with the labels by name or by number, or refused."""

import io
import pickle

import numpy as np
import oracles
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from stored_tables import (
    BITS,
    CODES,
    PAIRS,
    PETS,
    SHARES,
    TAGS,
    TRUTH,
    VOTES,
    Framed,
    Y,
    frames,
    live,
    reversed_columns,
    stored,
    tagger,
)

from mincq_multiclass import VacuousBoundWarning

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture(params=["stored", "live"])
def read(request):
    """Give the probabilities of a vote whose one voter gives this table."""

    def read(table, columns, y):
        if request.param == "stored":
            X = {"net": pd.DataFrame(table, columns=columns)}
            return stored().fit(X, y).predict_proba(X)
        voter, X = Framed(table, np.unique(y), columns), np.arange(len(y))[:, None]
        return live(voter, voting="soft").fit(X, y).predict_proba(X)

    return read


@pytest.mark.parametrize(
    ("labels", "columns"),
    [
        (PETS, PETS),
        (PETS, ["Cat", "DOG", " eel"]),
        (["ham", "spam"], ["proba_ham", "proba_spam"]),
        (["no", "yes"], ["p_no", "p_yes"]),
        (["not spam", "spam"], ["p_not spam", "p_spam"]),
        (["cat", "dog"], ["piano_cat", "piano_dog"]),
        (PETS, ["P(cat)", "P(dog)", "P(eel)"]),
        (PETS, ["prob_cat_oof", "prob_dog_oof", "prob_eel_oof"]),
        (["C", "C#", "C++"], ["p_c", "p_c#", "p_c++"]),
        ([0.0, 1.0, 2.0], ["proba_0", "proba_1", "proba_2"]),
        ([-1, 1], ["p_-1", "p_1.0"]),
        ([False, True], ["P(false)", "P(true)"]),
        (PETS, [0, 1, 2]),
        (PETS, ["class_0", "class_1", "class_2"]),
        (PETS, ["class_1", "class_2", "class_3"]),
        ([0, 1, 2], ["p1", "p2", "p3"]),
    ],
)
def test_labels_with_a_shared_affix_and_numbers_are_matched(read, labels, columns):
    shares, codes = (SHARES, CODES) if len(labels) == 3 else (PAIRS, BITS)
    found = read(shares[:, 0, ::-1], columns[::-1], np.array(labels)[codes])
    assert_allclose(found, shares[:, 0])


def test_columns_named_as_the_labels_are_believed(read):
    wrong = SHARES[:, 0, [1, 2, 0]]
    with pytest.warns(VacuousBoundWarning):
        assert_allclose(read(wrong, PETS, TRUTH), wrong)


def test_default_numbers_are_no_names():
    X = {"net": pd.DataFrame(SHARES[:, 0])}
    vote = stored().fit(X, CODES + 1)
    assert vote.classes_.tolist() == [1, 2, 3]
    assert_allclose(vote.predict_proba(X), SHARES[:, 0])


@pytest.mark.parametrize(
    ("labels", "columns"),
    [
        (PETS, ["cat", "dgo", "eel"]),
        (PETS, ["P(cat)", "P(dgo)", "P(Eel)"]),
        (PETS, ["prbo_cat", "proba_dog", "proba_eel"]),
        (PETS, ["0_cat", "1_dog", "2_eel"]),
        (PETS, ["pear", "apple", "fig"]),
        ([1, 2, 3], ["1_bad", "2_ok", "3_good"]),
        (["Not Spam", "cat"], ["p_not_spam", "p_cat"]),
        (["happy", "safe"], ["unhappy", "unsafe"]),
        (["cat", "dog"], ["isNotcat", "isNotdog"]),
    ],
)
def test_other_names_are_refused_with_the_line_that_renames_them(read, labels, columns):
    shares, codes = (SHARES, CODES) if len(labels) == 3 else (PAIRS, BITS)
    with pytest.raises(ValueError, match=r"none of them.*rename\(columns=") as caught:
        read(shares[:, 0], columns, np.array(labels)[codes])
    assert columns[1] in str(caught.value)


@pytest.mark.parametrize("pattern", ["not_{}", "P(no {})", "{}_no"])
def test_names_that_negate_fail_the_check(read, pattern):
    columns = [pattern.format(label) for label in ("cat", "dog")]
    with pytest.raises(ValueError, match="another order"):
        read(1 - PAIRS[:, 0], columns, PETS[BITS])


@pytest.mark.parametrize("dtype", [int, float, bool])
def test_words_beside_codes_are_read_in_sorted_order_if_the_rows_bear_that_out(dtype):
    X = frames(["ham", "spam"], PAIRS)
    expected = stored().fit(PAIRS, BITS).predict_proba(PAIRS)
    vote = pickle.loads(pickle.dumps(stored().fit(X, BITS.astype(dtype))))
    assert_allclose(vote.predict_proba(reversed_columns(X)), expected)
    with pytest.raises(ValueError, match="none of them"):
        vote.predict(frames(["left", "right"], PAIRS))
    with pytest.raises(ValueError, match="do not bear out"):
        stored().fit(frames(["spam", "ham"], PAIRS), BITS.astype(dtype))


@pytest.mark.parametrize(("label", "column"), [("{}", int), ("class_{}", "prob_{}".format)])
def test_numbers_that_read_two_ways_are_read_rightly_or_refused(read, label, column):
    """Text sorts "10" before "2", so a number may be a label or a position."""
    shares, codes = oracles.random_votes(0, 300, 1, 12, soft=True, skill=[0.8])
    labels = np.sort([label.format(i) for i in range(12)])
    assert_allclose(read(shares[:, 0], labels, labels[codes]), shares[:, 0])
    positions = [column(i) for i in range(12)]
    numbers = [column(name.removeprefix("class_")) for name in labels.tolist()]
    refusals = []
    for columns in positions, numbers:
        try:
            assert_allclose(read(shares[:, 0], columns, labels[codes]), shares[:, 0])
        except ValueError as error:
            refusals.append(str(error))
    assert len(refusals) == 1
    assert "another order" in refusals[0]


def test_a_column_that_is_misspelt_after_fit_is_named():
    vote = stored().fit(frames(PETS), TRUTH)
    with pytest.raises(ValueError, match=r"'v0'.*\['dgo'\] are none of them"):
        vote.predict(frames(["cat", "dgo", "eel"]))


def test_a_column_that_goes_missing_after_fit_is_named():
    X = frames(PETS)
    vote = stored().fit(X, TRUTH)
    with pytest.raises(ValueError, match=r"'v0'.*lacks the columns \['dog'\]"):
        vote.predict(X | {"v0": X["v0"].drop(columns="dog")})


def test_a_class_that_y_lacks_is_kept():
    X = {name: table[CODES < 2] for name, table in frames(PETS).items()}
    assert_array_equal(stored().fit(X, PETS[CODES[CODES < 2]]).classes_, PETS)


def test_an_array_is_refused_after_columns_in_another_order():
    X = {"net": pd.DataFrame(SHARES[:, 0], columns=PETS).iloc[:, ::-1]}
    with pytest.raises(ValueError, match="Name them as in fit"):
        stored().fit(X, TRUTH).predict({"net": X["net"].to_numpy()})


@pytest.mark.parametrize("container", [pl.DataFrame, pa.table, pd.DataFrame, dict])
def test_the_fields_of_a_struct_are_matched(container):
    X = container({name: table.to_dict("records") for name, table in frames(PETS).items()})
    assert_allclose(stored().fit(X, TRUTH).transform(X), SHARES.reshape(200, -1))


def round_trip(table, kind):
    if kind == "csv":
        return pd.read_csv(io.StringIO(table.to_csv(index=False)))
    if kind == "parquet":
        return pd.read_parquet(io.BytesIO(table.rename(columns=str).to_parquet()))
    return table


WORDS = ["cat", "Cat", "Not Spam", "spam", "a", "a_b", "B+", "B-", "10", "1", "é"]


decorations = st.tuples(
    st.sampled_from(["{}", "proba_{}", "P({})", "prob_{}_oof", "{} %", "m1.{}"]),
    st.sampled_from([str, str.upper]),
    st.permutations(range(3)),
    st.sampled_from([None, "csv", "parquet"]),
)


@given(
    labels=st.one_of(
        st.sets(st.sampled_from(WORDS), min_size=3, max_size=3),
        st.sets(st.integers(-2, 12), min_size=3, max_size=3),
    ),
    styles=st.lists(decorations, min_size=6, max_size=6),
    voters=st.permutations(range(3)),
    form=st.sampled_from(["shares", "labels", "answers"]),
)
def test_no_name_or_file_gives_other_predictions(labels, styles, voters, form):
    labels = np.array(sorted(labels))
    votes, y, vote = SHARES, labels[CODES], stored(classes=labels)
    if form == "labels":
        votes, y, vote = TAGS, pd.DataFrame(Y, columns=labels), tagger()
    elif form == "answers":
        votes = labels[VOTES]

    def table(j, style):
        pattern, spell, order, kind = style
        if form == "answers":
            return round_trip(pd.DataFrame({"answer": votes[:, j]}), kind)
        names = [pattern.format(spell(str(label))) for label in labels]
        return round_trip(pd.DataFrame(votes[:, j], columns=names).iloc[:, order], kind)

    expected = vote.fit(votes, y).predict_proba(votes)
    try:
        vote.fit({f"v{j}": table(j, styles[j]) for j in range(3)}, y)
        found = vote.predict_proba({f"v{j}": table(j, styles[3 + j]) for j in voters})
    except ValueError as error:
        refusal = str(error)
    else:
        assert_allclose(found, expected, atol=1e-9)
        return
    # Only capitals can make two of these labels alike.
    assert {"cat", "Cat"} <= set(labels.tolist())
    assert "CAT" in refusal
