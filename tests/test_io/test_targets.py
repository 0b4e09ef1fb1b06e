"""Reading y and `classes`, in `fit` and afterward."""

import numpy as np
import oracles
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.naive_bayes import GaussianNB
from sklearn.semi_supervised import SelfTrainingClassifier
from stored_tables import (
    ANSWERS,
    BITS,
    CODES,
    PAIRS,
    PETS,
    ROWS,
    TAGS,
    TRUTH,
    VOTES,
    Y,
    live,
    stored,
    tagger,
)
from voters import Lookup

from mincq_multiclass import (
    CertifiedThresholdClassifier,
    MinCqAnswerEnsemble,
    MinCqMulticlassClassifier,
    learn_weights,
)

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

WITH_MINUS_ONE = np.array([-1, 0, 1])


def respelt(spell):
    return np.array([spell(label) if row % 3 else label for row, label in enumerate(TRUTH)])


def test_two_spellings_in_y_need_classes():
    with pytest.raises(ValueError, match=r"\['Cat', 'cat'\].*in classes"):
        stored().fit(ANSWERS, respelt(str.title))
    vote = stored(classes=PETS).fit(ANSWERS, respelt(str.title))
    assert_array_equal(vote.weights_, stored().fit(ANSWERS, TRUTH).weights_)


def test_outer_blanks_make_no_second_class():
    vote = stored().fit(ANSWERS, respelt(" {} ".format))
    assert_array_equal(vote.classes_, PETS)
    assert_array_equal(vote.weights_, stored().fit(ANSWERS, TRUTH).weights_)


def test_unfitted_voters_get_y_as_it_is(data):
    X, y = data[0], np.array(["Good", "bad", "good"])[data[1]]
    vote = MinCqMulticlassClassifier([("nb", GaussianNB())]).fit(X, y)
    assert_array_equal(vote.predict(X), GaussianNB().fit(X, y).predict(X))


@pytest.mark.parametrize("gap", [None, np.nan, pd.NA, "", " "], ids=repr)
def test_a_missing_label_is_none_for_stored_votes_and_refused_for_live_voters(gap):
    y = [gap, *TRUTH[1:].tolist()]
    vote = stored().fit(ANSWERS, y)
    assert vote.classes_.tolist() == PETS.tolist()
    assert vote.voter_results_["n_labelled"].tolist() == [199] * 3
    assert vote.score(ANSWERS, y) == np.mean(vote.predict(ANSWERS)[1:] == TRUTH[1:])
    with pytest.raises(ValueError, match="missing value"):
        MinCqMulticlassClassifier([("nb", GaussianNB())]).fit(VOTES, y)


def test_a_label_that_classes_lacks_is_refused():
    with pytest.raises(ValueError, match=r"\['eel'\], which are not in classes"):
        stored(classes=["cat", "dog"]).fit(ANSWERS, TRUTH)


def test_a_later_y_is_matched_by_the_key():
    vote = stored().fit(ANSWERS[:100], TRUTH[:100])
    X, y, typed = ANSWERS[100:], TRUTH[100:], respelt(str.upper)[100:]
    assert vote.score(X, typed) == np.mean(vote.predict(X) == y)
    assert vote.certify(X, typed) == vote.certify(X, y)
    screen = CertifiedThresholdClassifier(vote, min_recall={"cat": 0.5})
    assert_array_equal(screen.fit(X, typed).predict(X), screen.fit(X, y).predict(X))


def test_a_new_class_counts_as_an_error():
    vote = stored().fit(ANSWERS, TRUTH)
    y = np.where(np.arange(200) < 30, "fox", TRUTH)
    assert vote.score(ANSWERS, y) == np.mean(vote.predict(ANSWERS) == y)


@pytest.mark.parametrize(
    "y",
    [CODES + 1, np.array([0, 1, 9])[CODES], TRUTH],
    ids=["shifted", "one renamed", "all renamed"],
)
def test_a_later_y_in_another_coding_is_refused(y):
    vote = stored().fit(VOTES[:100], CODES[:100])
    screen = CertifiedThresholdClassifier(vote, min_recall={1: 0.5})
    for call in vote.score, vote.certify, screen.fit:
        with pytest.raises(ValueError, match=r"coded in another way\. Recode y"):
            call(VOTES[100:], y[100:])


