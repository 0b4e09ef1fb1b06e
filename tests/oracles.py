"""The papers' definitions read literally, with loops. Nothing here uses the package."""

import itertools
import warnings

import cvxpy as cp
import numpy as np
from scipy.special import softmax

TIE = 1e-12


def random_votes(seed, n=60, k=4, q=3, soft=False, skill=None):
    """Votes of k voters, each of which copies the truth with its own probability."""
    rng = np.random.default_rng(seed)
    skill = rng.uniform(0.1, 0.8, k) if skill is None else np.asarray(skill)
    y = rng.integers(q, size=n)
    codes = np.where(rng.random((n, k)) < skill, y[:, None], rng.integers(q, size=(n, k)))
    if not soft:
        return codes, y
    sure = rng.random((n, k, 1)) ** 0.3
    return sure * np.eye(q)[codes] + (1 - sure) * rng.dirichlet(np.ones(q), (n, k)), y


def random_label_votes(seed, n=60, k=4, n_labels=3, soft=False, flips=None):
    rng = np.random.default_rng(seed)
    flips = rng.uniform(0.02, 0.4, k) if flips is None else np.asarray(flips)
    Y = rng.integers(2, size=(n, n_labels))
    votes = Y[:, None] ^ (rng.random((n, k, n_labels)) < flips[:, None])
    return (np.abs(votes - 0.5 * rng.random(votes.shape) ** 3) if soft else votes), Y


def as_shares(votes, q):
    return np.eye(q)[votes] if np.ndim(votes) == 2 else np.asarray(votes)


def weighted_vote(shares, rho):
    return sum(weight * shares[:, j] for j, weight in enumerate(rho))


def cbound(z, weight=None):
    mean = np.average(z, weights=weight)
    return 1 - mean**2 / np.average(np.square(z), weights=weight) if mean > TIE else 1.0


def loss(z, weight=None):
    return np.average(np.asarray(z) <= TIE, weights=weight)


def own_share(V, y):
    return np.array([v[c] if 0 <= c < len(v) else 0.0 for v, c in zip(V, y, strict=True)])


def margins(V, y):
    rival = [max(s for c, s in enumerate(v) if c != truth) for v, truth in zip(V, y, strict=True)]
    return own_share(V, y) - rival


def multiclass_bounds(V, y, omega=2, weight=None):
    own = own_share(V, y)
    figures = {
        "risk": loss(margins(V, y), weight),
        "margin_bound": cbound(margins(V, y), weight),
        "strength_bound": sum(cbound(own - V[:, c], weight) for c in range(V.shape[1])) - 1,
        "omega_bound": cbound(own - 1 / omega, weight),
        "omega": omega,
        "omega_loss": loss(own - 1 / omega, weight),
    }
    at_2 = cbound(own - 0.5, weight)
    return figures | {"best": min(figures["margin_bound"], figures["strength_bound"], at_2)}


def definition_5(V, Y):
    """The multi-label margin, by listing all 2^L label sets."""
    sets = np.array(list(itertools.product([0, 1], repeat=Y.shape[1])))
    return np.array(
        [
            (v - 0.5) @ (y - 0.5) - max((v - 0.5) @ (c - 0.5) for c in sets if (c != y).any())
            for v, y in zip(V, Y, strict=True)
        ]
    )


def definition_6(V, Y, i=0):
    """The first line of Definition 6."""
    halfway = Y.astype(float)
    halfway[:, i] = 0.5
    return (((V - 0.5) - (halfway - 0.5)) * (Y - 0.5)).sum(axis=1)


def multilabel_bounds(V, Y, omega=2, weight=None):
    joint = definition_6(V, Y) + (0.5 - 1 / omega) / 2
    pairs = (0.5 - np.abs(V - Y)).ravel()
    pair_weight = None if weight is None else np.repeat(weight, Y.shape[1])
    margin = definition_5(V, Y)
    return {
        "risk": loss(margin, weight),
        "margin_bound": cbound(margin, weight),
        "omega_bound": cbound(joint, weight),
        "omega": omega,
        "omega_loss": loss(joint, weight),
        "best": min(cbound(margin, weight), cbound(definition_6(V, Y), weight)),
        "hamming_risk": loss(pairs, pair_weight),
        "hamming_bound": cbound(pairs, pair_weight),
    }


def voter_margins(votes, y, q, omega):
    shares = as_shares(votes, q)
    return np.column_stack([own_share(shares[:, j], y) for j in range(shares.shape[1])]) - 1 / omega


