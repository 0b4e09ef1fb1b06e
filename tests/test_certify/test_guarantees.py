"""The Gaussian, abstention and per-class certificates: their formulas, and a known true risk.

Rows are drawn from a finite population, on which every risk is known exactly. Each simulation
also runs a broken version of the bound, to show that it would be caught.
"""

import itertools
import math

import matplotlib.pyplot as plt
import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose
from scipy.stats import binom, binomtest, norm
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from voters import pool

from mincq_multiclass import CoverageDisplay, MinCqMultiLabelClassifier
from mincq_multiclass import MinCqMulticlassClassifier as Vote
from mincq_multiclass._bounds import hurdles, risk_bounds
from mincq_multiclass._certify import holdout

DELTA = 0.2
broken_too = pytest.mark.parametrize("broken", [False, True])


def limit(errors, n, delta):
    return binomtest(errors, n, alternative="less").proportion_ci(1 - delta).high if n else 1


def gaussian(shares, y, rho, prior, delta):
    (n, k, q), bounds = shares.shape, []
    S = np.array(
        [[v[:, t] - v[:, c] for c in range(q) if c != t] for v, t in zip(shares, y, strict=True)]
    )
    lead, sigma = S @ rho - 1e-12, S.std(axis=2) * k**0.5
    for s, z in itertools.product(2.0 ** -np.arange(1, 13), [1.3, 1.8, 2.3]):
        terms = np.where(sigma > 0, norm.cdf(z - lead / (s * sigma + 1e-300)), lead <= 0)
        g = np.minimum(terms.sum(axis=1), 1).mean()
        for r in 1, 1.1, 1.25, 1.5, 2, 4, 8, 16, 32, 64:
            K = (k - 1) * (math.log(r) - 0.5 + 0.5 / r**2)
            K += ((rho - prior) ** 2).sum() / (2 * r**2 * s**2)
            for C in 0.05, 0.1, 0.2, 0.4, 0.8, 1.6:
                top = 1 - math.exp(-C * g - (K + math.log(2160 / delta)) / n)
                bounds.append(top / ((1 - math.exp(-C)) * norm.cdf(z)))
    return min(bounds)


@pytest.mark.parametrize("soft", [False, True])
def test_gaussian_equals_its_formula(soft):
    votes, y = oracles.random_votes(0, 500, 26, soft=soft, skill=np.linspace(0, 0.6, 26))
    prior = np.arange(26) / 325
    vote = Vote("precomputed", weights=prior, alpha=0, calibration=None).fit(votes, y)
    assert (vote.weights_[1:] == 0).any()
    certificate = vote.certify(votes, y, method="gaussian", delta=0.1)
    expected = gaussian(oracles.as_shares(votes, 3)[:, 1:], y, vote.weights_[1:], prior[1:], 0.1)
    assert (certificate.method, certificate.risk_bound) == ("gaussian", pytest.approx(expected))
    assert expected < 0.7 * vote.certify(votes, y, method="cover").risk_bound
    assert str(certificate).endswith('from 500 rows; "holdout" is tighter on fresh rows).')


@pytest.mark.filterwarnings("ignore::UserWarning")
@broken_too
def test_gaussian_pays_for_weights_that_overfit(broken, monkeypatch):
    if broken:  # as if the weights had been fixed before the data

        def free(losses, n, weights, prior, delta, original=risk_bounds.gaussian_bound):
            return original(losses, n, np.ones(1), np.ones(1), delta)

        monkeypatch.setattr(risk_bounds, "gaussian_bound", free)
    votes, y = oracles.random_votes(0, 4000, 300, 2, skill=np.full(300, 0.01))
    rng, failures, trials = np.random.default_rng(0), 0, 20
    for _ in range(trials):
        rows = rng.integers(4000, size=120)
        vote = Vote("precomputed", alpha=0, calibration=None).fit(votes[rows], y[rows])
        certificate = vote.certify(votes[rows], y[rows], method="gaussian", delta=DELTA)
        failures += certificate.risk_bound < 1 - vote.score(votes, y)
    assert (failures > DELTA * trials) == broken


def test_gaussian_holds_where_it_is_far_below_one():
    votes, y = oracles.random_votes(0, 5000, 30, skill=np.linspace(0.1, 0.4, 30))
    for rows in np.random.default_rng(0).integers(5000, size=(20, 1000)):
        vote = Vote("precomputed", calibration=None).fit(votes[rows], y[rows])
        certificate = vote.certify(votes[rows], y[rows], method="gaussian", delta=DELTA)
        assert 1 - vote.score(votes, y) < certificate.risk_bound < 0.4


def one_voter(confidence, wrong):
    """A model of one stored voter that is this sure of class 0, its input, and y."""
    X = np.column_stack([confidence, 1 - confidence])[:, None]
    vote = Vote("precomputed", alpha=np.inf).fit(np.eye(2)[:, None], [0, 1])
    return vote, X, wrong.astype(int)


