"""What `cv` takes beside a number."""

import pytest
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator
from sklearn.model_selection import KFold, StratifiedKFold, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from voters import pool

from mincq_multiclass import MinCqMulticlassClassifier as Vote


def test_a_generator_of_folds_that_is_used_up(data):
    vote = Vote(pool(), cv=KFold(3).split(data[0])).fit(*data)
    assert_array_equal(vote.weights_, Vote(pool(), cv=KFold(3)).fit(*data).weights_)
    with pytest.raises(ValueError, match="generator that an earlier fit has used up"):
        vote.fit(*data)


@pytest.mark.parametrize("cv", [StratifiedKFold(3), TimeSeriesSplit(3)])
def test_a_splitter_counts_the_rows_of_a_dict(data, cv):
    class Pick(BaseEstimator):
        def fit(self, parts, y):
            return self

        def transform(self, parts):
            return parts["all"]

    vote = Vote([(name, make_pipeline(Pick(), model)) for name, model in pool()], cv=cv)
    vote.fit({"all": data[0], "more": data[0]}, data[1])
    assert_array_equal(vote.weights_, Vote(pool(), cv=cv).fit(*data).weights_)