def test_minus_one_beside_two_other_labels_needs_classes():
    X, y = WITH_MINUS_ONE[VOTES], WITH_MINUS_ONE[CODES]
    with pytest.raises(ValueError, match=r"-1 may be a class.*classes"):
        stored().fit(X, y)
    vote = stored(classes=[-1, 0, 1]).fit(X, y)
    assert_array_equal(vote.predict(X), stored().fit(VOTES, CODES).predict(VOTES) - 1)


def test_minus_one_beside_one_other_label_is_a_class():
    X = 2 * PAIRS.argmax(axis=2) - 1
    assert_array_equal(stored().fit(X, 2 * BITS - 1).transform(X), PAIRS.argmax(axis=2))


def test_minus_one_that_classes_lacks_is_no_label():
    X, y = WITH_MINUS_ONE[VOTES], WITH_MINUS_ONE[CODES]
    expected = stored(classes=[0, 1]).fit(X, np.where(y == -1, np.nan, y)).predict_proba(X)
    assert_array_equal(stored(classes=[0, 1]).fit(X, y).predict_proba(X), expected)


@pytest.mark.parametrize("classes", [None, [0, 1, 2]])
def test_minus_one_among_the_votes_is_no_vote(classes):
    X = VOTES.copy()
    X[::3, :2] = -1
    vote = stored(classes=classes).fit(X, CODES)
    assert_array_equal(vote.transform(X), X)
    assert_array_equal(vote.weights_, stored().fit(np.where(X < 0, np.nan, X), CODES).weights_)


def test_rows_of_minus_one_train_the_voters_and_teach_the_vote_nothing(data):
    X, y = data[0], np.where(np.arange(240) % 2, -1, data[1])
    voter = SelfTrainingClassifier(GaussianNB())
    vote = MinCqMulticlassClassifier([("self", voter)], voting="soft").fit(X, y)
    assert vote.classes_.tolist() == [0, 1, 2]
    assert_allclose(vote.predict_proba(X), voter.fit(X, y).predict_proba(X))

    models = [Lookup(VOTES[:, j], range(3)) for j in range(3)]
    partly = live(*models).fit(ROWS, np.where(ROWS[:, 0] % 2, -1, CODES))
    assert_allclose(partly.weights_, learn_weights(VOTES[::2], CODES[::2]).weights)


@pytest.mark.parametrize("step", [1, -1])
def test_a_pool_in_which_only_some_voters_list_minus_one_is_refused(data, step):
    voters = [("self", SelfTrainingClassifier(GaussianNB())), ("nb", GaussianNB())][::step]
    with pytest.raises(ValueError, match="'nb' has -1 among its classes_"):
        MinCqMulticlassClassifier(voters).fit(data[0], np.where(np.arange(240) % 2, -1, data[1]))


def test_multilabel_predictions_keep_the_coding_of_y():
    expected = tagger().fit(TAGS, Y).predict(TAGS)
    assert_array_equal(tagger().fit(TAGS, 2 * Y - 1).predict(TAGS), 2 * expected - 1)


def test_a_tuple_is_several_right_answers_unless_voters_give_tuples():
    y = [("x", "y"), ("u", "v")] * 10
    vote = MinCqAnswerEnsemble().fit({"a": ["x", "v"] * 10, "b": ["y", "w"] * 10}, y)
    assert_allclose(vote.voter_results_["risk"], [0, 0.5])
    vote.fit({"a": y, "b": [("x", "y"), "u"] * 10}, y)
    assert_allclose(vote.voter_results_["risk"], [0, 0.5])


def test_a_y_of_the_wrong_kind():
    votes, Y = oracles.random_label_votes(0, soft=True)
    with pytest.raises(ValueError, match="MinCqMultiLabelClassifier"):
        stored().fit(votes, Y)
    with pytest.raises(ValueError, match="MinCqMulticlassClassifier"):
        tagger().fit(votes, Y[:, 0])
    with pytest.raises(ValueError, match=r"'x0'.*3 columns, but y has 2 labels"):
        tagger().fit(votes, Y[:, :2])


def test_among_many_classes_a_new_one_and_an_absent_one_are_no_other_coding():
    y = np.arange(100).repeat(5)
    vote = stored(calibration=None).fit(np.c_[y, y], y)
    later = np.where(y == 7, 100, y)
    assert vote.score(np.c_[y, y], later) == pytest.approx(0.99)
