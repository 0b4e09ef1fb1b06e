"""The weights, confidences and bounds for free-text answers, against slow versions."""

import warnings
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from answer_tables import cvxpy_weights, margins, questions, slow_model, teams
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import beta

from mincq_multiclass import MinCqAnswerEnsemble, VacuousBoundWarning, cbound_scorer
from mincq_multiclass._answers import confidence

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def with_lists(y, several):
    """With `several`, some rows have two right answers and some have none."""
    if not several:
        return [[truth] for truth in y]
    return [[[t], [t, t[:-1] + "1"], [t], []][i % 4] for i, t in enumerate(y)]


@pytest.mark.parametrize("omega", ["auto", 2, 5.5])
@pytest.mark.parametrize("several", [False, True])
def test_the_weights_are_those_of_cvxpy(omega, several):
    X, y = questions(0, 300, gaps=0.3)
    truths = with_lists(y, several)
    vote = MinCqAnswerEnsemble(omega=omega).fit(X, truths)
    if omega == "auto":
        omega = max(2, np.mean([len(teams(row)) for row in X.to_numpy() if teams(row)]))
    assert vote.omega_ == pytest.approx(omega)
    assert_allclose(vote.weights_, cvxpy_weights(margins(X, truths, omega))[0], atol=1e-5)


@pytest.mark.parametrize(("n_voters", "several"), [(5, False), (5, True), (11, False)])
def test_the_confidences_are_those_of_the_slow_version(n_voters, several):
    skills = np.linspace(0.7, 0.3, n_voters)
    X, y = questions(1, 100, skills)
    X.iloc[3] = None
    truths = with_lists(y, several)
    vote = MinCqAnswerEnsemble().fit(X, truths)
    new, _ = questions(2, 100, skills)
    expected = list(map(slow_model(X, truths, vote.weights_), new.to_numpy().tolist()))
    assert_allclose(vote.predict_confidence(new), [max(p.values()) for p in expected], atol=5e-4)
    assert vote.predict(new).tolist() == [max(p, key=p.get) for p in expected]


def test_the_loss_is_the_same_where_scores_need_a_shift(monkeypatch):
    X, y = questions(0, 200)
    expected = MinCqAnswerEnsemble().fit(X, y).predict_confidence(X)
    monkeypatch.setattr(confidence, "_MODERATE_SCORE", 0)
    assert_allclose(MinCqAnswerEnsemble().fit(X, y).predict_confidence(X), expected, atol=1e-4)


def test_max_voters_keeps_the_best_pair_and_needs_no_other():
    X, y = questions(0, 300, skills=(0.4, 0.7, 0.3, 0.6, 0.5))
    vote = MinCqAnswerEnsemble(max_voters=2, omega=3).fit(X, y)
    z = margins(X, with_lists(y, False), 3)
    best = list(min(combinations(range(5), 2), key=lambda pair: cvxpy_weights(z[:, pair])[1]))
    assert list(vote.named_weights_) == list(X.columns[best])
    assert_allclose(vote.weights_, cvxpy_weights(z[:, best])[0], atol=1e-5)
    assert_array_equal(vote.predict(X.iloc[:, best]), vote.predict(X))
    results = pd.DataFrame(vote.voter_results_)
    assert_allclose(results["risk"], 1 - X.eq(y, axis=0).sum() / X.count())
    assert_allclose(results["coverage"], X.notna().mean())


def test_equal_weights_are_kept_if_no_margin_is_positive():
    X, y = questions(0, 200, skills=(0.1, 0.2, 0.15, 0.2, 0.2))
    with pytest.warns(VacuousBoundWarning, match="Keeping equal weights"):
        vote = MinCqAnswerEnsemble(omega=1.2).fit(X, y)
    assert_allclose(vote.weights_, 0.2)


