"""From probabilities and certified thresholds to flags, predictions and a review queue."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .._typing import Array
from .choices import first_best, most_probable
from .rounding import allowance, wide_allowance

# Gives the model's own decisions. It is called only if they are needed.
OwnDecisions = Callable[[], Array]


@dataclass(frozen=True)
class FlagRule(ABC):
    """Each threshold is NaN where none was asked for. Probabilities have shape (n, Q)."""

    recall_thresholds: Array
    precision_thresholds: Array
    recall_is_tied: Array  # whether each threshold for recall lies at a tied group of rows

    @property
    def named(self) -> Array:
        """Mask of the classes or labels that have a target, (Q,)."""
        return ~(np.isnan(self.recall_thresholds) & np.isnan(self.precision_thresholds))

    def flags(self, probabilities: Array) -> Array:
        # The allowance keeps rows that tie with the threshold, however they are rounded.
        thresholds = self.recall_thresholds
        slack = np.where(self.recall_is_tied, wide_allowance(thresholds), allowance(thresholds))
        for_recall = probabilities >= thresholds - slack
        return for_recall | (probabilities > self.precision_thresholds)

    def unsure_flags(self, probabilities: Array) -> Array:
        """Mark the flags that are short of their precision threshold, (n, Q)."""
        return self.flags(probabilities) & (probabilities <= self.precision_thresholds)

    @abstractmethod
    def decisions(self, probabilities: Array, own: OwnDecisions) -> Array:
        """Return class codes, (n,), or a mask of the labels that are present, (n, Q)."""

    @abstractmethod
    def sets(self, probabilities: Array, own: OwnDecisions) -> Array:
        """Return the flags, and the decisions where there is no target, (n, Q)."""

    @abstractmethod
    def to_review(self, probabilities: Array) -> Array:
        """Mark the decisions that a person should look at."""


class ClassFlags(FlagRule):
    def decisions(self, probabilities: Array, own: OwnDecisions) -> Array:
        """Choose the most probable flagged class; with no flag, the likeliest with no target."""
        flags = self.flags(probabilities)
        without_flag = self.named if self.named.all() else ~self.named
        allowed = np.where(flags.any(axis=1, keepdims=True), flags, without_flag)
        return first_best(most_probable(np.where(allowed, probabilities, -1)))

    def sets(self, probabilities: Array, own: OwnDecisions) -> Array:
        is_predicted = self.decisions(probabilities, own)[:, None] == np.arange(len(self.named))
        return np.where(self.named, self.flags(probabilities), is_predicted)

    def to_review(self, probabilities: Array) -> Array:
        n_flags = self.flags(probabilities).sum(axis=1)
        unclear = (n_flags > 1) | ((n_flags == 0) & self.named.all())
        return unclear | self.unsure_flags(probabilities).any(axis=1)


class LabelFlags(FlagRule):
    def decisions(self, probabilities: Array, own: OwnDecisions) -> Array:
        flags = self.flags(probabilities)
        return flags if self.named.all() else np.where(self.named, flags, own())

    def sets(self, probabilities: Array, own: OwnDecisions) -> Array:
        return self.decisions(probabilities, own)

    def to_review(self, probabilities: Array) -> Array:
        return self.unsure_flags(probabilities)
