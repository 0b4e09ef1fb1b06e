"""What a pool must know of the learner to which it gives votes."""

from typing import Any, Protocol

from .._table.labelled import LabelledTable
from .._typing import Array

# The learner's own summary of some votes. A pool only hands it on.
Summary = Any


class Learner(Protocol):
    @property
    def voter_indices(self) -> Array:
        """Indices of the voters whose votes it learns from."""

    @property
    def needs_votes(self) -> bool:
        """True if it needs whole votes, and not only their agreement with the truth."""

    @property
    def max_voters(self) -> int | None:
        """Number of voters that it may keep, or None for all."""

    def summarise(self, source: LabelledTable) -> Summary:
        """Compute what it needs to judge the voters of this table."""

    def best_voters(self, summary: Summary, n_outputs: int, count: int) -> Array:
        """Choose the positions of the `count` summarised voters that are best together."""
