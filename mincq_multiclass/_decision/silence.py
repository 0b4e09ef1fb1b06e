"""Rows on which no voter with weight votes. The plain vote can only give them the first class."""

import numpy as np

from .._table.labelled import LabelledTable
from .._table.table import VoteTable
from .._typing import Array
from .._warnings import warn
from .rule import DecisionRule

_TOLERATED_SHARE = 0.01


def warn_of_rows_without_vote(
    source: LabelledTable, rule: DecisionRule, coverage: Array, classes: Array
) -> None:
    """Warn if many rows have no vote. The arguments cover the voters that `predict` calls."""
    if rule.classwise or coverage.max() >= 1 - _TOLERATED_SHARE:
        return
    has_no_vote = source.table.gather(_has_no_vote)
    share = np.average(has_no_vote, weights=source.weight)
    if share <= _TOLERATED_SHARE:
        return
    code = rule.decisions(source.table.take(np.flatnonzero(has_no_vote)[:1]))[0]
    warn(
        f"On {share:.1%} of these rows no voter with weight gives a vote. Such rows get the class"
        f" {classes.tolist()[code]!r}, whether or not that is the likeliest there. Set"
        " calibration='classwise', which learns what a row without a vote means."
    )


def _has_no_vote(table: VoteTable) -> Array:
    return table.votes().cast_weight(np.ones(table.n_voters))[:, 0] == 0
