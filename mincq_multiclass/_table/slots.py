"""Hard votes on many classes, without a number for every class.

On one row, k voters and the truth name at most k + 1 classes. Each of those gets a slot, and one
last slot stands for all the others.
"""

from typing import NamedTuple

import numpy as np

from .._typing import Array
from .dense import ClassCodes, DenseVotes


def saves_room(n_voters: int, n_classes: int) -> bool:
    return n_classes > n_voters + 2


class Slots(NamedTuple):
    votes: ClassCodes  # with slots in the place of classes
    truth: Array  # (n,): the slot of the true class, or −1 if that is no class
    classes: Array  # (n, k + 2): the class in each slot; −1 in an empty one, and in the last
    sizes: Array  # (n, k + 2): how many classes each slot stands for

    @classmethod
    def of(cls, votes: DenseVotes, y: Array) -> "Slots":
        codes = np.c_[votes.values, y].astype(np.intp)
        order = np.argsort(codes, axis=1)
        ranked = np.take_along_axis(codes, order, axis=1)
        is_new = np.diff(ranked, axis=1, prepend=-1) > 0
        ranks = np.cumsum(is_new, axis=1) - 1
        slots = np.empty_like(codes)
        np.put_along_axis(slots, order, ranks, axis=1)

        n_slots = votes.n_voters + 2
        classes = np.full((len(y), n_slots), -1)
        classes[np.nonzero(is_new)[0], ranks[is_new]] = ranked[is_new]
        sizes = (classes >= 0).astype(np.intp)
        sizes[:, -1] = votes.n_outputs - sizes.sum(axis=1)
        return cls(ClassCodes(slots[:, :-1], n_slots, votes.missing), slots[:, -1], classes, sizes)
