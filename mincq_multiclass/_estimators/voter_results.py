"""The table `voter_results_`: a row for each voter with a positive prior."""

import numpy as np

from .._decision.rule_learner import Learned
from .._typing import Array
from .._voters.pool import HeldOut, NoVotes, Pool
from .._voters.race import Heat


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
        # A later heat has seen more rows, and replaces the figures of the voters still in it.
        for heat in *held_out.heats, Heat(learned.summarised, learned.summary, len(held_out.folds)):
            _enter(table, heat, learned.program.margin)
    if (
        learned.summary is None
        or len(learned.summarised) < len(listed)
        or pool.targets.is_labelled is not None
    ):
        table["coverage"][listed] = pool.coverage(listed)
    return {title: column[listed] for title, column in table.items()}


def _enter(table: dict[str, Array], heat: Heat, margin: str) -> None:
    indices = heat.voter_indices
    with_weight = np.flatnonzero(table["weight"][indices])
    closest, correlations = heat.summary.moments_for(margin).closest(with_weight)
    names = table["name"][indices[closest]]
    names[closest < 0] = None
    table["risk"][indices] = heat.summary.risks
    table["closest"][indices] = names
    table["correlation"][indices] = correlations
    table["coverage"][indices] = heat.summary.coverage
    table["n_folds"][indices] = heat.n_folds
