"""Jobs of `fit`: training voters, and having them vote. They go through the cache."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from joblib import Memory
from sklearn import get_config
from sklearn.utils.validation import check_memory
from tqdm import tqdm

from .._io.rows import take, take_params
from .._messages import blame
from .._table.dense import DenseVotes
from .._table.targets import Targets
from .._typing import Array
from .adapter import FitParams, MinusOneIsNoClass, SampleWeightError, VoterAdapter
from .cache_keys import cache_key
from .folds import Fold
from .kernels import on_whole_kernel
from .live_table import LiveTable
from .parallel import run_jobs, share
from .voter import Voter, tags_of


@dataclass(frozen=True)
class Outcome:
    """What a job gives: a trained voter, its votes on a fold, both, or an error on the fold."""

    voter: Voter | None = None
    block: DenseVotes | None = None
    error: str | None = None
    unweighted: bool = False  # whether the voter refused the sample weights


@dataclass(frozen=True)
class _Job:
    """All that decides the result of a job, and so its key in the cache."""

    adapter: VoterAdapter
    y: Array
    params: FitParams
    fold: Fold | None  # None trains on all rows; a fitted voter only votes on the test rows
    is_final: bool  # whether the voter that it trains is kept, so that its failure is an error
    voter_key: str | None
    X_key: str | None
    config: dict[str, object]  # scikit-learn's global settings


Work = Callable[[_Job, Voter, Any], Outcome]


class Trainer:
    """Runs jobs on the rows of one `fit`."""

    def __init__(
        self,
        adapter: VoterAdapter,
        X: Any,
        targets: Targets,
        params: dict[str, FitParams],  # by voter
        memory: Memory | os.PathLike[str] | str | None,
        n_jobs: int | None,
        verbose: bool,
    ) -> None:
        self.adapter = adapter
        self.X = X
        self.y = targets.y
        self.training_y = targets.y  # with −1 where a row has no label
        if targets.is_labelled is not None:
            self.training_y = np.where(targets.is_labelled, targets.y, -1)
        self.params = params
        self.memory = check_memory(os.fspath(memory) if isinstance(memory, os.PathLike) else memory)
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.unweighted: set[str] = set()  # the voters that have refused sample weights
        self._is_left_out = targets.row_weights() == 0  # such rows train no voter
        self._voter_keys: dict[str, str | None] = {}
        self._progress: tqdm | None = None

    def can_cache(self, voter: Voter) -> bool:
        """Tell whether the voter's jobs can be cached, which needs hashes of X and of the voter."""
        return self._voter_key(voter) is not None

    def run(
        self,
        plan: Iterable[tuple[Voter, Fold | None]],
        keep_votes: bool = True,
        keep_voters: bool = False,
    ) -> list[Outcome]:
        """Run one flat list of jobs. Unless `keep_votes`, votes come back as agreement with y.

        A voter that was trained on a fold comes back only if `keep_voters`.
        """
        jobs = [
            (self._work_for(voter), self._job(voter, fold, keep_voters), voter)
            for voter, fold in plan
        ]
        if not jobs:
            return []
        self._announce(len(jobs))
        outcomes = []
        arguments = ((*job, keep_votes) for job in jobs)
        results = run_jobs(_run, arguments, self.n_jobs, shared=self._shared_X)
        for (_, _, voter), outcome in zip(jobs, results, strict=True):
            outcomes.append(outcome)
            if outcome.unweighted:
                self.unweighted.add(voter.name)
            if self._progress is not None:
                self._progress.update()
        return outcomes

    def close(self) -> None:
        if self._progress is not None:
            self._progress.close()

    @cached_property
    def _X_key(self) -> str | None:
        """X is hashed once, and not for each voter or job."""
        has_cache = getattr(self.memory, "location", "") is not None
        return cache_key(self.X) if has_cache else None

    @cached_property
    def _shared_X(self) -> Any:
        return share(self.X)

    @cached_property
    def _cached_work(self) -> Work:
        return self.memory.cache(_work, ignore=["voter", "X"])

    def _voter_key(self, voter: Voter) -> str | None:
        if voter.name not in self._voter_keys:
            self._voter_keys[voter.name] = None if self._X_key is None else cache_key(voter)
        return self._voter_keys[voter.name]

    def _work_for(self, voter: Voter) -> Work:
        return self._cached_work if self.can_cache(voter) else _work

    def _job(self, voter: Voter, fold: Fold | None, keep_voter: bool) -> _Job:
        params = self.params.get(voter.name, {})
        voter_key = self._voter_key(voter)
        is_final = keep_voter or fold is None
        if self._is_left_out.any() and not voter.frozen:
            rows = np.arange(len(self.y))
            train, test = fold or Fold(rows, test=rows[:0])
            fold = Fold(train[~self._is_left_out[train]], test)
        return _Job(
            self.adapter,
            self.training_y,
            params,
            fold,
            is_final,
            voter_key,
            self._X_key,
            get_config(),
        )

    def _announce(self, n_jobs: int) -> None:
        if not self.verbose:
            return
        if self._progress is None:
            self._progress = tqdm(total=0, desc="Training voters", unit="fit")
        self._progress.total += n_jobs
        self._progress.refresh()


def _run(work: Work, job: _Job, voter: Voter, keep_votes: bool, X: Any) -> Outcome:
    try:
        outcome = work(job, voter, X)
    except Exception as error:
        if job.is_final or voter.frozen or isinstance(error, MemoryError | MinusOneIsNoClass):
            raise
        cause = str(error).removeprefix(f"Voter {voter.name!r}: ")
        return Outcome(error=f"{type(error).__name__}: {cause}")
    # The cache holds whole votes, so that one entry serves every setting.
    if job.fold is None or outcome.block is None or keep_votes:
        return outcome
    return replace(outcome, block=outcome.block.scored(job.y[job.fold.test]))


def _work(job: _Job, voter: Voter, X: Any) -> Outcome:
    if job.fold is None:
        return _train(job, voter, X, job.y, job.params)
    train, test = job.fold
    if voter.frozen:
        source = LiveTable(job.adapter, [voter], X, X_rows=test)
        return Outcome(block=source.all_votes())
    if len(train) == 0:
        raise ValueError("sample_weight is zero on every training row of the fold.")
    columns = train if is_pairwise(voter) else None
    params = take_params(job.params, train, len(job.y))
    trained = _train(job, voter, take(X, train, columns), job.y[train], params)
    assert trained.voter is not None
    outcome = Outcome(unweighted=trained.unweighted)
    if len(test):
        outcome = replace(outcome, block=job.adapter.block(trained.voter, take(X, test, columns)))
    if not job.is_final:
        return outcome
    if columns is None:
        return replace(outcome, voter=trained.voter)
    return replace(outcome, voter=on_whole_kernel(trained.voter, columns, len(job.y)))


def _train(job: _Job, voter: Voter, X: Any, y: Array, params: FitParams) -> Outcome:
    with blame(voter.name):
        try:
            return Outcome(job.adapter.train(voter, X, y, params, job.y))
        except SampleWeightError:
            params = {key: value for key, value in params.items() if key != "sample_weight"}
        return Outcome(job.adapter.train(voter, X, y, params, job.y), unweighted=True)


def is_pairwise(voter: Voter) -> bool:
    tags = tags_of(voter.model)
    return bool(tags and tags.input_tags.pairwise)
