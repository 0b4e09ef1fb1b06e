"""`cbound_scorer` beside other scorers."""

import numpy as np
import oracles
from numpy.testing import assert_allclose
from sklearn.model_selection import GridSearchCV

from mincq_multiclass import MinCqMulticlassClassifier, cbound_scorer


def test_in_a_dict_of_scorers_it_scores_as_it_does_alone():
    X, y = oracles.random_votes(0, 200, skill=[0.7, 0.6, 0.5, 0.4])
    weight = np.random.default_rng(0).random(200)

    def results(scoring):
        vote = MinCqMulticlassClassifier("precomputed")
        search = GridSearchCV(vote, {"omega": [2, 3]}, scoring=scoring, refit=False, cv=2)
        return search.set_params(error_score="raise").fit(X, y, sample_weight=weight).cv_results_

    both = results({"bound": cbound_scorer, "accuracy": "accuracy"})
    assert_allclose(both["mean_test_bound"], results(cbound_scorer)["mean_test_score"])
