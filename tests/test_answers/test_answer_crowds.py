"""Free-text answers from a sparse crowd, whose workers have few labelled answers each."""

import pickle

import numpy as np
import pandas as pd
import pytest
from answer_tables import slow_model
from numpy.testing import assert_allclose, assert_array_equal

from mincq_multiclass import MinCqAnswerEnsemble


def crowd(n_workers, n_rows, per_row=5):
    rng = np.random.default_rng(0)
    skills = rng.uniform(0.5, 0.9, n_workers)
    y = np.array([f"answer {i}" for i in range(n_rows)], dtype=object)
    cells = np.full((n_rows, n_workers), None)
    for row in range(n_rows):
        for j in rng.choice(n_workers, per_row, replace=False):
            cells[row, j] = y[row] if rng.random() < skills[j] else f"slip {rng.integers(100)}"
    return pd.DataFrame(cells, dtype=object).add_prefix("worker "), y


@pytest.mark.parametrize(("n_workers", "n_labels"), [(100, 50), (300, 100), (1000, 100)])
def test_it_matches_the_commonest_answer(n_workers, n_labels):
    X, y = crowd(n_workers, n_labels + 600)
    vote = MinCqAnswerEnsemble().fit(X[:n_labels], y[:n_labels])
    new, truth = X[n_labels:], y[n_labels:]
    given = [[answer for answer in row if answer] for row in new.to_numpy().tolist()]
    commonest = [max(answers, key=answers.count) for answers in given]
    assert vote.score(new, truth) > np.mean(commonest == truth) - 0.015
    assert vote.predict_confidence(new).mean() == pytest.approx(vote.score(new, truth), abs=0.04)


def test_the_confidences_are_those_of_the_slow_version():
    X, y = crowd(20, 90, per_row=3)
    X.iloc[:40, 0] = None
    vote = MinCqAnswerEnsemble().fit(X[:40], y[:40])
    n_answers = X[:40].count().to_numpy()
    others = np.mean(n_answers[n_answers > 0] - 1)
    model = slow_model(X[:40], [[truth] for truth in y[:40]], vote.weights_, (15 / others) ** 2)
    expected = [max(model(row).values()) for row in X[40:].to_numpy().tolist()]
    assert_allclose(vote.predict_confidence(X[40:]), expected, atol=1e-3)


def test_a_worker_with_no_labelled_answer_counts_and_may_be_absent():
    X, y = crowd(300, 200)
    silent = X.columns[X[:50].isna().all()]
    vote = MinCqAnswerEnsemble().fit(X[:50], y[:50])
    vote = pickle.loads(pickle.dumps(vote))
    assert vote.predict([{silent[0]: "Oslo", silent[1]: "Lima", silent[2]: "Lima"}]) == ["Lima"]
    blanked = X[50:].assign(**dict.fromkeys(silent))
    assert_array_equal(vote.predict(X[50:].drop(columns=silent)), vote.predict(blanked))


def test_the_rows_of_fit_are_known_after_a_new_worker_has_answered_them():
    X, y = crowd(100, 50)
    vote = MinCqAnswerEnsemble().fit(X.assign(late=None), y)
    with pytest.raises(ValueError, match="they are the rows of fit"):
        vote.certify(X.assign(late=y), y)


def test_a_budget_needs_only_the_workers_that_it_keeps():
    X, y = crowd(100, 100)
    vote = MinCqAnswerEnsemble(max_voters=30).fit(X[:50].assign(late=None), y[:50])
    assert len(vote.named_weights_) == 30
    assert_array_equal(vote.predict(X[list(vote.named_weights_)]), vote.predict(X))
