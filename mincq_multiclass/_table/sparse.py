"""Votes of a crowd, held as a list. Time and memory go by the votes that were cast."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from .._chunks import expand_runs
from .._typing import Array
from .dense import ClassCodes, ClassShares, DenseVotes, LabelVotes
from .votes import Entries, Votes

# Where under this share of the cells has a vote, a list is the quicker form.
_SPARSE_SHARE = 0.1
# Voters are a sparse crowd if they give under this share of the votes.
_CROWD_SHARE = 0.5


@dataclass(frozen=True)
class SparseVotes(Votes):
    """Among hard votes, a fraction is that of a voter which voted several times on one row."""

    cast: Entries  # in the order of the rows
    shape: tuple[int, int]  # rows and voters
    n_outputs: int
    multilabel: bool = False
    is_hard: bool = True

    @classmethod
    def of_classes(
        cls, cast: Entries, shape: tuple[int, int], n_classes: int, is_hard: bool = True
    ) -> "SparseVotes":
        """Hold votes for classes, in any order. Those of one voter on one row share its vote."""
        rows, voters, classes, shares = _added_up(cast, shape, n_classes)
        is_first = (np.diff(rows, prepend=-1) != 0) | (np.diff(voters, prepend=-1) != 0)
        pairs = np.cumsum(is_first) - 1
        shares = shares / np.bincount(pairs, shares)[pairs]
        return cls(Entries(rows, voters, classes, shares), shape, n_classes, is_hard=is_hard)

    @classmethod
    def of_labels(
        cls, cast: Entries, shape: tuple[int, int], n_labels: int, is_hard: bool = True
    ) -> "SparseVotes":
        """Hold votes on labels, in any order. Those on one cell are averaged."""
        rows, voters, labels, counts = _added_up(
            cast._replace(shares=np.ones(len(cast.rows))), shape, n_labels
        )
        # The added 1 keeps a vote of 0 among the entries.
        totals = _added_up(cast._replace(shares=cast.shares + 1.0), shape, n_labels).shares
        return cls(
            Entries(rows, voters, labels, totals / counts - 1), shape, n_labels, True, is_hard
        )

    @property
    def n_rows(self) -> int:
        return self.shape[0]

    @property
    def n_voters(self) -> int:
        return self.shape[1]

    @property
    def width(self) -> int:
        return 4 * len(self.cast.rows) // max(self.n_rows, 1) + self.n_outputs

    @property
    def has_gaps(self) -> bool:
        return True

    @property
    def has_entries(self) -> bool:
        return True

    @property
    def entries(self) -> Entries:
        return self.cast

    def dense(self) -> DenseVotes:
        rows, voters, classes, shares = self.cast
        if not self.multilabel and (shares == 1).all():
            codes = np.full(self.shape, -1, np.min_scalar_type(-self.n_outputs))
            codes[rows, voters] = classes
            return ClassCodes.with_gaps(codes, self.n_outputs)

        missing = np.ones((*self.shape, self.n_outputs if self.multilabel else 1), bool)
        missing[rows, voters, classes if self.multilabel else 0] = False
        values = np.zeros((*self.shape, self.n_outputs))
        values[rows, voters, classes] = shares
        np.copyto(values, 0.5 if self.multilabel else 1 / self.n_outputs, where=missing)
        kind = LabelVotes if self.multilabel else ClassShares
        return kind(values, self.n_outputs, missing if missing.any() else None)

    def select(self, voter_indices: Array) -> "SparseVotes":
        if np.array_equal(voter_indices, np.arange(self.n_voters)):
            return self
        places = np.full(self.n_voters, -1)
        places[voter_indices] = np.arange(len(voter_indices))
        cast = self.cast._replace(voters=places[self.cast.voters])
        shape = self.n_rows, len(voter_indices)
        return replace(self, cast=_entries_at(cast, cast.voters >= 0), shape=shape)

    def take(self, rows: slice | Array) -> "SparseVotes":
        taken = np.arange(*rows.indices(self.n_rows)) if isinstance(rows, slice) else rows
        taken = np.flatnonzero(taken) if taken.dtype == bool else taken
        starts = self._row_starts[taken]
        counts = self._row_starts[taken + 1] - starts
        places, new_rows = expand_runs(starts, counts)
        cast = _entries_at(self.cast, places)._replace(rows=new_rows)
        return replace(self, cast=cast, shape=(len(taken), self.n_voters))

    def without(self, silenced: Array) -> "SparseVotes":
        is_kept = ~silenced[self.cast.rows, self.cast.voters]
        return replace(self, cast=_entries_at(self.cast, is_kept))

    def recoded(self, lookup: Array, n_classes: int) -> "SparseVotes":
        """Replace each class by its item of `lookup`, which may have a row for each voter."""
        by_voter = np.broadcast_to(lookup, (self.n_voters, lookup.shape[-1]))
        cast = self.cast._replace(classes=by_voter[self.cast.voters, self.cast.classes])
        return self.of_classes(_entries_at(cast, cast.classes >= 0), self.shape, n_classes)

    def with_empty_voter(self) -> "SparseVotes":
        """Add a last voter that has no vote."""
        return replace(self, shape=(self.n_rows, self.n_voters + 1))

    def hard_voters(self) -> Array:
        return np.full(self.n_voters, self.is_hard)

    def add_weighted(self, total: Array, weights: Array) -> None:
        total += self.cast_sum(weights)
        total += self.absent_weight(weights) / (2 if self.multilabel else self.n_outputs)

    def cast_sum(self, weights: Array) -> Array:
        return self._sum_by_cell(weights[self.cast.voters] * self.cast.shares)

    def cast_weight(self, weights: Array) -> Array:
        rows, voters, _, shares = self.cast
        if self.multilabel:
            return self._sum_by_cell(weights[voters])
        return _sums(rows, weights[voters] * shares, self.n_rows)[:, None]

    def absent_weight(self, weights: Array) -> Array:
        return np.maximum(weights.sum() - self.cast_weight(weights), 0)

    def cast_matrix(self) -> csr_array:
        _, voters, classes, shares = self.cast
        columns = voters.astype(np.int64) * self.n_outputs + classes
        shape = self.n_rows, self.n_voters * self.n_outputs
        return csr_array((shares.astype(np.float64), columns, self._row_starts), shape)

    def presences(self, row_weights: Array) -> Array:
        rows, voters, _, shares = self.cast
        parts = 1 / self.n_outputs if self.multilabel else shares
        return _sums(voters, row_weights[rows] * parts, self.n_voters)

    @cached_property
    def _row_starts(self) -> Array:
        return np.r_[0, np.cumsum(np.bincount(self.cast.rows, minlength=self.n_rows))]

    def _sum_by_cell(self, values: Array) -> Array:
        cells = self.cast.rows.astype(np.int64) * self.n_outputs + self.cast.classes
        return _sums(cells, values, self.n_rows * self.n_outputs).reshape(-1, self.n_outputs)


def is_sparse_crowd(coverage: Array) -> bool:
    """Check for a sparse crowd, given the share of the rows on which each voter votes, (k,)."""
    return bool(0 < coverage.mean() < _CROWD_SHARE)


def in_quickest_form(votes: ClassCodes | SparseVotes) -> Votes:
    """Hold the votes of a sparse crowd as a list, and other hard votes as an array of codes."""
    shape = votes.n_rows, votes.n_voters
    n_votes = votes.presences(np.ones(votes.n_rows)).sum()
    is_sparse = n_votes < _SPARSE_SHARE * shape[0] * shape[1]
    if isinstance(votes, ClassCodes):
        return SparseVotes(votes.entries, shape, votes.n_outputs) if is_sparse else votes
    has_fractions = (votes.cast.shares < 1).any()
    return votes if is_sparse or has_fractions or votes.multilabel else votes.dense()


def _added_up(cast: Entries, shape: tuple[int, int], n_outputs: int) -> Entries:
    """Sort entries by row, voter and class, and add up the shares of those that are alike."""
    columns = cast.voters.astype(np.int64) * n_outputs + cast.classes
    matrix = csr_array((cast.shares, (cast.rows, columns)), (shape[0], shape[1] * n_outputs))
    rows = np.arange(shape[0], dtype=np.int32).repeat(np.diff(matrix.indptr))
    voters, classes = np.divmod(matrix.indices, n_outputs)
    return Entries(rows, voters.astype(np.int32), classes.astype(np.int32), matrix.data)


def _entries_at(cast: Entries, places: Array) -> Entries:
    return Entries(*(values[places] for values in cast))


def _sums(places: Array, values: Array, size: int) -> Array:
    return np.bincount(places, values, size).astype(np.float64, copy=False)
