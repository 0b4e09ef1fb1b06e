"""The votes of k voters on n rows, in one class for each kind of vote.

Multiclass, y holds class codes, with −1 for a label that is no class. Multi-label, it holds
booleans of shape (n, L). A missing vote is a gap, and counts as an equal share for every class.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np
from scipy.sparse import csr_array, kron

from .._typing import Array
from .grades import Grades
from .votes import TIE, take_voters, true_share

Self = TypeVar("Self", bound="Votes")


@dataclass(frozen=True)
class Votes(ABC):
    values: Array
    n_outputs: int  # the number of classes or labels
    missing: Array | None = None  # (n, k, 1), or (n, k, L); None if there is no gap

    @property
    def n_rows(self) -> int:
        return len(self.values)

    @property
    def n_voters(self) -> int:
        return self.values.shape[1]

    @property
    def is_hard(self) -> bool:
        """Whether the votes are held as classes or as booleans."""
        return False

    def select(self: Self, voter_indices: Array) -> Self:
        missing = None if self.missing is None else take_voters(self.missing, voter_indices)
        return self._part(take_voters(self.values, voter_indices), missing)

    def take(self: Self, rows: slice | Array) -> Self:
        return self._part(self.values[rows], None if self.missing is None else self.missing[rows])

    def compact(self) -> "Votes":
        """The same votes in as little memory as they fit."""
        return self

    def as_codes(self) -> "ClassCodes | None":
        """The votes, if they are held as class codes."""
        return None

    def hard_voters(self) -> Array:
        """Whether each voter's votes are all hard, of shape (k,)."""
        return np.full(self.n_voters, self.is_hard)

    def without(self, silenced: Array) -> "Votes":
        """The same votes, with gaps where `silenced`, of shape (n, k), is true."""
        missing = (
            silenced[..., None] if self.missing is None else self.missing | silenced[..., None]
        )
        return self._part(self._with_gaps_at(silenced), missing)

    def soft(self) -> "Votes":
        """The same votes, with a float for each class or label."""
        return replace(self, values=self.shares())

    def shares(self) -> Array:
        """The votes as float64, of shape (n, k, n_outputs)."""
        return self.values.astype(np.float64, copy=False)

    def choices(self) -> Array:
        """The class that each vote favours, of shape (n, k), or −1 where it favours none."""
        return np.where(np.ptp(self.shares(), axis=2) <= TIE, -1, self.values.argmax(axis=2))

    def add_weighted(self, total: Array, weights: Array) -> None:
        """Add Σ weights_j v_j to `total`, of shape (n, n_outputs)."""
        if len(weights) == 1:
            total += weights[0] * self.values[:, 0]
        else:
            total += weights @ self.values

    def cast_sum(self, weights: Array) -> Array:
        """Σ weights_j v_j over the votes that were cast, to which gaps add nothing."""
        if self.missing is None:
            return weights @ self.values
        return weights @ np.where(self.missing, 0, self.values)

    def cast_matrix(self) -> Array | csr_array:
        """The votes that were cast side by side, (n, k · n_outputs), with zeros in the gaps."""
        shares = self.shares() if self.missing is None else np.where(self.missing, 0, self.values)
        return shares.reshape(self.n_rows, -1)

    def cast_counts(self) -> Array:
        """Count the votes that were cast on each row, (n, 1), or on each of its labels, (n, L)."""
        if self.missing is None:
            return np.full((self.n_rows, 1), self.n_voters)
        return self.n_voters - self.missing.sum(axis=1)

    def absences(self, row_weights: Array) -> Array:
        """For each voter, the weight of the rows on which it gave no vote."""
        if self.missing is None:
            return np.zeros(self.n_voters)
        return np.einsum("i,ijl->j", row_weights, self.missing) / self.missing.shape[2]

    @abstractmethod
    def agreement(self, y: Array) -> Array:
        """How much of each vote goes to the truth. Hard votes with no gap give booleans."""

    @abstractmethod
    def grades(self, y: Array) -> Grades: ...

    @abstractmethod
    def _with_gaps_at(self, silenced: Array) -> Array:
        """The values, with those of a gap where `silenced`."""

    def _part(self: Self, values: Array, missing: Array | None) -> Self:
        has_gaps = missing is not None and missing.any()
        return type(self)(values, self.n_outputs, missing if has_gaps else None)


