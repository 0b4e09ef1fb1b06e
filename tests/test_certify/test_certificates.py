"""`certify` against its formulas, and against a known true risk."""

import math
import pickle

import numpy as np
import oracles
import pandas as pd
import pytest
from scipy import sparse
from scipy.optimize import brentq
from scipy.stats import binom, binomtest, entropy
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from voters import frozen, lookups, pool

from mincq_multiclass import MinCqMulticlassClassifier as Vote
from mincq_multiclass import MinCqMultiLabelClassifier

METHODS = ["holdout", "cover", "tandem", "cbound"]


def fit(votes, y, rows=slice(None), q=3, **options):
    multilabel = y.ndim == 2
    voters, X = lookups(votes, y.shape[1] if multilabel else q, multilabel)
    voting = "soft" if votes.dtype.kind == "f" else "hard"
    kind = MinCqMultiLabelClassifier if multilabel else Vote
    y = y[rows]
    if multilabel:  # a voter that names its labels is believed, even if it is mostly wrong
        y = pd.DataFrame(y).add_prefix("label ")
        for _, voter in voters:
            voter.label_names_in_ = y.columns
    return kind(voters, cv="prefit", voting=voting, **options).fit(X[rows], y), X


def kl_limit(p, budget, end):
    """The q between p and `end` (0 or 1) at which kl(p‖q) reaches the budget."""

    def excess(q):
        return entropy([p, 1 - p], [q, 1 - q]) - budget

    near_end = abs(end - 1e-15)
    return end if excess(near_end) < 0 else brentq(excess, p, near_end, xtol=1e-14)


def cover(votes, y, rho, prior, delta, loss=None, subsets=1):
    shares = votes if y.ndim == 2 else oracles.as_shares(votes, 3)
    shares, rho = shares[:, prior > 0], rho[prior > 0]
    k, n, bounds = len(rho), len(y), []
    for N in (2**power for power in range(2, 17)):
        counts = [math.floor(N * weight) for weight in rho]
        for j in sorted(range(k), key=lambda j: counts[j] - N * rho[j])[: N - sum(counts)]:
            counts[j] += 1
        V = oracles.weighted_vote(shares, np.array(counts) / N)
        if y.ndim == 1:
            margins = oracles.margins(V, y)
        else:
            margins = 2 * (2 * y - 1) * (V - 0.5)
            margins = margins.min(axis=1) if loss == "subset" else margins
        budget = (math.log(subsets * math.comb(N + k - 1, k - 1)) + math.log(15 / delta)) / n
        bounds.append(kl_limit(np.mean(margins <= k / (2 * N) + 2e-12), budget, 1))
    return min(bounds)


@pytest.mark.parametrize("n", [1, 7, 300])
@pytest.mark.parametrize("skill", [0.5, 1, -1])
@pytest.mark.parametrize("delta", [0.05, 1e-6])
def test_holdout_is_the_exact_binomial_limit(n, skill, delta):
    votes, y = oracles.random_votes(0, 330, 3, skill=[abs(skill)] * 3)
    vote, X = fit(votes, y, slice(300, None))
    y = (y + 1) % 3 if skill < 0 else y
    shares = oracles.weighted_vote(oracles.as_shares(votes[:n], 3), vote.weights_)
    errors = int((oracles.margins(shares, y[:n]) <= oracles.TIE).sum())
    if skill != 0.5:
        assert errors == (0 if skill == 1 else n)
    elif n == 300:
        assert 50 < errors < 120
    certificate = vote.certify(X[:n], y[:n], delta=delta, assume_fresh=skill == 1)
    exact = binomtest(errors, n, alternative="less").proportion_ci(1 - delta, "exact").high
    assert certificate.risk_bound == pytest.approx(exact, abs=1e-9)
    assert (certificate.empirical_risk, certificate.n_samples) == (errors / n, n)
    for method in METHODS[1:]:
        other = vote.certify(X[:n], y[:n], method=method, delta=delta, assume_fresh=skill == 1)
        assert certificate.risk_bound <= other.risk_bound <= 1


