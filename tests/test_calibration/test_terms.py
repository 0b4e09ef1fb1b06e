"""A calibration as a list of terms: adding one, the centre of its penalty, and its cost."""

import cProfile
import pickle
import pstats
from dataclasses import dataclass

import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from mincq_multiclass import MinCqMulticlassClassifier as Vote
from mincq_multiclass._calibration.program import calibrate
from mincq_multiclass._calibration.survey import Survey
from mincq_multiclass._calibration.terms import SharedTerm, Term
from mincq_multiclass._table.dense import ClassCodes
from mincq_multiclass._table.labelled import LabelledTable
from mincq_multiclass._table.problems import MULTICLASS
from mincq_multiclass._table.table import HeldTable
from mincq_multiclass._table.targets import Targets


@pytest.fixture
def new_term(monkeypatch):
    """A shared term with the penalty 0.3 (t − 0.6)², known for the length of one test."""
    monkeypatch.setattr(Term, "kinds", dict(Term.kinds))

    @dataclass(frozen=True, kw_only=True)
    class LogCount(SharedTerm):
        @classmethod
        def choose(cls, survey):
            return [cls(ridge=0.3, centre=0.6)]

        def feature(self, tally):
            return np.log(tally.counts().T + 1)

    return LogCount


def log_counts(codes):
    return np.log(np.eye(3)[codes].sum(axis=1) + 1)


def test_a_new_term_is_fitted_around_its_centre_and_saved(new_term, monkeypatch):
    monkeypatch.setattr(Term, "kinds", {"LogCount": new_term})
    codes, y = oracles.random_votes(0, 12, 4, 3)
    feature = log_counts(codes)

    def objective(t):
        return 0.3 * (t - 0.6) ** 2 - log_softmax(t * feature, axis=1)[np.arange(12), y].sum()

    vote = Vote("precomputed", calibration="temperature", alpha=np.inf).fit(codes, y)
    expected = softmax(minimize_scalar(objective).x * feature, axis=1)
    assert_allclose(vote.predict_proba(codes), expected, atol=1e-6)
    loaded = pickle.loads(pickle.dumps(vote))
    assert_array_equal(loaded.predict_proba(codes), vote.predict_proba(codes))


def test_a_new_term_joins_the_others(new_term):
    codes, y = oracles.random_votes(0, 200, 4, 3)
    vote = Vote("precomputed", calibration="classwise").fit(codes, y)
    terms = dict(vote.__getstate__()["_calibration"]["terms"])
    assert {"LogCount", "VoteShare", "ClassMixing"} <= terms.keys()
    assert 0.01 < abs(terms["LogCount"]["coef"][0] - 0.6) < 1


def test_with_no_labelled_row_the_coefficients_are_their_centres(new_term):
    codes, y = oracles.random_votes(0, 20, 4, 3)
    table = HeldTable([ClassCodes(codes, 3)], MULTICLASS)
    source = LabelledTable(table, Targets(y, None, np.zeros(20, bool)))
    weights = np.full(4, 0.25)
    calibration = calibrate(Survey(source, weights, True, 4, None))
    scores = calibration.scores(calibration.tally(table, weights))
    # The weighted vote keeps a coefficient of 1e-4, which parts ties.
    assert_allclose(scores.T, 0.6 * log_counts(codes), atol=1.1e-4)


def test_the_work_with_gaps_is_no_more_than_linear_in_the_classes():
    n_calls = []
    for n_classes in 300, 1200:
        codes, y = oracles.random_votes(0, 500, 5, n_classes, skill=[0.7] * 5)
        codes = np.where(np.random.default_rng(1).random(codes.shape) < 0.2, np.nan, codes)
        vote = Vote("precomputed", calibration="classwise", classes=range(n_classes))
        profile = cProfile.Profile()
        profile.runcall(vote.fit, codes, y)
        n_calls.append(pstats.Stats(profile).total_calls)
    assert n_calls[1] < 4 * n_calls[0]