def simplex_grid(k, steps):
    points = [p for p in itertools.product(range(steps + 1), repeat=k - 1) if sum(p) <= steps]
    return np.array([(*p, steps - sum(p)) for p in points]) / steps


def direct_program(z, mass, alpha, prior=None, cap=None, hinge=False):
    """Minimise Σ mass·(1 − z·w)² + α s wᵀRw in cvxpy, from the raw margins z."""
    k = z.shape[1]
    prior = np.full(k, 1 / k) if prior is None else np.asarray(prior) / np.sum(prior)
    s = prior @ np.average(z**2, axis=0, weights=mass)
    w = cp.Variable(k, nonneg=True)
    slack = cp.Variable(len(z))
    constraints = [slack >= 1 - z @ w if hinge else slack == 1 - z @ w]
    chi2 = cp.sum_squares(cp.multiply(prior**-0.5, w - cp.sum(w) * prior))
    problem = cp.Problem(
        cp.Minimize(cp.sum_squares(cp.multiply(mass**0.5, slack)) + alpha * s * chi2),
        constraints + ([] if cap is None else [w <= cap * cp.sum(w)]),
    )
    problem.solve(solver="CLARABEL", tol_gap_abs=1e-10, tol_gap_rel=1e-10)
    return w.value / w.value.sum(), problem.value


def direct_strength_program(votes, y, q, alpha, prior=None, cap=None, weight=None):
    shares, own = as_shares(votes, q), voter_margins(votes, y, q, np.inf)
    weight = np.ones(len(y)) if weight is None else weight
    pairs = [(i, c) for i in range(len(y)) for c in range(q) if c != y[i]]
    z = np.array([own[i] - shares[i, :, c] for i, c in pairs])
    mass = np.array([weight[i] for i, _ in pairs]) / weight.sum()
    return direct_program(z, mass, alpha, prior, cap, hinge=True)


def log(p, scale=1000):
    return np.log(1 + scale * p) / np.log(1 + scale)


def confusion_evidence(shares, present, y, weight, left_out):
    """Σ_j ln P_j(v_j | c) for each row and class, with `left_out` of the row not counted."""
    n, k, q = shares.shape
    evidence = np.zeros((n, q))
    for i, j, c in itertools.product(range(n), range(k), range(q)):
        if present[i, j]:
            counted = weight - left_out * (np.arange(n) == i)
            counts = (counted * present[:, j] * (y == c)) @ shares[:, j]
            a = shares[i, j].argmax()
            evidence[i, c] += np.log((counts[a] + 1 / q + (a == c)) / (counts.sum() + 2))
    return evidence


def consensus_features(shares, weight):
    """ln(z + 0.05) and the evidence of hard votes, (n, k, Q), with zeros for a gap.

    The votes may be on several labels, (labels, n, k, 2), which share the voters' weights.
    """
    v = shares.reshape(-1, *shares.shape[-3:])
    n_labels, _, _, q = v.shape
    cast = v.sum(axis=3)
    counted = weight * cast.any(axis=2)
    n_votes = np.einsum("i,lij->j", weight, cast)
    z = v.sum(axis=2) / np.maximum(cast.sum(axis=2, keepdims=True), 1)

    def distances():
        return np.einsum("i,lij,lijc->j", weight, cast, np.square(v - z[:, :, None]))

    e = 4 * (1 - 1 / q) * max(distances().sum() / n_votes.sum(), 0.001)
    for _ in range(30):
        w = q * (15 * n_labels + n_votes) / (15 * n_labels * e + distances())
        mean = np.einsum("li,lic->lc", counted, z) / counted.sum(axis=1, keepdims=True)
        z = (mean[:, None] + w @ v) / (1 + cast @ w)[..., None]

    soft_labels = softmax((6 + np.log(q)) * z, axis=2) * counted[..., None]
    counts = np.einsum("lija,lic->jac", v, soft_labels) + np.eye(q) + 1 / q
    log_chances = np.log(counts / counts.sum(axis=1, keepdims=True))
    totals = soft_labels.sum(axis=1, keepdims=True) + 1
    evidence = np.log(totals / totals.sum(axis=2, keepdims=True))
    evidence = evidence + np.einsum("lija,jac->lic", v, log_chances)
    mean_votes = max(n_votes.sum() / weight.sum() / n_labels, 1)
    return [x.reshape(*shares.shape[:-2], q) for x in (np.log(z + 0.05), evidence / mean_votes)]


