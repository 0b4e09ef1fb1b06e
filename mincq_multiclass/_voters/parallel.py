"""Running jobs through joblib, on any backend."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from joblib import effective_n_jobs
from joblib.parallel import get_active_backend
from sklearn.utils.parallel import Parallel, delayed

T = TypeVar("T")


class Shared:
    """What many jobs need. Dask does not look inside it."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def result(self) -> "Shared":
        return self


def share(value: Any) -> Any:
    """Wrap a value for `run_jobs`. Under Dask, each worker then fetches it once.

    It becomes the result of a task, and is not scattered, so that the scheduler can make it again
    when the workers that hold it are lost.
    """
    client: Any = getattr(get_active_backend()[0], "client", None)
    if not hasattr(client, "scatter"):
        return Shared(value)
    return client.submit(Shared.result, Shared(value), pure=False)


def run_jobs(
    function: Callable[..., T],
    jobs: Iterable[tuple[Any, ...]],
    n_jobs: int | None,
    prefer: str | None = None,
    shared: Any = None,
) -> Iterator[T]:
    """Yield `function(*job)`, or `function(*job, shared value)`, for each job in order."""
    if effective_n_jobs(n_jobs) == 1:
        if shared is not None:
            shared = shared.result()
        return (_unpack((function, job, shared)) for job in jobs)
    try:
        parallel = Parallel(n_jobs=n_jobs, prefer=prefer, return_as="generator")
    except ValueError:  # a backend that cannot stream its results
        parallel = Parallel(n_jobs=n_jobs, prefer=prefer)
    return iter(parallel(delayed(_unpack)((function, job, shared)) for job in jobs))


def _unpack(packed: tuple[Callable[..., T], tuple[Any, ...], Any]) -> T:
    # Dask's backend would place a large bare argument on one worker, and lose it with that
    # worker. Inside a tuple it travels with the job, which Dask can then run again elsewhere.
    function, job, shared = packed
    return function(*job) if shared is None else function(*job, shared.result().value)
