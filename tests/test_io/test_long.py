"""A long table gives the results of its pivot, and a voter that `fit` never saw has a say."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from crowds import PETS, crowd, item_ids, long_frame, long_table, pivot, tag_crowd
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, train_test_split
from sklearn.naive_bayes import GaussianNB

from mincq_multiclass import CascadeClassifier, LongTable, MinCqAnswerEnsemble
from mincq_multiclass import MinCqMulticlassClassifier as Vote
from mincq_multiclass import MinCqMultiLabelClassifier as Tagger
from mincq_multiclass._io import long

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

VOTES, TRUTH, _ = crowd()
FRAME = long_frame(VOTES)
TABLE = long_table(FRAME)
GOLD = pd.Series(PETS[TRUTH], item_ids(400))


@pytest.mark.parametrize("container", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
@pytest.mark.parametrize("gold", [None, GOLD[::8], GOLD], ids=["no label", "some", "all"])
def test_it_gives_the_results_of_its_pivot(container, gold):
    table = long_table(container(FRAME))
    wide = pivot(FRAME)
    assert (table.item_ids.tolist(), table.voter_names) == (list(wide.index), list(wide.columns))
    vote = Vote("precomputed").fit(table, gold)
    expected = Vote("precomputed").fit(wide, gold)
    assert vote.named_weights_ == pytest.approx(expected.named_weights_)
    for X in table, wide:
        assert_allclose(vote.predict_proba(X), expected.predict_proba(wide), atol=1e-6)
    assert_array_equal(vote.transform(table), expected.transform(wide))


def test_a_y_with_no_ids_goes_by_position():
    expected = Vote("precomputed").fit(TABLE, GOLD[::-1]).weights_
    for y in GOLD.to_numpy(), GOLD.reset_index(drop=True), pl.Series(GOLD.tolist()):
        assert_allclose(Vote("precomputed").fit(TABLE, y).weights_, expected)


@pytest.mark.parametrize("container", [list, np.array, pd.Series])
@pytest.mark.parametrize("estimator", [Vote("precomputed"), MinCqAnswerEnsemble()], ids=repr)
def test_a_y_in_the_order_of_the_frame_is_refused(estimator, container):
    in_frame_order = GOLD[FRAME["task"].unique()].tolist()
    with pytest.raises(ValueError, match="order in which the frame lists the items"):
        estimator.fit(TABLE, container(in_frame_order))


def test_sample_weights_are_joined_by_id_too():
    weight = pd.Series(1 + np.arange(400) % 3, GOLD.index)
    expected = Vote("precomputed").fit(TABLE, GOLD, weight.to_numpy()).weights_
    assert_allclose(Vote("precomputed").fit(TABLE, GOLD, weight[::-1]).weights_, expected)


def test_several_votes_of_one_voter_share_its_vote():
    vote = Vote("precomputed").fit(TABLE, GOLD[::8])
    doubled = long_table(pd.concat([FRAME, FRAME[::2], FRAME[::5].assign(label="unsure")]))
    assert_allclose(vote.predict_proba(doubled), vote.predict_proba(TABLE))

    runs = pd.DataFrame({"task": 0, "worker": ["a", "a", "a", "b"], "label": [0, 0, 1, 1]})
    plain = Vote("precomputed", alpha=np.inf, classes=[0, 1]).fit(long_table(runs), [0])
    assert_allclose(plain.predict_proba(long_table(runs)), [[1 / 3, 2 / 3]])


def test_probabilities_in_a_long_table():
    rng = np.random.default_rng(0)
    is_dog = (FRAME["label"] == "dog").to_numpy()
    frame = FRAME.assign(label=np.abs(is_dog - 0.4 * rng.random(len(FRAME))))
    y = (GOLD == "dog").astype(int)
    vote = Vote("precomputed", calibration="classwise")
    expected = vote.fit(pivot(frame), y).predict_proba(pivot(frame))
    assert_allclose(
        vote.fit(long_table(frame), y).predict_proba(long_table(frame)), expected, atol=1e-5
    )


@pytest.mark.parametrize("form", ["columns", "lists"])
@pytest.mark.parametrize("n_labelled", [0, 100])
def test_tags_in_a_long_table(form, n_labelled):
    votes, Y = tag_crowd()
    names = np.array(["art", "news", "sea", "sport"])
    rows, voters = np.nonzero(~np.isnan(votes[..., 0]))
    frame = pd.DataFrame(votes[rows, voters], columns=names).assign(task=rows + 7, worker=voters)
    frame["lists"] = [names[row > 0].tolist() for row in votes[rows, voters]]
    table = long_table(frame, names.tolist() if form == "columns" else "lists")
    gold = pd.DataFrame(Y, table.item_ids, names)
    partial = gold[:n_labelled].reindex(gold.index)

    tagger = Tagger("precomputed").fit(table, gold[:n_labelled].iloc[::-1])
    expected = Tagger("precomputed").fit(votes, partial).predict_proba(votes)
    assert tagger.label_names_in_.tolist() == names.tolist()
    assert_allclose(tagger.predict_proba(table), expected, atol=1e-3)


def test_free_text_in_a_long_table():
    panel = MinCqAnswerEnsemble().fit(TABLE, GOLD[::2])
    expected = MinCqAnswerEnsemble().fit(pivot(FRAME), GOLD[::2])
    assert_allclose(panel.predict_confidence(TABLE), expected.predict_confidence(pivot(FRAME)))
    new = pd.DataFrame({"task": 0, "worker": ["x", "y", "z"], "label": ["Oslo", "Lima", "lima"]})
    assert panel.predict(long_table(new)).tolist() == ["Lima"]
    with pytest.raises(ValueError, match="several answers to the item"):
        panel.predict(long_table(new.assign(worker="x")))


def test_a_voter_that_fit_never_saw_counts_as_one_with_an_empty_column():
    late = FRAME.assign(worker=FRAME["worker"].replace({"w0003": "new", "w0008": "newer"}))
    with_columns = Vote("precomputed").fit(pivot(FRAME).assign(new=None, newer=None), GOLD[::8])
    expected = with_columns.predict_proba(long_table(late))

    vote = Vote("precomputed").fit(TABLE, GOLD[::8])
    rows = [row.dropna().to_dict() for _, row in pivot(late).iterrows()]
    for model in vote, vote.prune(), pickle.loads(pickle.dumps(vote)):
        assert_allclose(model.predict_proba(long_table(late)), expected, atol=1e-6)
    assert_allclose(vote.predict_proba(rows), expected, atol=1e-6)
    assert vote.predict([{"new": "dog"}, {"newer": "eel"}]).tolist() == ["dog", "eel"]
    with pytest.raises(ValueError, match=r"\['truth'\].*LongTable"):
        vote.predict(pivot(FRAME).assign(truth=GOLD))


def test_workers_whose_ids_lost_their_zeros_are_not_taken_for_new_ones():
    padded = FRAME.assign(worker=FRAME["worker"].str[1:])
    vote = Vote("precomputed").fit(long_table(padded), GOLD)
    with pytest.raises(ValueError, match="another spelling"):
        vote.predict(long_table(padded.astype({"worker": int})))


def test_an_extra_column_never_votes():
    wide = pivot(long_frame(crowd(0, 400, 4, 4)[0]))
    vote = Vote("precomputed").fit(wide, GOLD)
    assert_array_equal(vote.predict_proba(wide.assign(truth=GOLD)), vote.predict_proba(wide))


def test_a_cascade_hears_a_voter_that_fit_never_saw():
    frame = long_frame(crowd(0, 1500, 6, 5)[0])
    table = long_table(frame)
    vote = Vote("precomputed").fit(table[:300], None)
    cascade = CascadeClassifier(vote, max_disagreement=0.05).fit(table[300:])
    newcomers = pd.concat([frame.assign(worker=f"new{j}", label="eel") for j in range(9)])
    outvoted = long_table(pd.concat([frame, newcomers]))[:50]
    assert set(vote.predict(outvoted)) == {"eel"}
    assert_array_equal(cascade.predict(outvoted), vote.predict(outvoted))


def test_scikit_learn_splits_it_by_items():
    first, second = train_test_split(TABLE, random_state=0)
    vote = Vote("precomputed").fit(TABLE, None)
    answers = pd.Series(vote.predict(TABLE), TABLE.item_ids)
    assert (len(first), len(second)) == (300, 100)
    assert_array_equal(vote.predict(second), answers[second.item_ids])
    found = cross_val_predict(vote, TABLE, GOLD.to_numpy(), cv=2)
    assert_array_equal(found, cross_val_predict(vote, pivot(FRAME), GOLD, cv=2))


def test_the_recipe_for_a_search_with_few_labels():
    y = GOLD[::4].reindex(TABLE.item_ids)
    folds = KFold(3, shuffle=True, random_state=0)
    search = GridSearchCV(Vote("precomputed"), {"omega": [2.5, 3]}, cv=folds, error_score="raise")
    assert search.fit(TABLE, y).best_score_ > 0.7
    assert_array_equal(search.predict(TABLE), search.best_estimator_.fit(TABLE, y).predict(TABLE))


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (FRAME.rename(columns={"worker": "who"}), "no column named 'worker'.*'who'"),
        (FRAME.assign(task=FRAME["task"].mask(FRAME.index == 5)), "'task' is missing on 1 rows"),
        (
            FRAME.assign(worker=FRAME["worker"].mask(FRAME.index < 2, "")),
            "'worker' is missing on 2",
        ),
        (FRAME.assign(task=np.resize(np.array([7, "7"], object), 1200)), r"\['7'\] both as text"),
        (FRAME[:0], "no rows"),
        (pl.from_pandas(FRAME).lazy(), "collect"),
    ],
)
def test_a_bad_frame_is_refused(frame, message):
    with pytest.raises(ValueError, match=message):
        long_table(frame)


@pytest.mark.parametrize(
    ("gold", "message"),
    [
        ({"item00001": "cat", "Item00002": "dog"}, r"\['Item00002'\], which X lacks"),
        (
            pd.Series(["cat", "dog"], ["item00001"] * 2),
            "two different labels for the item 'item00001'",
        ),
        (GOLD[:50].reset_index(drop=True), "set_index"),
        (GOLD[:50].tolist(), "inconsistent numbers of samples"),
    ],
)
@pytest.mark.parametrize("estimator", [Vote("precomputed"), MinCqAnswerEnsemble()], ids=repr)
def test_bad_gold_is_refused(estimator, gold, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(TABLE, gold)


def test_live_voters_and_too_many_votes_are_refused(monkeypatch):
    with pytest.raises(ValueError, match="precomputed"):
        Vote([("bayes", GaussianNB())]).fit(TABLE, GOLD)
    monkeypatch.setattr(long, "MAX_VOTES", 1000)
    with pytest.raises(ValueError, match="at most 1,000 votes"):
        long_table(FRAME)


def test_memory_goes_by_the_votes():
    """A byte for each item and voter would be 600 MB, and the limit on voters would refuse."""
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=20_000)
    items = np.arange(20_000).repeat(3)
    labels = np.where(rng.random(60_000) < 0.7, y[items], rng.integers(3, size=60_000))
    frame = pd.DataFrame(
        {"item": items, "voter": rng.integers(40_000, size=60_000), "vote": labels}
    )
    tracemalloc.start()
    table = LongTable(frame, item="item", voter="voter", vote="vote")
    answers = Vote("precomputed").fit(table, dict(enumerate(y[:50]))).predict(table)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.mean(answers == y) > 0.85
    assert peak < 100e6


def test_the_model_keeps_no_row():
    def size(n_rows):
        votes, y, _ = crowd(0, n_rows)
        gold = pd.Series(PETS[y], item_ids(n_rows))[:50]
        saved = pickle.dumps(Vote("precomputed").fit(long_table(long_frame(votes)), gold))
        assert b"item0" not in saved
        return len(saved)

    assert size(4000) < 1.02 * size(400)
