"""The table `voter_results_`: a row for each voter with a positive prior."""

import numpy as np

from .._decision.rule_learner import Learned
from .._typing import Array
from .._voters.pool import HeldOut, NoVotes, Pool
from .._voters.race import Standing


def voter_results(
    pool: Pool, listed: Array, held_out: HeldOut | NoVotes, learned: Learned
) -> dict[str, Array]:
    """`listed` are the indices of the table's voters."""
    n_voters = len(pool.voters)
    table = {
        "name": np.array([voter.name for voter in pool.voters], dtype=object),
        "weight": np.bincount(learned.kept, learned.program.weights, n_voters),
        "risk": np.full(n_voters, np.nan),
        "closest": np.full(n_voters, None),
        "correlation": np.full(n_voters, np.nan),
        "coverage": np.zeros(n_voters),
        "n_folds": np.zeros(n_voters, dtype=int),
    }
    if isinstance(held_out, HeldOut) and learned.summary is not None:
        # A later standing rests on more rows, and replaces the figures of the voters in it.
        final = Standing(learned.entrants, learned.summary, len(held_out.folds))
        for standing in *held_out.standings, final:
            _enter(table, standing, learned.program.margin)
    else:
        table["coverage"][listed] = pool.coverage(listed)
    return {title: column[listed] for title, column in table.items()}


def _enter(table: dict[str, Array], standing: Standing, margin: str) -> None:
    indices = standing.voter_indices
    with_weight = np.flatnonzero(table["weight"][indices])
    closest, correlations = standing.summary.moments_for(margin).closest(with_weight)
    names = table["name"][indices[closest]]
    names[closest < 0] = None
    table["risk"][indices] = standing.summary.risks
    table["closest"][indices] = names
    table["correlation"][indices] = correlations
    table["coverage"][indices] = standing.summary.coverage
    table["n_folds"][indices] = standing.n_folds
