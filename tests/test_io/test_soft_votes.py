"""Voters that give probabilities: a column for each class, or a single one."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import (
    cross_val_predict,
)
from stored_tables import ANSWERS, BITS, CODES, PAIRS, PETS, SHARES, TRUTH, VOTES, frames, stored

from mincq_multiclass import VacuousBoundWarning, learn_weights

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

UNSORTED = ["eel", "cat", "dog"]


def test_tables_with_no_names_go_by_position():
    vote = stored().fit(SHARES, TRUTH)
    assert_allclose(vote.predict_proba(SHARES), learn_weights(SHARES, CODES).weights @ SHARES)


@pytest.mark.parametrize(
    "X", [ANSWERS, pd.concat(frames(PETS), axis=1), SHARES], ids=["labels", "named", "array"]
)
def test_cross_val_predict_which_turns_y_into_codes(X):
    plain = VOTES if X is ANSWERS else SHARES
    expected = cross_val_predict(stored(), plain, CODES, method="predict_proba")
    for vote in stored(), stored(classes=PETS):
        assert_allclose(cross_val_predict(vote, X, TRUTH, method="predict_proba"), expected)


@pytest.mark.parametrize(
    "X",
    [SHARES, VOTES, frames(["class_0", "class_1", "class_2"])],
    ids=["array", "codes", "numbered"],
)
def test_positions_are_refused_where_the_user_gave_another_order(X):
    ordered = pd.Series(pd.Categorical(TRUTH, UNSORTED, ordered=True))
    for vote, y in (stored(classes=UNSORTED), TRUTH), (stored(), ordered):
        with pytest.raises(ValueError, match=r"sorted order.*have another"):
            vote.fit(X, y)


def test_names_need_no_sorted_order():
    vote = stored(classes=UNSORTED).fit(frames(PETS), TRUTH)
    assert_allclose(vote.transform(frames(PETS)), SHARES.reshape(200, -1))
    unordered = pd.Series(pd.Categorical(TRUTH, UNSORTED))
    assert_array_equal(stored().fit(SHARES, unordered).weights_, vote.weights_)


def test_runs_are_no_classes():
    runs = {"judge": pd.DataFrame(PAIRS.argmax(axis=2)[:, :2])}
    with pytest.raises(ValueError, match=r"several runs.*flat column"):
        stored().fit(pd.concat(runs, axis=1), BITS)
    one_hot = pd.concat({"judge": pd.DataFrame(np.eye(3)[VOTES[:, 0]])}, axis=1)
    assert_array_equal(stored().fit(one_hot, CODES).predict(one_hot), VOTES[:, 0])


def test_swapped_axes_are_refused():
    with pytest.raises(ValueError, match=r"sum to 1 over the voters.*swapaxes"):
        stored().fit(SHARES.swapaxes(1, 2), CODES)


def test_other_scores_are_rescaled():
    scores = SHARES * np.random.default_rng(0).uniform(0.2, 1, (200, 3, 1))
    assert_allclose(stored().fit(scores, CODES).transform(scores), SHARES.reshape(200, -1))


@pytest.mark.parametrize("labels", [np.array([0, 1]), np.array(["no", "yes"])])
def test_columns_that_are_no_probabilities_are_named(labels):
    y = labels[np.sort(BITS)]
    with pytest.raises(ValueError, match=r"'target'.*(far from summing to 1|none of them)"):
        stored().fit({"a": pd.DataFrame({"target": y, "prob": PAIRS[:, 0, 1]})}, y)
    table = pd.DataFrame(PAIRS[:, 0], columns=labels).assign(confidence=PAIRS[:, 0].max(axis=1))
    with pytest.raises(ValueError, match=r"\['confidence'\] are none of them"):
        stored().fit({"a": table}, labels[BITS])


def test_a_target_column_among_the_classes_is_named():
    with pytest.raises(ValueError, match=r"\['target'\] are none"):
        stored().fit({"a": frames(PETS)["v0"].assign(target=TRUTH)}, TRUTH)


@pytest.mark.parametrize("labels", [["no", "yes"], [0, 1], [-1, 1], [1, 2], [False, True]])
def test_one_probability_is_that_of_the_second_class(labels):
    labels = np.array(labels)
    vote = stored().fit(PAIRS[..., 1], labels[BITS])
    assert_allclose(vote.weights_, learn_weights(PAIRS, BITS).weights)
    assert_array_equal(vote.predict([[1.0] * 3, [0.0] * 3]), labels[::-1])
    hard = stored().fit(labels[PAIRS.argmax(axis=2)], labels[BITS])
    with pytest.raises(ValueError, match="only if fit saw probabilities too"):
        hard.predict(PAIRS[..., 1])


def test_a_few_rows_must_favour_the_second_class_unless_a_name_or_the_labels_give_it():
    y = np.array(["distress", "ok"])[BITS[:8]]
    contrary = PAIRS[:8, 0, 0]
    with pytest.raises(ValueError, match=r"do not bear out.*pass 1 - X"):
        stored().fit({"net": contrary}, y)
    for X, labels in ({"p_ok": contrary}, y), ({"net": contrary}, BITS[:8]):
        with pytest.warns(VacuousBoundWarning):
            assert_allclose(stored().fit(X, labels).predict_proba(X)[:, 1], contrary)


@pytest.mark.parametrize(
    "make",
    [
        lambda p, name: {"a": pd.DataFrame({name: p})},
        lambda p, name: {"a": pd.Series(p, name=name)},
        lambda p, name: pd.DataFrame({name: p}),
    ],
    ids=["frame", "series", "voter"],
)
@pytest.mark.parametrize(
    ("labels", "wrong", "right"),
    [
        (["fraud", "legit"], "proba_fraud", "p_not_fraud"),
        ([0, 1], "proba_0", "model_0"),
        ([1, 2], "proba_1", "proba_1"),
    ],
)
def test_one_probability_of_the_first_class_is_refused(make, labels, wrong, right):
    y = np.array(labels)[BITS]
    with pytest.raises(ValueError, match="1 - X"):
        stored().fit(make(PAIRS[:, 0, 0], wrong), y)
    X = make(PAIRS[:, 0, 1], right)
    assert_allclose(stored().fit(X, y).predict_proba(X), PAIRS[:, 0])


def test_a_probability_a_little_above_one():
    vote = stored().fit({"a": PAIRS[:, 0, 1]}, BITS)
    assert_allclose(vote.predict_proba({"a": [1.00001, 1.01]}), [[0, 1]] * 2)
    assert_allclose(vote.predict_proba({"a": [[1.00001, 0]]}), [[1, 0]])
    with pytest.raises(ValueError, match=r"'id'.*cannot be read"):
        vote.fit({"a": PAIRS[:, 0, 1], "id": np.arange(200)}, BITS)


def test_hard_and_soft_voters_mix():
    X = frames(PETS) | {"v1": ANSWERS["b"]}
    shares = SHARES.copy()
    shares[:, 1] = np.eye(3)[VOTES[:, 1]]
    assert_allclose(stored().fit(X, TRUTH).weights_, learn_weights(shares, CODES).weights)


@pytest.mark.parametrize("form", ["labels", "one probability", "table"])
def test_an_unparsed_cell_abstains_alone(form):
    def shares(cell):
        values = {"labels": PAIRS.argmax(axis=2), "one probability": PAIRS[..., 1]}
        frame = pd.DataFrame(values.get(form, PAIRS[:, 0])).astype(object)
        frame.iloc[5, slice(None) if form == "table" and cell is None else 0] = cell
        frame = pd.read_csv(io.StringIO(frame.to_csv(index=False)))
        X = {"a": frame} if form == "table" else frame
        return stored().fit(X, BITS).predict_proba(X)

    assert_allclose(shares("unparsed"), shares(None))


def test_a_column_that_was_lost_is_refused():
    X = {name: table.drop(columns="cat") for name, table in frames(PETS).items()}
    with pytest.raises(ValueError, match=r"no column for the classes \['cat'\]"):
        stored().fit(X, TRUTH)


def test_one_row_of_probabilities_is_not_taken_for_several_rows():
    X = frames(PETS)
    with pytest.raises(ValueError, match="even a single row as a table"):
        stored().fit(X, TRUTH).predict({name: table[PETS].iloc[0] for name, table in X.items()})