def test_multilabel_holdout():
    votes, Y = oracles.random_label_votes(0, 330)
    vote, X = fit(votes, Y, slice(300, None))
    bounds = oracles.multilabel_bounds(vote.predict_proba(X[:300]), Y[:300])
    hamming = vote.certify(X[:300], Y[:300], method="holdout")
    assert hamming.empirical_risk == pytest.approx(bounds["hamming_risk"])
    assert hamming.risk_bound == pytest.approx(
        kl_limit(bounds["hamming_risk"], np.log(20) / 300, 1)
    )
    exact = binomtest(round(300 * bounds["risk"]), 300, alternative="less").proportion_ci().high
    subset = vote.certify(X[:300], Y[:300], method="holdout", loss="subset")
    assert subset.risk_bound == pytest.approx(exact)


@pytest.mark.parametrize("soft", [False, True])
@pytest.mark.parametrize("loss", [None, "hamming", "subset"])
@pytest.mark.parametrize("case", ["pruned", "ties"])
def test_cover_equals_its_formula(soft, loss, case):
    if loss:
        flips = np.array([0.05, 0.1, 0.1, 0.7, 0.2])
        votes, y = oracles.random_label_votes(0, 400, 5, soft=soft, flips=flips)
    else:
        votes, y = oracles.random_votes(0, 400, 5, soft=soft, skill=[0.8, 0.7, 0.7, 0, 0.5])
        wrong = (y + 1) % 3
        votes[:, 3] = np.where(np.arange(400) % 2, wrong, y) if not soft else np.eye(3)[wrong]
        votes[:, 3] = votes[:, 3] if soft else np.where(votes[:, 0] == y, votes[:, 3], votes[:, 0])
    prior = np.array([1, 1, 1, 1, 0]) / 4
    vote, X = fit(votes, y, weights=prior, alpha=0 if case == "pruned" else np.inf)
    if case == "pruned":
        assert vote.weights_[3] == 0
    elif not soft:
        assert vote.cbound_score(X, y).risk > 1 - vote.score(X, y)
    certificate = vote.certify(X, y, method="cover", delta=0.1, **({"loss": loss} if loss else {}))
    assert certificate.method == "cover"
    assert certificate.risk_bound < 0.9
    assert certificate.risk_bound == pytest.approx(cover(votes, y, vote.weights_, prior, 0.1, loss))


def test_certificates_pay_for_the_choice_of_voters():
    votes, y = oracles.random_votes(0, 1000, 12, soft=True, skill=np.linspace(0.9, 0.1, 12))
    vote, X = fit(votes, y, max_voters=3)
    chosen = [int(name[1:]) for name in vote.named_weights_]
    expected = cover(votes[:, chosen], y, vote.weights_, np.ones(3), 0.05, subsets=math.comb(12, 3))
    assert vote.certify(X, y, method="cover").risk_bound == pytest.approx(expected)
    t = np.mean((1 - oracles.own_share(vote.predict_proba(X), y)) ** 2)
    K = vote.weights_ @ np.log(12 * vote.weights_)
    tandem = 4 * kl_limit(t, (2 * K + np.log(2 * 1000**0.5 / 0.05)) / 1000, 1)
    assert vote.certify(X, y, method="tandem").risk_bound == pytest.approx(tandem)


def test_certificates_pay_for_a_voter_that_gave_no_vote():
    votes, y = oracles.random_votes(0, 1000, 3, skill=[0.9, 0.8, 0.7])
    X = np.c_[votes, np.full(1000, np.nan)]
    vote = Vote("precomputed", calibration=None).fit(X, y)
    t = np.mean((1 - oracles.own_share(vote.predict_proba(X), y)) ** 2)
    K = vote.weights_[:3] @ np.log(4 * vote.weights_[:3])
    tandem = 4 * kl_limit(t, (2 * K + np.log(2 * 1000**0.5 / 0.05)) / 1000, 1)
    assert vote.certify(X, y, method="tandem").risk_bound == pytest.approx(tandem)


