"""The program for a sparse crowd, whose workers have few labelled votes each.

Such weights mostly repeat the labels of those very rows, and leave out every worker that has none.
A calibration on the same rows would rely on them, and then do worse than the commonest answer.
"""

import numpy as np

from .._table.labelled import LabelledTable
from .._table.problems import Multiclass
from .._table.sparse import is_sparse_crowd
from .._typing import Array
from .._validation import are_counts
from .learner import MAX_VOTERS
from .omega import LARGEST_AUTO_ALPHA

# The program's time goes by the cube of its voters.
_MOST_WORKERS = 1000
# With this many other votes, a voter's record and the prior count about alike.
_VOTES_TO_TRUST = 15
# This keeps the shrinkage finite where every voter has a single vote.
_FEWEST_OTHER_VOTES = 0.01


def voters_to_solve_for(whole: LabelledTable) -> Array:
    """List the voters with a labelled vote; of a large crowd, only those with the most."""
    if whole.targets.is_labelled is None and whole.n_voters <= _MOST_WORKERS:
        return np.arange(whole.n_voters)
    source = whole.labelled_rows()
    coverage = source.table.coverage(source.row_weights())
    if not coverage.any():  # the program then keeps the prior, and says why
        return np.arange(min(whole.n_voters, _MOST_WORKERS))
    is_crowd = is_sparse_crowd(coverage) or whole.n_voters > MAX_VOTERS
    busiest = np.argsort(-coverage, kind="stable")[: _MOST_WORKERS if is_crowd else None]
    return np.sort(busiest[coverage[busiest] > 0])


def crowd_alpha(source: LabelledTable, coverage: Array) -> float | None:
    """Choose α for a sparse crowd of class votes. Elsewhere return None, for the usual choice."""
    if not isinstance(source.problem, Multiclass):
        return None
    shrinkage = crowd_shrinkage(coverage, _n_rows(source))
    return shrinkage / len(coverage) if shrinkage > 0 else None


def crowd_shrinkage(coverage: Array, n_rows: float) -> float:
    """Compute how far to shrink the weights toward the prior: the d of docs/theory.md.

    `coverage`, (k,), is the share of the rows on which each voter votes. The result is 0 where the
    weights can be trusted.
    """
    if not is_sparse_crowd(coverage):
        return 0.0
    # Each worker counts once, since a few busy ones make the others no better known.
    mean_votes = coverage[coverage > 0].mean() * n_rows
    other_votes = max(mean_votes - 1, _FEWEST_OTHER_VOTES)
    shrinkage = float(_VOTES_TO_TRUST / other_votes) ** 2
    return shrinkage if shrinkage / len(coverage) > LARGEST_AUTO_ALPHA else 0.0


def _n_rows(source: LabelledTable) -> float:
    if source.weight is None:
        return len(source.y)
    if are_counts(source.weight):
        return float(source.weight.sum())
    return int(np.count_nonzero(source.weight))
