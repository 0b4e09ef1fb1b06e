"""What has a name is matched by name, or refused. It is never silently read by position."""

import io
import pickle
import warnings

import numpy as np
import oracles
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from voters import Lookup, pool

from mincq_multiclass import MinCqMulticlassClassifier as Vote
from mincq_multiclass import MinCqMultiLabelClassifier as Tagger
from mincq_multiclass import cbounds

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
SKILL = [0.7, 0.5, 0.3]
PETS = np.array(["cat", "dog", "eel"])
SHARES, CODES = oracles.random_votes(0, 200, 3, soft=True, skill=SKILL)
EXPECTED = Vote("precomputed").fit(SHARES, CODES).predict_proba(SHARES)
PAIRS, BITS = oracles.random_votes(0, 200, 3, 2, soft=True, skill=SKILL)


def frames(columns, shares=SHARES):
    """Each voter's table, with its columns in an order of its own."""
    tables = [pd.DataFrame(shares[:, j], columns=columns) for j in range(3)]
    return {f"v{j}": t.iloc[:, np.roll(range(t.shape[1]), j)] for j, t in enumerate(tables)}


def reversed_columns(X):
    return {name: table.iloc[:, ::-1] for name, table in X.items()}


@pytest.mark.parametrize(
    ("labels", "columns"),
    [
        (["Not Spam", "cat"], ["p_not_spam", "p_cat"]),
        (["not spam", "spam"], ["p_not_spam", "p_spam"]),
        (["ham", "spam"], ["proba_ham", "proba_spam"]),
        (PETS, ["P(cat)", "P(dog)", "P(eel)"]),
        (PETS, ["prob_cat_oof", "prob_dog_oof", "prob_eel_oof"]),
        (PETS, ["Cat", "DOG", " eel"]),
        (PETS, ["0_cat", "1_dog", "2_eel"]),
        (PETS, ["class_1", "class_2", "class_3"]),
        (["C", "C#", "C++"], ["p_c", "p_c#", "p_c++"]),
        (["A", "a", "b c"], ["p.A", "p.a", "p.b_c"]),
        ([0.0, 1.0, 2.0], ["proba_0", "proba_1", "proba_2"]),
        ([0, 1, 2], ["p1", "p2", "p3"]),
        ([-1, 1, 10], ["p_-1", "p_1.0", "p_10"]),
        ([False, True], ["P(false)", "P(true)"]),
    ],
)
def test_decorated_columns_are_matched(labels, columns):
    shares, codes = (SHARES, CODES) if len(labels) == 3 else (PAIRS, BITS)
    X = frames(columns, shares)
    vote = Vote("precomputed").fit(reversed_columns(X), np.array(labels)[codes])
    assert_allclose(vote.predict_proba(X), Vote("precomputed").fit(shares, codes).weights_ @ shares)


@pytest.mark.parametrize(
    ("columns", "culprit"),
    [
        (["cat", "dgo", "eel"], "dgo"),
        (["P(cat)", "P(dgo)", "P(Eel)"], r"P\(dgo\)"),
        (["prbo_cta", "proba_dog", "proba_eel"], "prbo_cta"),
    ],
)
def test_a_misspelt_column_is_named(columns, culprit):
    message = rf"'v0'.*\['{culprit}'\] are none of the classes"
    with pytest.raises(ValueError, match=message):
        Vote("precomputed").fit(frames(columns), PETS[CODES])
    vote = Vote("precomputed").fit(frames(PETS), PETS[CODES])
    with pytest.raises(ValueError, match=message):
        vote.predict(frames(columns))


