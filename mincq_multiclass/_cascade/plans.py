"""How a cascade runs: in which order it asks, and when a row leaves."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._calibration.calibration import Calibration
from .._chunks import row_chunks
from .._decision.rule import DecisionRule
from .._table.problems import MULTICLASS
from .._table.shares import TIE, true_share
from .._table.table import HeldTable, VoteTable
from .._table.votes import Votes
from .._typing import Array
from .._vote import Vote
from .asking import Asker, Outage


class Outcome(NamedTuple):
    decisions: Array  # class codes
    n_asked: Array  # for each row, how many voters it took


@dataclass(frozen=True)
class ExactPlan:
    """Stop when the voters not yet heard cannot change the plain vote's winner."""

    order: Array  # indices of the vote's voters

    def run(self, vote: Vote, ask: Asker, rows: Array) -> Outcome:
        weights = vote.weights[self.order]
        unheard = np.r_[np.cumsum(weights[::-1])[::-1], 0]
        outcome = Outcome(np.empty(len(rows), np.intp), np.full(len(rows), len(weights)))
        still_open = np.arange(len(rows))
        totals = np.zeros((len(rows), len(vote.classes)))
        for n_asked, voter_index in enumerate(self.order.tolist(), start=1):
            answer = ask(voter_index, rows[still_open])
            answer.add_weighted(totals, weights[n_asked - 1 : n_asked])
            heard = unheard[0] - unheard[n_asked]
            if n_asked == len(weights) or heard < unheard[n_asked] - TIE:
                continue  # no lead can be enough yet
            leaders = vote.rule.decide(totals)
            settled = _cannot_be_caught(totals, leaders, unheard[n_asked])
            outcome.decisions[still_open[settled]] = leaders[settled]
            outcome.n_asked[still_open[settled]] = n_asked
            still_open = still_open[~settled]
            totals = totals[~settled]
            if len(still_open) == 0:
                return outcome
        outcome.decisions[still_open] = vote.rule.decide(totals)
        return outcome


def _cannot_be_caught(totals: Array, leaders: Array, unheard: float) -> Array:
    """Mark the rows, (n,), whose leader wins however the `unheard` weight votes.

    An earlier class would win a tie with the leader, and a later one would lose it.
    """
    leads = true_share(totals, leaders)[:, None] - totals
    places = np.arange(totals.shape[1]) - leaders[:, None]
    is_safe = np.where(places < 0, leads > unheard + 2 * TIE, leads >= unheard - TIE / 10)
    return (is_safe | (places == 0)).all(axis=1)


@dataclass(frozen=True)
class Stage:
    """A vote of the first voters, which has learned to foretell the full vote."""

    rule: DecisionRule
    limit: float  # a row leaves here if its uncertainty is below this

    @property
    def n_voters(self) -> int:
        return len(self.rule.weights)

    def judge(self, vote: Vote, answers: list[Votes]) -> tuple[Array, Array]:
        """Return each row's decision, and 1 less the probability of that decision, each (n,)."""
        decisions = []
        uncertainties = []
        for chunk in small_chunks(vote, answers[: self.n_voters]):
            probabilities = self.rule.probabilities(chunk)
            decisions.append(self.rule.decide(probabilities))
            uncertainties.append(1 - true_share(probabilities, decisions[-1]))
        return np.concatenate(decisions), np.concatenate(uncertainties)


@dataclass(frozen=True)
class StagedPlan:
    """Stop at the first stage that is sure enough. With no stage, every voter is asked.

    The stages never saw a voter down, so a row on which one is gets the full vote.
    """

    order: Array
    stages: list[Stage]
    reliable: Array | None = None  # by voter: whether it is down where it is missing

    def run(self, vote: Vote, ask: Asker, rows: Array) -> Outcome:
        outcome = Outcome(np.empty(len(rows), np.intp), np.full(len(rows), len(self.order)))
        still_open = np.arange(len(rows))
        answers: list[Votes] = []
        for stage in self.stages:
            waiting = self.order[len(answers) : stage.n_voters].tolist()
            answers += [ask(voter_index, rows[still_open]) for voter_index in waiting]
            decisions, uncertainties = stage.judge(vote, answers)
            leaves = (uncertainties < stage.limit) & ~self._in_outage(answers)
            outcome.decisions[still_open[leaves]] = decisions[leaves]
            outcome.n_asked[still_open[leaves]] = stage.n_voters
            if leaves.all():
                return outcome
            if leaves.any():
                still_open = still_open[~leaves]
                answers = [answer.take(~leaves) for answer in answers]
        waiting = self.order[len(answers) :].tolist()
        answers += [ask(voter_index, rows[still_open]) for voter_index in waiting]
        in_votes_order = [answers[place] for place in np.argsort(self.order).tolist()]
        outcome.decisions[still_open] = full_decisions(vote, in_votes_order)
        return outcome

    def _in_outage(self, answers: list[Votes]) -> Array:
        """Mark the rows, (n,), on which any of the voters that have been asked is down."""
        in_outage = np.zeros(answers[0].n_rows, bool)
        for voter_index, answer in zip(self.order.tolist(), answers, strict=False):
            is_reliable = self.reliable is not None and self.reliable[voter_index]
            if answer.has_gaps and (is_reliable or isinstance(answer, Outage)):
                in_outage |= answer.cast_weight(np.ones(1))[:, 0] == 0
        return in_outage


Plan = ExactPlan | StagedPlan


def full_decisions(vote: Vote, answers: list[Votes]) -> Array:
    return np.concatenate([vote.rule.decisions(chunk) for chunk in small_chunks(vote, answers)])


def small_chunks(vote: Vote, answers: list[Votes]) -> Iterator[VoteTable]:
    """Yield the answers as tables that fit in the processor's cache."""
    width = len(answers) * len(vote.classes)
    for rows in row_chunks(answers[0].n_rows, width):
        yield HeldTable([answer.take(rows) for answer in answers], MULTICLASS)


def flatten(plan: Plan) -> dict[str, Any]:
    """Convert the plan to plain data, so that saved files hold none of these classes."""
    if isinstance(plan, ExactPlan):
        return {"order": plan.order, "stages": None}
    stages = []
    for stage in plan.stages:
        calibration = stage.rule.calibration and stage.rule.calibration.to_state()
        stages.append(
            {"weights": stage.rule.weights, "calibration": calibration, "limit": stage.limit}
        )
    return {"order": plan.order, "stages": stages, "reliable": plan.reliable}


def restore(flat: dict[str, Any]) -> Plan:
    if flat["stages"] is None:
        return ExactPlan(flat["order"])
    stages = [
        Stage(DecisionRule(s["weights"], Calibration.from_state(s["calibration"])), s["limit"])
        for s in flat["stages"]
    ]
    return StagedPlan(flat["order"], stages, flat["reliable"])
