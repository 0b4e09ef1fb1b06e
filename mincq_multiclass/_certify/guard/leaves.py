"""What fitted trees remember of their training rows: how many of them reached each leaf."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from ..._chunks import row_chunks
from ..._typing import Array
from ..._voters.ensembles import ENSEMBLES, EnsembleMember, members_of
from ..._voters.voter import final_input, final_step

MOST_TREES = 30
# Rows fill larger leaves whether or not the tree has seen them.
_SMALL_LEAF = 3
# They fill small ones too, if there are more of them than this for each row that grew the tree.
_MOST_ROWS = 2.4


def count_refilled(model: Any, take: Callable[[Array], Any], n_rows: int) -> Array:
    """Count the small leaves that the rows fill as full as training did, and all small leaves."""
    last = final_step(model)
    trees = []
    for member in members_of(last)[:MOST_TREES] if isinstance(last, ENSEMBLES) else [last]:
        grown = member.estimator if isinstance(member, EnsembleMember) else member
        if isinstance(grown, DecisionTreeClassifier):
            sizes = grown.tree_.n_node_samples
            small = (grown.tree_.children_left < 0) & (sizes <= _SMALL_LEAF)
            if n_rows <= _MOST_ROWS * sizes[0]:
                trees.append((member, small, sizes.copy()))
    for rows in row_chunks(n_rows, 1, 2**15) if trees else []:
        X = final_input(model, take(np.arange(rows.start, rows.stop)))
        for member, _, room in trees:
            room -= np.bincount(member.apply(X), minlength=len(room))
    left = np.concatenate([room[small] for _, small, room in trees] or [np.empty(0)])
    return np.array([np.count_nonzero(left <= 0), len(left)])
