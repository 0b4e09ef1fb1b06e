"""Voters that wrap another model, or hold what cannot be copied."""

import ctypes
import threading

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from imblearn.ensemble import BalancedRandomForestClassifier
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.frozen import FrozenEstimator
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils import Tags, TargetTags
from skmultilearn.problem_transform import BinaryRelevance
from voters import pool

from mincq_multiclass import MinCqMulticlassClassifier as Vote
from mincq_multiclass import MinCqMultiLabelClassifier, voters_from


def holding(thing, data):
    model = GaussianNB().fit(*data)
    model.handle_ = thing
    return FrozenEstimator(model)


@pytest.mark.usefixtures("routing")
def test_routing_copies_no_fitted_voter(data):
    voter = holding(threading.Lock(), data)
    vote = Vote([("locked", voter)]).fit(*data, sample_weight=np.ones(240))
    assert_array_equal(clone(vote).fit(*data).predict(data[0]), voter.predict(data[0]))
    vote.set_fit_request(sample_weight=False).fit(*data)
    assert vote.prune().estimators_[0] is voter


def test_the_trees_of_a_balanced_forest(data):
    options = {"sampling_strategy": "all", "replacement": True, "bootstrap": False}
    forest = BalancedRandomForestClassifier(5, random_state=0, **options).fit(*data)
    vote = Vote(voters_from(forest), voting="soft", alpha=np.inf).fit(*data)
    assert_allclose(vote.predict_proba(data[0]), forest.predict_proba(data[0]))


def test_an_arrow_table(data):
    table = pa.table(pd.DataFrame(data[0], columns=list("abcdef")))
    vote = Vote(pool()).fit(table.slice(0, 150), data[1][:150])
    plain = Vote(pool()).fit(data[0][:150], data[1][:150])
    assert vote.certify(table.slice(150), data[1][150:]) == plain.certify(
        data[0][150:], data[1][150:]
    )


def test_memory_with_a_search_tree_or_a_handle(data, tmp_path):
    neighbours = FrozenEstimator(KNeighborsClassifier(algorithm="kd_tree").fit(*data))
    voters = [("knn", neighbours), ("native", holding(ctypes.pointer(ctypes.c_int()), data))]
    for _ in range(3):
        vote = Vote(voters, memory=tmp_path).fit(*data)
    assert len(list(tmp_path.rglob("output.pkl"))) == 1
    assert_array_equal(vote.weights_, Vote(voters).fit(*data).weights_)


def test_a_wrapper_whose_classes_is_a_property(data):
    class Wrapper(ClassifierMixin, BaseEstimator):
        def __init__(self, model):
            self.model = model

        def fit(self, X, y):
            return self

        @property
        def classes_(self):
            return self.model.classes_

        def predict(self, X):
            return self.model.predict(X)

    model = GaussianNB().fit(*data)
    vote = Vote([("v", Wrapper(model))], cv="prefit").fit(*data)
    assert_array_equal(vote.predict(data[0]), model.predict(data[0]))
    with pytest.raises(ValueError, match="not fitted"):
        Vote([("v", Wrapper(GaussianNB()))], cv="prefit").fit(*data)


def test_the_advice_for_scikit_multilearn_works(label_data):
    class Tagged(BinaryRelevance):
        def __sklearn_tags__(self):
            return Tags("classifier", TargetTags(required=True))

    with pytest.raises(ValueError, match=r"Tags\('classifier', TargetTags\(required=True\)\)"):
        MinCqMultiLabelClassifier([("v", BinaryRelevance(GaussianNB()))]).fit(*label_data)
    vote = MinCqMultiLabelClassifier([("v", Tagged(GaussianNB()))]).fit(*label_data)
    expected = BinaryRelevance(GaussianNB()).fit(*label_data).predict(label_data[0])
    assert_array_equal(vote.predict(label_data[0]), expected.toarray())


def test_a_deleted_voter_points_to_prune(data):
    vote = Vote(pool()).fit(*data)
    del vote.estimators_[0]
    with pytest.raises(ValueError, match=r"prune\(\).*max_voters"):
        vote.predict(data[0])