def test_the_first_table_fixes_the_order_of_names_that_match_nothing():
    X = frames(["prob_pear", "prob_apple", "prob_fig"])
    X["v2"] = X["v2"].rename(columns=lambda name: name.replace("prob_", "net:"))
    vote = pickle.loads(pickle.dumps(Vote("precomputed").fit(X, CODES)))
    assert_allclose(vote.predict_proba(reversed_columns(X)), EXPECTED)
    with pytest.warns(UserWarning, match="'prob_pear' as 'cat', 'prob_apple' as 'dog'"):
        assert_allclose(Vote("precomputed").fit(X, PETS[CODES]).predict_proba(X), EXPECTED)
    with pytest.raises(ValueError, match="none of the classes"):
        vote.predict(frames(["left", "right", "middle"]))
    with pytest.warns(UserWarning, match="read by position"):
        Vote("precomputed").fit({"v0": SHARES[:, 0]}, CODES).predict({"v0": X["v0"]})


@pytest.mark.parametrize("labels", [np.array([0, 1]), np.array(["no", "yes"])])
def test_columns_that_are_no_probabilities_are_named(labels):
    table = pd.DataFrame({"target": labels[BITS], "prob": PAIRS[:, 0, 1]})
    with pytest.raises(ValueError, match=r"'target'.*far from summing to 1"):
        Vote("precomputed").fit({"a": table}, labels[BITS])
    table = pd.DataFrame(PAIRS[:, 0], columns=labels).assign(confidence=PAIRS[:, 0].max(axis=1))
    with pytest.raises(ValueError, match=r"\['confidence'\] are none of the classes"):
        Vote("precomputed").fit({"a": table}, labels[BITS])


def test_a_target_column_is_found_in_sorted_rows_and_among_the_classes():
    y = np.arange(400) // 200
    with pytest.raises(ValueError, match="'target'"):
        Vote("precomputed").fit({"a": pd.DataFrame({"target": y, "p": 0.99 - 0.5 * y})}, y)
    with pytest.raises(ValueError, match=r"\['target'\] are none"):
        Vote("precomputed").fit({"a": frames(PETS)["v0"].assign(target=PETS[CODES])}, PETS[CODES])


def test_a_column_that_goes_missing_after_fit_is_named():
    X = frames(PETS)
    vote = Vote("precomputed").fit(X, PETS[CODES])
    with pytest.raises(ValueError, match=r"'v0'.*lacks the columns \['dog'\]"):
        vote.predict(X | {"v0": X["v0"].drop(columns="dog")})


def test_a_class_that_y_lacks_is_kept():
    X = {name: table[CODES < 2] for name, table in frames(PETS).items()}
    assert_array_equal(Vote("precomputed").fit(X, PETS[CODES[CODES < 2]]).classes_, PETS)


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
    [(["fraud", "legit"], "proba_fraud", "p_not_fraud"), ([0, 1], "proba_0", "model_0")],
)
def test_one_probability_of_the_first_class_is_refused(make, labels, wrong, right):
    y = np.array(labels)[BITS]
    with pytest.raises(ValueError, match="named for the class"):
        Vote("precomputed").fit(make(PAIRS[:, 0, 0], wrong), y)
    X = make(PAIRS[:, 0, 1], right)
    assert_allclose(Vote("precomputed").fit(X, y).predict_proba(X), PAIRS[:, 0])


@pytest.mark.parametrize("first", [[0, 1, 2], [2, 0, 1]])
def test_default_numbers_name_the_voters(first):
    frame = pd.DataFrame(SHARES.argmax(axis=2))
    vote = Vote("precomputed").fit(frame if first == [0, 1, 2] else frame[first], CODES)
    expected = Vote("precomputed").fit(frame.to_numpy(), CODES).predict_proba(frame.to_numpy())
    for later in frame, frame[[2, 0, 1]], frame[[2, 1, 0]].rename(columns=str):
        assert_allclose(vote.predict_proba(later), expected)


def test_names_that_fit_did_not_have_get_a_warning():
    vote = Vote("precomputed").fit(SHARES, CODES)
    with pytest.warns(UserWarning, match="matched by position"):
        assert_allclose(vote.predict_proba(frames(range(3))), EXPECTED)


