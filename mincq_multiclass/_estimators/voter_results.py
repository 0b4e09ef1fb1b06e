"""Columns of `voter_results_`, with a row for each voter with a positive prior."""

from functools import partial

import numpy as np

from .._bounds.limits import wilson
from .._decision.rule import DecisionRule
from .._decision.rule_learner import Learned
from .._table.labelled import LabelledTable
from .._table.problems import MULTILABEL
from .._typing import Array
from .._voters.pool import HeldOut, NoVotes, Pool
from .._voters.race import Standing
from .._voters.stored_pool import StoredPool

Results = dict[str, Array]
_DELTA = 0.05


def empty_results(names: list[str]) -> Results:
    """Make the columns that every estimator has, with nothing known."""
    figures = ["weight", "risk", "risk_low", "risk_high", "estimated_risk"]
    return {
        "name": np.array(names, dtype=object),
        **{title: np.full(len(names), np.nan) for title in figures},
        "n_votes": np.zeros(len(names), dtype=int),
        "n_labelled": np.zeros(len(names), dtype=int),
        "closest": np.full(len(names), None),
        "correlation": np.full(len(names), np.nan),
        "coverage": np.zeros(len(names)),
    }


def add_intervals(results: Results) -> None:
    results["risk_low"], results["risk_high"] = wilson(
        results["risk"], results["n_labelled"], _DELTA
    )


def voter_results(
    pool: Pool, listed: Array, held_out: HeldOut | NoVotes, learned: Learned, weighs_classes: bool
) -> Results:
    """Describe the voters at the indices `listed`."""
    n_voters = len(pool.voters)
    results = empty_results([voter.name for voter in pool.voters])
    results["weight"] = np.bincount(learned.kept, learned.solution.weights, n_voters)
    results["n_folds"] = np.zeros(n_voters, dtype=int)
    if isinstance(held_out, HeldOut) and learned.summary is not None:
        # A later standing rests on more rows, and replaces the figures of the voters in it.
        final = Standing(learned.summarised, learned.summary, len(held_out.folds))
        for standing in *held_out.standings, final:
            _enter(results, standing, learned.solution.margin)
        # Folds that test a row again tell nothing new about it.
        results["n_labelled"] = np.minimum(results["n_labelled"], held_out.n_distinct_rows)
    results["n_votes"] = results["n_labelled"].copy()

    if isinstance(pool, StoredPool):
        _enter_stored(results, pool, listed, learned)
    elif learned.summary is None:
        results["coverage"][:] = 1
    row_weights = pool.targets.row_weights()
    if not weighs_classes and np.ptp(row_weights[row_weights > 0]) == 0:
        add_intervals(results)
    return {title: column[listed] for title, column in results.items()}


def _enter(results: Results, standing: Standing, margin: str) -> None:
    indices = standing.voter_indices
    with_weight = np.flatnonzero(results["weight"][indices])
    closest, correlations = standing.summary.moments_for(margin).closest(with_weight)
    names = results["name"][indices[closest]]
    names[closest < 0] = None
    results["risk"][indices] = standing.summary.risks
    results["n_labelled"][indices] = standing.summary.n_judged
    results["closest"][indices] = names
    results["correlation"][indices] = correlations
    results["coverage"][indices] = standing.summary.coverage
    results["n_folds"][indices] = standing.n_folds


def _enter_stored(results: Results, pool: StoredPool, listed: Array, learned: Learned) -> None:
    """Add what the program did not read: the rows with no label, and the rest of a crowd."""
    whole = LabelledTable(pool.votes, pool.targets).without_weightless_rows()
    is_hard = pool.has_hard_votes
    if whole.targets.is_labelled is None and len(learned.summarised) == len(listed):
        results["estimated_risk"] = np.where(is_hard, results["risk"], np.nan)
        return

    results["coverage"] = whole.table.coverage(whole.row_weights())
    n_votes = whole.n_rows * whole.table.coverage(np.ones(whole.n_rows))
    results["n_votes"] = np.ceil(n_votes.round(4)).astype(int)
    if not is_hard:
        return
    called = learned.kept[learned.called]
    rule = learned.rule.select(learned.called)
    sums = whole.total(partial(_error_sums, rule, called), rule.width(whole.table))
    errors, weights, labelled_errors, labelled_weights, n_labelled = sums
    is_unread = np.isnan(results["risk"])
    with np.errstate(invalid="ignore"):
        results["estimated_risk"] = errors / weights
        results["risk"][is_unread] = (labelled_errors / labelled_weights)[is_unread]
    results["n_labelled"][is_unread] = np.ceil(n_labelled.round(4))[is_unread]


def _error_sums(rule: DecisionRule, called: Array, chunk: LabelledTable) -> Array:
    """Add up each voter's chances of error, by the label or else by the vote's probabilities.

    The rows, each of shape (k,), are its errors and the weight of its votes; the same where there
    is a label; and the number of its votes there.
    """
    chunk = chunk.held()
    truth = chunk.problem.indicators(chunk.y, chunk.n_outputs).T
    is_labelled = np.ones(truth.shape, bool)
    if chunk.targets.is_labelled is not None:
        is_labelled &= chunk.targets.is_labelled.reshape(chunk.n_rows, -1)
        truth = np.where(is_labelled, truth, rule.probabilities(chunk.table.select(called)))

    rows, voters, classes, shares = chunk.table.votes().entries
    chances = truth[rows, classes].astype(float)
    errors = shares * (1 - chances)
    parts = shares  # of the voter's one vote on the row
    if chunk.problem is MULTILABEL:
        errors = (errors + (1 - shares) * chances) / chunk.n_outputs
        parts = np.full(len(rows), 1 / chunk.n_outputs)
    weight = chunk.row_weights()[rows]
    has_label = is_labelled[rows, classes]
    terms = (
        errors * weight,
        parts * weight,
        errors * weight * has_label,
        parts * weight * has_label,
        parts * has_label,
    )
    return np.array([np.bincount(voters, term, chunk.n_voters) for term in terms])
