"""Classes or labels that y has, but that the held-out votes could never get right.

Where a class lies in one group, its rows are either not held out, or voted on by voters that were
trained without it. Whatever is learned for each class would then never predict it.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from .._learning.rule_learner import RuleLearner
from .._typing import Array
from .._warnings import warn
from .folds import Fold
from .pool import HeldOut, Pool

# A class is more than rare if a fair sample of as many rows would have held this many of it.
_DUE_ROWS = 3
# Fewer rows of a class than this may all fall in one fold by chance.
_NO_CHANCE_ROWS = 10


def sparing_left_out_classes(learner: RuleLearner, pool: Pool, held_out: HeldOut) -> RuleLearner:
    """The learner, without the settings that would bury a class that is left out."""
    if not held_out.folds:
        return learner
    voted = held_out.source
    in_y = _shares(pool, pool.y, pool.weight)
    n_voted = len(voted.y) if voted.weight is None else np.count_nonzero(voted.weight)
    is_untested = (in_y > 0) & (_shares(pool, voted.y, voted.weight) == 0)
    is_untaught = (in_y > 0) & ~is_untested & ~_on_both_sides(pool, held_out.folds)

    if is_untested.any() and isinstance(learner.settings.class_weights, str):
        balanced = 1 / np.where(in_y > 0, in_y, in_y.max())
        learner = replace(learner, settings=replace(learner.settings, class_weights=balanced))
    is_untested &= in_y * n_voted >= _DUE_ROWS
    is_untaught &= _counts(pool, np.arange(len(pool.y))) >= _NO_CHANCE_ROWS
    if not (is_untested | is_untaught).any():
        return learner

    learner, changes = _with_nothing_by_class(learner, is_untaught.any())
    if changes:
        names = pool.adapter.label_names or pool.adapter.classes.tolist()
        lacking = [names[c] for c in np.flatnonzero(is_untested | is_untaught)]
        cause = "none of the rows that cv holds out does"
        if is_untaught.any():
            cause = "no split of cv has them among both its training and its held-out rows"
        warn(
            f"y has {lacking[:10]}, but {cause}, as happens where a class lies in one group. So"
            f" that they can still be predicted, fit uses {', and '.join(changes)}. Use a cv that"
            " holds out some rows of each, and trains on others."
        )
    return learner


def _with_nothing_by_class(learner: RuleLearner, untaught: bool) -> tuple[RuleLearner, list[str]]:
    """Also say what changed. An untested label keeps a threshold of 0.5 without any change."""
    settings = learner.settings
    changes = []
    if learner.calibration == "classwise":
        learner = replace(learner, calibration="temperature")
        changes.append("calibration='temperature' in place of 'classwise'")
    if isinstance(settings.decision, str):
        changes.append(f"the most probable class in place of decision={settings.decision!r}")
        settings = replace(settings, decision=None)
    if untaught and settings.f1:
        changes.append(f"thresholds of 0.5 in place of threshold={settings.f1!r}")
        settings = replace(settings, f1=None)
    return replace(learner, settings=settings), changes


def _on_both_sides(pool: Pool, folds: Sequence[Fold]) -> Array:
    """Whether some fold both trains on each class and tests it."""
    found = np.zeros(len(pool.adapter.classes), dtype=bool)
    for fold in folds:
        found |= (_counts(pool, fold.train) > 0) & (_counts(pool, fold.test) > 0)
        if found.all():
            break
    return found


def _counts(pool: Pool, rows: Array) -> Array:
    """How many of these rows have each class, and some weight."""
    counted = rows if pool.weight is None else rows[pool.weight[rows] > 0]
    if len(counted) == 0:
        return np.zeros(len(pool.adapter.classes))
    return np.round(_shares(pool, pool.y[counted], None) * len(counted))


def _shares(pool: Pool, y: Array, weight: Array | None) -> Array:
    weight = np.ones(len(y)) if weight is None else weight
    return pool.adapter.problem.frequencies(y, weight, len(pool.adapter.classes))
