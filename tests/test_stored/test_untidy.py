"""Names, ids and forms as users hold them: read rightly, or with a message that says why not."""

import numpy as np
import oracles
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.preprocessing import MultiLabelBinarizer
from voters import Lookup

from mincq_multiclass import MinCqMulticlassClassifier as Vote
from mincq_multiclass import MinCqMultiLabelClassifier as Tagger
from mincq_multiclass import VacuousBoundWarning

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
SKILL = [0.8, 0.7, 0.6]
PETS = np.array(["cat", "dog", "eel"])
SHARES, CODES = oracles.random_votes(0, 200, 3, soft=True, skill=SKILL)
PAIRS, BITS = oracles.random_votes(0, 200, 3, 2, soft=True, skill=SKILL)
ANSWERS = pd.DataFrame(PETS[SHARES.argmax(axis=2)], columns=["rules", "small", "large"])
TAGS, Y = oracles.random_label_votes(0, 200, 3, soft=False)


class Framed(Lookup):
    def predict_proba(self, X):
        return pd.DataFrame(super().predict_proba(X), columns=self.names)


@pytest.fixture(params=["stored", "live"])
def read(request):
    """The probabilities of a vote whose one voter gives this table."""

    def read(table, columns, y):
        if request.param == "stored":
            X = {"net": pd.DataFrame(table, columns=columns)}
            return Vote("precomputed").fit(X, y).predict_proba(X)
        voter, X = Framed(table, np.unique(y)), np.arange(len(y))[:, None]
        voter.names = columns
        return Vote([("net", voter)], voting="soft", cv="prefit").fit(X, y).predict_proba(X)

    return read


@pytest.mark.parametrize("read", ["live"], indirect=True)
def test_a_live_frame_that_partly_matches(read):
    with pytest.warns(UserWarning, match="'dog' as 'dog', 'cat' as 'cat', 'other' as 'eel'"):
        found = read(SHARES[:, 0, [1, 0, 2]], ["dog", "cat", "other"], PETS[CODES])
    assert_allclose(found, SHARES[:, 0])


@pytest.mark.parametrize(
    ("labels", "columns"),
    [
        ([1.0, 2.0, 3.0], ["3_good", "2_ok", "1_bad"]),
        ([1, 2, 3], ["good_3.0", "ok_2.0", "bad_1.0"]),
        (PETS, ["p2", "p1", "p0"]),
        ([False, True], ["1_yes", "0_no"]),
        (["no", "yes"], ["p_yes", "p_no"]),
        (["notspam", "spam"], ["spam", "not_spam"]),
        (["cat", "dog"], ["piano_dog", "piano_cat"]),
    ],
)
def test_names_that_are_clear(read, labels, columns):
    shares, codes = (SHARES, CODES) if len(labels) == 3 else (PAIRS, BITS)
    assert_allclose(read(shares[:, 0, ::-1], columns, np.array(labels)[codes]), shares[:, 0])


@pytest.mark.parametrize("pattern", ["not_{}", "P(no {})", "non{}", "isNot{}", "{}_no"])
def test_names_that_negate(read, pattern):
    columns = [pattern.format(label) for label in ("cat", "dog")]
    with pytest.warns(UserWarning, match="negate.* as 'cat', .* as 'dog'"):
        assert_allclose(read(PAIRS[:, 0], columns, PETS[BITS]), PAIRS[:, 0])


def test_negated_names_of_labels():
    X = {"net": pd.DataFrame(TAGS[:, 0], columns=[f"no_{pet}" for pet in PETS])}
    with pytest.warns(UserWarning, match="'no_cat' as 'cat'"):
        Tagger("precomputed").fit(X, pd.DataFrame(Y, columns=PETS))


@pytest.mark.parametrize("dtype", [int, float, bool])
@pytest.mark.parametrize("columns", [["positive", "negative"], ["yes", "no"], ["spam", "ham"]])
def test_words_beside_zero_and_one(read, columns, dtype):
    with pytest.warns(UserWarning, match=f"by position: '{columns[0]}' as {dtype(0)}"):
        assert_allclose(read(PAIRS[:, 0], columns, BITS.astype(dtype)), PAIRS[:, 0])


@pytest.mark.filterwarnings("ignore::mincq_multiclass.VacuousBoundWarning")
@pytest.mark.parametrize(
    ("label", "column", "message"),
    [
        ("{}", int, "as labels:.* 2 as '2'"),
        ("class_{}", "prob_{}".format, "'prob_2' as 'class_10'"),
    ],
)
def test_numbers_that_read_two_ways(read, label, column, message):
    shares, codes = oracles.random_votes(0, 300, 3, 12, soft=True, skill=SKILL)
    labels = np.sort([label.format(i) for i in range(12)])
    with pytest.warns(UserWarning, match=message):
        read(shares[:, 0], [column(i) for i in range(12)], labels[codes])
    assert_allclose(read(shares[:, 0], labels, labels[codes]), shares[:, 0])