def test_named_votes_name_the_labels():
    votes, Y = oracles.random_label_votes(0, 200, 3, soft=True)
    X = frames(["p_sea", "p_sky", "p_sun"], votes)
    threshold = pd.Series({"sun": 0.6, "sea": 0.4, "sky": 0.5})
    vote = Tagger("precomputed", threshold=threshold).fit(X, Y)
    assert vote.label_names_in_.tolist() == ["p_sea", "p_sky", "p_sun"]
    assert_array_equal(vote.thresholds_, [0.4, 0.5, 0.6])
    turned = pd.DataFrame(Y, columns=["sea", "sky", "sun"]).iloc[:, [2, 0, 1]]
    assert vote.score(X, turned) == vote.score(X, Y) > 0.4
    vote.set_params(threshold=pd.Series({2: 0.6, 0: 0.4, 1: 0.5})).fit(votes, Y)
    assert not hasattr(vote, "label_names_in_")
    assert_array_equal(vote.thresholds_, [0.4, 0.5, 0.6])
    assert vote.score(votes, pd.DataFrame(Y)[[2, 0, 1]]) == vote.score(votes, Y)


@pytest.mark.parametrize("container", [pl.DataFrame, pa.table, pd.DataFrame, dict])
def test_the_fields_of_a_struct_are_matched(container):
    X = container({name: table.to_dict("records") for name, table in frames(PETS).items()})
    assert_allclose(Vote("precomputed").fit(X, PETS[CODES]).predict_proba(X), EXPECTED)


def test_the_frame_of_a_live_voter_is_matched():
    class Framed(Lookup):
        def predict_proba(self, X):
            return pd.DataFrame(super().predict_proba(X), columns=PETS).iloc[:, ::-1]

    rows = np.arange(200)[:, None]
    vote = Vote([("v", Framed(SHARES[:, 0], PETS))], voting="soft", cv="prefit")
    assert_allclose(vote.fit(rows, PETS[CODES]).predict_proba(rows), SHARES[:, 0])


def test_weights_in_a_series_are_matched(data):
    vote = Vote(pool(), weights=pd.Series({"tree": 5, "lr": 3, "nb": 2}), alpha=np.inf).fit(*data)
    assert_allclose(vote.weights_, [0.3, 0.2, 0.5])
    votes = pd.DataFrame(SHARES.argmax(axis=2), columns=list("abc"))
    by_name = cbounds(votes, CODES, pd.Series({"c": 1, "a": 5, "b": 2}))
    assert by_name == cbounds(votes, CODES, [5, 2, 1])


def test_a_series_whose_index_names_no_voter_keeps_its_order(data):
    vote = Vote([("m2", GaussianNB()), ("m0", GaussianNB()), ("m1", GaussianNB())], alpha=np.inf)
    assert_allclose(
        vote.set_params(weights=pd.Series([5, 3, 2])).fit(*data).weights_, [0.5, 0.3, 0.2]
    )
    for index in [1, 2, 0], ["m2", "m0", "other"]:
        with pytest.warns(UserWarning, match="read by position"):
            vote.set_params(weights=pd.Series([5, 3, 2], index)).fit(*data)
        assert_allclose(vote.weights_, [0.5, 0.3, 0.2])
    with pytest.raises(ValueError, match="'other'"):
        vote.set_params(weights=pd.Series([5, 3, 2], ["m0", "m2", "other"])).fit(*data)


def test_default_numbers_are_positions_among_numbered_labels():
    votes, Y = oracles.random_label_votes(0, 200, 3, soft=True)
    vote = Tagger("precomputed").fit(votes, pd.DataFrame(Y, columns=["l2", "l0", "l1"]))
    assert vote.score(votes, pd.DataFrame(Y)) == vote.score(votes, Y)


def test_numbered_names_out_of_order_get_a_warning_where_y_has_none():
    votes, Y = oracles.random_label_votes(0, 200, 3, soft=True)
    with pytest.warns(UserWarning, match="in that order"):
        vote = Tagger("precomputed").fit(frames(["l2", "l0", "l1"], votes), Y)
    assert_allclose(vote.weights_, Tagger("precomputed").fit(votes, Y).weights_)


