"""Seeded tables of free-text answers, and a slow, literal reading of the theory page."""

import math

import cvxpy as cp
import numpy as np
import pandas as pd
from scipy.optimize import minimize

SKILLS = (0.8, 0.6, 0.55, 0.5, 0.3)


def questions(seed, n_rows, skills=SKILLS, gaps=0.1):
    """Each row has its own truth, its own difficulty, and its own few wrong answers."""
    rng = np.random.default_rng(seed)
    shape = n_rows, len(skills)
    ids = rng.integers(10**12, size=n_rows)
    right = rng.random(shape) < np.array(skills) * rng.uniform(0.4, 1.4, (n_rows, 1))
    choices = np.where(right, 0, rng.integers(1, 4, shape))
    cells = np.array(
        [[f"answer {i}/{c}" for c in row] for i, row in zip(ids, choices, strict=True)], object
    )
    cells[rng.random(shape) < gaps] = None
    X = pd.DataFrame(cells, columns=[f"model {j}" for j in range(len(skills))], dtype=object)
    return X, [f"answer {i}/0" for i in ids]


def teams(row):
    """Each distinct answer's voters."""
    return {a: [j for j, b in enumerate(row) if a == b] for a in row if a is not None}


def margins(X, truths, omega):
    rows = zip(X.to_numpy().tolist(), truths, strict=True)
    return np.array(
        [
            [0 if answer is None else (answer in truth) - 1 / omega for answer in row]
            for row, truth in rows
            if set(row) & set(truth)
        ]
    )


def cvxpy_weights(z):
    """The weights under the automatic α, and the least C-bound."""
    n, k = z.shape

    def solve(alpha):
        w = cp.Variable(k, nonneg=True)
        penalty = alpha * np.mean(z**2) * k * cp.sum_squares(w - cp.sum(w) / k)
        cp.Problem(cp.Minimize(cp.sum_squares(1 - z @ w) / n + penalty)).solve("CLARABEL")
        margin = z @ w.value
        return w.value / w.value.sum(), 1 - margin.mean() ** 2 / np.mean(margin**2)

    best, least = solve(0)
    solutions = (solve(0.002 / 2**i) for i in range(11))
    return next((weights for weights, bound in solutions if bound <= least + 0.02), best), least


def slow_model(X, truths, weights, distrust=0):
    """Return a function from a row to the probability of each of its answers."""
    rows = X.to_numpy().tolist()
    k = len(weights)
    m = np.mean([sum(answer is not None for answer in row) for row in rows])

    def ell(p):
        return math.log(1 + 20 * p) / math.log(21)

    def features(team):
        V, N = sum(weights[j] for j in team), len(team)
        return [1, V * k / m, ell(V), N / m, ell(N / k), *(j in team for j in range(k))]

    def chances(table, theta):
        odds = np.exp(table @ theta)
        return odds / (1 + odds.sum())

    def table_of(row):
        return np.array([features(team) for team in teams(row).values()]).reshape(-1, 5 + k)

    data = [
        (table_of(row), [answer in truth for answer in teams(row)])
        for row, truth in zip(rows, truths, strict=True)
    ]

    def loss(theta):
        total = 0.01 * theta[:5] @ theta[:5] + max(1, m / 8) ** 2 * theta[5:] @ theta[5:]
        total += distrust * theta[1:3] @ theta[1:3]
        for table, right in data:
            p = chances(table, theta)
            total -= math.log(p[right].sum() if any(right) else 1 - p.sum())
        return total / len(data)

    start = [-2, 1, 1, 1, 1] + [0] * k
    bounds = [(None, None)] + [(0, None)] * (4 + k)
    options = {"ftol": 1e-13, "maxiter": 500}
    theta = minimize(loss, start, method="SLSQP", bounds=bounds, options=options).x
    return lambda row: dict(zip(teams(row), chances(table_of(row), theta), strict=True))
