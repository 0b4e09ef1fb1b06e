"""Votes with a cell for each row and voter, in one class for each kind of vote."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from scipy.sparse import csr_array, kron

from .._typing import Array
from .shares import TIE, take_voters, true_share
from .votes import Entries, Votes

Dense = TypeVar("Dense", bound="DenseVotes")


@dataclass(frozen=True)
class DenseVotes(Votes):
    values: Array
    n_outputs: int
    missing: Array | None = None  # (n, k, 1), or (n, k, Q); None if there is no gap

    @property
    def n_rows(self) -> int:
        return len(self.values)

    @property
    def n_voters(self) -> int:
        return self.values.shape[1]

    @property
    def width(self) -> int:
        return int(np.prod(self.values.shape[1:]))

    @property
    def has_gaps(self) -> bool:
        return self.missing is not None

    @property
    def is_hard(self) -> bool:
        """True if the votes are held as classes or as booleans."""
        return False

    @cached_property
    def entries(self) -> Entries:
        cells = np.nonzero(self._is_entry())
        rows, voters, classes = (indices.astype(self._index_type) for indices in cells)
        return Entries(rows, voters, classes, self.values[cells].astype(np.float32))

    def dense(self: Dense) -> Dense:
        return self

    def select(self: Dense, voter_indices: Array) -> Dense:
        missing = None if self.missing is None else take_voters(self.missing, voter_indices)
        return self._part(take_voters(self.values, voter_indices), missing)

    def take(self: Dense, rows: slice | Array) -> Dense:
        return self._part(self.values[rows], None if self.missing is None else self.missing[rows])

    def compact(self) -> "DenseVotes":
        """Return the same votes in as little memory as they fit."""
        return self

    def scored(self, y: Array) -> "DenseVotes":
        """Keep no more than is needed to compare the votes with this y."""
        return self.compact()

    def hard_voters(self) -> Array:
        is_whole = (self.values == 0) | (self.values == 1)
        if self.missing is not None:
            is_whole |= self.missing
        return is_whole.all(axis=0).all(axis=1)

    def without(self: Dense, silenced: Array) -> Dense:
        missing = silenced[..., None]
        if self.missing is not None:
            missing = missing | self.missing
        return self._part(self._with_gaps_at(silenced), missing)

    def soft(self) -> "DenseVotes":
        """Return the same votes, with a float for each class or label."""
        return replace(self, values=self.shares())

    def shares(self) -> Array:
        return self.values.astype(np.float64, copy=False)

    def choices(self) -> Array:
        """Find the class that each vote favours, (n, k), or −1 where it favours none."""
        return np.where(np.ptp(self.shares(), axis=2) <= TIE, -1, self.values.argmax(axis=2))

    def add_weighted(self, total: Array, weights: Array) -> None:
        if len(weights) == 1:
            total += weights[0] * self.values[:, 0]
        else:
            total += weights @ self.values

    def cast_sum(self, weights: Array) -> Array:
        if self.missing is None:
            return weights @ self.values
        return weights @ np.where(self.missing, 0, self.values)

    def cast_weight(self, weights: Array) -> Array:
        if self.missing is None:
            return np.full((self.n_rows, 1), weights.sum())
        return np.tensordot(~self.missing, weights, (1, 0))

    def absent_weight(self, weights: Array) -> Array:
        if self.missing is None:
            return np.zeros((self.n_rows, 1))
        return np.tensordot(self.missing, weights, (1, 0))

    def cast_matrix(self) -> Array | csr_array:
        shares = self.shares() if self.missing is None else np.where(self.missing, 0, self.values)
        return shares.reshape(self.n_rows, -1)

    def presences(self, row_weights: Array) -> Array:
        if self.missing is None:
            return np.full(self.n_voters, row_weights.sum())
        return np.einsum("i,ijl->j", row_weights, ~self.missing) / self.missing.shape[2]

    @property
    def _index_type(self) -> type[np.signedinteger[Any]]:
        """Narrow integers, which halve the time, if they can number each row, voter and class."""
        return np.int32 if self.n_rows * self.n_voters * self.n_outputs**2 < 2**31 else np.int64

    def _is_entry(self) -> Array:
        return self.values > 0 if self.missing is None else (self.values > 0) & ~self.missing

    def _with_gaps_at(self, silenced: Array) -> Array:
        return np.where(silenced[..., None], 1 / self.n_outputs, self.values)

    def _part(self: Dense, values: Array, missing: Array | None) -> Dense:
        has_gaps = missing is not None and missing.any()
        return type(self)(values, self.n_outputs, missing if has_gaps else None)


class ClassCodes(DenseVotes):
    """Hard votes: one class for each row and voter, of shape (n, k), with −1 in the gaps."""

    @classmethod
    def with_gaps(cls, codes: Array, n_classes: int) -> "ClassCodes":
        is_gap = codes < 0
        return cls(codes, n_classes, is_gap[..., None] if is_gap.any() else None)

    @property
    def is_hard(self) -> bool:
        return True

    @property
    def has_entries(self) -> bool:
        return True

    @cached_property
    def entries(self) -> Entries:
        dtype = self._index_type
        if self.missing is None:
            rows = np.arange(self.n_rows, dtype=dtype).repeat(self.n_voters)
            voters = np.tile(np.arange(self.n_voters, dtype=dtype), self.n_rows)
            classes = self.values.astype(dtype).ravel()
        else:
            cells = np.flatnonzero(self.values >= 0)
            rows, voters = np.divmod(cells.astype(dtype), self.n_voters)
            classes = self.values.ravel()[cells].astype(dtype)
        return Entries(rows, voters, classes, np.broadcast_to(np.float32(1), len(rows)))

    def compact(self) -> "ClassCodes":
        return replace(self, values=self.values.astype(np.min_scalar_type(-self.n_outputs)))

    def recoded(self, lookup: Array, n_classes: int) -> "ClassCodes":
        """Replace each code by its item of `lookup`, which may have a row for each voter."""
        lookup = np.insert(lookup, lookup.shape[-1], -1, axis=-1)  # a gap stays one
        lookup = lookup.astype(np.min_scalar_type(-n_classes - 1))
        by_voter = np.broadcast_to(lookup, (self.n_voters, lookup.shape[-1]))
        return self.with_gaps(by_voter[np.arange(self.n_voters), self.values], n_classes)

    def hard_voters(self) -> Array:
        return np.ones(self.n_voters, bool)

    def soft(self) -> "ClassShares":
        return ClassShares(self.shares(), self.n_outputs, self.missing)

    def shares(self) -> Array:
        is_voted = self.values[..., None] == np.arange(self.n_outputs)
        if self.missing is None:
            return is_voted.astype(np.float64)
        return np.where(self.missing, 1 / self.n_outputs, is_voted)

    def cast_matrix(self) -> csr_array:
        rows, voters, classes, _ = self.entries
        starts = np.searchsorted(rows, np.arange(self.n_rows + 1, dtype=rows.dtype))
        columns = voters * self.n_outputs + classes
        shape = self.n_rows, self.n_voters * self.n_outputs
        return csr_array((np.ones(len(rows)), columns, starts.astype(columns.dtype)), shape)

    def sparse_shares(self) -> csr_array:
        """Put the shares side by side, (n, k · Q), without a number for every class."""
        equal_shares = np.full((1, self.n_outputs), 1 / self.n_outputs)
        gaps = kron(csr_array(self.values < 0), equal_shares, format="csr")
        return csr_array(self.cast_matrix() + gaps)

    def choices(self) -> Array:
        return self.values.astype(int)

    def add_weighted(self, total: Array, weights: Array) -> None:
        if self.missing is not None:
            total += self.cast_sum(weights)
            total += self.absent_weight(weights) / self.n_outputs
            return
        cells = self.values.astype(np.intp) + np.arange(0, total.size, total.shape[1])[:, None]
        spread = weights[0] if len(weights) == 1 else np.tile(weights, self.n_rows)
        np.add.at(total.reshape(-1), cells.reshape(-1), spread)

    def cast_sum(self, weights: Array) -> Array:
        total = np.zeros((self.n_rows, self.n_outputs))
        if self.missing is None:
            self.add_weighted(total, weights)
        else:
            rows, voters, classes, _ = self.entries
            np.add.at(total.reshape(-1), rows * self.n_outputs + classes, weights[voters])
        return total

    def agreement(self, y: Array) -> Array:
        """Compute each vote's share of the true class, (n, k). With no gap, these are booleans."""
        # Comparing in the votes' own type is faster, if that type can hold y.
        narrow = y.astype(self.values.dtype)
        is_right = self.values == (narrow if np.array_equal(narrow, y) else y)[:, None]
        if self.missing is None:
            return is_right
        return np.where(self.missing[..., 0], (y >= 0)[:, None] / self.n_outputs, is_right)

    def errors(self, y: Array) -> Array:
        return ~self.agreement(y) if self.missing is None else self.agreement(y) < 1

    def _with_gaps_at(self, silenced: Array) -> Array:
        return np.where(silenced, -1, self.values.astype(np.intp))


