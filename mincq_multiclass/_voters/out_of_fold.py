"""Out-of-fold votes as a value: one function votes on some folds, and says what came of it."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from .._chunks import take_optional
from .._theory.blocks import Votes, end_to_end
from .._theory.chunk import LabelledChunk
from .._theory.graded import GradedRows, TrainingRows
from .._theory.grades import Grades
from .._theory.sources import LabelledVotes
from .._typing import Array
from .folds import Fold
from .training import Trainer
from .voter import Voter
from .voting import FIT_ROWS, Column, VoterVotes


@dataclass(frozen=True)
class FoldVotes:
    """What came of one fold. Both dicts are by voter's name."""

    fold: Fold
    blocks: dict[str, Votes | Grades]  # the votes, or only their grades, on the fold's test rows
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
) -> TrainingRows:
    """The voters' votes on the test rows of these folds, or with no folds on all the rows.

    Fitted voters are asked as the votes are read, unless their votes can be cached. Without
    `keep_votes`, voters that have voted already have left only their grades.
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
            known[voter.name] = _joined([result.blocks[voter.name] for result in results or []])

    grades = {name: part for name, part in known.items() if isinstance(part, Grades)}
    blocks = {name: part for name, part in known.items() if isinstance(part, Votes)}
    others = [voter for voter in voters if voter.name not in grades]
    columns: list[Column] = [blocks.get(voter.name, voter) for voter in others]
    votes = VoterVotes(trainer.adapter, columns, trainer.X, trainer.n_jobs, rows, FIT_ROWS)
    source = LabelledVotes(votes, y, weight)
    if not grades:
        return source
    grades |= _grade_each(source, others)
    by_voter = [grades[voter.name] for voter in voters]
    return GradedRows(by_voter, y, weight, source.n_outputs, source.problem)


def _grade_each(source: LabelledVotes, voters: list[Voter]) -> dict[str, Grades]:
    if not voters:
        return {}
    width = source.n_voters * source.y[0].size
    table = Grades.joined(list(source.map(LabelledChunk.grades, width)), axis=0)
    return {voter.name: table.take(slice(None), slice(j, j + 1)) for j, voter in enumerate(voters)}


def _joined(parts: list[Votes | Grades]) -> Votes | Grades:
    if grades := [part for part in parts if isinstance(part, Grades)]:
        return Grades.joined(grades, axis=0)
    return end_to_end([part for part in parts if isinstance(part, Votes)])
