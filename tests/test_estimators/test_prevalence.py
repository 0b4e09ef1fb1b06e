"""`estimate_prevalence`: its formula, its coverage, and every kind of estimator."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from crowds import PETS, crowd, first_labels, item_ids, long_frame, long_table, pivot, tag_crowd
from numpy.testing import assert_allclose
from scipy.stats import binomtest, t
from sklearn.datasets import make_classification
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, ShuffleSplit, cross_validate
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from mincq_multiclass import MinCqMulticlassClassifier as Vote
from mincq_multiclass import MinCqMultiLabelClassifier as Tagger
from mincq_multiclass import estimate_prevalence
from mincq_multiclass._bounds.prevalence import corrected_shares

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

X, Y = make_classification(1500, 6, n_informative=4, n_classes=3, class_sep=2, random_state=0)
FEW = first_labels(Y, 100)


def assert_holds(found, shares):
    assert (found.low < shares).all()
    assert (shares < found.high).all()


def test_the_formula():
    folds = KFold(4)
    fits = cross_validate(GaussianNB(), X[:100], Y[:100], cv=folds, return_estimator=True)
    pairs = zip(fits["estimator"], folds.split(X[:100]), strict=True)
    f = np.vstack([model.predict_proba(X[test]) for model, (_, test) in pairs])
    g = np.mean([model.predict_proba(X[100:]) for model in fits["estimator"]], axis=0)
    reliance = 1400 / 1500
    r = np.eye(3)[Y[:100]] - reliance * f
    variance = (np.square(r - r.mean(0)).sum(0) + 2) / (100 * 99) + reliance**2 * g.var(0) / 1400
    estimate = reliance * g.mean(0) + r.mean(0)

    found = estimate_prevalence(GaussianNB(), X, FEW, cv=folds, delta=0.1)
    assert_allclose(found.estimate, estimate)
    assert_allclose([found.low, found.high], t.interval(0.9, 99, estimate, np.sqrt(variance)))
    assert (found.delta, found.n_labelled, found.n_samples) == (0.1, 100, 1500)
    assert len(repr(found).splitlines()) == 3


def test_with_every_label_it_is_wilsons_interval():
    found = estimate_prevalence(GaussianNB(), X[:60], Y[:60])
    for c, count in enumerate(np.bincount(Y[:60])):
        expected = binomtest(count, 60).proportion_ci(method="wilson")
        assert (found.low[c], found.high[c]) == pytest.approx(expected)
        assert found.estimate[c] == pytest.approx(count / 60)


@pytest.mark.parametrize("n_labelled", [30, 100, 300])
@pytest.mark.parametrize("share", [0.02, 0.1, 0.5])
@pytest.mark.parametrize("model", ["useless", 0, 0.003, 0.01, 0.03, 0.1, 0.3])
def test_the_interval_holds_for_a_model_that_is_blind_to_some_rows(model, share, n_labelled):
    """Each column is one draw. A number is the share of the rows that the model gets wrong."""
    rng = np.random.default_rng(0)
    truth = rng.random((1000, 1000)) < share
    if model == "useless":
        probabilities = np.full(truth.shape, share)
    else:
        probabilities = 1.0 * (truth ^ (rng.random(truth.shape) < model))
    labelled = truth[:n_labelled], probabilities[:n_labelled]
    _, low, high = corrected_shares(*labelled, probabilities[n_labelled:], 0.05)
    assert np.mean((low <= share) & (share <= high)) >= 0.92


def test_it_corrects_lenient_judges():
    rng = np.random.default_rng(0)
    passes = rng.random(3000) < 0.6
    verdicts = passes[:, None] | (rng.random((3000, 1)) < 0.3) | (rng.random((3000, 3)) < 0.1)
    y = first_labels(passes, 300)
    found = estimate_prevalence(Vote("precomputed"), verdicts, y)
    assert (
        found.low[1]
        < 0.6
        < found.high[1]
        < Vote("precomputed").fit(verdicts, y).predict(verdicts).mean()
    )


def test_a_long_table_gives_the_result_of_its_pivot_and_a_class_that_y_lacks():
    votes, y, _ = crowd(0, 1000, 20, 5)
    frame = long_frame(votes)
    gold = pd.Series(PETS[y], item_ids(1000))[:100]
    found = estimate_prevalence(Vote("precomputed"), long_table(frame), gold)
    assert_allclose(found.high, estimate_prevalence(Vote("precomputed"), pivot(frame), gold).high)
    assert_holds(found, np.bincount(y) / 1000)
    lacking = estimate_prevalence(
        Vote("precomputed"),
        long_table(frame),
        gold[(y != 2)[:100] & ((votes[:100] == 2).sum(axis=1) < 3)],
    )
    assert lacking.classes.tolist() == PETS.tolist()


@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, pl.DataFrame])
def test_labels(container):
    votes, tags = tag_crowd(0, 1000)
    names = ["a", "b", "c", "d"]
    y = pd.DataFrame(first_labels(tags, 100), columns=names)
    y = container(y if container is np.asarray else y.to_dict("list"))
    foreign = OneVsRestClassifier(LogisticRegression())
    for estimator, rows in (Tagger("precomputed"), votes), (foreign, np.nanmean(votes, axis=1)):
        found = estimate_prevalence(estimator, rows, y, delta=0.01)
        assert_holds(found, tags.mean(axis=0))
        alone = estimate_prevalence(estimator, rows[:100], tags[:100], delta=0.01)
        assert (found.high - found.low < 0.85 * (alone.high - alone.low)).all()
        assert found.classes.tolist() == ([0, 1, 2, 3] if container is np.asarray else names)


def test_a_pipeline_of_live_models():
    vote = Vote([("bayes", GaussianNB()), ("linear", LogisticRegression())], voting="soft")
    y = [*PETS[Y[:100]], *[None] * 1400]
    found = estimate_prevalence(make_pipeline(StandardScaler(), vote), X, y, n_jobs=2)
    assert found.classes.tolist() == PETS.tolist()
    assert_holds(found, np.bincount(Y) / 1500)


def test_a_class_of_one_labelled_row():
    y = first_labels(np.arange(1500) % 50 == 0, 50)
    assert_holds(estimate_prevalence(LogisticRegression(), X, y), [0.98, 0.02])


def test_a_fitted_model_needs_the_users_word():
    model = GaussianNB().fit(X[1000:], Y[1000:])
    frozen = FrozenEstimator(model)
    holders = frozen, Vote([("a", frozen)]), Vote([("a", model)], cv="prefit")
    for estimator in holders:
        with pytest.raises(ValueError, match="assume_fresh=True"):
            estimate_prevalence(estimator, X[:1000], FEW[:1000])
        found = estimate_prevalence(estimator, X[:1000], FEW[:1000], assume_fresh=True)
        assert_holds(found, np.bincount(Y) / 1500)


def test_bad_input_is_refused():
    votes, tags = tag_crowd()
    partly = first_labels(tags, 100)
    partly[0, 0] = np.nan
    with pytest.raises(ValueError, match="only some of their labels"):
        estimate_prevalence(Tagger("precomputed"), votes, partly)
    with pytest.raises(ValueError, match=r"at least 20 labelled rows.*got 19"):
        estimate_prevalence(GaussianNB(), X, first_labels(Y, 19))
    with pytest.raises(ValueError, match="exactly once"):
        estimate_prevalence(GaussianNB(), X, FEW, cv=ShuffleSplit(random_state=0))
    with pytest.raises(ValueError, match="-1 may be a class"):
        estimate_prevalence(GaussianNB(), X, np.nan_to_num(FEW, nan=-1))
    with pytest.raises(TypeError, match="predict_proba"):
        estimate_prevalence(LinearSVC(), X, FEW)
