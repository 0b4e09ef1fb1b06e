"""Training the unfitted voters: one flat list of (voter, fold) jobs, then the refits."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import joblib
import numpy as np
from sklearn import get_config
from sklearn.utils.validation import check_memory
from tqdm import tqdm

from .._chunks import Array
from .._theory.votes import agreement
from .adapter import Task
from .folds import Folds
from .parallel import run_jobs
from .rows import take, take_params
from .voters import Voter, blame, tags_of


@dataclass(frozen=True)
class Ballot:
    """What the program needs of one voter's votes on some rows, and whether it erred on any."""

    values: Array  # the agreement with the truth; or the whole votes, for the strength program
    erred: bool

    @classmethod
    def of(cls, vote: Array, y: Array, whole: bool) -> "Ballot":
        choice = vote
        if vote.ndim == 2:
            choice = vote > 0.5 if y.ndim == 2 else vote.argmax(axis=1)
        return cls(vote if whole else agreement(vote[:, None], y)[:, 0], bool((choice != y).any()))


@dataclass(frozen=True)
class Trainer:
    """Trains voters on one data set, through the cache if there is one."""

    task: Task
    X: Any
    y: Array
    params: dict[str, dict[str, Any]]  # fit parameters, by voter
    memory: Any
    n_jobs: int | None
    verbose: bool

    def run(
        self, voters: list[Voter], polled: list[Voter], folds: Folds, whole: bool
    ) -> tuple[list[Voter], dict[str, Ballot]]:
        """Return the voters, all fitted, and the out-of-fold ballots of those in `polled`."""
        unfitted = [voter for voter in voters if not voter.frozen]
        plan = [(voter, fold) for voter in polled for fold in folds]
        results = self._results([*plan, *((voter, None) for voter in unfitted)], whole)
        ballots = {}
        for voter in polled:
            parts = [next(results) for _ in folds]
            values = np.concatenate([part.values for part in parts])
            ballots[voter.name] = Ballot(values, any(part.erred for part in parts))
        fitted = {voter.name: voter for voter in results}
        return [fitted.get(voter.name, voter) for voter in voters], ballots

    def _results(self, plan: list[tuple[Voter, Any]], whole: bool) -> Iterator[Any]:
        memory = os.fspath(self.memory) if isinstance(self.memory, os.PathLike) else self.memory
        memory = check_memory(memory)
        if not plan:
            return iter(())
        train, key = _train, None
        if getattr(memory, "location", "") is not None:
            # X is hashed once, and not for each job.
            train = memory.cache(_train, ignore=["X"])
            key = joblib.hash(self.X, coerce_mmap=True), get_config()
        jobs = (
            (
                train,
                _Fit(self.task, voter, self.y, self.params[voter.name], fold, key),
                self.X,
                whole,
            )
            for voter, fold in plan
        )
        results = run_jobs(_job, jobs, self.n_jobs)
        if self.verbose:
            return iter(tqdm(results, total=len(plan), desc="Training voters", unit="fit"))
        return results


class _Fit(NamedTuple):
    """All that decides the result of one fit, and so its key in the cache."""

    task: Task
    voter: Voter
    y: Array
    params: dict[str, Any]
    fold: tuple[Array, Array] | None  # None for the refit on all rows
    context: Any  # a hash of X, and scikit-learn's global settings


def _job(train: Callable[..., Any], fit: _Fit, X: Any, whole: bool) -> Voter | Ballot:
    # The cache holds whole votes, so that one entry serves every margin.
    result = train(fit, X)
    return result if fit.fold is None else Ballot.of(result, fit.y[fit.fold[1]], whole)


def _train(fit: _Fit, X: Any) -> Voter | Array:
    """Return the voter fitted on all rows, or its votes on a fold's test rows."""
    task, voter, y, params, fold, _ = fit
    with blame(voter.name):
        if fold is None:
            return task.train(voter, X, y, params, y)
        train, test = fold
        tags = tags_of(voter.model)
        columns = train if tags and tags.input_tags.pairwise else None
        if columns is not None and np.shape(X) != (len(y), len(y)):
            raise ValueError(f"X must be a square kernel matrix; got shape {np.shape(X)}.")
        params = take_params(params, train, len(y))
        voter = task.train(voter, take(X, train, columns), y[train], params, y)
    return task.vote(voter, take(X, test, columns))
