"""A voter that is down: it nearly always votes, and on this row it did not.

An equal share for every class is a loud vote for a rare class, and calibration has never seen it
from such a voter. The voter therefore takes the vote of the others.
"""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from .._theory.chunk import Chunk
from .._theory.sources import LabelledVotes
from .._typing import Array

# A voter that was missing more often than this has a silence that calibration learns to read.
_RARELY = 0.01

AnyChunk = TypeVar("AnyChunk", bound=Chunk)


def can_be_down(coverage: Array) -> Array:
    return np.round(1 - coverage, 12) < _RARELY


def class_frequencies(source: LabelledVotes) -> Array:
    """The weighted share of the rows that each class has, or each label."""
    if source.multilabel:
        return np.average(source.y, axis=0, weights=source.weight)
    return np.bincount(source.y, source.weight, source.n_outputs) / source.total_weight


def with_stand_ins(
    chunk: AnyChunk, weights: Array, reliable: Array, fallback: Array | None
) -> AnyChunk:
    """Fill the gaps of the `reliable` voters in a held chunk.

    Where no voter at all has voted they get `fallback`, or else keep their equal shares.
    """
    missing = chunk.missing()
    if missing is None or not missing[:, reliable].any():
        return chunk
    shares = chunk.shares()
    present = ~missing
    row_weights = present * weights[:, None]
    has_weight = row_weights.any(axis=1, keepdims=True)
    row_weights = np.where(has_weight, row_weights, present)
    totals = row_weights.sum(axis=1)
    stand_ins = (row_weights * shares).sum(axis=1) / np.where(totals > 0, totals, 1)
    stand_ins = np.where(totals > 0, stand_ins, shares[:, 0] if fallback is None else fallback)
    is_down = missing & reliable[:, None]
    return replace(chunk, blocks=[np.where(is_down, stand_ins[:, None], shares)])


def hard_vote_weights(codes: Array, weights: Array, reliable: Array) -> tuple[Array, Array]:
    """The same for hard votes with no fallback, without a number for every class.

    Return the weight that each vote carries, (n, k), and that spread over all classes, (n,).
    """
    present = (codes >= 0) * weights
    total = present.sum(axis=1, keepdims=True)
    down = ((codes < 0) @ (weights * reliable))[:, None]
    carried = present * (1 + down / np.where(total > 0, total, 1))
    return carried, np.maximum(weights.sum() - carried.sum(axis=1), 0) * (codes < 0).any(axis=1)
