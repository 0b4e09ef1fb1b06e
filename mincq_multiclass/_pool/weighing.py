"""From a trained pool to its weights: fitted voters vote in chunks, which feed the program."""

from typing import Any

import numpy as np

from .._chunks import Array, part
from .._learning.moments import MarginMoments, merge, moments_of
from .._learning.weights import LearnedWeights, Program
from .._validation import VoteTable
from .._warnings import warn
from .adapter import Task
from .parallel import run_on_chunks
from .training import Ballot
from .voters import Voter

# A voter that alone makes no error on this many rows has probably seen them.
_SUSPICIOUS_ROWS = 100
# Small enough that a modest data set spreads over several workers.
_JOB_ROWS = 2**12


def weigh(
    program: Program,
    task: Task,
    voters: list[Voter],
    ballots: dict[str, Ballot],
    X: Any,
    y: Array,
    sample_weight: Array | None,
    rows: Array | None,
    n_jobs: int | None,
) -> LearnedWeights:
    """Learn the weights of the program's `voters` on `rows` (None for all).

    `ballots` holds the out-of-fold votes on these rows. The other voters vote now.
    """
    n_distinct = len(y) if rows is None else len(np.unique(rows))
    if rows is not None:
        y, sample_weight = y[rows], part(sample_weight, rows)
    if sample_weight is not None and not sample_weight.any():
        raise ValueError("sample_weight is zero on every test row of the folds.")
    whole, n_outputs = program.margin == "strength", len(task.classes)
    erred = np.array([voter.name in ballots and ballots[voter.name].erred for voter in voters])

    def arguments(chunk: slice) -> tuple[Any, ...]:
        sources = [ballots[v.name].values[chunk] if v.name in ballots else v for v in voters]
        return task, sources, y[chunk], part(sample_weight, chunk), program.margin

    if len(ballots) == len(voters):  # every voter has voted, so no job needs X
        X, rows = np.empty((len(y), 0)), None
    width = n_outputs + len(voters) * (n_outputs if whole else y[0].size)
    shape = (len(y) if whole else 0, len(voters), n_outputs)
    votes = np.empty(shape) if task.soft else np.empty(shape[:2], np.min_scalar_type(n_outputs))
    moments: MarginMoments = {}
    chunks = run_on_chunks(_summarise, X, width, _JOB_ROWS, arguments, n_jobs, rows)
    for chunk, (summary, chunk_erred) in chunks:
        erred[chunk_erred] = True
        if whole:
            votes[chunk] = summary
        else:
            moments = merge(moments, summary)

    flawless = [v.name for v, e in zip(voters, erred, strict=True) if v.frozen and not e]
    if flawless and erred.any() and n_distinct >= _SUSPICIOUS_ROWS:
        warn(
            f"The fitted voters {flawless[:10]} make no error on these {n_distinct} rows, while"
            " others do. These are probably their training rows, and the weights then reward"
            " memorising: fit on rows that the voters have not seen."
        )
    if not whole:
        return program.solve_moments(moments, n_outputs)
    table = VoteTable(votes, y, sample_weight, n_outputs)
    return program.solve_table(table, np.arange(len(voters)))


def _summarise(
    X: Any, task: Task, sources: list[Voter | Array], y: Array, weight: Array | None, margin: str
) -> tuple[Any, list[int]]:
    """Return a chunk's moments (for the strength program, its votes), and who erred on it."""
    columns, erred = [], []
    for j, source in enumerate(sources):
        if isinstance(source, Voter):
            ballot = Ballot.of(task.vote(source, X), y, margin == "strength")
            source = ballot.values
            erred += [j] if ballot.erred else []
        columns.append(source)
    block = np.stack(columns, axis=1)
    del columns
    return block if margin == "strength" else moments_of(block, weight, margin == "joint"), erred