class ClassShares(DenseVotes):
    """Soft votes: a share for each class, of shape (n, k, Q), with equal shares in the gaps."""

    def scored(self, y: Array) -> "ScoredShares":
        return ScoredShares(np.stack([self.agreement(y), self.errors(y)], axis=2), self.n_outputs)

    def agreement(self, y: Array) -> Array:
        return true_share(self.values, y)

    def errors(self, y: Array) -> Array:
        agreement = self.agreement(y)
        # More than half always wins and 1/Q never does, which spares most votes the slow argmax.
        errors = agreement <= 1 / self.n_outputs + TIE
        undecided = np.flatnonzero(~errors & (agreement <= 0.5))
        choices = self.values.reshape(-1, self.n_outputs).take(undecided, axis=0).argmax(axis=1)
        np.put(errors, undecided, choices != y.repeat(self.n_voters).take(undecided))
        return errors


class ScoredShares(DenseVotes):
    """What a linear margin needs of soft votes: their agreement and their errors, (n, k, 2)."""

    def shares(self) -> Array:
        raise RuntimeError("Only the true class's share of these votes was kept.")

    def agreement(self, y: Array) -> Array:
        return self.values[..., 0]

    def errors(self, y: Array) -> Array:
        return self.values[..., 1] > 0


class LabelVotes(DenseVotes):
    """A boolean or a number in [0, 1] for each label, of shape (n, k, Q), with 1/2 in the gaps."""

    @property
    def is_hard(self) -> bool:
        return bool(self.values.dtype == bool)

    def agreement(self, y: Array) -> Array:
        if self.is_hard:
            return self.values == y[:, None]
        return 1 - np.abs(self.values - y[:, None])

    def errors(self, y: Array) -> Array:
        """Mark the wrong votes, (n, k, Q). A tie or a gap predicts "absent"."""
        return (self.values > 0.5) != y[:, None]

    def _is_entry(self) -> Array:
        is_cast = np.ones(self.values.shape, bool)
        return is_cast if self.missing is None else is_cast & ~self.missing

    def _with_gaps_at(self, silenced: Array) -> Array:
        return np.where(silenced[..., None], 0.5, self.values)


def side_by_side(blocks: Sequence[Votes]) -> Votes:
    """Join several voters' votes on the same rows. The result is hard if they all are."""
    if len(blocks) == 1:
        return blocks[0]
    dense = [block.dense() for block in blocks]
    if not all(block.is_hard for block in dense):
        dense = [block.soft() for block in dense]
    return _joined(dense, axis=1)


def end_to_end(blocks: Sequence[DenseVotes]) -> DenseVotes:
    """Join the same voters' votes on more and more rows."""
    return blocks[0] if len(blocks) == 1 else _joined(blocks, axis=0)


def _joined(blocks: Sequence[DenseVotes], axis: int) -> DenseVotes:
    values = np.concatenate([block.values for block in blocks], axis)
    depths = [block.missing.shape[2] for block in blocks if block.missing is not None]
    if not depths:
        return replace(blocks[0], values=values)
    masks = [
        np.zeros((block.n_rows, block.n_voters, max(depths)), bool)
        if block.missing is None
        else block.missing
        for block in blocks
    ]
    return replace(blocks[0], values=values, missing=np.concatenate(masks, axis))
