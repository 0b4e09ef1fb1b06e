"""Multiclass and multi-label problems, and all that differs in their margins and losses.

Multiclass, the weighted vote V is (n, Q) and y holds class codes. Multi-label, V and y are both
(n, L). A margin that is not positive is an error.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._chunks import weights_by_cell
from .._typing import Array
from .dense import ClassCodes, ClassShares, DenseVotes, LabelVotes
from .shares import TIE, snap_to_zero, true_share


class Draws(NamedTuple):
    """Each voter's linear margin, up to a shift, on some draws."""

    values: Array  # (draws, k)
    weight: Array | None


class Problem(ABC):
    @abstractmethod
    def votes(self, values: Array, n_outputs: int) -> DenseVotes:
        """Give its type to an array of checked votes with no gap."""

    @abstractmethod
    def snap_ties(self, shares: Array) -> Array:
        """Make near ties exact, in place, so that rounding never picks a winner."""

    @abstractmethod
    def margin(self, shares: Array, y: Array) -> Array:
        """Compute the truth's lead over the best other answer, (n,) (Definitions 2 and 5)."""

    @abstractmethod
    def omega_margin(self, shares: Array, y: Array, omega: float) -> Array:
        """Compute the ω-margin, or for labels the joint margin, (n,) (Definitions 4 and 6)."""

    @abstractmethod
    def part_margins(self, shares: Array, y: Array) -> Array:
        """Compute a margin for each class or label, in the shape of `shares`."""

    @abstractmethod
    def linear_margins(
        self, agreement: Array, weight: Array | None, joint: bool
    ) -> dict[str, Draws]:
        """List the draws of each margin by its name. `weight` is by row, or in the shape of y."""

    @abstractmethod
    def vote_losses(self, shares: Array, y: Array, loss: str, slack: float = 0) -> Array:
        """Compute each row's loss, (n,). A margin in [−1, 1] errs if it is at most `slack`."""

    @abstractmethod
    def row_losses(self, wrong: Array, loss: str) -> Array:
        """Compute each row's loss, (n,), from its wrong class, (n,), or wrong labels, (n, L)."""

    @abstractmethod
    def indicators(self, y: Array, n_outputs: int) -> Array:
        """Mark whether each class or label is true, of shape (n_outputs, n)."""

    @abstractmethod
    def frequencies(self, y: Array, weight: Array, n_outputs: int, added: float = 0) -> Array:
        """Compute each class's or label's weighted share, with `added` rows of each outcome."""

    @abstractmethod
    def equal_shares(self, n_outputs: int) -> Array:
        """Return the vote that favours nothing, (n_outputs,)."""

    @abstractmethod
    def strata(self, y: Array) -> Array:
        """Give each row a code, (n,), by which to split the rows so that what is rare is spread."""

    @abstractmethod
    def coarse_strata(self, y: Array) -> Array:
        """Give each row a coarse code, (n,): its class, or its value of the most uneven label."""

    @abstractmethod
    def outcomes(self, y: Array, weight: Array) -> Iterator[Array]:
        """Mark the rows, (n,), of each class that has weight, or each value of each label."""

    @abstractmethod
    def is_one_class(self, y: Array) -> bool:
        """Tell whether the rows are all of one class. Labels are no classes."""


class Multiclass(Problem):
    def votes(self, values: Array, n_outputs: int) -> DenseVotes:
        return (ClassCodes if values.ndim == 2 else ClassShares)(values, n_outputs)

    def snap_ties(self, shares: Array) -> Array:
        np.clip(shares, 0, 1, out=shares)
        by_class = np.ascontiguousarray(shares.T)  # NumPy is slow along a short last axis
        top = by_class.max(axis=0)
        near = by_class >= top - TIE
        if np.count_nonzero(near) > len(shares):
            np.copyto(shares.T, top, where=near)
        return shares

    def margin(self, shares: Array, y: Array) -> Array:
        others = np.where(np.arange(shares.shape[1]) == y[:, None], 0.0, shares)
        return snap_to_zero(true_share(shares, y) - others.max(axis=1))

    def omega_margin(self, shares: Array, y: Array, omega: float) -> Array:
        return snap_to_zero(true_share(shares, y) - 1 / omega)

    def part_margins(self, shares: Array, y: Array) -> Array:
        """Compute the strengths, (n, Q): the true class's lead over each class (Definition 3)."""
        return snap_to_zero(true_share(shares, y)[:, None] - shares)

    def linear_margins(
        self, agreement: Array, weight: Array | None, joint: bool
    ) -> dict[str, Draws]:
        return {"omega": Draws(agreement, weight)}

    def vote_losses(self, shares: Array, y: Array, loss: str, slack: float = 0) -> Array:
        return self.margin(shares, y) <= slack

    def row_losses(self, wrong: Array, loss: str) -> Array:
        return wrong

    def indicators(self, y: Array, n_outputs: int) -> Array:
        return np.arange(n_outputs)[:, None] == y

    def frequencies(self, y: Array, weight: Array, n_outputs: int, added: float = 0) -> Array:
        totals = np.bincount(y, weight, n_outputs) + added
        return totals / totals.sum()

    def equal_shares(self, n_outputs: int) -> Array:
        return np.full(n_outputs, 1 / n_outputs)

    def strata(self, y: Array) -> Array:
        return y

    def coarse_strata(self, y: Array) -> Array:
        return y

    def outcomes(self, y: Array, weight: Array) -> Iterator[Array]:
        return (y == code for code in np.unique(y[weight > 0]))

    def is_one_class(self, y: Array) -> bool:
        return len(np.unique(y)) == 1