@pytest.mark.filterwarnings("ignore:No threshold can be certified")
@pytest.mark.parametrize("digits", [1, 6])
@pytest.mark.parametrize(
    ("n", "max_risk"), [(1013, 0.001), (1013, 0.1), (1013, 0.2), (1013, 0.9), (150, 0.2)]
)
def test_max_risk_takes_the_lowest_threshold_that_passes_a_hurdle(n, max_risk, digits):
    rng = np.random.default_rng(0)
    confidence = rng.uniform(0.56, 1, n).round(digits)
    vote, X, y = one_voter(confidence, rng.random(n) > confidence)
    to_pass = list(zip(*hurdles.lowest_hurdles(n, max_risk, 0.05 * 0.95), strict=True))
    expected = np.inf
    for score in [*np.unique(confidence), -np.inf]:
        candidate = oracles.threshold_above(score, confidence)
        n_right, n_wrong = np.bincount(y[confidence > candidate], minlength=2)
        if any(n_wrong <= most and n_right >= fewest for most, fewest in to_pass):
            expected = min(expected, candidate)
    certificate = vote.certify(X, y, max_risk=max_risk)
    assert certificate.threshold == pytest.approx(expected, abs=1e-11)
    assert np.isfinite(expected) == (max_risk in (0.1, 0.2))
    above = vote.predict_proba(X).max(axis=1) > certificate.threshold
    assert certificate.coverage == above.mean() == np.mean(confidence > expected)
    if above.any():
        assert y[above].mean() == certificate.empirical_risk
        assert limit(int(y[above].sum()), int(above.sum()), 0.05) <= certificate.risk_bound
        own_limit = limit(int(y.sum()), n, 0.05 / 20) if above.all() else 1
        assert certificate.risk_bound == pytest.approx(min(max_risk, own_limit))
    else:
        assert str(certificate).startswith(
            "No threshold can be certified for an error rate of 0.1%"
        )


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("digits", [1, 2, 6], ids=["many ties", "some ties", "no ties"])
@broken_too
def test_max_risk_fails_no_more_often_than_delta(digits, broken, monkeypatch):
    if broken:  # every hurdle gets the whole of δ

        def too_low(n, rate, delta):
            return hurdles.Hurdles.at_level(delta, n, rate)

        monkeypatch.setattr(hurdles, "lowest_hurdles", too_low)
    # The risk is just over 10% at every level of confidence, so no threshold is truly safe.
    confidence = np.linspace(0.56, 1, 100).round(digits).repeat(200)
    vote, X, y = one_voter(confidence, np.arange(20_000) % 200 < 21)
    failures, trials = 0, 300
    for rows in np.random.default_rng(0).integers(20_000, size=(trials, 300)):
        above = confidence > vote.certify(X[rows], y[rows], max_risk=0.1, delta=DELTA).threshold
        failures += above.any() and y[above].mean() > 0.1
    assert failures > 0
    assert (failures > DELTA * trials) == broken


def test_few_flawless_rows_are_enough():
    # 0.95ⁿ ≤ 0.95 δ holds from 60 rows.
    vote, X, y = one_voter(np.linspace(0.6, 1, 61), np.arange(61) == 0)
    assert vote.certify(X[1:], y[1:], max_risk=0.05).coverage == 1
    with pytest.warns(UserWarning, match="needs at least 60 rows above the threshold"):
        assert vote.certify(X[2:], y[2:], max_risk=0.05).coverage == 0


@pytest.mark.parametrize("narrow", [np.float16, np.float32])
@pytest.mark.parametrize("max_risk", [None, 0.25])
def test_narrow_floats_give_the_same_certificate(narrow, max_risk):
    vote, X, y = one_voter(np.linspace(0.6, 1, 300), np.arange(300) % 10 == 0)
    found = vote.certify(X, y, delta=narrow(0.05), max_risk=max_risk and narrow(max_risk))
    expected = vote.certify(X, y, delta=float(narrow(0.05)), max_risk=max_risk)
    assert (found, str(found)) == (expected, str(expected))


