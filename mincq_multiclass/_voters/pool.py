"""A pool during `fit`: it gives votes on rows that its voters have not seen, then is refitted."""

from abc import ABC, abstractmethod
from itertools import product
from typing import Any

import numpy as np
from sklearn.exceptions import FitFailedWarning

from .._chunks import take_optional
from .._stored.layout import Layout
from .._theory.sources import VoteSource
from .._theory.votes import Grades
from .._typing import Array
from .._warnings import warn
from .adapter import VoterAdapter
from .folds import MIN_ROWS, Folds, are_enough, early_stopping_folds, make_folds
from .rows import take
from .training import Fold, Trainer, is_pairwise
from .voter import Voter
from .voting import FIT_ROWS, Column, VoterVotes


class Pool(ABC):
    def __init__(
        self, adapter: VoterAdapter, voters: list[Voter], y: Array, weight: Array | None
    ) -> None:
        self.adapter = adapter
        self.voters = voters
        self.y = y
        self.weight = weight
        self.n_rows_voted = len(y)  # distinct rows
        self.why_no_votes: str | None = None
        self.layout: Layout | None = None  # of stored predictions
        self.silent = np.zeros(len(voters), dtype=bool)  # whether a voter has no vote at all

    @abstractmethod
    def held_out_votes(self, voters: Array, keep_votes: bool) -> VoteSource | None:
        """The votes of these voters; unless `keep_votes`, only their grades are sure to be kept."""

    @abstractmethod
    def refit(self, voters: Array) -> list[Voter]:
        """Return these voters, with the unfitted ones trained on all rows."""

    @abstractmethod
    def rows(self, voters: Array) -> VoteSource:
        """All the rows of `fit`, as a model that calls these voters will see them."""


