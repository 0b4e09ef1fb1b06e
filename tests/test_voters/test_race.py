"""`race=True`, and the candidates of a search as voters."""

import re
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import loguniform
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import FitFailedWarning
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    HalvingGridSearchCV,
    HalvingRandomSearchCV,
    RandomizedSearchCV,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline
from voters import frozen, pool

from mincq_multiclass import MinCqMulticlassClassifier as Vote
from mincq_multiclass import MinCqMultiLabelClassifier, voters_from

TRAINED = []


class Column(ClassifierMixin, BaseEstimator):
    """Votes as one column of X says, and notes the rows that it was trained on."""

    def __init__(self, column, needs_row=None):
        self.column = column
        self.needs_row = needs_row

    def fit(self, X, y, sample_weight=None):
        TRAINED.append((self.column, set(X[:, -1])))
        if self.needs_row is not None and self.needs_row not in X[:, -1]:
            raise ValueError("a row is missing")
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return X[:, self.column]


def task(n=1500, k=18):
    """Sorted rows. The last two voters are much the best, and the last column numbers the rows."""
    TRAINED.clear()
    y = 2 * np.arange(n) // n
    skill = np.r_[np.linspace(0.55, 0.7, k - 2), 0.9, 0.92]
    wrong = np.random.default_rng(0).random((n, k)) > skill
    return [(f"v{j}", Column(j)) for j in range(k)], np.c_[y[:, None] ^ wrong, np.arange(n)], y


@pytest.mark.parametrize("kind", [Vote, MinCqMultiLabelClassifier])
@pytest.mark.parametrize("calibration", [None, "classwise"])
@pytest.mark.parametrize(("n", "sizes"), [(1500, [18, 6, 2, 2, 2]), (600, [18, 18, 6, 2, 2])])
def test_a_dropped_voter_is_not_trained_again(kind, calibration, n, sizes, capsys):
    voters, X, y = task(n)
    vote = kind(voters, max_voters=2, race=True, calibration=calibration, verbose=True)
    vote.fit(X, y if kind is Vote else y[:, None])
    assert list(vote.named_weights_) == ["v16", "v17"]
    assert len(TRAINED) == sum(sizes) + 2
    assert re.findall(r"(\d+)/(\d+)", capsys.readouterr().err)[-1] == (str(len(TRAINED)),) * 2
    results, counts = vote.voter_results_, Counter(column for column, _ in TRAINED)
    assert_array_equal(results["n_folds"], [counts[j] - (j >= 16) for j in range(18)])
    for j in range(18):
        tested = [i for column, rows in TRAINED if column == j for i in set(range(n)) - rows]
        assert results["risk"][j] == pytest.approx(np.mean(X[tested, j] != y[tested]))
        assert y[tested].mean() == pytest.approx(0.5, abs=0.02)
    assert set(results["closest"]) <= {"v16", "v17"}


def test_groups_weights_memory_and_jobs(tmp_path):
    voters, X, y = task()
    groups, weight = np.arange(1500) // 7, np.arange(1500) % 3
    vote = Vote(voters, max_voters=3, race=True, memory=tmp_path).fit(X, y, weight, groups)
    one_group = np.flatnonzero((groups == 10) & (weight > 0))
    assert all(len({row in rows for row in one_group}) == 1 for _, rows in TRAINED)
    TRAINED.clear()
    assert clone(vote).fit(X, y, weight, groups).named_weights_ == vote.named_weights_
    assert TRAINED == []
    parallel = clone(vote).set_params(memory=None, n_jobs=2).fit(X, y, weight, groups)
    assert parallel.named_weights_ == vote.named_weights_
    kept = [voter for voter in voters if voter[0] in vote.named_weights_]
    assert_allclose(Vote(kept).fit(X, y, weight, groups).weights_, vote.weights_)


def test_large_data_still_stops_early():
    voters, X, y = task(30_000)
    Vote(voters, max_voters=2, race=True).fit(X, y)
    assert len(TRAINED) == 18 + 6 + 2


