"""All that `fit` learns from the votes: which voters, their weights, probabilities, decisions."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from .._calibration.absences import OwnRows
from .._calibration.program import calibrate
from .._calibration.survey import Survey
from .._table.labelled import LabelledTable
from .._typing import Array
from .._validation import are_counts
from .._warnings import warn
from .._weights.consensus import Consensus, learn_consensus
from .._weights.crowds import crowd_alpha, voters_to_solve_for
from .._weights.learner import LearnedWeights, WeightLearner
from .._weights.moments import Summary, summarise
from .rule import DecisionRule
from .thresholds import f1_thresholds
from .tuning import costs_for_metric


@dataclass(frozen=True)
class DecisionSettings:
    """Checked parameters that only one of the two classifiers has."""

    class_weights: Array | Literal["balanced"] | None = None
    thresholds: Array | None = None  # multi-label: those given, or else 0.5
    f1: str | None = None  # the rule that replaces them, if any
    min_labels: int = 0
    decision: str | Array | None = None  # a metric's name, or a cost matrix
    positive_class: int = 1  # the position of the class whose F1 is the metric


@dataclass(frozen=True)
class Learned:
    """What `fit` learned, and about which voters.

    The *pool* is all that the user listed, and the *entrants* are those that could get weight. The
    *kept* voters stay in the model: the whole pool, unless `max_voters` chose among the entrants.
    `predict` *calls* some of the kept ones.
    """

    entrants: Array  # indices in the pool
    kept: Array  # indices in the pool
    solution: LearnedWeights  # the weights of the kept voters, and the program that gave them
    rule: DecisionRule  # of the kept voters
    prior: Array  # of the kept voters, as it was before any other was dropped
    prior_from_votes: bool = False  # whether a consensus of the rows of `fit` gave it
    # The indices, in the pool, of the voters whose labelled votes were read, and what they showed.
    summarised: Array = field(default_factory=lambda: np.arange(0))
    summary: Summary | None = None

    @property
    def is_entrant(self) -> Array:
        """Mask of the kept voters that could get weight."""
        return np.isin(self.kept, self.entrants)

    @property
    def called(self) -> Array:
        """Places, among the kept voters, of those that `predict` calls."""
        return self.rule.called(self.is_entrant)

    def with_late_voters(self, late_indices: Array) -> "Learned":
        """Let the late voters, which have a positive prior but no vote in `fit`, count later."""
        return replace(self, rule=self.rule.with_late_voters(np.isin(self.kept, late_indices)))


@dataclass(frozen=True)
class RuleLearner:
    """Checked settings for learning the weights, the calibration and the decision, in turn."""

    weight_learner: WeightLearner
    max_voters: int | None  # None unless some voter must go
    calibration: str | None
    settings: DecisionSettings
    has_own_prior: bool = True  # whether the user gave one

    def __post_init__(self) -> None:
        if self.max_voters is not None:
            self.weight_learner.check_cap(self.max_voters)

    @property
    def voter_indices(self) -> Array:
        """Indices of the voters whose votes it learns from."""
        return self.weight_learner.voter_indices

    @property
    def needs_votes(self) -> bool:
        """True if whole votes are needed, and not only their moments."""
        return self.weight_learner.needs_votes or bool(self.calibration or self.settings.f1)

    @property
    def needs_rows(self) -> bool:
        """True if anything at all is learned from the rows."""
        selects = self.max_voters is not None
        return self.needs_votes or selects or not self.weight_learner.keeps_prior

    @property
    def _most_voters(self) -> int:
        """Largest number of voters that the model may have."""
        return self.max_voters or len(self.weight_learner.prior)

    def best_voters(self, summary: Summary, n_outputs: int, count: int) -> Array:
        """Choose the positions of the `count` summarised voters that are best together."""
        return self.weight_learner.choose(summary.moments, n_outputs, count)

    def without_all_but(self, voter_indices: Array) -> "RuleLearner":
        """Make the learner that gives the other voters no weight."""
        return replace(self, weight_learner=self.weight_learner.without_all_but(voter_indices))

    def summarise(self, source: LabelledTable) -> Summary:
        joint = self.weight_learner.margin == "joint"
        weighted = self._with_class_weights(source)
        summary = summarise(weighted, joint=joint, with_errors=True)
        if weighted is source:
            return summary
        return summary._replace(coverage=source.table.coverage(source.row_weights()))

    def learn(self, whole: LabelledTable) -> Learned:
        """Learn from the votes of the voters in `voter_indices`, with or without labels."""
        if self.needs_votes:
            whole = whole.in_memory()

        # 1. Read the votes alone.
        learner = self.weight_learner
        consensus = self._consensus(whole, learner)
        prior_from_votes = consensus is not None and self._wants_prior_from(whole)
        if consensus is not None and prior_from_votes:
            learner = learner.with_prior(consensus.voter_weights)
        prior = learner.prior
        kept = np.arange(len(prior))
        if len(whole.targets.counted_rows()) == 0:
            solution = learner.keep_prior("no row has a label")
            rule = self._learn_rule(whole, learner, solution, consensus)
            return Learned(self.voter_indices, kept, solution, rule, prior, prior_from_votes)

        # 2. Read the labelled votes, and choose the voters.
        to_solve = voters_to_solve_for(whole)
        summarised = learner.voter_indices[to_solve]
        summary = self.summarise(whole.labelled_rows().select(to_solve))
        moments = summary.moments
        coverage = summary.coverage
        if self.max_voters is not None:
            chosen = learner.choose(moments, whole.n_outputs, self.max_voters)
            moments = {name: own.select(chosen) for name, own in moments.items()}
            coverage = coverage[chosen]
            whole = whole.select(to_solve[chosen])
            kept = summarised[chosen]
            consensus = self._consensus(whole, self.weight_learner.subset(kept))
            learner = learner.subset(kept)
            to_solve = np.arange(len(kept))

        # 3. Solve for their weights.
        source = whole.labelled_rows()
        if self.calibration == "classwise" and learner.alpha is None:
            learner = replace(learner, alpha=crowd_alpha(source, coverage))
        solution = learner.learn_some(self._with_class_weights(source), moments, to_solve)

        # 4. Learn the probabilities and the decisions.
        rule = self._learn_rule(whole, learner, solution, consensus)
        learned = Learned(self.voter_indices, kept, solution, rule, prior[kept], prior_from_votes)
        return replace(learned, summarised=summarised, summary=summary)

    def _wants_prior_from(self, whole: LabelledTable) -> bool:
        is_unlabelled = ~whole.targets.has_label()
        return not self.has_own_prior and bool(whole.row_weights()[is_unlabelled].any())

    def _consensus(self, whole: LabelledTable, learner: WeightLearner) -> Consensus | None:
        """Learn the consensus, if the votes are hard and something would use it."""
        if not (self.calibration == "classwise" or self._wants_prior_from(whole)):
            return None
        whole = whole.without_weightless_rows()
        if not whole.table.hard_voters().all():
            return None
        prior = learner.prior[learner.voter_indices]
        return learn_consensus(whole.table, whole.row_weights(), prior)

    def without_votes(self, reason: str | None) -> Learned:
        """Keep the prior. `reason` tells why there are no votes, if any were wanted."""
        learner = self.weight_learner
        kept = np.arange(len(learner.prior))
        outcome = "Keeping the prior weights"
        if self.max_voters is not None:
            kept = np.sort(np.argsort(-learner.prior, kind="stable")[: self.max_voters])
            learner = learner.subset(kept)
            outcome += f", of the {self.max_voters} voters with the largest prior"
        if self.calibration:
            outcome += ", with the vote uncalibrated"
        if self.settings.f1:
            outcome += ", with thresholds of 0.5"
        if isinstance(self.settings.decision, str):
            outcome += ", with the most probable class as the decision"
        solution = learner.keep_prior(reason or "alpha is infinite")
        if reason:
            warn(f"{outcome}: {reason}.")
        rule = self._plain_rule(solution.weights)
        return Learned(self.voter_indices, kept, solution, rule, self.weight_learner.prior[kept])

    def _class_weights(self, source: LabelledTable) -> Array | None:
        if not isinstance(self.settings.class_weights, str):
            return self.settings.class_weights
        totals = np.bincount(source.y, source.weight, source.n_outputs)
        return 1 / np.where(totals > 0, totals, totals.max())

    def _with_class_weights(self, source: LabelledTable) -> LabelledTable:
        class_weights = self._class_weights(source)
        if class_weights is None:
            return source
        weight = class_weights[source.y]
        if source.weight is not None:
            weight *= source.weight
        if not weight.any():
            raise ValueError("class_weight is zero for the class of every row that has weight.")
        return source.with_weight(weight / weight.max())

    def _plain_rule(self, weights: Array) -> DecisionRule:
        settings = self.settings
        costs = None if isinstance(settings.decision, str) else settings.decision
        return DecisionRule(
            weights, thresholds=settings.thresholds, min_labels=settings.min_labels, costs=costs
        )

    def _learn_rule(
        self,
        whole: LabelledTable,
        learner: WeightLearner,
        solution: LearnedWeights,
        consensus: Consensus | None,
    ) -> DecisionRule:
        """Add the calibration and the decision to the weights. `whole` has the program's voters."""
        rule = self._plain_rule(solution.weights)
        classwise = self.calibration == "classwise"
        consensus = consensus if classwise else None
        can_learn = consensus is not None or len(whole.targets.counted_rows()) > 0
        if not (can_learn and (self.calibration or self.settings.f1)):
            return rule

        if classwise:  # it can trust a voter of weight zero too
            places = np.arange(len(learner.voter_indices))
        else:
            places = np.flatnonzero(solution.weights[learner.voter_indices] > 0)
        called = learner.voter_indices[places]
        whole = whole.select(places)
        rule = rule.select(called)
        source = whole.labelled_rows()
        if self.calibration:
            survey = Survey(whole, rule.weights, classwise, self._most_voters, consensus)
            class_weights = self._class_weights(source)
            rule = replace(rule, calibration=calibrate(survey), class_weights=class_weights)
        return self._tuned(rule, source).spread(called, len(solution.weights))

    def _tuned(self, rule: DecisionRule, source: LabelledTable) -> DecisionRule:
        """Learn the thresholds or the costs that suit a metric."""
        if f1 := self.settings.f1:
            probabilities = _own_probabilities(source, rule)
            thresholds = f1_thresholds(
                probabilities, source.y, source.targets.cell_weights(), f1, rule.classwise
            )
            rule = replace(rule, thresholds=thresholds)
        if isinstance(self.settings.decision, str):
            probabilities = _own_probabilities(source, rule)
            costs = costs_for_metric(
                self.settings.decision,
                probabilities,
                source.y,
                source.weight,
                self.settings.positive_class,
            )
            rule = replace(rule, costs=costs)
        return rule


def _own_probabilities(source: LabelledTable, rule: DecisionRule) -> Array:
    """Compute probabilities on the rows of `fit`, (n, Q), leaving each out of its own counts."""
    are_repeats = are_counts(source.row_weights())

    def probabilities(chunk: LabelledTable) -> Array:
        return rule.probabilities(
            chunk.table, OwnRows.of(chunk.y, chunk.row_weights(), are_repeats)
        )

    return source.gather(probabilities, rule.width(source.table))