class MultiLabel(Problem):
    def votes(self, values: Array, n_outputs: int) -> DenseVotes:
        return LabelVotes(values, n_outputs)

    def snap_ties(self, shares: Array) -> Array:
        np.clip(shares, 0, 1, out=shares)
        shares[np.abs(shares - 0.5) <= TIE] = 0.5
        return shares

    def margin(self, shares: Array, y: Array) -> Array:
        # The best other label set flips every wrong label, or else the least sure one.
        labels = self.part_margins(shares, y)
        least = labels.min(axis=1)
        return np.where(least < 0, np.minimum(labels, 0).sum(axis=1), least)

    def omega_margin(self, shares: Array, y: Array, omega: float) -> Array:
        return snap_to_zero((1 - np.abs(shares - y).sum(axis=1) - 1 / omega) / 2)

    def part_margins(self, shares: Array, y: Array) -> Array:
        """Compute the labelwise margins at ω = 2, (n, L): s_l = (2 y_l − 1)(V_l − 1/2)."""
        return snap_to_zero(np.where(y, shares - 0.5, 0.5 - shares))

    def linear_margins(
        self, agreement: Array, weight: Array | None, joint: bool
    ) -> dict[str, Draws]:
        _, n_voters, n_labels = agreement.shape
        pairs = agreement.transpose(0, 2, 1).reshape(-1, n_voters)
        by_pair = None if weight is None else weights_by_cell(weight, (len(weight), n_labels))
        margins = {"labelwise": Draws(pairs, None if by_pair is None else by_pair.ravel())}
        if joint:
            # 1 − ‖h − y‖₁. The joint margin also has a factor of 1/2, which changes no C-bound.
            margins["joint"] = Draws(agreement.sum(axis=2) - (n_labels - 1.0), weight)
        return margins

    def vote_losses(self, shares: Array, y: Array, loss: str, slack: float = 0) -> Array:
        return self.row_losses(2 * self.part_margins(shares, y) <= slack, loss)

    def row_losses(self, wrong: Array, loss: str) -> Array:
        return np.asarray(wrong.mean(axis=1) if loss == "hamming" else wrong.any(axis=1))

    def indicators(self, y: Array, n_outputs: int) -> Array:
        return y.T.copy()

    def frequencies(self, y: Array, weight: Array, n_outputs: int, added: float = 0) -> Array:
        by_cell = weights_by_cell(weight, y.shape)
        totals = np.einsum("il,il->l", by_cell, y)  # a product would copy all of y as floats
        return (totals + added) / (weight.sum(axis=0) + 2 * added)

    def equal_shares(self, n_outputs: int) -> Array:
        return np.full(n_outputs, 0.5)

    def strata(self, y: Array) -> Array:
        """Code each row by the rarest of its labels' values, present or absent."""
        n_present = y.sum(axis=0)
        labels = np.where(y, n_present, len(y) - n_present).argmin(axis=1)
        return 2 * labels + y[np.arange(len(y)), labels]

    def coarse_strata(self, y: Array) -> Array:
        return y[:, np.abs(y.mean(axis=0) - 0.5).argmax()].astype(np.intp)

    def outcomes(self, y: Array, weight: Array) -> Iterator[Array]:
        return (column == value for column in y.T for value in (0, 1))

    def is_one_class(self, y: Array) -> bool:
        return False


MULTICLASS = Multiclass()
MULTILABEL = MultiLabel()


def problem_of(y: Array) -> Problem:
    return MULTILABEL if y.ndim == 2 else MULTICLASS