@pytest.mark.parametrize("form", [pd.Series, lambda p, name: pd.DataFrame({name: p})])
def test_the_rows_tell_whether_proba_1_is_a_label_or_a_position(form):
    X = {"a": form(PAIRS[:, 0, 1], name="proba_1")}
    assert_allclose(Vote("precomputed").fit(X, BITS + 1).predict_proba(X), PAIRS[:, 0])
    with pytest.raises(ValueError, match="named for the class 1"):
        Vote("precomputed").fit({"a": form(PAIRS[:, 0, 0], name="proba_1")}, BITS + 1)


def test_a_contrary_voter_with_a_number_in_its_name_just_gets_no_weight():
    X = {"model_0": PAIRS[:, 0, 0], "model_1": PAIRS[:, 1, 1]}
    assert Vote("precomputed").fit(X, BITS).named_weights_.model_0 == 0


def test_an_index_in_another_order_gets_a_warning():
    X, y = frames(PETS), pd.Series(PETS[CODES], index=np.arange(200)[::-1])
    with pytest.warns(UserWarning, match="same ids as that of X, in another order"):
        vote = Vote("precomputed").fit(X, y)
    assert_allclose(vote.predict_proba(X), EXPECTED)
    with pytest.warns(UserWarning, match="index of y"):
        vote.score(X, y)


def test_nulls_of_arrow_dictionaries_and_numpy_strings_are_missing():
    answers = PETS[SHARES.argmax(axis=2)].astype(object)
    answers[::3, 0] = None
    table = pa.table({f"x{j}": pa.array(answers[:, j]).dictionary_encode() for j in range(3)})
    vote = Vote("precomputed").fit(answers, PETS[CODES])
    assert_array_equal(vote.predict_proba(table), vote.predict_proba(answers))
    targets = [table["x0"], table.select(["x0"])]
    if hasattr(np.dtypes, "StringDType"):
        targets.append(answers[:, 0].astype(np.dtypes.StringDType(na_object=None)))
    for y in targets:
        with pytest.raises(ValueError, match="missing value"):
            Vote("precomputed").fit(answers, y)


@pytest.mark.parametrize("form", ["labels", "one probability", "table"])
def test_an_unparsed_cell_abstains_alone(form):
    def through_csv(cell):
        values = {"labels": PAIRS.argmax(axis=2), "one probability": PAIRS[..., 1]}
        frame = pd.DataFrame(values.get(form, PAIRS[:, 0])).astype(object)
        frame.iloc[5, slice(None) if form == "table" and cell is None else 0] = cell
        frame = pd.read_csv(io.StringIO(frame.to_csv(index=False)))
        return {"a": frame} if form == "table" else frame

    clean = Vote("precomputed").fit(through_csv(None), BITS)
    with pytest.warns(UserWarning, match="unparsed"):
        found = Vote("precomputed").fit(through_csv("unparsed"), BITS)
    with pytest.warns(UserWarning, match="unparsed"):
        shares = found.predict_proba(through_csv("unparsed"))
    assert_allclose(shares, clean.predict_proba(through_csv(None)))


def test_answers_as_people_type_them():
    vote = Vote("precomputed").fit([["A"], ["b"], [" c"]], ["A", "B", "C"])
    assert vote.transform([["B "], ["b"], ["a"]]).ravel().tolist() == [1, 1, 0]
    with pytest.warns(UserWarning, match="B-"):
        assert vote.transform([["B-"]]).item() == -1
    cased = Vote("precomputed").fit([["ab"], ["AB"]], ["ab", "AB"])
    with pytest.warns(UserWarning, match="Ab"):
        assert cased.transform([["Ab"], ["ab "]]).ravel().tolist() == [-1, 1]


