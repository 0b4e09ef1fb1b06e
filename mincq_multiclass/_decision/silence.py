"""Rows on which no voter with weight votes. The plain vote can only give them the first class."""

import numpy as np

from .._theory.chunk import LabelledChunk
from .._theory.sources import LabelledVotes
from .._typing import Array
from .._warnings import warn
from .rule import DecisionRule

_TOLERATED_SHARE = 0.01


def warn_of_rows_without_vote(
    source: LabelledVotes, rule: DecisionRule, coverage: Array, classes: Array
) -> None:
    """Warn if many rows have no vote. The arguments cover the voters that `predict` calls."""
    if rule.classwise or coverage.max() >= 1 - _TOLERATED_SHARE:
        return
    has_no_vote = np.concatenate(list(source.map(_has_no_vote, source.n_voters, dense=False)))
    share = np.average(has_no_vote, weights=source.weight)
    if share <= _TOLERATED_SHARE:
        return
    code = rule.decisions(source.votes.chunk_on(np.flatnonzero(has_no_vote)[:1]))[0]
    warn(
        f"On {share:.1%} of these rows no voter with weight gives a vote. Such rows get the class"
        f" {classes.tolist()[code]!r}, whether or not that is the likeliest there. Set"
        " calibration='classwise', which learns what a row without a vote means."
    )


def _has_no_vote(chunk: LabelledChunk) -> Array:
    missing = chunk.votes().missing
    if missing is None:
        return np.zeros(chunk.n_rows, bool)
    return np.asarray(missing.all(axis=(1, 2)))