def label_consensus_features(shares, weight):
    """The same for votes on labels, as the difference between "present" and "absent"."""
    by_label = np.stack([1 - shares, shares], axis=3).transpose(2, 0, 1, 3)
    return [(x[..., 1] - x[..., 0]).T for x in consensus_features(by_label, weight)]


def calibrated(shares, y, rho, classwise, weight=None, repeats=False):
    """The probabilities that solve the calibration program, in cvxpy.

    Under classwise, multiclass shares may be NaN, where a voter that often abstains is silent.
    """

    def f(p):
        return (p - 0.5, (log(p) - log(1 - p)) / 2) if y.ndim == 2 else (p, log(p))

    n, k, q = shares.shape
    weight = np.ones(n) if weight is None else weight / (1 if repeats else weight.mean())
    present = ~np.isnan(shares[:, :, 0])
    cast, m = np.nan_to_num(shares), np.average(present.sum(axis=1), weights=weight)
    is_jury = classwise and y.ndim == 1
    hard = np.isin(cast, [0, 1]).all(axis=(0, 2))
    V = linear = weighted_vote(cast, rho)
    if is_jury:
        usual = (np.bincount(y, weight, q) + 1) / (weight.sum() + q)
        V = weighted_vote(np.where(present[..., None], cast, usual), rho)
        linear = usual + (V - usual) / np.average(present @ rho, weights=weight)
        shares = np.where(present[..., None] | hard[:, None], cast, usual)
    deep = (log(V, 1e12) - log(1 - V.clip(0, 1), 1e12)) / 2 if y.ndim == 2 else log(V, 1e12)
    in_fit = later = [linear - 0.5 if y.ndim == 2 else linear, f(V)[1], deep]
    if is_jury and hard.all():
        count = (cast.sum(axis=1) - np.outer(present.sum(axis=1), usual)) / m
        in_fit, later = (
            [*later[:2], count, confusion_evidence(cast, present, y, weight, left_out) / m]
            for left_out in (1 if repeats else weight, 0)
        )
    ridge, centre = 0.01, np.zeros(len(in_fit))
    if classwise and hard.all():
        agreed = (consensus_features if is_jury else label_consensus_features)(cast, weight)
        in_fit, later = [*in_fit, *agreed], [*later, *agreed]
        ridge, centre = 0.3, np.r_[centre, 0.6, 0.6]
    t = cp.Variable(len(in_fit), nonneg=True)
    rest, penalty = 0, ridge * cp.sum_squares(t - centre)
    if classwise:
        kappa, ones = max(1, m / 8) ** 2, np.ones((n, 1))
        b, M = cp.Variable((1, q)), cp.Variable((q, q))
        rest += ones @ b + linear @ M
        penalty += cp.sum_squares(b) + cp.sum_squares(M)
        for j in range(k):
            for feature in f(shares[:, j]):
                a, A = cp.Variable(nonneg=True), cp.Variable((1, q))
                rest += cp.multiply(ones @ (a + A), feature)
                penalty += kappa * (cp.square(a) + 2 * cp.sum_squares(A))
    scores, later_scores = (rest + sum(t[i] * x for i, x in enumerate(g)) for g in (in_fit, later))
    if y.ndim == 2:
        losses = cp.sum(cp.logistic(scores) - cp.multiply(scores, y), axis=1)
    else:
        losses = cp.log_sum_exp(scores, axis=1) - cp.sum(cp.multiply(scores, np.eye(q)[y]), axis=1)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Solution may be inaccurate")  # the comparison will tell
        cp.Problem(cp.Minimize(weight @ losses + penalty)).solve(solver="CLARABEL")
    odds = np.exp(later_scores.value)
    return odds / (1 + odds if y.ndim == 2 else odds.sum(axis=1, keepdims=True))


def threshold_above(p, scores):
    """The score p plus its allowance for rounding, as docs/theory.md defines it."""
    if p == -np.inf:
        return p
    a = min(p / 1e5, (1 - p) / 100) + p / 1e14
    w = max(a, min(p, 1 - p) / 1e3)
    near = [s for s in scores if p - w <= s <= p + a]
    below = [s for s in scores if p - 2 * w - a <= s < p - w]
    is_tied = any(near.count(s) >= 3 for s in near) or len(near) >= max(6, 2 * len(below) + 1)
    return p + (w if is_tied else a)