def test_a_probability_a_little_above_one():
    vote = Vote("precomputed").fit({"a": PAIRS[:, 0, 1]}, BITS)
    assert_allclose(vote.predict_proba({"a": [1.00001, 1.01]}), [[0, 1]] * 2)
    assert_allclose(vote.predict_proba({"a": [[1.00001, 0]]}), [[1, 0]])
    with pytest.raises(ValueError, match=r"'id'.*got 0 to 199"):
        vote.fit({"a": PAIRS[:, 0, 1], "id": np.arange(200)}, BITS)


@pytest.mark.parametrize("calibration", [None, "classwise"])
def test_a_voter_with_no_vote_gets_no_weight(calibration):
    X = pd.DataFrame(PETS[SHARES.argmax(axis=2)], columns=list("abc"))
    expected = Vote("precomputed", calibration=calibration).fit(X, PETS[CODES]).predict_proba(X)
    with pytest.warns(UserWarning, match=r"\['idle'\] have no vote"):
        vote = Vote("precomputed", calibration=calibration).fit(X.assign(idle=None), PETS[CODES])
    assert vote.named_weights_.idle == vote.voter_results_["weight"][3] == 0
    assert_allclose(vote.predict_proba(X.assign(idle=None)), expected)
    counts_later = not np.allclose(vote.predict_proba(X.assign(idle="cat")), expected)
    assert counts_later == (calibration == "classwise")
    with pytest.warns(UserWarning, match="have no vote"):
        assert cross_val_score(vote, X.assign(rare=["cat"] + [None] * 199), PETS[CODES]).min() > 0.6


def test_a_list_of_row_dicts():
    X = pd.DataFrame(PETS[SHARES.argmax(axis=2)], columns=list("abc"))
    rows = X.to_dict("records")
    del rows[0]["b"]
    X.loc[0, "b"] = None
    vote = Vote("precomputed").fit(rows, PETS[CODES])
    assert vote.named_weights_ == pytest.approx(clone(vote).fit(X, PETS[CODES]).named_weights_)
    with pytest.raises(ValueError, match="lists of dicts"):
        vote.fit({"a": [[{"label": "cat", "score": 1}]] * 200}, PETS[CODES])


def test_a_pruned_model_fits_again_on_its_columns():
    X = frames(PETS)
    pruned = Vote("precomputed", weights=[3, 0, 1]).fit(X, PETS[CODES]).prune().prune()
    assert pruned.weights == [3, 1]
    kept = {name: X[name] for name in pruned.named_weights_}
    before = pruned.predict_proba(kept)
    assert_allclose(pruned.fit(kept, PETS[CODES]).predict_proba(kept), before)


def round_trip(table, kind):
    if kind == "csv":
        return pd.read_csv(io.StringIO(table.to_csv(index=False)))
    if kind == "parquet":
        return pd.read_parquet(io.BytesIO(table.rename(columns=str).to_parquet()))
    return table


WORDS = ["cat", "Cat", "Not Spam", "spam", "a", "a_b", "B+", "B-", "10", "1", "é"]
decorations = st.tuples(
    st.sampled_from(["{}", "proba_{}", "P({})", "prob_{}_oof", "{} %", "m1.{}"]),
    st.sampled_from([str, str.upper, lambda name: name.replace(" ", "_")]),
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
    votes, y = SHARES, labels[CODES]
    if form == "labels":
        votes, Y = oracles.random_label_votes(0, 200, 3, soft=True)
        y = pd.DataFrame(Y, columns=labels)
    elif form == "answers":
        votes = labels[SHARES.argmax(axis=2)]

    def table(j, style):
        pattern, spell, order, kind = style
        if form == "answers":
            return round_trip(pd.DataFrame({"answer": votes[:, j]}), kind)
        names = [pattern.format(spell(str(label))) for label in labels]
        return round_trip(pd.DataFrame(votes[:, j], columns=names).iloc[:, order], kind)

    vote = (Tagger if form == "labels" else Vote)("precomputed")
    expected = vote.fit(votes, y).predict_proba(votes)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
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
