"""A pool during `fit`: it gives votes on rows that its voters have not seen, then is refitted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from sklearn.exceptions import FitFailedWarning

from .._io.rows import take
from .._table.labelled import LabelledTable
from .._table.table import VoteTable
from .._table.targets import Targets
from .._typing import Array
from .._warnings import warn
from .adapter import VoterAdapter
from .folds import (
    MIN_ROWS,
    Fold,
    Splitting,
    are_enough,
    distinct_test_rows,
    is_share,
)
from .held_out_share import hold_out, representative_weights, shortfall
from .learner import Learner
from .live_table import LiveTable
from .out_of_fold import FoldVotes, join_folds, vote_on_folds
from .race import Race, Standing
from .training import Trainer, is_pairwise
from .voter import Voter


@dataclass(frozen=True)
class HeldOut:
    """Votes on rows that the voters were not trained on."""

    labelled_votes: LabelledTable
    voter_indices: Array  # whose votes they are: in a race, the finalists'
    n_distinct_rows: int
    folds: Sequence[Fold] = ()
    standings: Sequence[Standing] = ()


@dataclass(frozen=True)
class NoVotes:
    reason: str | None  # None if none were wanted


class Pool(Protocol):
    adapter: VoterAdapter
    voters: list[Voter]
    targets: Targets
    y: Array
    weight: Array | None

    def voting(self, voter_indices: Array) -> Array:
        """Keep those of these voters that have any vote to give."""

    def held_out_votes(self, learner: Learner) -> HeldOut | NoVotes:
        """Collect the votes of the learner's voters, on rows that those were not trained on.

        Unless `learner.needs_votes`, only each vote's agreement with y need be kept.
        """

    def refit(self, voter_indices: Array) -> list[Voter]:
        """Return these voters, with the unfitted ones trained on all rows but a held-out share."""

    def rows(self, voter_indices: Array) -> VoteTable:
        """Return all the rows of `fit`, as a model that calls these voters will see them."""


class LivePool:
    """A pool of live voters, fitted or not."""

    def __init__(
        self,
        voters: list[Voter],
        trainer: Trainer,
        weight: Array | None,
        splitting: Splitting,
        race: bool,
    ) -> None:
        self.adapter = trainer.adapter
        self.voters = voters
        self.targets = Targets(trainer.y, weight)
        self.y = trainer.y
        self.trainer = trainer
        self.weight = weight
        self.splitting = splitting
        self.race = race
        self._trained: dict[str, Voter] = {}  # the voters as the model will keep them
        self._training_rows: Array | None = None  # theirs, if a share is held out for good

    def voting(self, voter_indices: Array) -> Array:
        return voter_indices

    def held_out_votes(self, learner: Learner) -> HeldOut | NoVotes:
        voter_indices = learner.voter_indices
        keep_votes = learner.needs_votes
        voters = [self.voters[j] for j in voter_indices]
        unfitted = [voter for voter in voters if not voter.frozen]
        if not unfitted:
            source = join_folds(self.trainer, voters, None, self.weight, keep_votes)
            return HeldOut(source, voter_indices, len(self.y))
        if self.splitting.cv is None and len(self.y) < MIN_ROWS:
            return NoVotes(f"there are under {MIN_ROWS} rows on which voters can vote out of fold")
        self._check_kernels(unfitted)
        if is_share(self.splitting.cv):
            return self._train_once(voter_indices, keep_votes)
        folds, may_stop = self.splitting.folds(self.trainer.X, self.y, self.weight, self.race)
        standings: list[Standing] = []
        if self.race:
            race = Race(self.trainer, self.voters, learner, self.weight).run(folds, may_stop)
            voter_indices = race.finalists
            voters = [self.voters[j] for j in voter_indices]
            results = race.folds
            standings = race.standings
        elif may_stop:
            results = self._vote_until_enough(unfitted, folds, keep_votes)
        else:
            results = vote_on_folds(self.trainer, unfitted, folds, keep_votes)
        if not results:
            return NoVotes("no split exists on which voters can vote out of fold")
        self._report_failures(voters, results)
        complete = [result for result in results if not result.failures]
        if not complete:
            return NoVotes("every fold made a voter fail")
        source = join_folds(self.trainer, voters, complete, self.weight, keep_votes)
        folds = [result.fold for result in complete]
        return HeldOut(source, voter_indices, len(distinct_test_rows(folds)), folds, standings)

    def refit(self, voter_indices: Array) -> list[Voter]:
        voters = self._finally_trained([self.voters[j] for j in voter_indices])
        self.trainer.close()
        if unweighted := sorted(self.trainer.unweighted):
            warn(
                f"The voters {unweighted} do not support sample weights, and were"
                " trained without them, on the rows whose weight is above zero. The weights of the"
                " vote still use them."
            )
        return voters

    def rows(self, voter_indices: Array) -> VoteTable:
        """Return a table with no voter, since live voters all see the same X."""
        return LiveTable(self.adapter, [], self.trainer.X, n_jobs=None)

    def _train_once(self, voter_indices: Array, keep_votes: bool) -> HeldOut | NoVotes:
        """Train the voters for good on most rows, and have them vote on the rest."""
        share = self.splitting.cv
        fold = hold_out(share, self.y, self.weight, self.splitting.groups)
        if reason := shortfall(share, fold, self.y, self.weight):
            return NoVotes(reason)
        self._training_rows = fold.train
        voters = [self.voters[j] for j in voter_indices]
        plan = [(voter, fold) for voter in voters if not voter.frozen]
        result = FoldVotes(fold, blocks={}, failures={})
        for outcome in self.trainer.run(plan, keep_votes, keep_voters=True):
            assert outcome.voter is not None
            assert outcome.block is not None
            self._trained[outcome.voter.name] = outcome.voter
            result.blocks[outcome.voter.name] = outcome.block
        weight = self.weight
        if self.splitting.groups is not None:
            weight = representative_weights(fold, self.y, weight)
        source = join_folds(self.trainer, voters, [result], weight, keep_votes)
        return HeldOut(source, voter_indices, len(fold.test), [fold])

    def _vote_until_enough(
        self, voters: list[Voter], folds: list[Fold], keep_votes: bool
    ) -> list[FoldVotes]:
        """Vote on as few of the folds as will do. One on which a voter fails does not count."""
        waiting = list(folds)
        results: list[FoldVotes] = []
        while waiting:
            done = [result.fold for result in results if not result.failures]
            batch: list[Fold] = []
            while waiting and not are_enough(done + batch, self.y, self.weight):
                batch.append(waiting.pop(0))
            if not batch:
                break
            results += vote_on_folds(self.trainer, voters, batch, keep_votes)
        return results

    def _check_kernels(self, voters: list[Voter]) -> None:
        for voter in filter(is_pairwise, voters):
            shape = np.shape(self.trainer.X)
            if shape != (len(self.y), len(self.y)):
                raise ValueError(
                    f"Voter {voter.name!r}: X must be a square kernel matrix; got shape {shape}."
                )

    def _finally_trained(self, voters: list[Voter]) -> list[Voter]:
        """Train each voter's final model, and reuse any that is already trained."""
        untrained = [v for v in voters if not v.frozen and v.name not in self._trained]
        self._check_kernels(untrained)
        rows = self._training_rows
        fold = None if rows is None else Fold(rows, test=rows[:0])
        for outcome in self.trainer.run([(voter, fold) for voter in untrained], keep_voters=True):
            assert outcome.voter is not None
            self._trained[outcome.voter.name] = outcome.voter
        return [self._trained.get(voter.name, voter) for voter in voters]

    def _report_failures(self, voters: list[Voter], results: list[FoldVotes]) -> None:
        """Warn of the folds that failed. A voter that fails on all rows too raises its error."""
        failed = [v for v in voters if any(v.name in result.failures for result in results)]
        messages = []
        for voter in self._finally_trained(failed):
            own = [result for result in results if voter.name in result.failures]
            # This raises if the final model fails there too.
            self.adapter.vote(voter, take(self.trainer.X, own[0].fold.test))
            messages.append(
                f"Voter {voter.name!r} works on all rows, but failed on {len(own)} of the folds."
                " Their rows are left out of the weights, for every voter."
                f" The error was {own[0].failures[voter.name]}"
            )
        for message in messages:
            warn(message, FitFailedWarning)
