"""Classes or labels that y has, but that the held-out votes could never get right.

Where most of a class lies in one group, those rows are either not held out, or voted on by voters
that were trained without them. Whatever is learned for each class would then never predict it, and
any calibration would learn that sure votes are often wrong.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._chunks import take_optional
from .._decision.rule_learner import RuleLearner
from .._messages import listed
from .._table.labelled import LabelledTable
from .._typing import Array
from .._voters.folds import LEAST_PART, MIN_ROWS, Fold, distinct_test_rows
from .._voters.pool import HeldOut, NoVotes, Pool
from .._warnings import warn

# A class is more than rare if a fair sample of as many rows would have held this many of it.
_DUE_ROWS = 3
# Fewer rows of a class than this may all fall in one fold by chance.
_NO_CHANCE_ROWS = 10
# A threshold that is tuned on fewer positive rows than this is mostly chance.
_TUNING_ROWS = 5
_ALL_UNDERTRAINED = (
    "cv tests the classes only with voters that were trained on too little of them, as happens"
    " where each class is one group, or where y is sorted and the folds are not shuffled"
)


def sparing_left_out_classes(
    learner: RuleLearner, pool: Pool, held_out: HeldOut
) -> tuple[RuleLearner, HeldOut | NoVotes]:
    """Return the learner and its rows, without the settings or rows that would bury a class."""
    if not held_out.folds:
        return learner, held_out
    voted = held_out.labelled_votes
    is_undertrained = _undertrained_classes(pool, held_out.folds)
    # The weights of a plain vote can bear some such rows, as every voter errs on them.
    if is_undertrained.any() and (learner.calibration or learner.settings.f1):
        voted = _without_rows_of(is_undertrained, voted)
        if np.count_nonzero(voted.row_weights()) < MIN_ROWS:
            return learner, NoVotes(_ALL_UNDERTRAINED)
    elif is_undertrained.any() and is_undertrained[_shares(pool, voted.y, voted.weight) > 0].all():
        return learner, NoVotes(_ALL_UNDERTRAINED)
    learner = _without_settings_by_class(learner, pool, voted, is_undertrained)
    if learner.settings.f1:
        _warn_of_untuned_thresholds(learner.settings.f1, pool, held_out.folds)
    return learner, replace(held_out, labelled_votes=voted)


def _without_rows_of(is_unwanted: Array, voted: LabelledTable) -> LabelledTable:
    """Give no weight to the rows that have one of these classes."""
    has_one = voted.problem.indicators(voted.y, voted.n_outputs)[is_unwanted].any(axis=0)
    return voted.with_weight(np.where(has_one, 0, voted.row_weights()))


def _without_settings_by_class(
    learner: RuleLearner, pool: Pool, voted: LabelledTable, is_undertrained: Array
) -> RuleLearner:
    in_y = _shares(pool, pool.y, pool.weight)
    in_voted = _shares(pool, voted.y, voted.weight)
    n_voted = np.count_nonzero(voted.row_weights())
    is_scarce = in_voted * n_voted <= LEAST_PART * (in_y * n_voted - _DUE_ROWS)
    is_common = is_undertrained | is_scarce
    is_untested = (in_y > 0) & (in_voted == 0)
    settings = learner.settings
    if (is_untested | is_common).any() and isinstance(settings.class_weights, str):
        balanced = 1 / np.where(in_y > 0, in_y, in_y.max())
        settings = replace(settings, class_weights=balanced)

    changes = []
    if is_common.any() and learner.calibration == "classwise":
        learner = replace(learner, calibration="temperature")
        changes.append("calibration='temperature' in place of 'classwise'")
    if is_common.any() and isinstance(settings.decision, str):
        changes.append(f"the most probable class in place of decision={settings.decision!r}")
        settings = replace(settings, decision=None)
    if changes:
        warn(
            f"y has {_named(pool, is_common)}, but cv leaves too few of them among the training or"
            " the held-out rows, as happens where most of a class lies in one group, or most of"
            " its weight in a few rows. So that they can still be predicted, fit uses"
            f" {', and '.join(changes)}. Use a cv that holds out some rows of each, and trains on"
            " others."
        )
    return replace(learner, settings=settings)


def _warn_of_untuned_thresholds(rule: str, pool: Pool, folds: Sequence[Fold]) -> None:
    """Name the labels whose threshold has too few positive rows because of cv, and not of y."""
    n_in_y = _counts(pool, np.arange(len(pool.y)))
    n_tested = _counts(pool, distinct_test_rows(folds))
    # Under micro-F1, all labels that have a tested row share one threshold, so one row is enough.
    is_shared = rule == "f1_micro" and n_tested.sum() >= _TUNING_ROWS
    n_needed = 1 if is_shared else _TUNING_ROWS
    has_too_few = n_tested < n_needed
    is_mostly_untested = n_tested < n_in_y / 2
    is_untuned = has_too_few & is_mostly_untested
    if is_untuned.any():
        warn(
            f"threshold={rule!r} cannot be tuned well for the labels {_named(pool, is_untuned)}:"
            f" cv holds out under {_TUNING_ROWS} of the rows that have each. They may be predicted"
            " far too often, or never. Use a cv that holds out every row in turn, such as cv=5, or"
            " give threshold as numbers."
        )


def _named(pool: Pool, is_meant: Array) -> str:
    names = pool.adapter.coding.labels
    return listed(names[c] for c in np.flatnonzero(is_meant))


def _undertrained_classes(pool: Pool, folds: Sequence[Fold]) -> Array:
    """Mark the classes, (Q,), that are mostly tested by folds that train on too little of them."""
    in_y = _shares(pool, pool.y, pool.weight)
    n_tested = np.zeros(len(in_y))
    n_undertrained = np.zeros(len(in_y))
    for fold in folds:
        in_test = _counts(pool, fold.test)
        n_tested += in_test
        n_undertrained += in_test * (_training_shares(pool, fold) < LEAST_PART * in_y)
    return (n_undertrained >= _NO_CHANCE_ROWS) & (n_undertrained > n_tested / 2)


def _training_shares(pool: Pool, fold: Fold) -> Array:
    weight = np.bincount(fold.train, take_optional(pool.weight, fold.train), len(pool.y))
    return _shares(pool, pool.y, weight) if weight.any() else np.zeros(len(pool.adapter.classes))


def _counts(pool: Pool, rows: Array) -> Array:
    """Count for each class, (Q,), those of these rows that have it, and some weight."""
    counted = rows if pool.weight is None else rows[pool.weight[rows] > 0]
    if len(counted) == 0:
        return np.zeros(len(pool.adapter.classes))
    return np.round(_shares(pool, pool.y[counted], None) * len(counted))


def _shares(pool: Pool, y: Array, weight: Array | None) -> Array:
    weight = np.ones(len(y)) if weight is None else weight
    return pool.adapter.problem.frequencies(y, weight, len(pool.adapter.classes))