@pytest.mark.parametrize("max_voters", [2, 9])
def test_an_invalid_candidate_leaves_with_a_warning(data, max_voters):
    vote = Vote(
        [("bad", LogisticRegression(C=-1)), *pool()], max_voters=max_voters, race=True, cv=3
    )
    with pytest.warns(FitFailedWarning, match="'bad' failed on a fold, and leaves the race.*'C'"):
        vote.fit(*data)
    assert vote.named_estimators_.bad == "drop"
    assert_array_equal(vote.voter_results_["n_folds"], [0, 3, 3, 3])
    assert_allclose(vote.weights_, Vote(pool(), max_voters=max_voters, cv=3).fit(*data).weights_)


def test_a_late_failure_and_a_fold_on_which_all_fail():
    voters, X, y = task(k=3)
    vote = Vote(voters, max_voters=3, race=True, cv=3).set_params(v2__needs_row=1499)
    with pytest.warns(FitFailedWarning, match="'v2'.*leaves"):
        assert_array_equal(vote.fit(X, y).voter_results_["n_folds"], [3, 3, 2])
    with pytest.warns(FitFailedWarning, match="works on all rows"):
        vote.set_params(v0__needs_row=1499, v1__needs_row=1499).fit(X, y)
    assert_array_equal(vote.voter_results_["n_folds"], 2)
    with pytest.raises(ValueError, match="Voter 'bad'"):
        Vote([("bad", LogisticRegression(C=-1))], max_voters=1, race=True).fit(X, y)


def test_fitted_voters_race_too_but_alone_there_is_nothing_to_race():
    voters, X, y = task()
    mixed = Vote([*voters[:17], *frozen(voters[17:], X, y)], max_voters=2, race=True).fit(X, y)
    assert list(mixed.named_weights_) == ["v16", "v17"]
    raced, plain = (
        Vote("precomputed", max_voters=2, race=r).fit(X[:, :-1], y) for r in (True, False)
    )
    assert raced.named_weights_ == plain.named_weights_
    with pytest.raises(ValueError, match="race=True needs max_voters"):
        Vote(voters, race=True).fit(X, y)


GRID = {"C": [0.1, -1, 1, 10]}
DRAWS = {"C": loguniform(0.01, 10)}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "search",
    [
        GridSearchCV(LogisticRegression(), GRID, cv=2),
        GridSearchCV(LogisticRegression(), GRID, cv=2, error_score=0),
        GridSearchCV(
            LogisticRegression(), GRID, cv=2, scoring=["accuracy", "f1_macro"], refit=False
        ),
        HalvingGridSearchCV(LogisticRegression(), GRID, cv=2, random_state=0),
        RandomizedSearchCV(
            LogisticRegression(), DRAWS, n_iter=4, cv=2, random_state=np.random.RandomState(0)
        ),
        HalvingRandomSearchCV(LogisticRegression(), DRAWS, n_candidates=4, cv=2, random_state=0),
    ],
)
def test_the_candidates_are_those_that_the_search_tries(data, search):
    planned = [(name, model.C) for name, model in voters_from(search)]
    assert not hasattr(search, "cv_results_")
    tried = voters_from(search.fit(*data))
    assert planned == [
        (f"candidate_{i}", p["C"]) for i, p in enumerate(search.cv_results_["params"][:4])
    ]
    assert [(name, model.C) for name, model in tried] == [pair for pair in planned if pair[1] > 0]
    assert not any(hasattr(model, "coef_") for _, model in tried)


def test_candidates_share_no_step_and_get_their_full_resources():
    grid = {"model": [GaussianNB()], "model__var_smoothing": [1, 2]}
    voters = voters_from(GridSearchCV(Pipeline([("model", LogisticRegression())]), grid))
    assert [model[0].var_smoothing for _, model in voters] == [1, 2]
    options = {"resource": "n_estimators", "max_resources": 7}
    search = HalvingGridSearchCV(RandomForestClassifier(), {"max_depth": [1, 2]}, **options)
    assert [model.n_estimators for _, model in voters_from(search)] == [7, 7]
    with pytest.raises(ValueError, match="Set n_candidates"):
        voters_from(HalvingRandomSearchCV(LogisticRegression(), DRAWS))
