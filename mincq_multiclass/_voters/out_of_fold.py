"""Out-of-fold votes as a value: one function votes on some folds, and says what came of it."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from .._chunks import take_optional
from .._theory.chunk import Block
from .._theory.sources import LabelledVotes
from .._theory.votes import Grades
from .._typing import Array
from .folds import Fold
from .training import Trainer
from .voter import Voter
from .voting import FIT_ROWS, Column, VoterVotes


@dataclass(frozen=True)
class FoldVotes:
    """What came of one fold. Both dicts are by voter's name."""

    fold: Fold
    blocks: dict[str, Block]  # the votes on the fold's test rows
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
) -> LabelledVotes:
    """The voters' votes on the test rows of these folds, or with no folds on all the rows.

    Fitted voters are asked as the votes are read, unless their votes can be cached.
    """
    columns: dict[str, Column] = {voter.name: voter for voter in voters}
    rows = None
    if results is not None:
        rows = np.concatenate([result.fold.test for result in results])
        for voter in voters:
            if not voter.frozen:
                columns[voter.name] = _joined([result.blocks[voter.name] for result in results])
    voted = np.arange(len(trainer.y)) if rows is None else rows
    weight = take_optional(weight, voted)
    if weight is not None and not weight.any():
        raise ValueError("sample_weight is zero on every test row of the folds.")
    cached = [voter for voter in voters if voter.frozen and trainer.can_cache(voter)]
    (asked,) = vote_on_folds(trainer, cached, [Fold(voted[:0], voted)], keep_votes)
    columns |= asked.blocks
    votes = VoterVotes(
        trainer.adapter, list(columns.values()), trainer.X, trainer.n_jobs, rows, FIT_ROWS
    )
    return LabelledVotes(votes, trainer.y if rows is None else trainer.y[rows], weight)


def _joined(blocks: list[Block]) -> Block:
    grades = [block for block in blocks if isinstance(block, Grades)]
    if not grades:
        return np.concatenate([block for block in blocks if isinstance(block, np.ndarray)])
    return Grades(
        agreement=np.concatenate([part.agreement for part in grades]),
        errors=np.concatenate([part.errors for part in grades]),
    )
