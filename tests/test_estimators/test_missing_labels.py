"""Stored votes with few labels or none, and the default calibration."""

import numpy as np
import oracles
import pandas as pd
import polars as pl
import pytest
from crowds import PETS, crowd, first_labels, item_ids, tag_crowd
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.naive_bayes import GaussianNB

from mincq_multiclass import CascadeClassifier, MinCqAnswerEnsemble, cbound_scorer
from mincq_multiclass import MinCqMulticlassClassifier as Vote
from mincq_multiclass import MinCqMultiLabelClassifier as Tagger

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

CODES, TRUTH, _ = crowd(0, 300, 5, 5)
X = pd.DataFrame(PETS[CODES.astype(int)], item_ids(300), list("abcde"))
GOLD = pd.Series(PETS[TRUTH], X.index)
PARTIAL = [*GOLD[:40], *[None] * 260]
SHARES, SOFT_TRUTH = oracles.random_votes(0, 300, 3, soft=True)


@pytest.mark.parametrize(
    "y",
    [
        GOLD.where(np.arange(300) < 40),
        GOLD.where(np.arange(300) < 40, " "),
        pl.Series(PARTIAL),
        GOLD[:40].sample(frac=1, random_state=0),
        pd.concat([GOLD[:40], GOLD[:3]]),
        GOLD[:40].to_dict(),
    ],
    ids=["nan", "blank", "null", "joined", "repeated", "dict"],
)
def test_every_form_of_few_labels_gives_one_model(y):
    expected = Vote("precomputed").fit(X, PARTIAL).predict_proba(X)
    assert_allclose(Vote("precomputed").fit(X, y).predict_proba(X), expected)


def test_minus_one_is_no_label_where_classes_lacks_it():
    vote = Vote("precomputed", classes=[0, 1, 2])
    expected = vote.fit(CODES, first_labels(TRUTH, 40)).predict_proba(CODES)
    marked = np.where(np.arange(300) < 40, TRUTH, -1)
    assert_allclose(vote.fit(CODES, marked).predict_proba(CODES), expected)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (GOLD[:40].reset_index(drop=True), "set_index.*reindex"),
        (GOLD[:40].rename({"item00003": "other"}), r"\['other'\], which X lacks"),
        (
            pd.Series(["cat", "dog", "eel"], ["item00001", "item00002", "item00001"]),
            "two different",
        ),
    ],
)
def test_labels_that_cannot_be_joined_are_refused(y, message):
    with pytest.raises(ValueError, match=message):
        Vote("precomputed").fit(X, y)


def test_scores_and_certificates_use_the_labelled_rows_alone():
    vote = Vote("precomputed").fit(X[100:], GOLD[100:])
    whole, labelled = (X[:100], PARTIAL[:100]), (X[:40], GOLD[:40])
    assert vote.score(*whole) == vote.score(*labelled) == vote.score(X, GOLD[:40])
    assert vote.cbound_score(*whole) == vote.cbound_score(*labelled)
    assert vote.certify(*whole) == vote.certify(*labelled)
    assert cbound_scorer(vote, *whole) == cbound_scorer(vote, *labelled)
    with pytest.raises(ValueError, match="no row with both its label"):
        vote.score(X, [None] * 300)


def test_an_answer_that_wins_only_unlabelled_rows_is_a_class():
    is_unsure = np.isin(np.arange(300), [0, 200])
    votes = X.mask(np.tile(is_unsure[:, None], 5), "unsure")
    has_label = (np.arange(300) < 40) & (X != "eel").all(axis=1) & (GOLD != "eel") | (
        GOLD.index == "item00000"
    )
    gold = GOLD.mask(is_unsure, "cat")[has_label]
    assert Vote("precomputed").fit(votes, gold).classes_.tolist() == PETS.tolist()


@pytest.mark.parametrize("in_gold", [["cat", "dog"], ["cat"]])
def test_one_mistake_on_a_labelled_row_does_not_delete_a_common_class(in_gold):
    gold = GOLD[GOLD.isin(in_gold)][:6]
    votes = X.copy()
    votes.loc[gold.index[0]] = "eel"
    vote = Vote("precomputed").fit(votes, gold)
    declared = Vote("precomputed", classes=PETS).fit(votes, gold)
    assert_allclose(vote.predict_proba(votes), declared.predict_proba(votes))


def test_where_each_row_has_one_vote_that_vote_shows_a_class():
    votes = X.where(np.arange(300)[:, None] % 5 == np.arange(5))
    gold = GOLD[(GOLD != "eel") & (votes != "eel").all(axis=1)][:15]
    assert Vote("precomputed").fit(votes, gold).classes_.tolist() == PETS.tolist()


def test_a_common_answer_that_is_wrong_on_several_labelled_rows_is_no_class():
    votes = X.copy()
    votes[::4] = "unsure"
    assert Vote("precomputed").fit(votes, PARTIAL).classes_.tolist() == PETS.tolist()


@pytest.mark.parametrize("y", [None, [1, 1, *[None] * 298]])
def test_single_probabilities_have_the_classes_0_and_1(y):
    chances = np.c_[SHARES[:, 0, 0], SHARES[:, 0, 0]]
    vote = Vote("precomputed", alpha=np.inf).fit(chances, y)
    assert_array_equal(vote.predict(chances), chances[:, 0] > 0.5)
    with pytest.raises(ValueError, match=r"only one class, \['pass'\]"):
        vote.fit(chances, ["pass", *[None] * 299])


