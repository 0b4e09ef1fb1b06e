"""Finding the cost matrix whose decisions suit a metric."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from .._chunks import spread
from .._table.shares import TIE
from .._typing import Array
from .choices import cheapest, first_best
from .metrics import METRICS, Metric, f1

_FRANK_WOLFE_STEPS = 25
_RESCALING_STEPS = 30


def costs_for_metric(
    name: str, probabilities: Array, y: Array, weight: Array | None, positive_class: int = 1
) -> Array:
    """Find the costs, (Q, Q), whose decisions on these rows have about the best metric.

    A class with no row cannot be tuned, and gets neutral costs.
    """
    n_classes = probabilities.shape[1]
    weight = np.ones(len(y)) if weight is None else weight
    present = np.unique(y[weight > 0])
    if len(present) < 2:
        raise ValueError(f"decision={name!r} needs rows of at least two classes to be tuned on.")
    metric = partial(f1, positive_class=positive_class) if name == "f1" else METRICS[name]
    rows = weight > 0
    codes = np.searchsorted(present, y[rows])
    tuner = _Tuner(metric, probabilities[rows][:, present], codes, weight[rows])
    tuned = tuner.best_costs()
    # To miss a class with no row costs as much as to miss the others does on average. To predict
    # it wrongly is as bad as any error on that row, so it never serves as a hedge.
    worst_errors = tuned.max(axis=1)
    miss_costs = spread(worst_errors, present, n_classes, fill=worst_errors.mean())
    costs = miss_costs[:, None] * (1 - np.eye(n_classes))
    costs[np.ix_(present, present)] = tuned
    return costs


class _Tuner:
    def __init__(self, metric: Metric, probabilities: Array, y: Array, weight: Array) -> None:
        self.metric = metric
        self.probabilities = probabilities
        self.y = y
        self.shares = weight / weight.sum()
        self.frequencies = np.bincount(y, self.shares)
        self.plain_costs = 1 - np.eye(len(self.frequencies))

    def best_costs(self) -> Array:
        """Find the last costs on the way to the optimum that do no worse than the plain ones.

        To take the best of them all would overfit where a class is rare.
        """
        least = self._value(self.plain_costs) - TIE
        steps = reversed(list(self._frank_wolfe(self._class_factors())))
        return next((costs for costs in steps if self._value(costs) >= least), self.plain_costs)

    def _value(self, costs: Array) -> float:
        confusion = self._confusion(costs)
        if np.count_nonzero(confusion.sum(axis=0)) == 1:  # a correlation would be 0 ÷ 0
            with np.errstate(all="ignore"):
                return float(np.nan_to_num(self.metric(confusion).value, posinf=0, neginf=0))
        return self.metric(confusion).value

    def _confusion(self, costs: Array) -> Array:
        decisions = first_best(cheapest(self.probabilities, costs))
        cells = np.bincount(self.y * len(costs) + decisions, self.shares, costs.size)
        return cells.reshape(costs.shape)

    def _class_factors(self) -> Array:
        """Find factors, (Q,), after which each class's mean probability is about its frequency.

        A temperature cannot undo the bias of voters that were trained with class weights.
        """
        factors = np.ones(len(self.frequencies))
        for _ in range(_RESCALING_STEPS):
            totals = np.maximum(self.probabilities @ factors, TIE)
            means = factors * ((self.shares / totals) @ self.probabilities)
            factors *= self.frequencies / np.maximum(means, TIE)
            factors = np.maximum(factors / factors.max(), TIE)
        return factors

    def _frank_wolfe(self, factors: Array) -> Iterator[Array]:
        """Yield ever better costs. The best are minus the metric's gradient at the best confusion.

        That holds for calibrated probabilities, which these are taken to be after the `factors`.
        See Narasimhan, Ramaswamy, Saha and Agarwal (2015).
        """

        def costs_at(confusion: Array) -> Array:
            costs = -self.metric(confusion).gradient
            costs -= costs.min(axis=1, keepdims=True)  # this changes no decision
            return factors[:, None] * costs

        # 1. Start halfway between the most probable class and chance, so every class is predicted.
        by_chance = np.outer(self.frequencies, self.frequencies)
        confusion = (self._confusion(factors[:, None] * self.plain_costs) + by_chance) / 2
        # 2. Move toward the rule that is best for the metric's gradient, by ever smaller steps.
        for step in range(_FRANK_WOLFE_STEPS):
            costs = costs_at(confusion)
            yield costs
            confusion += 2 / (step + 3) * (self._confusion(costs) - confusion)
        yield costs_at(confusion)
