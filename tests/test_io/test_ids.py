"""The ids of rows: those of stored votes and of y must not disagree."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import train_test_split
from stored_tables import ANSWERS, CODES, PETS, ROWS, TRUTH, VOTES, frames, live, stored
from voters import Lookup

from mincq_multiclass import CascadeClassifier, MinCqAnswerEnsemble, cbounds, learn_weights

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

SHUFFLED = np.random.default_rng(0).permutation(200)
WEIGHTS = learn_weights(VOTES, CODES).weights
REMEDY = r"y.loc\[X.index\].*y.to_numpy\(\)"


def test_the_same_ids_in_another_order_are_refused():
    y = pd.Series(TRUTH).iloc[SHUFFLED]
    vote = stored().fit(ANSWERS, y.loc[ANSWERS.index])
    assert_allclose(vote.weights_, WEIGHTS)
    for call in stored().fit, vote.score, vote.certify, MinCqAnswerEnsemble().fit:
        with pytest.raises(ValueError, match=REMEDY):
            call(ANSWERS, y)
    with pytest.raises(ValueError, match=REMEDY):
        stored().fit(frames(PETS), y)


def test_the_array_functions_check_ids_too():
    for function in learn_weights, cbounds:
        with pytest.raises(ValueError, match=REMEDY):
            function(pd.DataFrame(VOTES), pd.Series(CODES).iloc[SHUFFLED])


def test_shared_ids_whose_ranks_differ_are_refused():
    y = pd.Series(TRUTH).iloc[SHUFFLED]
    with pytest.raises(ValueError, match=REMEDY):
        stored().fit(ANSWERS[:150], y[:150])


def test_the_ids_of_sample_weights_are_checked():
    with pytest.raises(ValueError, match="index of sample_weight"):
        stored().fit(ANSWERS, TRUTH, sample_weight=pd.Series(1 + CODES).iloc[SHUFFLED])


@pytest.mark.parametrize("ids", [1 + 2 * np.arange(200), [f"task {i:03}" for i in range(200)]])
def test_a_sorted_pivot_passes_beside_default_numbers(ids):
    X, y = ANSWERS.set_axis(ids), pd.Series(TRUTH)
    assert_allclose(stored().fit(X, y).weights_, WEIGHTS)
    X, _, y, _ = train_test_split(X, y, random_state=0)
    assert_allclose(
        stored().fit(X, y).weights_, learn_weights(VOTES[y.index], CODES[y.index]).weights
    )


def test_live_voters_go_by_position():
    models = [Lookup(VOTES[:, j], PETS) for j in range(3)]
    vote = live(*models).fit(pd.DataFrame(ROWS), pd.Series(TRUTH, SHUFFLED))
    assert_allclose(vote.weights_, WEIGHTS)


def test_what_ask_returns_is_reindexed():
    vote = stored(calibration=None).fit(ANSWERS[:100], TRUTH[:100])
    cascade = CascadeClassifier(vote, costs=[1, 2, 3], max_disagreement=0).fit(ANSWERS[100:])
    rows = pd.DataFrame({"text": "?"}, index=SHUFFLED)
    found = cascade.predict(rows, ask=lambda name, asked: ANSWERS[name][asked.index[::-1]])
    assert_array_equal(found, vote.predict(ANSWERS.iloc[SHUFFLED]))
    with pytest.raises(ValueError, match=r"those ids in another order.*loc\[rows.index\]"):
        cascade.predict(rows, ask=lambda name, asked: ANSWERS[name])
