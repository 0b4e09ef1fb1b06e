"""All that `fit` learns from the votes: which voters, their weights, probabilities, thresholds."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .._theory.sources import VoteSource
from .._typing import Array
from .._warnings import warn
from .calibration_program import calibrate
from .learner import LearnedWeights, WeightLearner, check_pool_size
from .moments import Summary, summarise
from .rule import DecisionRule
from .thresholds import f1_thresholds


class Learned(NamedTuple):
    kept: Array  # the voters of the pool that stay in the model
    weights: LearnedWeights  # of those
    rule: DecisionRule  # for those of them that it calls
    summary: Summary | None  # of the voters with a positive prior, if their votes were read


@dataclass(frozen=True)
class RuleLearner:
    """Checked settings."""

    weights: WeightLearner
    max_voters: int | None
    calibration: str | None
    class_weights: Array | None = None
    thresholds: Array | None = None  # multi-label: those given, or else 0.5
    f1: str | None = None  # the rule that replaces them, if any
    min_labels: int = 0
    balanced: bool = False  # whether the class weights come from the rows that voted

    def __post_init__(self) -> None:
        if self.max_voters is not None:
            self.weights.check_cap(self.max_voters)
        if self.needs_rows:
            check_pool_size(len(self.weights.voters))

    @property
    def selects(self) -> bool:
        return self.max_voters is not None and self.max_voters < len(self.weights.voters)

    @property
    def needs_votes(self) -> bool:
        """Whether whole votes are needed, and not only their moments."""
        return self.weights.needs_votes or bool(self.calibration or self.f1)

    @property
    def needs_rows(self) -> bool:
        """Whether anything at all is learned from the rows."""
        return self.needs_votes or self.selects or not self.weights.keeps_prior

    def learn(self, source: VoteSource) -> Learned:
        """Learn from the votes of the voters with a positive prior."""
        if self.balanced:
            totals = np.bincount(source.y, source.weight, source.n_outputs)
            weights = 1 / np.where(totals > 0, totals, totals.max())
            return replace(self, class_weights=weights, balanced=False).learn(source)
        if self.needs_votes:
            source = source.in_memory()
        weighted = self._with_class_weights(source)
        summary = summarise(weighted, joint=self.weights.margin == "joint", with_errors=True)
        moments = summary.moments
        kept = np.arange(len(self.weights.prior))
        if self.selects:
            assert self.max_voters is not None
            chosen = self.weights.choose(moments, source.n_outputs, self.max_voters)
            moments = {name: whole.select(chosen) for name, whole in moments.items()}
            source = source.select(chosen)
            weighted = weighted.select(chosen)
            kept = self.weights.voters[chosen]
        learner = self.weights.among(kept) if self.selects else self.weights
        learned = learner.learn(weighted, moments)
        return Learned(kept, learned, self._rule(source, learned.weights[learner.voters]), summary)

    def without_votes(self, reason: str | None) -> Learned:
        """Keep the prior. `reason` says why there are no votes, if any were wanted."""
        learner = self.weights
        kept = np.arange(len(self.weights.prior))
        lost = ["Keeping the prior weights"]
        if self.selects:
            kept = np.sort(np.argsort(-learner.prior, kind="stable")[: self.max_voters])
            learner = learner.among(kept)
            lost.append(f"of the {self.max_voters} voters with the largest prior")
        lost += ["with the vote uncalibrated"] * bool(self.calibration)
        lost += ["with thresholds of 0.5"] * bool(self.f1)
        learned = learner.keep_prior(reason) if reason else learner.keep_prior()
        if reason:
            warn(f"{', '.join(lost)}: {reason}.")
        rule = self._plain_rule(learned.weights[learned.weights > 0])
        return Learned(kept, learned, rule, None)

    def _with_class_weights(self, source: VoteSource) -> VoteSource:
        if self.class_weights is None:
            return source
        weight = self.class_weights[source.y] * (1 if source.weight is None else source.weight)
        if not weight.any():
            raise ValueError("class_weight is zero for the class of every row that has weight.")
        return source.reweighted(weight / weight.max())

    def _plain_rule(self, weights: Array) -> DecisionRule:
        return DecisionRule(weights, thresholds=self.thresholds, min_labels=self.min_labels)

    def _rule(self, source: VoteSource, weights: Array) -> DecisionRule:
        if self.calibration != "classwise":
            source = source.select(np.flatnonzero(weights))
            weights = weights[weights > 0]
        rule = self._plain_rule(weights)
        if self.calibration:
            calibration = calibrate(source, weights, self.calibration == "classwise")
            rule = rule._replace(calibration=calibration, class_weights=self.class_weights)
        if self.f1 is None:
            return rule
        probabilities = source.gather(rule.probabilities, rule.width(source.n_outputs))
        thresholds = f1_thresholds(probabilities, source.y, source.weight, self.f1, rule.classwise)
        return rule._replace(thresholds=thresholds)