@pytest.mark.parametrize("y", [None, [None] * 300, GOLD[:0]], ids=["none", "missing", "empty"])
def test_with_no_label_the_classes_are_the_answers_as_most_often_spelt(y):
    typed = X.copy()
    typed.iloc[0] = typed.iloc[0].str.upper()
    assert Vote("precomputed").fit(typed, y).classes_.tolist() == PETS.tolist()


def test_whole_numbers_with_gaps_give_integer_classes():
    votes, _, _ = crowd()
    classes = Vote("precomputed").fit(votes).classes_
    assert (classes.tolist(), classes.dtype.kind) == ([0, 1, 2], "i")


@pytest.mark.parametrize(
    ("votes", "message"),
    [
        (CODES / 2, "may be grades or probabilities"),
        (CODES - 1, "-1 may be a class"),
        (np.ones((30, 3)), "X has 1 on its 30 rows"),
        (np.arange(300).reshape(100, 3), "MinCqAnswerEnsemble"),
        (X.stack().reset_index(), "LongTable"),
    ],
)
def test_answers_that_give_no_clear_classes_are_refused(votes, message):
    with pytest.raises(ValueError, match=message):
        Vote("precomputed").fit(votes, None)


def test_soft_votes_learn_nothing_from_rows_with_no_label():
    vote = Vote("precomputed", calibration="classwise")
    expected = vote.fit(SHARES[:80], SOFT_TRUTH[:80]).predict_proba(SHARES)
    assert_allclose(vote.fit(SHARES, first_labels(SOFT_TRUTH, 80)).predict_proba(SHARES), expected)
    assert_allclose(vote.fit(SHARES, None).predict_proba(SHARES), SHARES.mean(axis=1))
    assert vote.calibration_ is None


@pytest.mark.parametrize(
    "settings", [{"decision": "f1_macro"}, {"class_weight": "balanced"}, {"max_voters": 2}]
)
def test_what_needs_labels_is_refused_without(settings):
    with pytest.raises(ValueError, match=f"{next(iter(settings))} needs labels"):
        Vote("precomputed", **settings).fit(X, None)
    assert Vote("precomputed", **settings).fit(X, PARTIAL).score(X, GOLD) > 0.7


def test_live_voters_need_every_label(data):
    with pytest.raises(ValueError, match="Live voters need a label for every row"):
        Vote([("bayes", GaussianNB())]).fit(data[0], first_labels(data[1], 100))


@pytest.mark.parametrize("calibration", [None, "temperature", "classwise"])
def test_a_missing_cell_teaches_nothing(calibration):
    """Where every voter is wrong on a label, and that label is hidden, no weight may notice."""
    votes, Y = oracles.random_label_votes(0, 300, 3, soft=True)
    partial = Y.astype(float)
    partial[::2, 0] = np.nan
    turned = votes.copy()
    turned[::2, :, 0] = 1 - votes[::2, :, 0]
    tagger = Tagger("precomputed", calibration=calibration, threshold="f1_macro")
    first, second = (vars(tagger.fit(own, partial)).copy() for own in (votes, turned))
    assert_allclose(first["weights_"], second["weights_"])
    assert_allclose(first["thresholds_"][0], second["thresholds_"][0], atol=0.03)
    with pytest.raises(ValueError, match="margin='joint'"):
        Tagger("precomputed", margin="joint").fit(votes, partial)


def test_tags_with_no_y():
    votes, Y = tag_crowd()
    assert np.mean(Tagger("precomputed").fit(votes, None).predict(votes) == Y) > 0.93
    with pytest.raises(ValueError, match="tuned threshold needs labels"):
        Tagger("precomputed", threshold="f1_micro").fit(votes, None)


def test_free_text_skips_rows_with_no_label():
    expected = MinCqAnswerEnsemble().fit(X[:40], GOLD[:40])
    for y in PARTIAL, GOLD[:40][::-1]:
        panel = MinCqAnswerEnsemble().fit(X, y)
        assert_array_equal(panel.predict_confidence(X), expected.predict_confidence(X))
        assert panel.score(X, y) == expected.score(X[:40], GOLD[:40])


def test_the_default_calibration(data):
    def chosen(estimators, X, y, **settings):
        return Vote(estimators, **settings).fit(X, y).calibration_

    models = [("bayes", GaussianNB())]
    assert chosen("precomputed", X, GOLD) == "classwise"
    assert chosen("precomputed", np.eye(3)[CODES.astype(int)], TRUTH) == "classwise"
    assert chosen("precomputed", X, GOLD, alpha=np.inf) is None
    assert chosen("precomputed", SHARES, SOFT_TRUTH) is None
    assert chosen(models, *data) is None
    assert chosen(models, *data, decision="f1_macro") == "classwise"


def test_what_needs_the_plain_vote_says_how_to_get_it():
    vote = Vote("precomputed").fit(X, GOLD)
    with pytest.raises(ValueError, match="calibration=None"):
        vote.certify(X, GOLD, method="cover")
    with pytest.raises(ValueError, match="calibration=None"):
        CascadeClassifier(vote, max_disagreement=0).fit(X)
    plain = Vote("precomputed", calibration=None).fit(X, PARTIAL)
    with pytest.raises(ValueError, match="learned it from the votes"):
        plain.certify(X, PARTIAL, method="cover")