class ClassCodes(Votes):
    """Hard votes: one class for each row and voter, of shape (n, k), with −1 in the gaps."""

    @classmethod
    def with_gaps(cls, codes: Array, n_classes: int) -> "ClassCodes":
        return cls(codes, n_classes, (codes < 0)[..., None] if codes.min() < 0 else None)

    @property
    def is_hard(self) -> bool:
        return True

    def compact(self) -> "ClassCodes":
        return replace(self, values=self.values.astype(np.min_scalar_type(-self.n_outputs)))

    def recoded(self, lookup: Array, n_classes: int) -> "ClassCodes":
        """Replace each code by its entry of `lookup`, which may have a row for each voter."""
        lookup = np.insert(lookup, lookup.shape[-1], -1, axis=-1)  # a gap stays one
        lookup = lookup.astype(np.min_scalar_type(-n_classes - 1))
        by_voter = np.broadcast_to(lookup, (self.n_voters, lookup.shape[-1]))
        return self.with_gaps(by_voter[np.arange(self.n_voters), self.values], n_classes)

    def as_codes(self) -> "ClassCodes":
        return self

    def soft(self) -> "ClassShares":
        return ClassShares(self.shares(), self.n_outputs, self.missing)

    def shares(self) -> Array:
        is_voted = self.values[..., None] == np.arange(self.n_outputs)
        if self.missing is None:
            return is_voted.astype(np.float64)
        return np.where(self.missing, 1 / self.n_outputs, is_voted)

    def cast_matrix(self) -> csr_array:
        rows, voters, classes = self.entries
        starts = np.searchsorted(rows, np.arange(self.n_rows + 1, dtype=rows.dtype))
        columns = voters * self.n_outputs + classes
        shape = self.n_rows, self.n_voters * self.n_outputs
        return csr_array((np.ones(len(rows)), columns, starts.astype(columns.dtype)), shape)

    def sparse_shares(self) -> csr_array:
        """The shares side by side, (n, k · Q), without a number for every class."""
        equal_shares = np.full((1, self.n_outputs), 1 / self.n_outputs)
        gaps = kron(csr_array(self.values < 0), equal_shares, format="csr")
        return csr_array(self.cast_matrix() + gaps)

    @cached_property
    def entries(self) -> tuple[Array, Array, Array]:
        """The row, the voter and the class of each vote that was cast."""
        # Narrow integers halve the time, if they can number every row, voter and class.
        dtype = np.int32 if self.values.size * self.n_outputs**2 < 2**31 else np.int64
        if self.missing is None:
            rows = np.arange(self.n_rows, dtype=dtype).repeat(self.n_voters)
            voters = np.tile(np.arange(self.n_voters, dtype=dtype), self.n_rows)
            return rows, voters, self.values.astype(dtype).ravel()
        cells = np.flatnonzero(self.values >= 0)
        rows, voters = np.divmod(cells.astype(dtype), self.n_voters)
        return rows, voters, self.values.ravel()[cells].astype(dtype)

    def choices(self) -> Array:
        return self.values.astype(int)

    def add_weighted(self, total: Array, weights: Array) -> None:
        if self.missing is not None:
            total += self.cast_sum(weights)
            total += weight_where(self.missing, weights) / self.n_outputs
            return
        cells = self.values.astype(np.intp) + np.arange(0, total.size, total.shape[1])[:, None]
        spread = weights[0] if len(weights) == 1 else np.tile(weights, self.n_rows)
        np.add.at(total.reshape(-1), cells.reshape(-1), spread)

    def cast_sum(self, weights: Array) -> Array:
        total = np.zeros((self.n_rows, self.n_outputs))
        if self.missing is None:
            self.add_weighted(total, weights)
        else:
            rows, voters, classes = self.entries
            np.add.at(total.reshape(-1), rows * self.n_outputs + classes, weights[voters])
        return total

    def agreement(self, y: Array) -> Array:
        if self.missing is not None:
            return self.grades(y).agreement
        # Comparing in the votes' own type is faster, if that type can hold y.
        narrow = y.astype(self.values.dtype)
        return self.values == (narrow if np.array_equal(narrow, y) else y)[:, None]

    def grades(self, y: Array) -> Grades:
        """A gap is an error."""
        if self.missing is None:
            right = self.agreement(y)
            return Grades(right, ~right)
        missing = self.missing[..., 0]
        right = (self.values == y[:, None]) & ~missing
        return Grades(right + (missing & (y >= 0)[:, None]) / self.n_outputs, ~right)

    def _with_gaps_at(self, silenced: Array) -> Array:
        return np.where(silenced, -1, self.values.astype(np.intp))


