"""Learning a cascade from rows without labels. The full vote's decisions are the targets.

One half of the rows gives the order and the stages. The other half chooses how sure a stage must
be, and certifies that choice. The proof is in docs/theory.md.
"""

import time
import warnings
from dataclasses import dataclass, replace

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._bounds.limits import clopper_pearson, flawless_rows_needed
from .._calibration.absences import can_be_down
from .._decision.rule_learner import DecisionSettings, RuleLearner
from .._table.labelled import LabelledTable
from .._table.problems import MULTICLASS
from .._table.table import HeldTable
from .._table.votes import Votes
from .._typing import Array
from .._vote import Vote
from .._warnings import VacuousBoundWarning, warn
from .._weights.learner import WeightLearner
from .._weights.moments import summarise
from .._weights.selection import order_by_value
from .asking import Asker, batches
from .plans import ExactPlan, Plan, Stage, StagedPlan, full_decisions

# The stages learn from at most this many rows. The rest go to the certificate.
_MAX_LEARNING_ROWS = 20_000
# A stage ends each time that the cost has grown by this factor, up to this share of it.
_GROWTH = 1.3
_MOST_SHARE = 0.75
# Below this share, judging a stage takes longer than asking the next live voter.
_LEAST_LIVE_SHARE = 0.05
# A row leaves if its uncertainty is below λ times the share of the cost not yet spent.
_LAMBDAS = np.geomspace(0.001, 2, 60)


@dataclass(frozen=True)
class LearnedCascade:
    plan: Plan
    costs: Array
    cost_share: float  # on the second half
    n_checked: int  # the rows of that half
    disagreement: float | None = None  # on those rows; None if there can be none


