"""Out-of-fold votes as a value: one function votes on some folds, and says what came of it."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from .._chunks import take_optional
from .._table.dense import DenseVotes, end_to_end
from .._table.labelled import LabelledTable
from .._typing import Array
from .folds import Fold
from .live_table import FIT_ROWS, Column, LiveTable
from .training import Trainer
from .voter import Voter


@dataclass(frozen=True)
class FoldVotes:
    """What came of one fold. Both dicts are by voter's name."""

    fold: Fold
    blocks: dict[str, DenseVotes]  # the votes on the fold's test rows
    failures: dict[str, str]  # the error of each voter that gave none


def vote_on_folds(
    trainer: Trainer, voters: list[Voter], folds: list[Fold], keep_votes: bool
) -> list[FoldVotes]:
    """Train each unfitted voter on each fold, and have it vote on that fold's test rows."""
    outcomes = iter(trainer.run(product(voters, folds), keep_votes))
    results = [FoldVotes(fold, {}, {}) for fold in folds]
    for voter, result in product(voters, results):
        outcome = next(outcomes)
        if outcome.block is None:
            result.failures[voter.name] = str(outcome.error)
        else:
            result.blocks[voter.name] = outcome.block
    return results


def join_folds(
    trainer: Trainer,
    voters: list[Voter],
    results: list[FoldVotes] | None,
    weight: Array | None,
    keep_votes: bool,
) -> LabelledTable:
    """Join the votes on the test rows of these folds, or with no folds on all the rows.

    Fitted voters are asked as the votes are read, unless their votes can be cached. Without
    `keep_votes`, voters that have voted already have left only their agreement with y.
    """
    rows = None if results is None else np.concatenate([result.fold.test for result in results])
    voted = np.arange(len(trainer.y)) if rows is None else rows
    y = trainer.y if rows is None else trainer.y[rows]
    weight = take_optional(weight, voted)
    if weight is not None and not weight.any():
        raise ValueError("sample_weight is zero on every test row of the folds.")

    cached = [voter for voter in voters if voter.frozen and trainer.can_cache(voter)]
    (asked,) = vote_on_folds(trainer, cached, [Fold(voted[:0], voted)], keep_votes)
    known = dict(asked.blocks)
    for voter in voters:
        if not voter.frozen:
            known[voter.name] = end_to_end([result.blocks[voter.name] for result in results or []])
    columns: list[Column] = [known.get(voter.name, voter) for voter in voters]
    table = LiveTable(trainer.adapter, columns, trainer.X, trainer.n_jobs, rows, FIT_ROWS)
    return LabelledTable.of(table, y, weight)
