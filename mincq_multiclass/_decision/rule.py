"""How a fitted vote decides: votes → the weighted vote → probabilities → decisions."""

from dataclasses import dataclass, replace

import numpy as np

from .._calibration.absences import OwnRows
from .._calibration.calibration import Calibration
from .._chunks import spread
from .._table.table import VoteTable
from .._typing import Array
from .choices import cheapest, first_best, most_probable
from .thresholds import label_scores


@dataclass(frozen=True)
class DecisionRule:
    """A rule from the votes of k voters, in their order, to probabilities and decisions."""

    weights: Array
    calibration: Calibration | None = None
    class_weights: Array | None = None  # they multiply calibrated probabilities
    thresholds: Array | None = None  # multi-label
    min_labels: int = 0
    costs: Array | None = None  # (Q, Q), with the truth in the rows

    @property
    def classwise(self) -> bool:
        return self.calibration is not None and self.calibration.classwise

    @property
    def calibration_name(self) -> str | None:
        if self.calibration is None:
            return None
        return "classwise" if self.classwise else "temperature"

    @property
    def cuts_at_half(self) -> bool:
        return not self.min_labels and (self.thresholds is None or all(self.thresholds == 0.5))

    @property
    def overruling_setting(self) -> str | None:
        """Name of the setting, if any, that makes decisions differ from the plain vote's."""
        if self.costs is not None:
            return "decision"
        if self.classwise:
            return "calibration='classwise'"
        if self.class_weights is not None:
            return "class_weight with calibration"
        if not self.cuts_at_half:
            return "min_labels" if self.min_labels else "a threshold other than 0.5"
        return None

    def called(self, prior: Array) -> Array:
        """List the voters that the rule reads. Classwise, that includes some of weight zero."""
        if self.calibration is None or not self.classwise:
            return np.flatnonzero(self.weights)
        return np.flatnonzero((prior > 0) | self.calibration.absences.late)

    def select(self, voter_indices: Array) -> "DecisionRule":
        calibration = self.calibration and self.calibration.select(voter_indices)
        return replace(self, weights=self.weights[voter_indices], calibration=calibration)

    def spread(self, places: Array, n_voters: int) -> "DecisionRule":
        """Put the voters at these places in a larger pool, whose others have no influence."""
        calibration = self.calibration and self.calibration.spread(places, n_voters)
        weights = spread(self.weights, places, n_voters)
        return replace(self, weights=weights, calibration=calibration)

    def with_late_voters(self, late: Array) -> "DecisionRule":
        """Let the voters of a mask, (k,), which had no vote in `fit`, count as newcomers do."""
        calibration = self.calibration and self.calibration.with_late_voters(late)
        return replace(self, calibration=calibration)

    def width(self, table: VoteTable) -> int:
        """Count the numbers that a row of the table needs on its way to probabilities."""
        if self.calibration is None or not self.classwise:
            return table.n_outputs
        if self.calibration.reads_entries:
            return 4 * (table.width + 2 * table.n_outputs)
        return 4 * table.n_voters * table.n_outputs

    def probabilities(self, table: VoteTable, own_rows: OwnRows | None = None) -> Array:
        if self.calibration is None:
            return table.vote(self.weights)
        tally = self.calibration.tally(table, self.weights, own_rows)
        scores = self.calibration.scores(tally)
        if self.class_weights is not None:
            with np.errstate(divide="ignore"):
                scores += np.log(self.class_weights)[:, None]
        probabilities = table.problem.snap_ties(tally.link.probabilities(scores))
        if not self.classwise and self.class_weights is None:
            plain_vote = tally.table.vote(self.weights) if tally.has_outage else tally.vote.T
            tally.link.keep_winners(probabilities, plain_vote)
        return probabilities

    def scores(self, probabilities: Array) -> Array:
        """Compute scores, (n, Q): highest for the best class, and above 0 for a present label."""
        if self.thresholds is not None:
            return label_scores(probabilities, self.thresholds, self.min_labels)
        if self.costs is None:
            return probabilities
        scores = -(probabilities @ self.costs)
        is_best = cheapest(probabilities, self.costs)
        return np.where(is_best, scores.max(axis=1, keepdims=True), scores)

    def decide(self, probabilities: Array) -> Array:
        """Choose class codes, (n,), the first class winning a tie; or mark labels, (n, Q)."""
        if self.thresholds is not None:
            return self.scores(probabilities) > 0
        if self.costs is not None:
            return first_best(cheapest(probabilities, self.costs))
        return first_best(most_probable(probabilities))

    def decisions(self, table: VoteTable) -> Array:
        if self.thresholds is not None or self.overruling_setting:
            return self.decide(self.probabilities(table))
        return self.decide(table.weighted_sum(self.weights))  # the same, and quicker