def test_the_cbounds_are_those_of_the_ranked_probabilities():
    X, y = questions(3, 100)
    truths = with_lists(y, True)
    vote = MinCqAnswerEnsemble().fit(X, truths)
    model = slow_model(X, truths, vote.weights_)
    leads = []
    for row, truth in zip(X.to_numpy().tolist(), truths, strict=True):
        chances = model(row)
        best = max((answer for answer in chances if answer in truth), key=chances.get, default=None)
        leads.append(chances.pop(best, 0) - max(chances.values(), default=0))
    leads = np.array(leads)
    bounds = vote.cbound_score(X, truths)
    assert bounds.margin_bound == pytest.approx(1 - leads.mean() ** 2 / (leads**2).mean(), abs=1e-3)
    assert bounds.risk == pytest.approx(1 - vote.score(X, truths))
    assert cbound_scorer(vote, X, truths) == -bounds.best <= -bounds.risk


def test_the_certificate_is_the_binomial_limit():
    vote = MinCqAnswerEnsemble().fit(*questions(0, 200))
    X, y = questions(1, 300, gaps=0.5)
    wrong = sum(vote.predict(X) != y)
    certificate = vote.certify(X, y, delta=0.1)
    assert certificate.risk_bound == pytest.approx(beta.ppf(0.9, wrong + 1, 300 - wrong))
    assert certificate.doubt is None


@pytest.mark.parametrize("max_risk", [None, 0.2])
def test_certificates_fail_no_more_often_than_delta(max_risk):
    """The population is a finite table, so that each true risk is known exactly."""
    warnings.filterwarnings("ignore", "No threshold can be certified")
    vote = MinCqAnswerEnsemble().fit(*questions(0, 100))
    X, y = questions(1, 20_000, gaps=0.3)
    y = np.array(y, dtype=object)
    wrong, sureness = vote.predict(X) != y, vote.predict_confidence(X)
    rng = np.random.default_rng(0)
    failures = n_claims = 0
    for _ in range(150):
        rows = rng.integers(len(y), size=400)
        found = vote.certify(X.iloc[rows], y[rows], delta=0.2, max_risk=max_risk)
        accepted = sureness > (-1 if max_risk is None else found.threshold)
        n_claims += accepted.any()
        failures += accepted.any() and wrong[accepted].mean() > found.risk_bound
    assert n_claims > 75
    assert failures <= 0.2 * 150


def test_the_rows_of_fit_are_refused_in_any_container():
    X, y = questions(0, 3000)
    vote = MinCqAnswerEnsemble().fit(X, y)
    for same in X, X.iloc[:, ::-1].to_dict("records"):
        with pytest.raises(ValueError, match="they are the rows of fit"):
            vote.certify(same, [{truth.upper()} for truth in y])


@pytest.mark.parametrize("rows", [np.arange(200)[::-1], np.arange(50), np.arange(100, 600)])
def test_rows_of_fit_are_refused_when_shuffled_or_among_others(rows):
    X, y = questions(0, 600)
    vote = MinCqAnswerEnsemble().fit(X[:200], y[:200])
    seen = X.iloc[rows], np.array(y)[rows]
    with pytest.raises(ValueError, match=r"fit has seen many.*assume_fresh"):
        vote.certify(*seen)
    assert vote.certify(*seen, assume_fresh=True).doubt == "fit has seen many of these rows"


def test_copied_rows_are_refused_but_fresh_rows_with_few_answers_are_not():
    X, y = questions(0, 900, gaps=0)
    rows = np.arange(300, 330).repeat(10)
    with pytest.raises(ValueError, match="not independent"):
        MinCqAnswerEnsemble().fit(X[:300], y[:300]).certify(X.iloc[rows], np.array(y)[rows])
    X, y = X.map(lambda answer: answer[-1]), ["0"] * 900
    assert MinCqAnswerEnsemble().fit(X[:450], y[:450]).certify(X[450:], y[450:]).doubt is None


def test_the_hashes_that_saved_models_hold_do_not_change():
    X = {"large": ["Été", 18, None], "small": ["b", 0.5, True]}
    vote = MinCqAnswerEnsemble().fit(X, ["été", [18, "x"], []])
    assert vote.__getstate__()["_seen"]["labelled"].tolist() == [
        10901555170413664669,
        5877831921859738397,
        9765382675839910249,
    ]
    with pytest.raises(ValueError, match="they are the rows of fit"):
        vote.certify(X, ["b", 18, True])
