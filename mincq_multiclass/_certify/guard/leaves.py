"""What fitted trees remember of their training rows: how many of them reached each leaf."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from ..._chunks import row_chunks
from ..._typing import Array
from ..._voters.ensembles import ENSEMBLES, EnsembleMember, members_of
from ..._voters.live_table import PREDICT_ROWS
from ..._voters.voter import Voter, final_input, final_step
from .digests import hash_cells
from .signs import refills_leaves

_MAY_HAVE_LEAVES = (DecisionTreeClassifier, EnsembleMember, *ENSEMBLES)
_MOST_TREES = 30
# Rows fill larger leaves whether or not the tree has seen them.
_SMALL_LEAF = 3
# They fill small ones too, if there are more of them than this for each row that grew the tree.
_MOST_ROWS = 2.4
# With a smaller share of distinct rows, data is so discrete that fresh rows fill every leaf too.
_DISTINCT = 0.6


def sign_from_leaves(fitted: list[Voter], take: Callable[[Array], Any], rows: Array) -> str | None:
    """Name a voter whose leaves prove that it was trained on these rows, which `take` gives.

    The members of ensembles are judged together, and any other voter on its own.
    """
    fitted = [voter for voter in fitted if isinstance(final_step(voter.model), _MAY_HAVE_LEAVES)]
    members = [voter for voter in fitted if _is_member(voter)][:_MOST_TREES]
    groups = [members, *([voter] for voter in fitted if not _is_member(voter))]
    for group in filter(None, groups):
        counts = [count_refilled(voter.model, take, rows) for voter in group]
        if refills_leaves(*np.sum(counts, axis=0)) and _are_mostly_distinct(take, rows):
            return f"the leaves of {group[0].name!r} show that it was trained on these rows"
    return None


def count_refilled(model: Any, take: Callable[[Array], Any], rows: Array) -> tuple[int, int]:
    """Count the small leaves that the rows fill as full as training did, and all small leaves."""
    last = final_step(model)
    trees = []
    for member in members_of(last)[:_MOST_TREES] if isinstance(last, ENSEMBLES) else [last]:
        grown = member.estimator if isinstance(member, EnsembleMember) else member
        if isinstance(grown, DecisionTreeClassifier):
            sizes = grown.tree_.n_node_samples
            is_small = (grown.tree_.children_left < 0) & (sizes <= _SMALL_LEAF)
            if len(rows) <= _MOST_ROWS * sizes[0]:
                trees.append((member, is_small, sizes.copy()))
    if not trees:
        return 0, 0
    for part in row_chunks(len(rows), 1, PREDICT_ROWS):
        X = final_input(model, take(rows[part]))
        for member, _, room in trees:
            room -= np.bincount(member.apply(X), minlength=len(room))
    room_left = np.concatenate([room[is_small] for _, is_small, room in trees])
    return int((room_left <= 0).sum()), len(room_left)


def _are_mostly_distinct(take: Callable[[Array], Any], rows: Array) -> bool:
    parts = row_chunks(len(rows), 1, PREDICT_ROWS)
    hashes = np.concatenate([hash_cells(take(rows[part]), None) for part in parts])
    return len(np.unique(hashes)) >= _DISTINCT * len(rows)


def _is_member(voter: Voter) -> bool:
    return isinstance(final_step(voter.model), EnsembleMember)
