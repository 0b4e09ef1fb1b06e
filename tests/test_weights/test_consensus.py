"""The consensus, against its formulas written out on dense arrays."""

import numpy as np
import pytest
from crowds import crowd, first_labels, majority_error, tag_crowd
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.metrics import f1_score

from mincq_multiclass import MinCqMulticlassClassifier as Vote
from mincq_multiclass import MinCqMultiLabelClassifier as Tagger

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def by_the_formulas(votes, q, prior=1.0):
    """Give the voters' weights, and the probabilities that follow with no label."""
    v = (votes[..., None] == np.arange(q)).astype(float)
    cast = v.sum(axis=2)
    z = v.sum(axis=1) / cast.sum(axis=1, keepdims=True)

    def distances():
        return (np.square(v - z[:, None]).sum(axis=2) * cast).sum(axis=0)

    e = 4 * (1 - 1 / q) * max(distances().sum() / cast.sum(), 0.001)
    for _ in range(30):
        w = prior * q * (15 + cast.sum(axis=0)) / (15 * e + distances())
        z = (z.mean(axis=0) + w @ v) / (1 + cast @ w)[:, None]

    soft_labels = softmax((6 + np.log(q)) * z, axis=1)
    counts = np.einsum("ija,ic->jac", v, soft_labels) + np.eye(q) + 1 / q
    log_chances = np.log(counts / counts.sum(axis=1, keepdims=True))
    class_shares = (soft_labels.sum(axis=0) + 1) / (len(z) + q)
    evidence = np.log(class_shares) + np.einsum("ija,jac->ic", v, log_chances)
    return w, softmax(0.6 * (np.log(z + 0.05) + evidence / cast.sum(axis=1).mean()), axis=1)


@pytest.mark.parametrize(("n_voters", "n_votes", "q"), [(40, 3, 3), (5, 5, 2), (6, 4, 7)])
def test_with_no_label_the_model_is_the_consensus(n_voters, n_votes, q):
    votes, _, _ = crowd(0, 400, n_voters, n_votes, q)
    w, probabilities = by_the_formulas(votes, q)
    vote = Vote("precomputed").fit(votes, None)
    assert (vote.calibration_, vote.margin_) == ("classwise", "prior")
    assert_allclose(vote.weights_, w / w.sum(), atol=1e-6)
    assert_allclose(vote.predict_proba(votes), probabilities, atol=1e-4)


def test_given_weights_multiply_those_of_the_consensus_and_stay_the_prior():
    votes, _, _ = crowd(0, 400, 5, 4)
    prior = np.arange(1, 6)
    vote = Vote("precomputed", weights=prior).fit(votes, None)
    assert_allclose(vote.weights_, prior / prior.sum())
    assert_allclose(vote.predict_proba(votes), by_the_formulas(votes, 3, prior / 3)[1], atol=1e-4)


def test_whole_sample_weights_repeat_their_rows():
    votes, y, _ = crowd()
    counts = np.arange(400) % 3
    partial = first_labels(y, 60)
    weighted = Vote("precomputed").fit(votes, partial, sample_weight=counts)
    repeated = Vote("precomputed").fit(votes.repeat(counts, axis=0), partial.repeat(counts))
    assert_allclose(weighted.predict_proba(votes), repeated.predict_proba(votes), atol=1e-3)


@pytest.mark.parametrize("n_labelled", [0, 10, 100])
def test_a_crowd_beats_its_majority_with_few_labels_or_none(n_labelled):
    votes, y, _ = crowd(1, 2000, 60, 4)
    vote = Vote("precomputed").fit(votes, first_labels(y, n_labelled))
    assert 1 - vote.score(votes[100:], y[100:]) < 0.85 * majority_error(votes[100:], y[100:])


@pytest.mark.parametrize("n_labelled", [0, 100])
def test_a_crowd_of_taggers_is_as_good_as_its_majority(n_labelled):
    votes, Y = tag_crowd(0, 1000, 60, 12)
    tags = Tagger("precomputed").fit(votes, first_labels(Y, n_labelled)).predict(votes[100:])
    majority = np.nanmean(votes[100:], axis=1) > 0.5
    scores = [f1_score(Y[100:], found, average="micro") for found in (tags, majority)]
    assert scores[0] > scores[1] - 0.01


def test_the_program_is_solved_for_the_busiest_of_a_large_crowd():
    votes, y, _ = crowd(0, 900, 1500, 6)
    prior = Vote("precomputed").fit(votes, None).weights_
    weights = Vote("precomputed").fit(votes, first_labels(y, 600)).weights_
    n_labelled = (~np.isnan(votes[:600])).sum(axis=0)
    is_solved = ~np.isclose(weights, prior, rtol=1e-12, atol=0)
    assert is_solved.sum() == 1000
    assert n_labelled[is_solved].min() >= n_labelled[~is_solved].max()
    assert weights.sum() == pytest.approx(1)