def learn_cascade(
    vote: Vote, ask: Asker, costs: Array | None, max_disagreement: float, delta: float
) -> LearnedCascade:
    """Learn the cheapest plan that is certified to keep within `max_disagreement`.

    `vote` has only the voters that it calls. With no `costs`, live ones are timed.
    """
    # 1. Split the rows. The first half is held in memory, so it is at most one batch.
    shuffled = np.random.default_rng(0).permutation(ask.n_rows)
    first = np.sort(batches(vote, shuffled[: min((ask.n_rows + 1) // 2, _MAX_LEARNING_ROWS)])[0])
    second = np.sort(shuffled[len(first) :])
    answers, seconds = _ask_all(vote, ask, first)
    if costs is None:
        costs = seconds / len(first) if ask.is_live else np.ones(len(answers))

    # 2. Order the voters, and learn the stages.
    staged = StagedPlan(np.argsort(costs, kind="stable"), [])
    if max_disagreement > 0:
        heard = HeldTable(answers, MULTICLASS)
        source = LabelledTable.of(heard, full_decisions(vote, answers))
        staged = _learn_stages(source, costs, _LEAST_LIVE_SHARE if ask.is_live else 0)
    exact = None if vote.rule.overruling_setting else ExactPlan(_exact_order(vote.weights, costs))

    # 3. Try both plans on the second half.
    if len(second) == 0:
        return LearnedCascade(exact or replace(staged, stages=[]), costs, 1.0, 0)
    trial = _try_out(vote, ask, second, staged, exact, costs)

    # 4. Walk λ up while the disagreement is certified, and keep the cheaper plan.
    passes = clopper_pearson(trial.n_wrong, len(second), delta) <= max_disagreement
    n_passed = int(np.logical_and.accumulate(passes).sum()) if staged.stages else 0
    last = n_passed - 1
    if exact is not None and (n_passed == 0 or trial.exact_cost <= trial.costs[last]):
        return LearnedCascade(exact, costs, trial.exact_cost / len(second), len(second))
    if n_passed == 0:
        if staged.stages:
            _warn_of_too_few_rows(trial.n_wrong[0], len(second), max_disagreement, delta)
        return LearnedCascade(replace(staged, stages=[]), costs, 1.0, len(second))
    stages = [replace(stage, limit=stage.limit * _LAMBDAS[last]) for stage in staged.stages]
    # The trial ignored outages. They send rows to the full vote, which adds no disagreement.
    coverage = 1 - (_count_gaps(answers) + trial.n_gaps) / ask.n_rows
    return LearnedCascade(
        plan=StagedPlan(staged.order, stages, can_be_down(coverage)),
        costs=costs,
        cost_share=trial.costs[last] / len(second),
        n_checked=len(second),
        disagreement=trial.n_wrong[last] / len(second),
    )


def _ask_all(vote: Vote, ask: Asker, rows: Array) -> tuple[list[Votes], Array]:
    """Collect every voter's answers, and the seconds that each took, (k,)."""
    answers = []
    seconds = np.empty(len(vote.voters))
    for voter_index in range(len(vote.voters)):
        start = time.perf_counter()
        answers.append(ask(voter_index, rows))
        seconds[voter_index] = time.perf_counter() - start
    return answers, seconds


def _count_gaps(answers: list[Votes]) -> Array:
    ones = np.ones(answers[0].n_rows)
    return np.concatenate([len(ones) - answer.presences(ones) for answer in answers])


def _exact_order(weights: Array, costs: Array) -> Array:
    """Order the voters by falling weight ÷ cost, and the free ones by falling weight."""
    return np.lexsort([-weights, costs / weights])


def _spent(costs: Array, order: Array) -> Array:
    """Compute the share of the cost that the first 0, 1, ... voters take, (k + 1,)."""
    return np.r_[0, np.cumsum(costs[order])] / costs.sum()


def _learn_stages(source: LabelledTable, costs: Array, least_share: float) -> StagedPlan:
    """Order the voters, and learn the stages at λ = 1."""
    moments = summarise(source, joint=False, with_errors=False).moments["omega"]
    order = order_by_value(moments, source.n_outputs, costs)
    spent = _spent(costs, order)
    stages = []
    for n_voters in _stage_sizes(spent, least_share):
        prior = np.full(n_voters, 1 / n_voters)
        weight_learner = WeightLearner("omega", None, None, prior, cap=1, solver="auto")
        learner = RuleLearner(weight_learner, None, "classwise", DecisionSettings())
        with warnings.catch_warnings():  # a poor stage lets few rows leave, and does no harm
            warnings.simplefilter("ignore", VacuousBoundWarning)
            warnings.simplefilter("ignore", ConvergenceWarning)
            rule = learner.learn(source.select(order[:n_voters])).rule
        stages.append(Stage(rule, limit=1 - spent[n_voters]))
    return StagedPlan(order, stages)


def _stage_sizes(spent: Array, least_share: float) -> list[int]:
    sizes: list[int] = []
    for n_voters in range(1, len(spent) - 1):
        if spent[n_voters] > _MOST_SHARE:
            break
        has_grown = not sizes or spent[n_voters] >= _GROWTH * spent[sizes[-1]]
        next_is_dear = spent[n_voters + 1] >= _GROWTH * spent[n_voters]
        if (has_grown or next_is_dear) and spent[n_voters + 1] > least_share:
            sizes.append(n_voters)
    return sizes


@dataclass
class _Trial:
    """Sums over rows. A row's cost is its share of the full vote's."""

    n_wrong: Array  # for each λ
    costs: Array  # for each λ
    n_gaps: Array  # for each voter
    exact_cost: float = 0


def _try_out(
    vote: Vote, ask: Asker, rows: Array, staged: StagedPlan, exact: ExactPlan | None, costs: Array
) -> _Trial:
    trial = _Trial(
        np.zeros(len(_LAMBDAS), dtype=int), np.zeros(len(_LAMBDAS)), np.zeros(len(costs))
    )
    for batch in batches(vote, rows):
        answers, _ = _ask_all(vote, ask, batch)
        targets = full_decisions(vote, answers)
        in_order = [answers[j] for j in staged.order.tolist()]
        # For each λ and row. Earlier stages overrule later ones, so they are written last.
        is_wrong = np.zeros((len(_LAMBDAS), len(batch)), dtype=bool)
        n_asked = np.full(is_wrong.shape, len(answers), dtype=np.int32)
        for stage in reversed(staged.stages):
            decisions, uncertainties = stage.judge(vote, in_order)
            leaves = uncertainties < stage.limit * _LAMBDAS[:, None]
            is_wrong = np.where(leaves, decisions != targets, is_wrong)
            n_asked[leaves] = stage.n_voters
        trial.n_gaps += _count_gaps(answers)
        trial.n_wrong += is_wrong.sum(axis=1)
        trial.costs += _spent(costs, staged.order)[n_asked].sum(axis=1)
        if exact is not None:
            outcome = exact.run(vote, _Replay(answers), np.arange(len(batch)))
            trial.exact_cost += float(_spent(costs, exact.order)[outcome.n_asked].sum())
    return trial


class _Replay:
    """An asker that repeats what the voters have said."""

    is_live = False

    def __init__(self, answers: list[Votes]) -> None:
        self.answers = answers
        self.n_rows = answers[0].n_rows

    def __call__(self, voter_index: int, rows: Array) -> Votes:
        return self.answers[voter_index].take(rows)


def _warn_of_too_few_rows(n_wrong: int, n_rows: int, max_disagreement: float, delta: float) -> None:
    n_needed = flawless_rows_needed(1 - max_disagreement, delta)
    advice = f"It needs at least {2 * n_needed:,} rows, and saves more with several times that."
    if n_needed <= n_rows:
        advice = (
            f"Even the most careful cascade differs on {n_wrong:,} of the {n_rows:,} rows that"
            " check it, which is too often to be sure. A few times as many rows often mend that, as"
            " does a larger max_disagreement."
        )
    warn(
        f"No early stop can be certified for max_disagreement={max_disagreement:g}, so every voter"
        f" will be asked. {advice}"
    )