def test_a_frame_for_each_label_is_matched():
    present = np.abs(TAGS[:, 0] - 0.2)
    tables = [pd.DataFrame({True: p, False: 1 - p}) for p in present.T]
    stored = Tagger("precomputed").fit({"net": tables}, Y)
    assert_allclose(stored.predict_proba({"net": tables}), present)
    voter, rows = Lookup(present, range(3), multilabel=True), np.arange(200)[:, None]
    voter.predict_proba = lambda X: [table.iloc[X[:, 0]] for table in tables]
    live = Tagger([("net", voter)], voting="soft", cv="prefit").fit(rows, Y)
    assert_allclose(live.predict_proba(rows), present)


def test_probabilities_of_the_first_class():
    y, X = np.array(["distress", "ok"])[BITS], pd.DataFrame(PAIRS[..., 0], columns=list("abc"))
    with pytest.warns((UserWarning, VacuousBoundWarning)) as caught:
        Vote("precomputed").fit(X, y)
    assert "that of the class 'ok'" in str(caught[0].message)
    assert "pass 1 - X" in str(caught[0].message)
    assert Vote("precomputed").fit(1 - X, y).score(1 - X, y) > 0.8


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
    vote = Vote("precomputed").fit(X, y)
    assert vote.transform(X)[:, 0].tolist() == [0, 1, 2] * 3 + [0, 1, -1]
    assert vote.predict(X).tolist() == y


def test_ids_that_were_rounded_before_get_a_warning():
    y = [2**60, 2**60 + 1, 7] * 4
    with pytest.warns(UserWarning, match="round to the same number"):
        Vote("precomputed").fit({"a": np.array(y, dtype=float), "b": y}, y)




@pytest.mark.parametrize("calibration", [None, "classwise"])
@pytest.mark.parametrize("kind", ["labels", "shares", "one probability", "tags"])
def test_a_row_dict_that_lacks_a_voter(kind, calibration):
    votes, y = {
        "labels": (ANSWERS.to_numpy(), PETS[CODES]),
        "shares": (SHARES, CODES),
        "one probability": (PAIRS[..., 1], BITS),
        "tags": (TAGS, Y),
    }[kind]
    rows = [dict(zip("abc", row, strict=True)) for row in votes.tolist()]
    vote = (Tagger if kind == "tags" else Vote)("precomputed", calibration=calibration).fit(rows, y)
    del rows[0]["a"], rows[1]["b"], rows[1]["c"]
    alone = [vote.predict_proba([row])[0] for row in rows[:3]]
    assert_allclose(alone, vote.predict_proba(rows)[:3])
    with pytest.raises(ValueError, match="are needed"):
        vote.predict([{"id": 7}])
    with pytest.warns(UserWarning, match="'A ' names no voter"):
        vote.predict([rows[0] | {"A ": None}])


def test_nested_dicts_are_told_how_to_convert():
    with pytest.raises(ValueError, match=r"pass pd.DataFrame\(X\)"):
        Vote("precomputed").fit(ANSWERS.to_dict(), PETS[CODES])


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("names", [["task", "worker", "answer"], ["q", "who", "said"]])
def test_a_long_table_is_told_how_to_convert(names):
    task, worker, answer = names
    line = rf"X.pivot\(index='{task}', columns='{worker}', values='{answer}'\)"
    long = ANSWERS.reset_index(names=task).melt(task, var_name=worker, value_name=answer)
    for y in PETS[CODES], np.tile(PETS[CODES], 3):
        with pytest.raises(ValueError, match=line):
            Vote("precomputed").fit(long, y)
    wide = long.pivot(index=task, columns=worker, values=answer)
    vote = Vote("precomputed").fit(wide, PETS[CODES])
    assert_array_equal(vote.predict(wide), vote.predict(ANSWERS))
    with pytest.raises(ValueError, match="pivot"):
        vote.predict(long)
    numbers = pd.DataFrame(SHARES.argmax(axis=2)).reset_index(names=task)
    with pytest.warns(UserWarning, match="abstentions"), pytest.warns(UserWarning, match=line):
        vote.fit(numbers.melt(task, var_name=worker, value_name=answer), np.tile(CODES, 3))


@pytest.mark.parametrize("make", [list, set, ", ".join, lambda _: list(PETS), lambda _: ["cat"]])
def test_lists_of_tags_are_told_how_to_convert(make):
    tags = [PETS[row > 0].tolist() for row in TAGS[:, 0]]
    with pytest.raises(ValueError, match=r"MultiLabelBinarizer\(classes=labels\).fit_transform"):
        Tagger("precomputed").fit({"a": [make(row) for row in tags]}, Y)
    assert_array_equal(MultiLabelBinarizer(classes=PETS).fit_transform(tags), TAGS[:, 0])


@pytest.mark.parametrize("mark", [-1, -1.0, "ABSTAIN"])
def test_a_rule_that_never_fires(mark):
    X = pd.DataFrame(PAIRS.argmax(axis=2), columns=list("abc")).astype(object)
    with pytest.raises(ValueError, match="'idle' has no valid answer"):
        Vote("precomputed").fit(X.assign(idle=mark), BITS)
    X.iloc[::3, 0] = None
    expected = Vote("precomputed").fit(X, BITS).weights_
    X.iloc[::3, 0] = mark
    with pytest.warns(UserWarning, match="have no vote|abstentions") as caught:
        vote = Vote("precomputed").fit(X.assign(idle=mark), BITS)
    assert any("['idle'] have no vote" in str(warning.message) for warning in caught)
    assert_allclose(vote.weights_, [*expected, 0])
