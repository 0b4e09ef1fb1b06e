"""Voters that give one label for each row, some of which are no class."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import cross_val_score
from stored_tables import ANSWERS, BITS, CODES, PAIRS, PETS, ROWS, TRUTH, VOTES, live, stored
from voters import Lookup

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def with_answers(answers, rows, voters):
    X = ANSWERS.astype(object)
    X.loc[rows, voters] = answers
    return X


def test_an_answer_that_is_no_class_is_no_vote():
    X = with_answers("unsure", range(10), "b")
    vote = stored().fit(X, TRUTH)
    assert_array_equal(vote.classes_, PETS)
    assert_array_equal(vote.weights_, stored().fit(X.mask(X == "unsure"), TRUTH).weights_)


def test_a_half_grade_is_no_vote():
    vote = stored().fit(VOTES + 1, CODES + 1)
    assert vote.transform([[2.5, 1, 3]]).tolist() == [[-1, 0, 2]]


def test_a_voter_may_mostly_abstain_in_one_spelling():
    vote = stored().fit(with_answers("unsure", range(150), "b"), TRUTH)
    assert_allclose(vote.voter_results_["coverage"], [1, 0.25, 1])


def test_a_voter_whose_answers_are_mostly_unknown_is_refused():
    X = ANSWERS.assign(b=ANSWERS["b"] + ".")
    message = r"'b'.*cannot be read, such as \['(cat|dog|eel)\.'.*Spell them as in y"
    with pytest.raises(ValueError, match=message):
        stored().fit(X, TRUTH)
    vote = stored().fit(ANSWERS, TRUTH)
    with pytest.raises(ValueError, match=message):
        vote.predict(X[:20])
    assert (vote.transform(X[:19])[:, 1] == -1).all()


def test_an_unknown_answer_that_wins_a_row_needs_classes():
    new = pd.DataFrame({"a": ["fox"], "b": ["fox"], "c": ["dog"]})
    vote = stored().fit(ANSWERS, TRUTH)
    with pytest.raises(ValueError, match=r"\['fox'\].*listed in classes"):
        vote.predict(new)
    assert vote.predict(new.assign(b="dog")).tolist() == ["dog"]
    assert vote.transform(new.assign(b=None, c=None)).tolist() == [[-1, -1, -1]]
    assert stored(classes=PETS).fit(ANSWERS, TRUTH).predict(new).tolist() == ["dog"]
    assert stored(classes=[*PETS, "fox"]).fit(ANSWERS, TRUTH).predict(new).tolist() == ["fox"]


def test_an_answer_that_won_a_labelled_row_is_no_class():
    vote = stored().fit(with_answers("unsure", [0], ["a", "b"]), TRUTH)
    assert vote.predict([{"a": "Unsure", "b": "unsure", "c": "dog"}]).tolist() == ["dog"]


def test_voters_in_codes_beside_labels_go_by_position():
    for X in VOTES, ANSWERS.assign(b=VOTES[:, 1]):
        assert_array_equal(stored().fit(X, TRUTH).transform(X), VOTES)


def test_a_y_in_codes_beside_labels_goes_by_position():
    vote = stored().fit(ANSWERS, CODES)
    assert_array_equal(vote.predict(ANSWERS), stored().fit(VOTES, CODES).predict(VOTES))


def test_the_labelled_rows_tell_codes_from_labels():
    assert_array_equal(stored().fit(VOTES, CODES + 1).transform(VOTES), VOTES)
    X = VOTES + 1
    X[X[:, 2] == 3, 2] = 0  # this voter's mark for no vote
    assert_array_equal(stored().fit(X, CODES + 1).transform(X), X - 1)


@pytest.mark.parametrize(("own", "y"), [(range(3), TRUTH), (PETS, CODES), (range(3), CODES + 1)])
def test_a_fitted_voter_in_another_coding_goes_by_position(own, y):
    vote = live(Lookup(VOTES[:, 0], own)).fit(ROWS, y)
    assert_array_equal(vote.predict(ROWS), np.unique(y)[VOTES[:, 0]])


def test_a_voter_of_only_zero_and_one_gives_labels_where_one_is_a_class():
    X = {"net": PAIRS[:, 0, 1], "rule": np.where(PAIRS[:, 1, 0] > 0.5, 1, np.nan)}
    shares = stored().fit(X, BITS + 1).transform(X)[:, 2:]
    assert_allclose(shares[X["rule"] == 1], [[1, 0]] * np.sum(X["rule"] == 1))


@pytest.mark.parametrize("calibration", [None, "classwise"])
def test_a_voter_with_no_vote_gets_no_weight(calibration):
    X = pd.DataFrame(PETS[VOTES], columns=list("abc"))
    expected = stored(calibration=calibration).fit(X, TRUTH).predict_proba(X)
    vote = stored(calibration=calibration).fit(X.assign(idle=None), TRUTH)
    assert vote.named_weights_.idle == vote.voter_results_["weight"][3] == 0
    assert_allclose(vote.predict_proba(X.assign(idle=None)), expected)
    counts_later = not np.allclose(vote.predict_proba(X.assign(idle="cat")), expected)
    assert counts_later == (calibration == "classwise")
    assert cross_val_score(vote, X.assign(rare=["cat"] + [None] * 199), TRUTH).min() > 0.6


@pytest.mark.parametrize("mark", [-1, -1.0, "ABSTAIN"])
def test_a_rule_that_never_fires(mark):
    X = pd.DataFrame(PAIRS.argmax(axis=2), columns=list("abc"))
    vote = stored().fit(X.assign(idle=mark), BITS)
    assert_allclose(vote.weights_, [*stored().fit(X, BITS).weights_, 0])
