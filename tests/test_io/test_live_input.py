"""Containers and labels as users hold them, for live voters."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from stored_tables import live
from voters import pool

from mincq_multiclass import MinCqMulticlassClassifier as Vote
from mincq_multiclass import (
    MinCqMultiLabelClassifier,
    cbound_scorer,
    cbounds,
    learn_weights,
)


@pytest.mark.parametrize("method", ["score", "certify", "cbound_score"])
def test_a_number_in_y_equals_its_text(data, method):
    X, y = data
    for in_fit, later in (y, y.astype(str)), (y.astype(str), y):
        call = getattr(Vote(pool()).fit(X[:120], in_fit[:120]), method)
        assert call(X[120:], later[120:]) == call(X[120:], in_fit[120:])


def test_the_labels_of_a_frame_are_matched_by_name(label_data):
    X, Y = label_data[0], pd.DataFrame(label_data[1], columns=list("abcd"))
    vote = MinCqMultiLabelClassifier(pool()[1:]).fit(X, Y)
    turned = Y[list("dcab")]
    assert vote.score(X, turned) == vote.score(X, Y) > vote.score(X, turned.to_numpy())
    assert cbound_scorer(vote, X, turned) == cbound_scorer(vote, X, Y)
    with pytest.raises(ValueError, match=r"\['z'\] are none of them"):
        vote.score(X, Y.rename(columns={"a": "z"}))


def test_labels_of_minus_one_are_answered_in_kind(label_data):
    X, Y = label_data
    vote = MinCqMultiLabelClassifier(pool()[1:])
    assert_array_equal(vote.fit(X, 2 * Y - 1).predict(X), 2 * vote.fit(X, Y).predict(X) - 1)


def test_masked_values_are_missing(data, label_data):
    X, y = data
    masked = np.ma.masked_equal(np.where(np.arange(240) == 3, -999, y), -999)
    for call in [
        lambda: Vote(pool()).fit(X, masked),
        lambda: Vote(pool()).fit(X, y).score(X, masked),
        lambda: Vote(pool()).fit(X, y, sample_weight=masked + 1),
        lambda: learn_weights(masked[:, None], y),
        lambda: cbounds(y[:, None], masked),
        lambda: MinCqMultiLabelClassifier(pool()).fit(
            X[:200], np.ma.masked_equal(label_data[1], 0)
        ),
    ]:
        with pytest.raises(ValueError, match=r"masked values, which are missing|a missing value"):
            call()


class Join(BaseEstimator):
    def fit(self, parts, y):
        return self

    def transform(self, parts):
        return np.hstack([parts["left"], parts["right"]])


def test_a_dict_of_arrays(data):
    X, y = data
    parts = {"left": X[:, :2], "right": X[:, 2:]}
    voters = [(name, make_pipeline(Join(), m)) for name, m in pool()]
    vote, expected = Vote(voters).fit(parts, y), Vote(pool()).fit(X, y)
    assert_array_equal(vote.predict_proba(parts), expected.predict_proba(X))
    with pytest.raises(ValueError, match="they are the rows of fit"):
        vote.certify(parts, y)


def test_a_dask_frame_is_named_in_the_error(data):
    frame = dd.from_pandas(pd.DataFrame(data[0], columns=list("abcdef")), npartitions=2)
    with pytest.raises(ValueError, match=r"dask.* DataFrame.*X.compute\(\)"):
        Vote(pool()).fit(frame, data[1])


def test_an_iterator_of_texts():
    texts, y = ["good fine day", "bad awful day"] * 10, ["up", "down"] * 10
    voters = [(f"v{a}", make_pipeline(CountVectorizer(), MultinomialNB(alpha=a))) for a in (1, 2)]
    assert Vote(voters).fit(iter(texts), y).predict(iter(texts)).tolist() == y


def test_misuse_of_the_array_functions_points_to_stored_predictions():
    shares, y = np.full((4, 2, 3), 1 / 3), np.array([0, 1, 2, 0])
    with pytest.raises(ValueError, match=r"one column.*y.ravel\(\).*precomputed"):
        learn_weights(shares, y[:, None])
    with pytest.raises(ValueError, match=r"not a dict.*precomputed"):
        learn_weights({"a": shares[:, 0], "b": shares[:, 1]}, y)


def test_a_fitted_voter_that_would_read_the_columns_in_another_order_is_refused():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(200, 3)), columns=list("abc"))
    y = frame["a"] > 0
    by_position = LGBMClassifier(n_estimators=5, n_jobs=1, verbose=-1).fit(frame, y)
    by_name = make_pipeline(make_column_transformer(("passthrough", ["a"])), GaussianNB())
    turned = frame[["c", "b", "a"]]
    with pytest.raises(ValueError, match=r"trained on the columns \['a', 'b', 'c'\]"):
        live(by_position).fit(turned, y)
    assert live(by_name.fit(frame, y)).fit(turned, y).score(frame, y) > 0.9
