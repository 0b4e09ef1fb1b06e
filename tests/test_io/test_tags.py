"""Multi-label votes: lists of tags, and columns for the labels."""

import numpy as np
import oracles
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from stored_tables import PETS, TAGS, Y, frames, reversed_columns, tagger
from voters import Lookup

from mincq_multiclass import MinCqMultiLabelClassifier, learn_weights

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

NAMED = pd.DataFrame(Y, columns=PETS)


def tag_lists(make=list):
    return {f"v{j}": [make(PETS[row > 0].tolist()) for row in TAGS[:, j]] for j in range(3)}


@pytest.mark.parametrize("container", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_lists_of_tags_are_read_and_a_missing_cell_is_no_vote(container):
    lists, cube = tag_lists(), TAGS.astype(float)
    lists["v0"][::4] = [None] * 50
    cube[::4, 0] = np.nan
    X = container(lists)
    vote = tagger().fit(X, NAMED)
    assert_allclose(vote.weights_, learn_weights(np.nan_to_num(cube, nan=0.5), Y).weights)
    assert_allclose(vote.predict_proba(X), tagger().fit(cube, Y).predict_proba(cube))


@pytest.mark.parametrize("make", [set, tuple, np.array, lambda tags: [t.upper() for t in tags]])
def test_tags_in_any_collection_and_any_batch(make):
    X = pd.DataFrame(tag_lists(make))
    vote = tagger(calibration=None).fit(X, NAMED)
    expected = learn_weights(TAGS, Y).weights @ TAGS
    assert_allclose(vote.predict_proba(X), expected)
    assert_allclose([vote.predict_proba(X[i : i + 1])[0] for i in range(30)], expected[:30])


def test_a_label_that_the_voters_spell_otherwise_is_refused_and_a_further_tag_is_not():
    X = pd.DataFrame(tag_lists())
    with pytest.raises(ValueError, match=r"No voter gives the labels \['cats'\].*\['cat'\]"):
        tagger().fit(X, NAMED.rename(columns={"cat": "cats"}))
    fewer = tagger().fit(X, NAMED.drop(columns="cat"))
    assert_allclose(fewer.weights_, learn_weights(TAGS[..., 1:], Y[:, 1:]).weights)


def test_tags_that_are_mostly_unknown_are_refused():
    with pytest.raises(ValueError, match=r"cannot be read.*columns of y name"):
        tagger().fit(tag_lists(), Y)
    with pytest.raises(ValueError, match=r"'v0'.*list of its tags"):
        tagger().fit(tag_lists(", ".join), NAMED)


def test_negated_names_of_labels_are_refused():
    X = {"net": pd.DataFrame(1 - TAGS[:, 0], columns=[f"no_{pet}" for pet in PETS])}
    with pytest.raises(ValueError, match="another order"):
        tagger().fit(X, NAMED)


def test_named_votes_name_the_labels():
    votes, Y = oracles.random_label_votes(0, 200, 3, soft=True)
    X = frames(["p_sea", "p_sky", "p_sun"], votes)
    threshold = pd.Series({"sun": 0.6, "sea": 0.4, "sky": 0.5})
    vote = tagger(threshold=threshold).fit(X, Y)
    assert vote.label_names_in_.tolist() == ["p_sea", "p_sky", "p_sun"]
    assert_array_equal(vote.thresholds_, [0.4, 0.5, 0.6])
    turned = pd.DataFrame(Y, columns=["sea", "sky", "sun"]).iloc[:, [2, 0, 1]]
    assert vote.score(X, turned) == vote.score(X, Y) > 0.4
    vote.set_params(threshold=pd.Series({2: 0.6, 0: 0.4, 1: 0.5})).fit(votes, Y)
    assert not hasattr(vote, "label_names_in_")
    assert_array_equal(vote.thresholds_, [0.4, 0.5, 0.6])
    assert vote.score(votes, pd.DataFrame(Y)[[2, 0, 1]]) == vote.score(votes, Y)


def test_default_numbers_are_positions_among_numbered_labels():
    votes, Y = oracles.random_label_votes(0, 200, 3, soft=True)
    vote = tagger().fit(votes, pd.DataFrame(Y, columns=["l2", "l0", "l1"]))
    assert vote.score(votes, pd.DataFrame(Y)) == vote.score(votes, Y)


def test_a_frame_for_each_label_is_matched():
    present = np.abs(TAGS[:, 0] - 0.2)
    tables = [pd.DataFrame({True: p, False: 1 - p}) for p in present.T]
    vote = tagger().fit({"net": tables}, Y)
    assert_allclose(vote.predict_proba({"net": tables}), present)
    voter, rows = Lookup(present, range(3), multilabel=True), np.arange(200)[:, None]
    voter.predict_proba = lambda X: [table.iloc[X[:, 0]] for table in tables]
    fitted = MinCqMultiLabelClassifier([("net", voter)], voting="soft", cv="prefit").fit(rows, Y)
    assert_allclose(fitted.predict_proba(rows), present)


def test_names_beside_a_y_with_none_are_checked():
    X = frames(["sun", "sea", "sky"], TAGS)
    assert_allclose(tagger().fit(X, Y).weights_, learn_weights(TAGS, Y).weights)
    with pytest.raises(ValueError, match="another order"):
        tagger().fit(reversed_columns(X), Y)


def test_a_tag_that_is_respelt_after_fit_is_refused():
    X = pd.DataFrame(tag_lists())
    respelt = pd.DataFrame(tag_lists(lambda tags: [tag.replace("cat", "cats") for tag in tags]))
    with pytest.raises(ValueError, match=r"No voter gives the labels \['cat'\]"):
        tagger().fit(X, NAMED).predict(respelt)


def test_labels_in_the_first_level_of_the_columns_are_refused():
    X = pd.concat(frames(PETS, TAGS), axis=1)
    with pytest.raises(ValueError, match="swaplevel"):
        tagger().fit(X.swaplevel(axis=1), NAMED)