@pytest.mark.parametrize("soft", [False, True])
@pytest.mark.parametrize("skill", [[0.9, 0.8, 0.7], [0.7] * 12, [0.99], [0.3, 0.3]])
def test_pac_bayes_bounds_equal_their_formulas(soft, skill):
    n, k = 3000, len(skill)
    votes, y = oracles.random_votes(0, n, k, soft=soft, skill=skill)
    prior = np.arange(1.0, k + 1)
    vote, X = fit(votes, y, weights=prior)
    missed = 1 - oracles.own_share(vote.predict_proba(X), y)
    g, t, K = missed.mean(), np.mean(missed**2), entropy(vote.weights_, prior)
    tandem = 4 * kl_limit(t, (2 * K + np.log(2 * n**0.5 / 0.05)) / n, 1)
    assert vote.certify(X, y, method="tandem").risk_bound == pytest.approx(min(tandem, 1))
    confidence = np.log(4 * n**0.5 / 0.05)
    T = kl_limit(t, (2 * K + confidence) / n, 1)
    mu = np.r_[-np.geomspace(1e-6, 1e6, 200_000), np.linspace(0, 0.499, 100_000)]
    limit = np.where(mu >= 0, *(kl_limit(g, (K + confidence) / n, end) for end in (0, 1)))
    cbound = np.min((T - 2 * mu * limit + mu**2) / (0.5 - mu) ** 2)
    assert vote.certify(X, y, method="cbound").risk_bound == pytest.approx(min(cbound, 1), abs=1e-6)


@pytest.fixture(scope="module")
def thousands():
    votes, y = oracles.random_votes(0, 3050, 2000, skill=np.full(2000, 0.8))
    return votes, y, *fit(votes, y, slice(50), alpha=np.inf)


@pytest.mark.parametrize("method", METHODS)
def test_thousands_of_voters(thousands, method):
    votes, y, vote, X = thousands
    certificate = vote.certify(X[50:], y[50:], method=method)
    assert certificate.empirical_risk == 0
    assert 0 < certificate.risk_bound < 0.7
    if method == "cover":
        expected = cover(votes[50:], y[50:], vote.weights_, vote.weights_, 0.05)
        assert certificate.risk_bound == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("pool_kind", ["skilled", "noise", "labels"])
def test_each_method_fails_no_more_often_than_delta(pool_kind):
    """Rows are drawn from a finite population, on which the true risk is known exactly."""
    delta, trials, size = 0.2, 60, 3000
    n, methods = 300, [{"method": method} for method in METHODS]
    if pool_kind == "skilled":
        votes, y = oracles.random_votes(0, size, 4, 2, skill=[0.8, 0.7, 0.7, 0.5])
    elif pool_kind == "noise":
        n, (votes, y) = 25, oracles.random_votes(0, size, 50, 2, skill=np.zeros(50))
    else:
        votes, y = oracles.random_label_votes(0, size)
        methods = [o | {"loss": loss} for o in methods[:2] for loss in ("hamming", "subset")]
    rng = np.random.default_rng(0)
    bounds, truths, plain_failures = [], [], 0
    for _ in range(trials):
        rows, fresh = rng.integers(size, size=(2, n))
        vote, X = fit(votes, y, rows, q=2)
        truth = vote.cbound_score(X, y)
        plain_failures += vote.cbound_score(X[rows], y[rows]).risk < truth.risk
        for options in methods:
            used = fresh if options["method"] == "holdout" else rows
            bounds.append(vote.certify(X[used], y[used], delta=delta, **options).risk_bound)
            truths.append(truth.hamming_risk if options.get("loss") == "hamming" else truth.risk)
    bounds, truths = (np.reshape(values, (trials, -1)) for values in (bounds, truths))
    failures = (bounds < truths).sum(axis=0)
    exact = np.array([options["method"] == "holdout" for options in methods])
    # Holdout is nearly exact, so its count is a binomial draw with a mean just under δ·trials.
    assert (failures[exact] <= binom.ppf(0.99, trials, delta)).all()
    assert (failures[~exact] <= delta * trials).all()
    if pool_kind == "noise":
        assert plain_failures > 0.9 * trials
    else:
        assert bounds.max() < 0.9


