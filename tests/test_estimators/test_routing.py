"""Metadata routing, to the vote, its voters and its splitter."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from voters import pool

from mincq_multiclass import MinCqMulticlassClassifier as Vote
from mincq_multiclass import (
    cbound_scorer,
)


@pytest.mark.usefixtures("routing")
class TestRouting:
    weight = np.random.default_rng(0).random(240) ** 4

    def voters(self):
        bayes = GaussianNB().set_fit_request(sample_weight=True)
        return [("nb", bayes), ("knn", KNeighborsClassifier())]

    def test_groups_that_nothing_uses_are_refused(self, data):
        with pytest.raises(TypeError, match="groups"):
            Vote(pool(), cv=KFold(3)).fit(*data, groups=np.arange(240) % 7)

    def test_a_splitter_whose_groups_has_no_default(self, data):
        class Halves:
            def split(self, X, y, groups):
                return KFold(2).split(X)

        expected = Vote(pool(), cv=KFold(2)).fit(*data).weights_
        assert_array_equal(Vote(pool(), cv=Halves()).fit(*data).weights_, expected)

    def test_the_program_can_decline_sample_weights(self, data):
        voters = [(f"knn{k}", KNeighborsClassifier(k)) for k in (3, 15)]
        voters.append(("nb", GaussianNB(priors=[1 / 3] * 3).set_fit_request(sample_weight=True)))
        weight = np.where(data[1] == 0, 9.0, 1.0)  # which changes none of these voters
        plain, weighted = (Vote(voters).fit(*data, w).weights_ for w in (None, weight))
        declined = Vote(voters).set_fit_request(sample_weight=False).fit(*data, weight)
        assert_allclose(declined.weights_, plain)
        assert np.abs(weighted - plain).max() > 0.01

    @pytest.mark.parametrize("scoring", [None, cbound_scorer])
    def test_scores_get_the_weights_with_no_request(self, data, scoring):
        (X, y), weight, vote = data, self.weight, Vote(self.voters())
        search = GridSearchCV(vote, {"omega": [2, 3]}, scoring=scoring, error_score="raise")
        assert np.isfinite(search.fit(X, y, sample_weight=weight).best_score_)
        train, test = np.arange(150), np.arange(150, 240)
        params = {"sample_weight": weight}
        found = cross_validate(vote, X, y, cv=[(train, test)], scoring=scoring, params=params)
        vote.fit(X[train], y[train], weight[train])
        bounds = vote.cbound_score(X[test], y[test], sample_weight=weight[test])
        expected = -bounds.best if scoring else vote.score(X[test], y[test], weight[test])
        assert found["test_score"][0] == pytest.approx(expected)
