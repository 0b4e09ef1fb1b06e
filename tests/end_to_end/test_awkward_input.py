"""Containers, labels and metadata as users hold them."""

import dask.dataframe as dd
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator
from sklearn.ensemble import VotingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_html_repr
from voters import pool

from mincq_multiclass import MinCqMulticlassClassifier as Vote
from mincq_multiclass import (
    MinCqMultiLabelClassifier,
    WeightsDisplay,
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


def test_a_generator_of_folds_that_is_used_up(data):
    vote = Vote(pool(), cv=KFold(3).split(data[0])).fit(*data)
    assert_array_equal(vote.weights_, Vote(pool(), cv=KFold(3)).fit(*data).weights_)
    with pytest.raises(ValueError, match="generator that an earlier fit has used up"):
        vote.fit(*data)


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


@pytest.mark.parametrize("by_class", [False, True])
def test_users_text_stays_text(data, by_class):
    name, labels = "tier_$5_$10 <b>", np.array(["$a_$", r"$\oops$", "c"])
    vote = Vote([(name, GaussianNB())], calibration="classwise").fit(data[0], labels[data[1]])
    ax = WeightsDisplay.from_estimator(vote, by_class=by_class).ax_
    ax.figure.canvas.draw()
    assert ax.get_yticklabels()[0].get_text() == name
    plt.close("all")


def test_the_notebook_diagram_shows_the_voters_side_by_side():
    ours, theirs = (estimator_html_repr(kind(pool())) for kind in (Vote, VotingClassifier))
    item = '<div class="sk-parallel-item">'
    assert ours.count(item) == theirs.count(item) == 3
    assert "<marquee>" not in estimator_html_repr(Vote([("<marquee>", GaussianNB())]))
    assert "precomputed" in estimator_html_repr(Vote("precomputed"))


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
