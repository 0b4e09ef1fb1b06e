"""Certifying a table's unlabelled rows, from a random sample of them that is labelled afterward."""

import numpy as np
import pandas as pd
import pytest
from crowds import PETS, crowd, item_ids, long_frame, long_table, pivot
from scipy.stats import binom

from mincq_multiclass import MinCqMulticlassClassifier as Vote

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def fitted(seed, n_voters, n_votes, n_labelled):
    votes, y, _ = crowd(seed, 1500, n_voters, n_votes)
    table = long_table(long_frame(votes))
    gold = pd.Series(PETS[y], item_ids(1500))
    return Vote("precomputed").fit(table, gold[:n_labelled]), table, gold


@pytest.mark.parametrize(("n_voters", "n_votes"), [(50, 3), (4, 4)], ids=["crowd", "jury"])
def test_an_audit_is_never_refused_and_fails_no_more_often_than_delta(n_voters, n_votes):
    rng = np.random.default_rng(0)
    n_failures = 0
    for seed, n_labelled in enumerate([0, 30, 100, 300]):
        vote, table, gold = fitted(seed, n_voters, n_votes, n_labelled)
        true_error = np.mean((vote.predict(table) != gold)[n_labelled:])
        for _ in range(40):
            audit = gold[n_labelled:].sample(100, random_state=rng)
            certificate = vote.certify(table, audit, delta=0.2)
            assert (certificate.doubt, certificate.n_samples) == (None, 100)
            n_failures += certificate.risk_bound < true_error
    assert 0 < n_failures <= binom.ppf(0.99, 160, 0.2)


@pytest.mark.parametrize("form", ["long", "wide", "numbered"])
def test_an_audit_with_labelled_rows_of_fit_is_refused(form):
    votes, y, _ = crowd(0, 1500, 4, 4)
    frame = long_frame(votes)
    X = long_table(frame) if form == "long" else pivot(frame)
    gold = pd.Series(PETS[y], item_ids(1500))
    if form == "numbered":
        X.index = gold.index = pd.Index(np.arange(1500) * 3)
    vote = Vote("precomputed").fit(X, gold.iloc[:100])
    with pytest.raises(ValueError, match=r"the id and the votes.*assume_fresh"):
        vote.certify(X, gold.iloc[90:400])
    assert vote.certify(X, gold.iloc[100:400]).doubt is None


def test_another_file_with_the_same_row_numbers_is_not_refused():
    def shuffled(seed):
        votes, y, _ = crowd(seed, 600, 3, 3, 2)
        order = np.random.default_rng(seed).permutation(600)
        return pd.DataFrame(votes).iloc[order], pd.Series(y).iloc[order]

    assert Vote("precomputed").fit(*shuffled(0)).certify(*shuffled(1)).doubt is None
