"""A race: after each fold, only the voters that are best together are trained further."""

import math
from dataclasses import dataclass, replace

import numpy as np
from sklearn.exceptions import FitFailedWarning

from .._typing import Array
from .._warnings import warn
from .folds import Fold, are_enough
from .learner import Learner, Summary
from .out_of_fold import FoldVotes, join_folds, vote_on_folds
from .training import Trainer
from .voter import Voter

# No voter is judged on fewer rows than this.
_MIN_ROWS = 200
_SHARE_KEPT = 1 / 3


@dataclass(frozen=True)
class Standing:
    """A summary of the voters in the race, just before some of them left it."""

    voter_indices: Array
    summary: Summary
    n_folds: int


@dataclass(frozen=True)
class RaceResult:
    finalists: Array
    folds: list[FoldVotes]  # on each, all the finalists have voted, or all have failed
    standings: list[Standing]


@dataclass(frozen=True)
class Race:
    trainer: Trainer
    voters: list[Voter]  # the whole pool
    learner: Learner
    weight: Array | None

    def run(self, folds: list[Fold], may_stop: bool) -> RaceResult:
        running = self.learner.voter_indices
        results: list[FoldVotes] = []
        standings = []
        for fold in folds:
            complete = [result for result in results if not result.failures]
            if may_stop and are_enough([r.fold for r in complete], self.trainer.y, self.weight):
                break

            # 1. Keep the best third, on the folds so far.
            count = max(math.ceil(len(running) * _SHARE_KEPT), self.learner.max_voters or 0)
            has_news = results and not results[-1].failures
            if has_news and count < len(running) and self._count_rows(complete) >= _MIN_ROWS:
                standings.append(self._standing(running, complete))
                summary = standings[-1].summary
                n_outputs = len(self.trainer.adapter.classes)
                running = running[self.learner.best_voters(summary, n_outputs, count)]

            # 2. Have those vote on the next fold.
            unfitted = [self.voters[j] for j in running if not self.voters[j].frozen]
            (result,) = vote_on_folds(self.trainer, unfitted, [fold], self.learner.needs_votes)

            # 3. A voter that fails leaves, unless they all do: then the fold is at fault.
            if 0 < len(result.failures) < len(running):
                if self._count_rows(complete):
                    standings.append(self._standing(running, complete))
                _warn_of_leaving(result)
                running = running[[self.voters[j].name not in result.failures for j in running]]
            results = [self._only(earlier, running) for earlier in [*results, result]]
        return RaceResult(running, results, standings)

    def _standing(self, running: Array, complete: list[FoldVotes]) -> Standing:
        voters = [self.voters[j] for j in running]
        source = join_folds(self.trainer, voters, complete, self.weight, self.learner.needs_votes)
        return Standing(running, self.learner.summarise(source), len(complete))

    def _only(self, result: FoldVotes, running: Array) -> FoldVotes:
        """Forget the votes and the failures of those that have left."""
        names = {self.voters[j].name for j in running}
        blocks = {name: block for name, block in result.blocks.items() if name in names}
        failures = {name: error for name, error in result.failures.items() if name in names}
        return replace(result, blocks=blocks, failures=failures)

    def _count_rows(self, results: list[FoldVotes]) -> int:
        if self.weight is None:
            return sum(len(result.fold.test) for result in results)
        return sum(int(np.count_nonzero(self.weight[result.fold.test])) for result in results)


def _warn_of_leaving(result: FoldVotes) -> None:
    for name, error in result.failures.items():
        message = f"Voter {name!r} failed on a fold, and leaves the race. The error was {error}"
        warn(message, FitFailedWarning)