class VoterPool(Pool):
    def __init__(
        self,
        voters: list[Voter],
        trainer: Trainer,
        weight: Array | None,
        cv: Any,
        split: tuple[Array, dict[str, Any]],
    ) -> None:
        """`split` holds the target and the metadata for `cv`."""
        super().__init__(trainer.adapter, voters, trainer.y, weight)
        self.trainer = trainer
        self.cv = cv
        self.split = split
        self._trained: dict[str, Voter] = {}
        self._unweighted: set[str] = set()
        self._may_stop = False

    def held_out_votes(self, voters: Array, keep_votes: bool) -> VoteSource | None:
        chosen = [self.voters[j] for j in voters]
        trainer = self.trainer
        columns: dict[str, Column] = {voter.name: voter for voter in chosen}
        rows = None
        if unfitted := [voter for voter in chosen if not voter.frozen]:
            folds, blocks = self._vote_out_of_fold(unfitted, keep_votes)
            if not folds:
                return None
            rows = np.concatenate([test for _, test in folds])
            columns |= {name: _joined(blocks.pop(name)) for name in list(blocks)}
            self.n_rows_voted = len(np.unique(rows))
        voted = slice(None) if rows is None else rows
        y = self.y[voted]
        weight = take_optional(self.weight, voted)
        if weight is not None and not weight.any():
            raise ValueError("sample_weight is zero on every test row of the folds.")
        if cached := [voter for voter in chosen if voter.frozen and trainer.can_cache(voter)]:
            asked = np.arange(len(y)) if rows is None else rows
            outcomes = trainer.run([(voter, (asked[:0], asked)) for voter in cached], keep_votes)
            columns |= {v.name: outcome.value for v, outcome in zip(cached, outcomes, strict=True)}
        X = trainer.X
        n_jobs = trainer.n_jobs
        return VoterVotes(self.adapter, [*columns.values()], X, y, weight, n_jobs, rows, FIT_ROWS)

    def refit(self, voters: Array) -> list[Voter]:
        kept = [self.voters[j] for j in voters]
        self._train(kept)
        self.trainer.close()
        if self._unweighted:
            warn(
                f"The voters {sorted(self._unweighted)} do not support sample weights, and were"
                " trained without them. The weights of the vote still use them. To send them to a"
                " step of a pipeline, turn on metadata routing and use set_fit_request."
            )
        return [self._trained.get(voter.name, voter) for voter in kept]

    def rows(self, voters: Array) -> VoteSource:
        return VoterVotes(self.adapter, [], self.trainer.X, self.y, None, None)

    def _train(self, voters: list[Voter]) -> None:
        plan = [(v, None) for v in voters if not (v.frozen or v.name in self._trained)]
        for outcome in self.trainer.run([*plan]):
            self._trained[outcome.value.name] = outcome.value
            self._unweighted |= {outcome.value.name} if outcome.unweighted else set()

    def _vote_out_of_fold(
        self, voters: list[Voter], keep_votes: bool
    ) -> tuple[Folds, dict[str, list[Any]]]:
        """Return the folds on which every voter has voted, and each voter's block for each."""
        waiting = self._folds(voters)
        done: Folds = []
        blocks: dict[str, list[Any]] = {voter.name: [] for voter in voters}
        failures: dict[str, list[tuple[Fold, str]]] = {}
        while waiting and not self._enough(done):
            sufficient = (i for i in range(1, len(waiting)) if self._enough(done + waiting[:i]))
            count = next(sufficient, len(waiting))
            folds = waiting[:count]
            waiting = waiting[count:]
            outcomes = self.trainer.run(list(product(voters, folds)), keep_votes)
            for i, fold in enumerate(folds):
                on_fold = dict(zip(blocks, outcomes[i::count], strict=True))
                for name, outcome in on_fold.items():
                    self._unweighted |= {name} if outcome.unweighted else set()
                    if outcome.error:
                        failures.setdefault(name, []).append((fold, outcome.error))
                if not any(outcome.error for outcome in on_fold.values()):
                    done.append(fold)
                    for name, outcome in on_fold.items():
                        blocks[name].append(outcome.value)
        if failures:
            self._report([voter for voter in voters if voter.name in failures], failures)
            self.why_no_votes = "every fold made a voter fail"
        return done, blocks

    def _folds(self, voters: list[Voter]) -> Folds:
        X = self.trainer.X
        n = len(self.y)
        purpose = "on which voters can vote out of fold"
        if self.cv is None and n < MIN_ROWS:
            self.why_no_votes = f"there are under {MIN_ROWS} rows {purpose}"
            return []
        for voter in voters:
            if is_pairwise(voter) and np.shape(X) != (n, n):
                raise ValueError(
                    f"Voter {voter.name!r}: X must be a square kernel matrix;"
                    f" got shape {np.shape(X)}."
                )
        self.why_no_votes = f"no split exists {purpose}"
        if self.cv is None:
            folds = early_stopping_folds(self.y, self.weight, self.split[1].get("groups"))
            self._may_stop = bool(folds)
            if folds:
                return folds
        return make_folds(self.cv, X, *self.split)

    def _enough(self, folds: Folds) -> bool:
        return self._may_stop and are_enough(folds, self.y, self.weight)

    def _report(self, voters: list[Voter], failures: dict[str, list[tuple[Fold, str]]]) -> None:
        """Warn of the folds that failed. A voter that fails on all rows too raises its error."""
        self._train(voters)
        for name, [((_, test), _), *_] in failures.items():
            self.adapter.vote(self._trained[name], take(self.trainer.X, test))
        for name, failed in failures.items():
            warn(
                f"Voter {name!r} works on all rows, but failed on {len(failed)} of the folds. Their"
                f" rows are left out of the weights, for every voter. The error was {failed[0][1]}",
                FitFailedWarning,
            )


def _joined(blocks: list[Any]) -> Column:
    if isinstance(blocks[0], Grades):
        return Grades(*map(np.concatenate, zip(*blocks, strict=True)))
    return np.concatenate(blocks)
