"""The fitted vote follows the public attributes, and a chunk cannot be misread."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.dummy import DummyClassifier
from voters import pool

from mincq_multiclass import MinCqMulticlassClassifier as Vote
from mincq_multiclass import MinCqMultiLabelClassifier
from mincq_multiclass._theory.blocks import ClassCodes
from mincq_multiclass._theory.chunk import Chunk
from mincq_multiclass._theory.problems import MULTICLASS


def test_predict_follows_changes_to_the_public_attributes(data, label_data):
    X, y = data
    vote = Vote(pool(), voting="soft").fit(X, y)
    vote.weights_[:] = [0, 1, 0]
    assert_allclose(vote.predict_proba(X), vote.estimators_[1].predict_proba(X))
    vote.estimators_[1] = DummyClassifier(strategy="constant", constant=2).fit(X, y)
    assert_array_equal(vote.predict(X), 2)
    del vote.estimators_[1]
    vote.weights_ = np.array([0, 1.0])
    assert_allclose(vote.predict_proba(X), vote.named_estimators_.tree.predict_proba(X))
    assert list(vote.prune().named_weights_) == ["tree"]

    stored = Vote("precomputed").fit(np.eye(3)[y][:, None], y)
    stored.classes_ = np.array(["a", "b", "c"])
    assert_array_equal(stored.predict(np.eye(3)[:, None]), ["a", "b", "c"])

    tagger = MinCqMultiLabelClassifier(pool()[1:]).fit(*label_data)
    tagger.thresholds_[0] = 1
    assert not tagger.predict(label_data[0])[:, 0].any()


def test_a_chunk_that_is_read_twice_raises_unless_it_is_held():
    def chunk():
        return Chunk(iter([ClassCodes(np.array([[0], [1]]), 2)]), 2, 2, MULTICLASS)

    once = chunk()
    assert_array_equal(once.vote(np.ones(1)), np.eye(2))
    with pytest.raises(RuntimeError, match="held"):
        once.vote(np.ones(1))
    held = chunk().held()
    assert_array_equal(held.vote(np.ones(1)), held.shares()[:, 0])
