"""`CertifiedThresholdClassifier`: its formulas, its promises in simulation, and its conventions."""

import pickle
import warnings

import numpy as np
import oracles
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import binom
from sklearn.base import clone, is_classifier
from sklearn.datasets import make_classification, make_multilabel_classification
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.utils import estimator_html_repr
from voters import Lookup, pool

from mincq_multiclass import CertifiedThresholdClassifier as Certified
from mincq_multiclass import MinCqMulticlassClassifier, MinCqMultiLabelClassifier
from mincq_multiclass._certify import flags

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
X, CODES = make_classification(1500, 6, n_informative=4, n_classes=3, random_state=0)
Y = np.array(["a", "b", "c"])[CODES]
OLD, FRESH = slice(500), slice(500, None)


def scorer(p):
    """A model of two classes whose X is row numbers."""
    return Lookup(np.c_[1 - p, p], [0, 1]), np.arange(len(p))[:, None]


@pytest.mark.parametrize("digits", [1, 8])
def test_the_thresholds_equal_their_formulas(digits):
    rng = np.random.default_rng(0)
    p = rng.random(2000).round(digits)
    y = (rng.random(2000) < p).astype(int)
    model, rows = scorer(p)
    found = Certified(model, min_recall=0.9, min_precision=0.7, delta=0.1).fit(rows, y)
    m = y.sum()
    i = max(i for i in range(1, m + 1) if binom.cdf(i - 1, m, 0.1) <= 0.05)
    assert_allclose(found.recall_thresholds_, [np.nan, np.sort(p[y == 1])[i - 1]])
    counts = np.geomspace(np.ceil(np.log(0.05 / 20) / np.log(0.7)), 2000, 20).round().astype(int)
    candidates = np.r_[np.sort(p)[::-1], -np.inf][counts]
    candidates = np.array([oracles.threshold_above(c, p) for c in candidates])
    passing = [c for c in candidates if binom.sf(y[p > c].sum() - 1, sum(p > c), 0.7) <= 0.05 / 20]
    assert_allclose(found.precision_thresholds_, [np.nan, min(passing)])
    flagged = (p >= found.recall_thresholds_[1]) | (p > min(passing))
    assert_array_equal(found.predict(rows), flagged)
    assert_array_equal(found.needs_review(rows), flagged & (p <= min(passing)))
    assert str(found.certificate_) == (
        "With 90% confidence, predict finds at least 90% of the rows of 1, and at least 70% of the"
        " flags for 1 that need no review are right (from 2,000 rows)."
    )


@pytest.mark.parametrize("levels", [12, 2000], ids=["many ties", "few ties"])
@pytest.mark.parametrize("fault", [None, "recall_threshold", "precision_threshold"])
def test_the_promises_together_fail_no_more_often_than_delta(levels, fault, monkeypatch):
    warnings.filterwarnings("ignore", "No threshold can be certified")
    wrong = {  # what the rows show, with no allowance for chance
        "recall_threshold": lambda s, r, _: np.quantile(s, 1 - r + 0.02),
        "precision_threshold": lambda s, t, q, _: min(
            [c for c in np.quantile(s, np.arange(20) / 20) if t[s > c].sum() > q * sum(s > c)],
            default=np.inf,
        ),
    }
    if fault:
        monkeypatch.setattr(flags, fault, wrong[fault])
    rng = np.random.default_rng(0)
    p = (rng.integers(levels, size=(20_000, 2)) + 0.5) / levels
    truth = rng.random(p.shape) < p
    model, rows = Lookup(p, [0, 1], multilabel=True), np.arange(20_000)[:, None]
    certified = Certified(model, min_recall=0.83, min_precision=0.72, delta=0.1)
    failures, trials = 0, 150
    for sample in rng.integers(20_000, size=(trials, 400)):
        flagged = certified.fit(rows[sample], truth[sample]).predict_set(rows)
        sure = flagged & ~certified.needs_review(rows)
        recalls = (flagged & truth).sum(axis=0) / truth.sum(axis=0)
        imprecise = (sure & truth).sum(axis=0) < 0.72 * sure.sum(axis=0)
        failures += (recalls < 0.83).any() or imprecise.any()
    assert (failures > 0.1 * trials) == bool(fault)


