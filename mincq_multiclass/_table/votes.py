"""What the votes of k voters on n rows can do, however they are held.

Multiclass, y holds class codes, with −1 for a label that is no class. Multi-label, it holds
booleans of shape (n, Q). A missing vote is a gap, and counts as an equal share for every class.
"""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from scipy.sparse import csr_array

from .._typing import Array

if TYPE_CHECKING:
    from .dense import DenseVotes

Self = TypeVar("Self", bound="Votes")


class Entries(NamedTuple):
    """Votes as a list. All four arrays have one item for each share that was cast."""

    rows: Array
    voters: Array
    classes: Array
    shares: Array


class Votes(ABC):
    """Interface that dense and sparse votes share, so that no learner asks which it has."""

    n_outputs: int  # Q: the number of classes or labels

    @property
    @abstractmethod
    def n_rows(self) -> int: ...

    @property
    @abstractmethod
    def n_voters(self) -> int: ...

    @property
    @abstractmethod
    def width(self) -> int:
        """Number of values that the votes on one row take."""

    @property
    @abstractmethod
    def has_gaps(self) -> bool: ...

    @property
    def has_entries(self) -> bool:
        """True if listing the votes is cheaper than giving a share for every class."""
        return False

    @property
    @abstractmethod
    def entries(self) -> Entries:
        """Shares that were cast. Multiclass, those of zero are left out."""

    @abstractmethod
    def dense(self) -> "DenseVotes":
        """Return the same votes with a cell for each row and voter."""

    @abstractmethod
    def select(self: Self, voter_indices: Array) -> Self: ...

    @abstractmethod
    def take(self: Self, rows: slice | Array) -> Self: ...

    @abstractmethod
    def without(self: Self, silenced: Array) -> Self:
        """Make gaps where `silenced`, of shape (n, k), is true."""

    @abstractmethod
    def hard_voters(self) -> Array:
        """Mark the voters that give labels, and no probabilities, (k,)."""

    @abstractmethod
    def add_weighted(self, total: Array, weights: Array) -> None:
        """Add Σ weights_j v_j to `total`, of shape (n, Q)."""

    @abstractmethod
    def cast_sum(self, weights: Array) -> Array:
        """Compute Σ weights_j v_j over the votes that were cast, (n, Q). Gaps add nothing."""

    @abstractmethod
    def cast_weight(self, weights: Array) -> Array:
        """Add up the weights of the voters that voted, (n, 1); or on each label, (n, Q)."""

    @abstractmethod
    def absent_weight(self, weights: Array) -> Array:
        """Add up the weights of the voters that gave no vote, in the shape of `cast_weight`."""

    @abstractmethod
    def cast_matrix(self) -> Array | csr_array:
        """Put the votes that were cast side by side, (n, k · Q), with zeros in the gaps."""

    @abstractmethod
    def presences(self, row_weights: Array) -> Array:
        """Add up, for each voter, the weights of the rows on which it voted, (k,)."""

    def shares(self) -> Array:
        """Return the votes as float64, of shape (n, k, Q)."""
        return self.dense().shares()

    def agreement(self, y: Array) -> Array:
        """Compute how much of each vote goes to the truth, (n, k); for labels, (n, k, Q)."""
        return self.dense().agreement(y)

    def errors(self, y: Array) -> Array:
        """Mark the votes that are wrong, in the shape of `agreement`. A tie or a gap is wrong."""
        return self.dense().errors(y)