class ClassShares(Votes):
    """Soft votes: a share for each class, of shape (n, k, Q), with equal shares in the gaps."""

    def hard_voters(self) -> Array:
        """Shares that are all 0 or 1 are hard votes in another form."""
        is_whole = (self.values == 0) | (self.values == 1)
        if self.missing is not None:
            is_whole |= self.missing
        return is_whole.all(axis=0).all(axis=1)

    def agreement(self, y: Array) -> Array:
        return true_share(self.values, y)

    def grades(self, y: Array) -> Grades:
        """Equal shares are an error."""
        agreed = self.agreement(y)
        # More than half always wins and 1/Q never does, which spares most votes the slow argmax.
        errors = agreed <= 1 / self.n_outputs + TIE
        undecided = np.flatnonzero(~errors & (agreed <= 0.5))
        choices = self.values.reshape(-1, self.n_outputs).take(undecided, axis=0).argmax(axis=1)
        np.put(errors, undecided, choices != y.repeat(self.n_voters).take(undecided))
        return Grades(agreed, errors)

    def _with_gaps_at(self, silenced: Array) -> Array:
        return np.where(silenced[..., None], 1 / self.n_outputs, self.values)


class LabelVotes(Votes):
    """A boolean or a number in [0, 1] for each label, of shape (n, k, L), with 1/2 in the gaps."""

    @property
    def is_hard(self) -> bool:
        return bool(self.values.dtype == bool)

    def agreement(self, y: Array) -> Array:
        if self.is_hard:
            return self.values == y[:, None]
        return 1 - np.abs(self.values - y[:, None])

    def grades(self, y: Array) -> Grades:
        """A gap predicts "absent"."""
        return Grades(self.agreement(y), ((self.values > 0.5) != y[:, None]).mean(axis=2))

    def _with_gaps_at(self, silenced: Array) -> Array:
        return np.where(silenced[..., None], 0.5, self.values)


def weight_where(mask: Array, weights: Array) -> Array:
    """The weight of the voters in a mask of shape (n, k, 1) or (n, k, L): (n, 1) or (n, L)."""
    return np.tensordot(mask, weights, (1, 0))


def side_by_side(blocks: Sequence[Votes]) -> Votes:
    """Several voters' votes on the same rows as one block, which is hard if they all are."""
    if len(blocks) == 1:
        return blocks[0]
    if not all(block.is_hard for block in blocks):
        blocks = [block.soft() for block in blocks]
    return _joined(blocks, axis=1)


def end_to_end(blocks: Sequence[Votes]) -> Votes:
    """The same voters' votes on more and more rows, as one block."""
    return blocks[0] if len(blocks) == 1 else _joined(blocks, axis=0)


def _joined(blocks: Sequence[Votes], axis: int) -> Votes:
    values = np.concatenate([block.values for block in blocks], axis)
    depth = max(
        (block.missing.shape[2] for block in blocks if block.missing is not None), default=0
    )
    if depth == 0:
        return replace(blocks[0], values=values)
    masks = [
        np.zeros((block.n_rows, block.n_voters, depth), bool)
        if block.missing is None
        else block.missing
        for block in blocks
    ]
    return replace(blocks[0], values=values, missing=np.concatenate(masks, axis))
