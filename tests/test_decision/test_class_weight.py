"""`class_weight`, with classes that are absent or tested only in part."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import make_classification
from sklearn.metrics import balanced_accuracy_score
from sklearn.naive_bayes import GaussianNB
from voters import pool

from mincq_multiclass import MinCqMulticlassClassifier as Vote


@pytest.mark.filterwarnings("ignore:.*cv leaves too few of them")
@pytest.mark.parametrize("one_in", [3, 15, 300])
def test_balanced_holds_where_cv_tests_a_part_of_one_class(one_in):
    X, y = make_classification(9000, weights=[0.7], class_sep=0.6, random_state=0)
    later = np.arange(3000, 6000)
    tested = later[(y[later] == 0) | (later % one_in == 0)]
    vote = Vote([("nb", GaussianNB())], voting="soft", cv=[(np.arange(3000), tested)])
    vote.set_params(calibration="classwise", class_weight="balanced").fit(X[:6000], y[:6000])
    best = GaussianNB(priors=[0.5, 0.5]).fit(X[:6000], y[:6000])
    ours, theirs = (balanced_accuracy_score(y[6000:], m.predict(X[6000:])) for m in (vote, best))
    assert ours > theirs - 0.02


def test_class_weight_may_name_an_absent_class_if_it_names_the_others(data):
    expected = Vote(pool(), class_weight={0: 1, 1: 3, 2: 1}).fit(*data).weights_
    vote = Vote(pool(), class_weight={0: 1, 1: 3, 2: 1, 9: 50}).fit(*data)
    assert_array_equal(vote.weights_, expected)
