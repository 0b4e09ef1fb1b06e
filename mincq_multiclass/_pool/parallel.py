"""Running jobs through joblib, on any backend."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from sklearn.utils.parallel import Parallel, delayed

from .._chunks import Array, row_chunks
from .rows import count_rows, sliceable, take

T = TypeVar("T")

# A voting job handles at most this many numbers (16 MB).
_JOB_CELLS = 2**21


def run_jobs(
    function: Callable[..., T],
    jobs: Iterable[tuple[Any, ...]],
    n_jobs: int | None,
    prefer: str | None = None,
) -> Iterator[T]:
    """Yield `function(*job)` for each job, in order, as the results arrive."""
    try:
        parallel = Parallel(n_jobs=n_jobs, prefer=prefer, return_as="generator")
    except ValueError:  # a backend that cannot stream its results
        parallel = Parallel(n_jobs=n_jobs, prefer=prefer)
    return iter(parallel(delayed(_unpack)((function, job)) for job in jobs))


def _unpack(packed: tuple[Callable[..., T], tuple[Any, ...]]) -> T:
    # Dask's backend would place a large bare argument on one worker, and lose it with that
    # worker. Inside a tuple it travels with the job, which Dask can then run again elsewhere.
    function, job = packed
    return function(*job)


def run_on_chunks(
    function: Callable[..., T],
    X: Any,
    width: int,
    max_rows: int,
    arguments: Callable[[slice], tuple[Any, ...]],
    n_jobs: int | None,
    rows: Array | None = None,
) -> Iterator[tuple[slice, T]]:
    """Yield each chunk of `rows` (None for all) with `function(X's chunk, *arguments(chunk))`.

    A job holds `width` numbers a row, for at most `max_rows` rows. The chunks do not depend on
    `n_jobs`, so neither do sums over them.
    """
    n_rows = count_rows(X) if rows is None else len(rows)
    chunks = row_chunks(n_rows, width, min(_JOB_CELLS, max_rows * width))
    if len(chunks) == 1 and rows is None:
        parts: Iterable[Any] = [X]
    else:
        X = sliceable(X)
        parts = (take(X, chunk if rows is None else rows[chunk]) for chunk in chunks)
    jobs = ((part, *arguments(chunk)) for part, chunk in zip(parts, chunks, strict=True))
    # Threads share the fitted voters, which processes would have to copy for every chunk.
    results = run_jobs(function, jobs, n_jobs if len(chunks) > 1 else None, prefer="threads")
    return zip(chunks, results, strict=True)
