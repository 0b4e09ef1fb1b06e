"""`voter_results_` answers whom to keep."""

import numpy as np
import pandas as pd
import pytest
from crowds import crowd, first_labels, tag_crowd
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import binomtest, spearmanr
from sklearn.model_selection import RepeatedKFold
from sklearn.naive_bayes import GaussianNB

from mincq_multiclass import MinCqAnswerEnsemble
from mincq_multiclass import MinCqMulticlassClassifier as Vote
from mincq_multiclass import MinCqMultiLabelClassifier as Tagger

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.mark.parametrize("estimator", [Vote("precomputed"), MinCqAnswerEnsemble()], ids=repr)
@pytest.mark.parametrize("n_labelled", [100, 400])
def test_risk_is_the_error_on_the_labelled_rows_that_a_voter_answered(estimator, n_labelled):
    votes, y, _ = crowd(0, 400, 8, 3)
    has_vote = ~np.isnan(votes)
    n_judged = has_vote[:n_labelled].sum(axis=0)
    n_wrong = (has_vote & (votes != y[:, None]))[:n_labelled].sum(axis=0)
    results = pd.DataFrame(estimator.fit(votes, first_labels(y, n_labelled)).voter_results_)

    assert_array_equal(results.n_votes, has_vote.sum(axis=0))
    assert_array_equal(results.n_labelled, n_judged)
    assert_allclose(results.coverage, has_vote.mean(axis=0))
    assert_allclose(results.risk, n_wrong / n_judged)
    tests = map(binomtest, n_wrong, n_judged)
    intervals = [test.proportion_ci(method="wilson") for test in tests]
    assert_allclose(results[["risk_low", "risk_high"]], intervals)


@pytest.mark.parametrize("n_labelled", [0, 100, 400])
def test_the_estimated_risk_goes_by_the_label_or_else_by_the_vote(n_labelled):
    votes, y, _ = crowd()
    vote = Vote("precomputed").fit(votes, first_labels(y, n_labelled))
    chances = vote.predict_proba(votes)
    chances[:n_labelled] = np.eye(3)[y[:n_labelled]]
    is_voted = votes[..., None] == np.arange(3)
    expected = 1 - np.einsum("ijc,ic->j", is_voted, chances) / is_voted.sum(axis=(0, 2))
    assert_allclose(vote.voter_results_["estimated_risk"], expected)


def test_the_risks_of_taggers():
    votes, Y = tag_crowd()
    tagger = Tagger("precomputed").fit(votes, first_labels(Y, 150))
    chances = np.vstack([Y[:150], tagger.predict_proba(votes[150:])])
    errors = np.abs(votes - chances[:, None])
    assert_allclose(tagger.voter_results_["risk"], np.nanmean(errors[:150], axis=(0, 2)))
    assert_allclose(tagger.voter_results_["estimated_risk"], np.nanmean(errors, axis=(0, 2)))


def test_it_ranks_workers_with_no_label():
    votes, _, skill = crowd(0, 2000, 60, 4)
    results = Vote("precomputed").fit(votes, None).voter_results_
    assert np.isnan(results["risk"]).all()
    assert spearmanr(results["estimated_risk"], skill).statistic < -0.9


def test_workers_outside_the_program_have_their_risk_too():
    votes, y, _ = crowd(0, 900, 1500, 6)
    results = Vote("precomputed").fit(votes, y).voter_results_
    n_votes = (~np.isnan(votes)).sum(axis=0)
    n_right = (votes == y[:, None]).sum(axis=0)
    assert_array_equal(results["n_labelled"], n_votes)
    assert_allclose(results["risk"][n_votes > 0], 1 - n_right[n_votes > 0] / n_votes[n_votes > 0])


def test_weighted_rows_have_no_interval_and_repeated_folds_no_more_rows(data):
    vote = Vote([("bayes", GaussianNB())], cv=RepeatedKFold(n_repeats=2, random_state=0))
    results = vote.fit(*data).voter_results_
    assert results["n_labelled"].tolist() == [240]
    assert np.isnan(results["estimated_risk"]).all()
    assert results["risk_low"] < results["risk"] < results["risk_high"]
    assert np.isnan(vote.fit(*data, 1 + np.arange(240) % 3).voter_results_["risk_low"]).all()