@pytest.mark.parametrize("targets", [0.8, 0.4, {"b": 0.9}, {"a": 0.9, "c": 0.8}])
def test_many_classes_against_a_loop(targets):
    model = GaussianNB().fit(X[OLD], Y[OLD])
    found = Certified(model, min_recall=targets).fit(X[FRESH], Y[FRESH])
    named = [c for c in range(3) if not np.isnan(found.recall_thresholds_[c])]
    outputs = found.predict(X), found.predict_set(X), found.needs_review(X)
    for p, predicted, in_set, review in zip(model.predict_proba(X), *outputs, strict=True):
        flagged = [c for c in named if p[c] >= found.recall_thresholds_[c] - 1e-12]
        best = max(flagged or set(range(3)) - set(named) or range(3), key=p.__getitem__)
        assert predicted == "abc"[best]
        assert set(np.flatnonzero(in_set)) == set(flagged) | ({best} - set(named))
        assert review == (len(flagged) > 1 or (not flagged and len(named) == 3))
    assert ("predict_set finds" in str(found.certificate_)) == (len(named) > 1)
    assert found.score(X, Y) == np.mean(outputs[0] == Y)


@pytest.mark.parametrize("target", ["min_recall", "min_precision"])
@pytest.mark.parametrize("labels", [[0, 1], [-1, 1], [False, True], [1, 2], ["ill", "well"]])
def test_one_number_needs_labels_that_say_which_class_is_positive(target, labels):
    y = np.array(labels)[(CODES == 0).astype(int)]
    model = GaussianNB().fit(X[OLD], y[OLD])
    named = Certified(model, **{target: {labels[1]: 0.6}}).fit(X[FRESH], y[FRESH])
    bare = Certified(model, **{target: 0.6})
    if labels[1] == 1:
        assert bare.fit(X[FRESH], y[FRESH]).certificate_ == named.certificate_
    else:
        with pytest.raises(ValueError, match=rf"positive class.*{target}=\{{label: 0.6"):
            bare.fit(X[FRESH], y[FRESH])


@pytest.mark.parametrize("ours", [False, True])
def test_labels_by_name_or_position(ours):
    X, Y = make_multilabel_classification(1200, n_classes=3, random_state=0)
    frame = pd.DataFrame(Y, columns=["sea", "sky", "sun"])
    model = MinCqMultiLabelClassifier(pool()[1:], threshold=0.3) if ours else KNeighborsClassifier()
    model.fit(X[OLD], frame[OLD] if ours else Y[OLD])
    found = Certified(model, min_recall={"sun": 0.9}, min_precision={0: 0.5})
    found.fit(X[FRESH], frame[FRESH].iloc[:, ::-1] if ours else frame[FRESH])
    assert found.certificate_.min_precision == {"sea": 0.5}
    predicted = found.predict(X[FRESH])
    assert_array_equal(predicted[:, 1], model.predict(X[FRESH])[:, 1])
    assert predicted[Y[FRESH, 2] == 1, 2].mean() >= 0.9
    assert found.score(X, frame.iloc[:, ::-1]) == found.score(X, Y)


def test_the_guard_runs_and_a_later_refit_changes_nothing():
    vote = MinCqMulticlassClassifier(pool(), voting="soft")
    model = make_pipeline(StandardScaler(), vote).fit(X[OLD], Y[OLD])
    certified = Certified(FrozenEstimator(model), min_recall=0.8)
    with pytest.raises(ValueError, match="they are the rows of fit"):
        certified.fit(X[OLD], Y[OLD])
    with pytest.raises(ValueError, match="fit has seen many"):
        certified.fit(X, Y)
    before = certified.fit(X[FRESH], Y[FRESH]).predict_proba(X)
    assert_array_equal(before, model.predict_proba(X))
    model.fit(5 * X[FRESH], Y[FRESH])
    assert_array_equal(certified.predict_proba(X), before)
    assert_array_equal(
        pickle.loads(pickle.dumps(certified)).predict_set(X), certified.predict_set(X)
    )


