"""The features of hard votes on many classes, by `Slots`. A pass costs n·k + Q, and not n·Q."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from .._theory.slots import Slots
from .._typing import Array
from .calibration_loss import Features
from .terms import TIED_SCALE

# The score of a slot that stands for no class.
_NEVER = -1e4


def counting_classes(features: Features, slots: Slots) -> Features:
    """Let each slot count as often as it has classes. That is all that the common terms need."""
    sizes = slots.sizes.T
    offset = np.where(sizes > 0, np.log(np.maximum(sizes, 1)), _NEVER)
    return replace(features, offset=np.ascontiguousarray(offset, features.weight.dtype))


class SlotFeatures:
    """With tied trust and an intercept b, but no M, and with no vote missing.

    A class that got no vote has the score b_c, so the last slot has ln Σ exp(b_c) over its classes.
    """

    def __init__(self, common: Features, slots: Slots, n_classes: int) -> None:
        """`common` are the features that `counting_classes` gave."""
        self.common = common
        self.truth = common.truth
        self.weight = common.weight
        n_rows, n_slots = slots.classes.shape
        self.width = slots.votes.n_voters + 1
        self.rest_offset = np.log(slots.sizes[:, -1])
        named_rows, named_slots = np.nonzero(slots.classes >= 0)
        self.cells = named_slots * n_rows + named_rows  # those that name one class
        self.classes = slots.classes[named_rows, named_slots]
        ones = np.ones(len(self.cells))
        self.is_named = csr_array((ones, (named_rows, self.classes)), (n_rows, n_classes))

        rows, voters, voted_slots = slots.votes.entries
        trust_columns = slots.classes[rows, voted_slots] * self.width + voters
        intercept_columns = (self.classes + 1) * self.width - 1
        values = np.r_[np.full(len(rows), 2 / TIED_SCALE), ones].astype(self.weight.dtype)
        cells = np.r_[voted_slots * n_rows + rows, self.cells]
        indices = cells, np.r_[trust_columns, intercept_columns]
        self.matrix = csr_array((values, indices), (n_slots * n_rows, n_classes * self.width))

    def common_only(self) -> Features:
        return self.common

    def scores(self, t: Array, u: Array) -> Array:
        scores = self.common.scores(t, u)
        scores += (self.matrix @ u.ravel()).reshape(scores.shape)
        _, totals = self._powers(u)
        scores[-1] += np.log(totals) + u[:, -1].max() - self.rest_offset
        return scores

    def gradients(self, u: Array, residuals: Array) -> tuple[Array, Array]:
        u_gradient = (self.matrix.T @ residuals.ravel()).reshape(u.shape)
        u_gradient[:, -1] += self._spread(u, residuals[-1])
        return np.tensordot(self.common.common, residuals, 2), u_gradient

    def by_class(self, u: Array, probabilities: Array) -> Iterator[tuple[Array, Array]]:
        order = np.argsort(self.classes, kind="stable")
        cells = self.cells[order]
        named = self.matrix[cells]
        own = csr_array((named.data, named.indices % self.width, named.indptr))
        common = self.common.common.reshape(len(self.common.common), -1)
        x = np.vstack([own.toarray().T, common[:, cells]])
        curvatures = self.common.curvatures(probabilities).ravel()[cells]
        # The rows on which a class is in the last slot count as one, with b as its only feature.
        intercept = (np.arange(len(x)) == self.width - 1)[:, None]
        rest = self._spread(u, probabilities[-1] * self.weight)
        starts = np.searchsorted(self.classes[order], np.arange(len(u) + 1)).tolist()
        for c in range(len(u)):
            part = slice(starts[c], starts[c + 1])
            yield np.hstack([x[:, part], intercept]), np.append(curvatures[part], rest[c])

    def _powers(self, u: Array) -> tuple[Array, Array]:
        """exp(b), up to a factor, and its sum over the classes in each row's last slot."""
        b = u[:, -1].astype(np.float64)
        powers = np.exp(b - b.max())
        return powers, np.maximum(powers.sum() - self.is_named @ powers, np.finfo(float).eps)

    def _spread(self, u: Array, values: Array) -> Array:
        """Share each row's value among the classes in its last slot, and sum by class."""
        powers, totals = self._powers(u)
        scaled = values / totals
        return powers * (scaled.sum() - self.is_named.T @ scaled)
