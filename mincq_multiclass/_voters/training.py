"""The jobs of `fit`: training voters, and having them vote. They go through the cache."""

import os
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from sklearn import get_config
from sklearn.utils.validation import check_memory
from tqdm import tqdm

from .._theory.sources import Chunk
from .._theory.votes import grade
from .._typing import Array
from .adapter import SampleWeightError, VoterAdapter
from .cache_keys import cache_key
from .parallel import run_jobs, share
from .rows import take, take_params
from .voter import Voter, blame, tags_of
from .voting import VoterVotes

# Rows to train on and rows to vote on; for a fitted voter, only the second count.
Fold = tuple[Array, Array]


class Outcome(NamedTuple):
    value: Any  # the fitted voter; or its block of votes on a fold, or their grades
    unweighted: bool = False  # whether it refused the sample weights
    error: str | None = None  # why it failed on a fold


class Trainer:
    def __init__(
        self,
        adapter: VoterAdapter,
        X: Any,
        y: Array,
        params: dict[str, dict[str, Any]],  # fit parameters, by voter
        memory: Any,
        n_jobs: int | None,
        verbose: bool,
    ) -> None:
        self.adapter = adapter
        self.X = X
        self.y = y
        self.params = params
        self.n_jobs = n_jobs
        self.memory = check_memory(os.fspath(memory) if isinstance(memory, os.PathLike) else memory)
        self.caches = getattr(self.memory, "location", "") is not None
        self.verbose = verbose
        self._voter_keys: dict[str, str | None] = {}
        self._progress: Any = None
        self._shared_X: Any = None

    @cached_property
    def _X_hash(self) -> str | None:
        """X is hashed once, and not for each voter or job."""
        return cache_key(self.X) if self.caches else None

    def can_cache(self, voter: Voter) -> bool:
        """Whether the voter's jobs can be cached, which needs hashes of X and of the voter."""
        return self._voter_key(voter) is not None

    def _voter_key(self, voter: Voter) -> str | None:
        if voter.name not in self._voter_keys:
            self._voter_keys[voter.name] = self._X_hash and cache_key(voter)
        return self._voter_keys[voter.name]

    def run(self, plan: list[tuple[Voter, Fold | None]], keep_votes: bool = True) -> list[Outcome]:
        """Run one flat list of jobs. With no fold, a job trains the voter on all rows."""
        if not plan:
            return []
        cached = self.memory.cache(_work, ignore=["voter", "X"]) if self.caches else _work
        if self._shared_X is None:
            self._shared_X = share(self.X)
        jobs = (
            (cached if self.can_cache(voter) else _work, self._job(voter, fold), voter, keep_votes)
            for voter, fold in plan
        )
        outcomes = run_jobs(_run, jobs, self.n_jobs, shared=self._shared_X)
        return list(self._counted(outcomes, len(plan)))

    def close(self) -> None:
        if self._progress is not None:
            self._progress.close()

    def _job(self, voter: Voter, fold: Fold | None) -> "_Job":
        params = self.params.get(voter.name, {})
        return _Job(
            self.adapter, self._voter_key(voter), self.y, params, fold, (self._X_hash, get_config())
        )

    def _counted(self, outcomes: Iterator[Outcome], count: int) -> Iterator[Outcome]:
        if not self.verbose:
            yield from outcomes
            return
        if self._progress is None:
            self._progress = tqdm(total=0, desc="Training voters", unit="fit")
        self._progress.total += count
        self._progress.refresh()
        for outcome in outcomes:
            self._progress.update()
            yield outcome


class _Job(NamedTuple):
    """All that decides the result of a job, and so its key in the cache."""

    adapter: VoterAdapter
    voter_key: str | None
    y: Array
    params: dict[str, Any]
    fold: Fold | None
    context: Any  # a hash of X, and scikit-learn's global settings


def _run(
    work: Callable[..., Outcome], job: _Job, voter: Voter, keep_votes: bool, X: Any
) -> Outcome:
    try:
        outcome = work(job, voter, X)
    except Exception as error:
        if job.fold is None or voter.frozen or isinstance(error, MemoryError):
            raise
        cause = str(error).removeprefix(f"Voter {voter.name!r}: ")
        return Outcome(None, error=f"{type(error).__name__}: {cause}")
    # The cache holds whole votes, so that one entry serves every setting.
    if job.fold is None or keep_votes:
        return outcome
    return outcome._replace(value=grade(outcome.value, job.y[job.fold[1]]))


def _work(job: _Job, voter: Voter, X: Any) -> Outcome:
    adapter, _, y, params, fold, _ = job
    if fold is None:
        return _train(adapter, voter, X, y, params, y)
    train, test = fold
    if voter.frozen:
        source = VoterVotes(adapter, [voter], X, y[test], None, 1, test)
        return Outcome(source.gather(Chunk.block, len(adapter.classes)))
    columns = train if is_pairwise(voter) else None
    params = take_params(params, train, len(y))
    outcome = _train(adapter, voter, take(X, train, columns), y[train], params, y)
    return outcome._replace(value=adapter.vote(outcome.value, take(X, test, columns))[:, None])


def _train(
    adapter: VoterAdapter, voter: Voter, X: Any, y: Array, params: dict[str, Any], all_y: Array
) -> Outcome:
    with blame(voter.name):
        try:
            return Outcome(adapter.train(voter, X, y, params, all_y))
        except SampleWeightError:
            params = {key: value for key, value in params.items() if key != "sample_weight"}
        return Outcome(adapter.train(voter, X, y, params, all_y), unweighted=True)


def is_pairwise(voter: Voter) -> bool:
    tags = tags_of(voter.model)
    return bool(tags and tags.input_tags.pairwise)