def test_holdout_fails_with_probability_at_most_delta_at_every_true_risk():
    n = 40
    vote, X = fit(
        np.zeros((n + 2, 1), int), np.r_[np.zeros(n + 1, int), 1], slice(n, None), q=2, alpha=np.inf
    )
    bounds = np.array(
        [vote.certify(X[:n], np.arange(n) < e, method="holdout").risk_bound for e in range(n + 1)]
    )
    chances = [
        binom.pmf(range(n + 1), n, risk) @ (bounds < risk) for risk in np.linspace(0, 1, 999)
    ]
    assert 0.045 < max(chances) <= 0.05


def test_prints_one_true_sentence(data, label_data):
    X, y = data
    certificate = Vote(pool()).fit(X[:120], y[:120]).certify(X[120:], y[120:], delta=0.025)
    percent = math.ceil(certificate.risk_bound * 1e4) / 100
    assert str(certificate) == (
        f"With 97.5% confidence, the true error rate is at most {percent:g}%"
        " (holdout bound, from 120 rows)."
    )
    X, Y = label_data
    vote = MinCqMultiLabelClassifier(pool()[1:]).fit(X[:100], Y[:100])
    assert "95% confidence, the true Hamming risk" in str(vote.certify(X[100:], Y[100:]))
    assert "true subset risk" in str(vote.certify(X[100:], Y[100:], loss="subset"))
    assert "With 99.9" in str(vote.certify(X[100:], Y[100:], delta=1e-30))
    for options in {"method": "tandem"}, {"loss": "f1"}:
        with pytest.raises(ValueError, match=f"{next(iter(options))} must be"):
            vote.certify(X[100:], Y[100:], **options)


@pytest.mark.parametrize("method", METHODS)
def test_the_voters_training_rows_are_refused_in_any_container(data, method):
    X, y = data
    vote = pickle.loads(pickle.dumps(Vote(pool()).fit(X, y)))
    copies = np.asfortranarray, np.ndarray.tolist, pd.DataFrame, sparse.coo_matrix, np.float32
    for copy in copies:
        with pytest.raises(ValueError, match="they are the rows of fit"):
            vote.certify(copy(X), y.tolist(), method=method)
    with pytest.raises(ValueError, match="y is that of fit"):
        vote.certify(X + 0.1, y, method=method)


def test_training_text_is_refused():
    texts, y = [f"{word} day" for word in ("good", "bad")] * 10, [0, 1] * 10
    vote = Vote([("nb", make_pipeline(CountVectorizer(), MultinomialNB()))]).fit(texts, y)
    with pytest.raises(ValueError, match="they are the rows of fit"):
        vote.certify(pd.Series(texts), y)
    assert vote.certify([text + "s" for text in texts], y).empirical_risk == 0


def test_bad_requests(data):
    X, y = data
    vote = Vote(frozen(pool(), X[:120], y[:120]))
    with pytest.raises(NotFittedError):
        vote.certify(X, y)
    vote.fit(X[120:], y[120:])
    with pytest.raises(ValueError, match=r"rows of fit.*method='cover'"):
        vote.certify(X[120:], y[120:], method="holdout")
    for delta in 0, 1, -0.1, 95, np.nan, "0.05", None, True:
        with pytest.raises(ValueError, match="delta is the probability"):
            vote.certify(X, y, delta=delta)
    with pytest.raises(ValueError, match="method must be"):
        vote.certify(X, y, method="auto")
    with pytest.raises(ValueError, match="inconsistent"):
        vote.certify(X, y[1:])


@pytest.mark.parametrize("max_risk", [None, 0.9])
def test_a_misspelt_label_is_named(max_risk):
    y = np.random.default_rng(0).choice(["bad", "good"], 400)
    table = np.column_stack([y, y])
    vote = Vote("precomputed").fit(table[:100], y[:100])
    misspelt = np.where((y == "bad") & (np.arange(400) % 2 == 0), "bda", y)
    with pytest.warns(UserWarning, match=r"labels \['bda'\], which are not in classes_"):
        certificate = vote.certify(table[100:], misspelt[100:], method="holdout", max_risk=max_risk)
    assert certificate.risk_bound > np.mean(misspelt[100:] == "bda")
