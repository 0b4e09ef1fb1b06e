"""The table `voter_results_`: a row for each voter with a positive prior."""

import numpy as np

from .._learning.rule_learner import Learned
from .._typing import Array
from .._voters.pool import Pool


def voter_results(pool: Pool, listed: Array, learned: Learned) -> dict[str, Array]:
    """`listed` are the indices of the table's voters."""
    voters = pool.voters
    coverage = np.ones(len(voters))
    names = np.array([voter.name for voter in voters], dtype=object)
    weights = np.zeros(len(voters))
    weights[learned.kept] = learned.program.weights
    risks = np.full(len(voters), np.nan)
    closest = np.full(len(voters), None)
    correlations = np.full(len(voters), np.nan)
    if summary := learned.summary:
        entrants = learned.entrants
        coverage[entrants] = summary.coverage
        risks[entrants] = summary.risks
        moments = summary.moments_for(learned.program.margin)
        nearest, correlations[entrants] = moments.closest(np.flatnonzero(weights[entrants]))
        closest[entrants[nearest >= 0]] = names[entrants[nearest[nearest >= 0]]]
    unread = np.setdiff1d(listed, learned.entrants) if summary else listed
    coverage[unread] = pool.coverage(unread)
    columns = {
        "name": names,
        "weight": weights,
        "risk": risks,
        "closest": closest,
        "correlation": correlations,
        "coverage": coverage,
    }
    return {title: column[listed] for title, column in columns.items()}