def test_stored_predictions_with_gaps():
    votes, y = oracles.random_votes(0, 1500, q=2)
    votes = np.where(np.arange(1500)[:, None] % 7 == np.arange(4), np.nan, votes)
    vote = MinCqMulticlassClassifier("precomputed", calibration="classwise").fit(votes[OLD], y[OLD])
    found = Certified(vote, min_recall=0.95).fit(votes[FRESH], y[FRESH])
    assert found.predict(votes[FRESH])[y[FRESH] == 1].mean() >= 0.95


@pytest.mark.parametrize(
    ("n", "useful", "options", "message"),
    [
        (40, True, {"min_recall": 0.9}, "for 1 .*needs 29 of that class, and got 20"),
        (40, True, {"min_precision": 0.9}, r"for 1\. It needs at least 57 flagged.*20 rows are"),
        (2000, False, {"min_precision": 0.9}, "57 flagged.*1,000 rows are"),
        (2000, True, {"min_precision": 0.3}, "1 is so common"),
    ],
)
def test_an_infinite_threshold_is_explained(n, useful, options, message):
    y = np.arange(n) % 2
    model, rows = scorer(y * 0.8 + 0.1 if useful else np.linspace(0, 1, n))
    with pytest.warns(UserWarning, match=message):
        found = Certified(model, **options).fit(rows, y)
    assert np.isinf([found.recall_thresholds_, found.precision_thresholds_]).sum() == 1
    assert len(set(found.predict(rows))) == 1


def test_conventions():
    model = GaussianNB().fit(X[OLD], Y[OLD])
    certified = Certified(model, min_recall=0.8)
    assert is_classifier(certified)
    assert clone(certified).estimator is model
    names = {"estimator", "min_recall", "min_precision", "delta", "assume_fresh"}
    assert set(certified.get_params()) == names
    assert "GaussianNB" in estimator_html_repr(certified)
    assert "min_recall=0.8" in repr(certified)
    assert cross_val_score(certified, X[FRESH], Y[FRESH], cv=2).min() > 0.5
    with pytest.raises(ValueError, match="never trained again"):
        certified.set_params(estimator__var_smoothing=1)
    for method in "predict", "predict_set", "predict_proba", "needs_review":
        with pytest.raises(NotFittedError):
            getattr(certified, method)(X)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"min_recall": None}, ValueError, "nothing to certify"),
        ({"min_recall": 90}, ValueError, "between 0 and 1"),
        ({"min_precision": {"z": 0.9}}, ValueError, "names 'z'"),
        ({"delta": 0}, ValueError, "delta"),
        ({"estimator": GaussianNB()}, NotFittedError, "Fit it first"),
        ({"estimator": LinearSVC()}, TypeError, "predict_proba"),
    ],
)
def test_bad_settings(options, error, message):
    with pytest.raises(error, match=message):
        Certified(GaussianNB().fit(X, Y), min_recall=0.8).set_params(**options).fit(X, Y)


class Rounded(Lookup):
    """A float32 model, which scores a row alone one step otherwise than in a batch."""

    def __init__(self, p, toward):
        super().__init__(np.float32(p), [0, 1])
        self.toward = np.float32(toward)

    def predict_proba(self, X):
        p = self.table[np.asarray(X)[:, 0]]
        p = np.nextafter(p, self.toward) if len(p) == 1 else p
        return np.c_[1 - p, p]


@pytest.mark.parametrize("toward", [0, 1])
@pytest.mark.parametrize(
    "levels", [np.linspace(0.1, 0.9, 8), np.geomspace(1e-20, 1e-9, 8), 1 - 0.2 ** np.arange(1, 9)]
)
def test_a_float32_model_keeps_its_promises_row_by_row(levels, toward):
    rng = np.random.default_rng(0)
    rows = rng.integers(8, size=(2000, 1))
    y = (rng.random(2000) < (rows[:, 0] + 0.5) / 8).astype(int)
    model, distinct = Rounded(levels, toward), np.arange(8)[:, None]
    found = Certified(model, min_recall=0.8, min_precision=0.75).fit(rows, y)
    for method in found.predict, found.needs_review:
        assert_array_equal([method(row[None])[0] for row in distinct], method(distinct))
    assert_array_equal(found.predict(distinct), np.arange(8) >= 3)
    assert_array_equal(found.needs_review(distinct), np.isin(np.arange(8), [3, 4]))


