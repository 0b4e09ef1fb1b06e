"""How a fitted vote decides: votes → the weighted vote → probabilities → decisions."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from .._theory.sources import Chunk
from .._theory.votes import TIE, snap_ties
from .._typing import Array
from .calibration import Calibration
from .thresholds import label_scores


class DecisionRule(NamedTuple):
    """The rule, for the voters that it calls."""

    weights: Array
    calibration: Calibration | None = None
    class_weights: Array | None = None  # they multiply calibrated probabilities
    thresholds: Array | None = None  # multi-label
    min_labels: int = 0

    @property
    def classwise(self) -> bool:
        return self.calibration is not None and self.calibration.trust is not None

    @property
    def cuts_at_half(self) -> bool:
        return not self.min_labels and (self.thresholds is None or all(self.thresholds == 0.5))

    def departure(self) -> str | None:
        """The setting, if any, by which the decisions are not those of the weighted vote."""
        if self.classwise:
            return "calibration='classwise'"
        if self.class_weights is not None:
            return "class_weight with calibration"
        if not self.cuts_at_half:
            return "min_labels" if self.min_labels else "a threshold other than 0.5"
        return None

    def width(self, n_outputs: int) -> int:
        """How many numbers a row needs on its way to probabilities."""
        return n_outputs * (4 * len(self.weights) if self.classwise else 1)

    def probabilities(self, chunk: Chunk) -> Array:
        if self.calibration is None:
            return chunk.vote(self.weights)
        chunk = chunk.held()
        scores = self.calibration.scores(chunk, self.weights)
        if self.class_weights is not None:
            with np.errstate(divide="ignore"):
                scores += np.log(self.class_weights)
        shares = expit(scores) if chunk.multilabel else softmax(scores, axis=1)
        shares = snap_ties(shares, chunk.multilabel)
        if not self.classwise and self.class_weights is None:
            _keep_winners(shares, chunk.vote(self.weights), chunk.multilabel)
        return shares

    def label_scores(self, chunk: Chunk) -> Array:
        assert self.thresholds is not None
        return label_scores(self.probabilities(chunk), self.thresholds, self.min_labels)

    def decide(self, probabilities: Array) -> Array:
        """Class codes, the first class winning a tie; or whether each label is present."""
        if self.thresholds is None:
            return probabilities.argmax(axis=1)
        return label_scores(probabilities, self.thresholds, self.min_labels) > 0

    def decisions(self, chunk: Chunk) -> Array:
        if self.departure() or chunk.multilabel:
            return self.decide(self.probabilities(chunk))
        # The same, without writing the ties back, and without an argmax along a short axis.
        by_class = np.ascontiguousarray(chunk.weighted_sum(self.weights).T)
        tied = by_class >= by_class.max(axis=0) - TIE
        last = len(by_class) - 1
        ranks = np.arange(last, -1, -1).astype(np.min_scalar_type(last))
        return last - (tied * ranks[:, None]).max(axis=0).astype(np.intp)


def _keep_winners(probabilities: Array, vote: Array, multilabel: bool) -> None:
    """Part again, in place, the ties that a low temperature has made of narrow leads."""
    if multilabel:
        tied = probabilities == 0.5
        probabilities[tied] += 2 * TIE * np.sign(vote[tied] - 0.5)
        return
    winners = vote.argmax(axis=1)
    rows = np.flatnonzero(probabilities.argmax(axis=1) != winners)
    probabilities[rows, winners[rows]] = probabilities[rows].max(axis=1) + 2 * TIE