def test_each_class_has_its_exact_limit():
    votes, y = oracles.random_votes(0, 400, q=4)
    labels = np.array(list("abcd"))
    vote = Vote("precomputed").fit(labels[votes[:100]], labels[y[:100]])
    fresh = (np.arange(400) >= 100) & (y != 2)
    X, y = labels[votes[fresh]], labels[y[fresh]]
    wrong = vote.predict(X) != y
    expected = {c: limit(int(wrong[y == c].sum()), int(sum(y == c)), 0.05 / 4) for c in "abcd"}
    certificate = vote.certify(X, y, loss="balanced")
    assert certificate.class_bounds == pytest.approx(expected)
    assert certificate.risk_bound == pytest.approx(np.mean(list(expected.values())))
    assert "the worst class, 'c', at most 100%" in str(certificate)
    assert "over the 4 classes 'a', 'b', 'c', 'd' alone" in str(certificate)
    y[0] = "z"
    assert vote.certify(X, y, loss="balanced").class_bounds["z"] == 1


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("fault", [None, "no union bound", "an empty class is never missed"])
def test_the_class_bounds_fail_together_no_more_often_than_delta(fault, monkeypatch):
    exact = holdout.clopper_pearson
    faults = {
        None: exact,
        "no union bound": lambda e, n, _: exact(e, n, DELTA),
        "an empty class is never missed": lambda e, n, delta: exact(e, n, delta) * (n > 0),
    }
    monkeypatch.setattr(holdout, "clopper_pearson", faults[fault])
    rng = np.random.default_rng(0)
    y = np.repeat(range(6), [2000] * 5 + [20])
    votes = np.where(rng.random(len(y)) < 0.3, (y + 1) % 6, y)[:, None]
    vote = Vote("precomputed", alpha=np.inf).fit(votes, y)
    truth = [np.mean(votes[y == c] != c) for c in range(6)]
    failures, trials, empty = 0, 300, 0
    for rows in rng.integers(len(y), size=(trials, 300)):
        bounds = vote.certify(votes[rows], y[rows], loss="balanced", delta=DELTA).class_bounds
        failures += any(bounds[c] < truth[c] for c in range(6))
        empty += 5 not in y[rows]
    assert empty > 100
    assert binom.cdf(failures, trials, DELTA / 10) > 0.99  # so the bounds are not merely loose
    assert (failures > DELTA * trials) == (fault is not None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_risk": 0.1, "method": "cover"}, "no bound for max_risk. Use method='holdout'"),
        ({"loss": "balanced", "method": "gaussian"}, "Use method='holdout'"),
        ({"loss": "balanced", "max_risk": 0.1}, "Use loss='zero-one'"),
        ({"loss": "hamming"}, "'zero-one'.*'balanced'.*'cost'"),
        ({"max_risk": 2}, "between 0 and 1"),
        ({"max_risk": 0}, "between 0 and 1"),
    ],
)
def test_combinations_without_a_valid_bound(options, message):
    votes, y = oracles.random_votes(0)
    with pytest.raises(ValueError, match=message):
        Vote("precomputed").fit(votes[:30], y[:30]).certify(votes[30:], y[30:], **options)


@pytest.mark.parametrize(
    "options", [{"max_risk": 0.1}, {"loss": "balanced"}, {"method": "gaussian"}]
)
def test_multiclass_options_on_multilabel_data(options):
    votes, Y = oracles.random_label_votes(0)
    with pytest.raises(ValueError, match=r"'hamming'|'cover'"):
        MinCqMultiLabelClassifier("precomputed").fit(votes, Y).certify(votes, Y, **options)


@pytest.mark.parametrize("voting", ["hard", "soft"])
def test_the_coverage_display_marks_the_certified_point_on_its_curve(data, voting):
    X, y = data
    model = make_pipeline(StandardScaler(), Vote(pool(), voting=voting)).fit(X[:100], y[:100])
    X, y = X[100:], y[100:]
    display = CoverageDisplay.from_estimator(model, X, y, max_risk=0.6)
    confidence, wrong = model.predict_proba(X).max(axis=1).round(11), model.predict(X) != y
    above = [confidence >= level for level in np.unique(confidence)[::-1]]
    assert_allclose(display.line_.get_xydata(), [(a.mean(), wrong[a].mean()) for a in above])
    assert display.certificate == model[1].certify(model[0].transform(X), y, max_risk=0.6)
    point = display.ax_.lines[-1].get_xydata()[0]
    assert point[0] == display.certificate.coverage > 0
    assert np.isclose(display.line_.get_xydata(), point).all(axis=1).any()
    plt.close("all")


@pytest.mark.parametrize("decision", [None, [[0, 1, 1], [9, 0, 1], [1, 1, 0]]])
def test_predict_confidence_picks_the_certified_rows(decision):
    votes, y = oracles.random_votes(0, 3000)
    vote = Vote("precomputed", calibration="temperature", decision=decision)
    vote.fit(votes[:500], y[:500])
    votes, y = votes[500:], y[500:]
    probabilities, predicted = vote.predict_proba(votes), vote.predict(votes)
    confidence = vote.predict_confidence(votes)
    assert confidence.tolist() == [p[c] for p, c in zip(probabilities, predicted, strict=True)]
    assert (confidence < probabilities.max(axis=1)).any() == (decision is not None)
    wrong = predicted != y
    certificate = vote.certify(votes, y, max_risk=0.8 * wrong.mean())
    accepted = confidence > certificate.threshold
    assert 0 < accepted.mean() == certificate.coverage < 1
    assert wrong[accepted].mean() == certificate.empirical_risk