def test_max_risk_holds_row_by_row_for_a_float32_model():
    rng = np.random.default_rng(0)
    rows = rng.integers(8, size=(4000, 1))
    levels = np.linspace(0.6, 0.99, 8)
    y = (rng.random(4000) < levels[rows[:, 0]]).astype(int)
    vote = MinCqMulticlassClassifier([("net", Rounded(levels, 1))], voting="soft", cv="prefit")
    certificate = vote.fit(rows[:500], y[:500]).certify(rows[500:], y[500:], max_risk=0.12)
    alone = np.array([vote.predict_proba([[row]]).max() for row in range(8)])
    assert 0 < certificate.coverage == np.mean(alone[rows[500:]] > certificate.threshold)


class Wavering(Lookup):
    """A model whose scores are off by `shift` for a row alone, and smeared in a batch."""

    def __init__(self, p, shift, smear):
        super().__init__(p, [0, 1])
        self.shift = shift
        self.smear = smear

    def predict_proba(self, X):
        p = self.table[np.asarray(X)[:, 0]]
        noise = self.shift if len(p) == 1 else self.smear * np.sin(np.arange(len(p)))
        p = p + noise * np.minimum(p, 1 - p)
        return np.c_[1 - p, p]


@pytest.mark.parametrize("smear", [0, 2e-4])
@pytest.mark.parametrize("shift", [-5e-4, 5e-4])
def test_a_tied_group_stays_on_its_side_under_coarse_rounding(shift, smear):
    rng = np.random.default_rng(0)
    levels = np.linspace(0.55, 0.97, 8)
    rows = rng.integers(8, size=(4500, 1))
    y = (rng.random(4500) < levels[rows[:, 0]]).astype(int)
    model, distinct = Wavering(levels, shift, smear), np.arange(8)[:, None]
    found = Certified(model, min_recall=0.8, min_precision=0.85).fit(rows, y)
    found = pickle.loads(pickle.dumps(found))
    for method in found.predict, found.needs_review:
        alone = np.array([method(row[None])[0] for row in distinct])
        assert 0 < alone.sum() < 8
        assert_array_equal(alone[rows[:, 0]], method(rows))
    vote = MinCqMulticlassClassifier([("net", model)], voting="soft", cv="prefit")
    certificate = vote.fit(rows[:500], y[:500]).certify(rows[500:], y[500:], max_risk=0.12)
    alone = np.array([vote.predict_proba(row[None]).max() for row in distinct])
    assert 0 < certificate.coverage == np.mean(alone[rows[500:]] > certificate.threshold)


def test_close_scores_that_do_not_tie_keep_the_narrow_allowance():
    rng = np.random.default_rng(0)
    rank = rng.random(3000)
    y = (rng.random(3000) < rank).astype(int)
    flagged = []
    for model, rows in scorer(0.5 + rank / 100), scorer(rank):
        found = Certified(model, min_recall=0.9, min_precision=0.8).fit(rows, y)
        flagged.append([found.predict(rows).mean(), found.needs_review(rows).mean()])
    assert_allclose(*flagged, atol=0.01)


@pytest.mark.parametrize("near_one", [False, True])
def test_extreme_scores_stay_apart(near_one):
    rng = np.random.default_rng(0)
    rank = rng.random(3000)
    y = (rng.random(3000) < rank).astype(int)
    p = 1 - 10 ** (-3 - 9 * rank) if near_one else 10 ** (-40 + 25 * rank)
    flagged = []
    for model, rows in scorer(p), scorer(rank):
        found = Certified(model, min_recall=0.9, min_precision=0.8).fit(rows, y)
        flagged.append([found.predict(rows).mean(), found.needs_review(rows).mean()])
    assert_allclose(*flagged, atol=0.01)


def test_labels_that_the_model_lacks_are_named():
    p = np.random.default_rng(0).random(400)
    model, rows = scorer(p)
    with pytest.raises(ValueError, match=r"labels \[2\].*classes \[0\].*coded in another way"):
        Certified(model, min_recall=0.8).fit(rows, 1 + (p > 0.5))
    y = np.arange(400) % 3  # the new class counts as a wrong flag, as class 0 does
    found, expected = (Certified(model, min_recall=0.8).fit(rows, truth) for truth in (y, y % 2))
    assert_array_equal(found.recall_thresholds_, expected.recall_thresholds_)
