"""Classes or labels that y has, but the rows that voted lack.

That happens where a class lies in one group, or a splitter tests only some rows. Whatever is
learned for each class would conclude that such a class never occurs.
"""

from dataclasses import replace

import numpy as np

from .._learning.rule_learner import RuleLearner
from .._theory.graded import TrainingRows
from .._typing import Array
from .._warnings import warn
from .pool import Pool

# A class is more than rare if a fair sample of as many rows would have held this many of it.
_DUE_ROWS = 3


def sparing_left_out_classes(learner: RuleLearner, pool: Pool, voted: TrainingRows) -> RuleLearner:
    """The learner, without the settings that would bury a class that is left out."""
    in_y = _shares(pool, pool.y, pool.weight)
    is_left_out = (in_y > 0) & (_shares(pool, voted.y, voted.weight) == 0)
    if not is_left_out.any():
        return learner
    settings = learner.settings
    if isinstance(settings.class_weights, str):
        balanced = 1 / np.where(in_y > 0, in_y, in_y.max())
        settings = replace(settings, class_weights=balanced)
    n_voted = len(voted.y) if voted.weight is None else np.count_nonzero(voted.weight)
    is_common = is_left_out & (in_y * n_voted >= _DUE_ROWS)
    changes = []
    if is_common.any() and learner.calibration == "classwise":
        learner = replace(learner, calibration="temperature")
        changes.append("calibration='temperature' in place of 'classwise'")
    if is_common.any() and isinstance(settings.decision, str):
        changes.append(f"the most probable class in place of decision={settings.decision!r}")
        settings = replace(settings, decision=None)
    if changes:
        names = pool.adapter.label_names or pool.adapter.classes.tolist()
        lacking = [names[c] for c in np.flatnonzero(is_common)]
        warn(
            f"y has {lacking[:10]}, but none of the rows that cv holds out does, as happens where"
            f" a class lies in one group. So that they can still be predicted, fit uses"
            f" {', and '.join(changes)}. Use a cv that holds out some rows of each."
        )
    return replace(learner, settings=settings)


def _shares(pool: Pool, y: Array, weight: Array | None) -> Array:
    weight = np.ones(len(y)) if weight is None else weight
    return pool.adapter.problem.frequencies(y, weight, len(pool.adapter.classes))
