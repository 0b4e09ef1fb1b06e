"""The weighted vote of a fitted pool, chunk by chunk and one voter at a time."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .._chunks import Array, part
from .._theory.votes import tally
from .adapter import Task
from .parallel import run_on_chunks
from .rows import count_rows
from .voters import Voter

# Each call to a voter has a fixed cost, which would show in `predict` with smaller chunks.
_JOB_ROWS = 2**15


def tally_chunks(
    task: Task,
    voters: list[Voter],
    weightings: Array,
    X: Any,
    y: Array | None,
    reduce: Callable[[Array, Any], Array],
    n_jobs: int | None,
) -> Iterator[tuple[slice, Array]]:
    """Yield each chunk of rows with `reduce(tallies, y)`. Voters of weight zero are not called.

    The tallies have shape (weightings, rows, outputs).
    """
    used = np.flatnonzero(weightings.any(axis=0))
    shared = task, [voters[j] for j in used], weightings[:, used], reduce
    width = len(weightings) * len(task.classes)
    return run_on_chunks(_job, X, width, _JOB_ROWS, lambda chunk: (part(y, chunk), *shared), n_jobs)


def _job(
    X: Any,
    y: Array | None,
    task: Task,
    voters: list[Voter],
    weightings: Array,
    reduce: Callable[[Array, Any], Array],
) -> Array:
    votes = (task.vote(voter, X) for voter in voters)
    return reduce(tally(votes, weightings, count_rows(X), len(task.classes)), y)
