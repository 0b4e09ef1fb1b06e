"""How a fitted vote gets its voters' votes from X. Live and stored voters answer the same calls."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from .._io.labels import Coding
from .._io.layout import Layout
from .._io.rows import in_fit_order
from .._io.stored import read_stored
from .._io.targets import targets_by_id, targets_by_position
from .._table.table import VoteTable
from .._table.targets import Targets
from .._typing import Array
from .adapter import VoterAdapter
from .live_table import LiveTable
from .voter import Voter


class Reader(ABC):
    @property
    @abstractmethod
    def pool_names(self) -> list[str]:
        """The names of all the voters that the user listed, also of those that were dropped."""

    @abstractmethod
    def votes(
        self, adapter: VoterAdapter, voters: list[Voter], X: Any, for_predicting: bool
    ) -> VoteTable:
        """Read the voters' votes on X. Unless `for_predicting`, sums over rows will be taken."""

    @abstractmethod
    def targets(self, coding: Coding, X: Any, y: Any, sample_weight: Any) -> Targets:
        """Read the truth of the rows of X, and their weights."""


@dataclass(frozen=True)
class LiveReader(Reader):
    names: list[str]
    n_jobs: int | None
    feature_names: Array | None

    @property
    def pool_names(self) -> list[str]:
        return self.names

    def votes(
        self, adapter: VoterAdapter, voters: list[Voter], X: Any, for_predicting: bool
    ) -> VoteTable:
        votes = LiveTable(adapter, voters, in_fit_order(X, self.feature_names), self.n_jobs)
        return votes.for_predicting() if for_predicting else votes

    def targets(self, coding: Coding, X: Any, y: Any, sample_weight: Any) -> Targets:
        return targets_by_position(coding, X, y, sample_weight)


@dataclass(frozen=True)
class StoredReader(Reader):
    layout: Layout

    @property
    def pool_names(self) -> list[str]:
        return self.layout.names

    def votes(
        self, adapter: VoterAdapter, voters: list[Voter], X: Any, for_predicting: bool
    ) -> VoteTable:
        return read_stored(X, adapter.coding, self.layout, [voter.name for voter in voters])

    def targets(self, coding: Coding, X: Any, y: Any, sample_weight: Any) -> Targets:
        return targets_by_id(coding, X, y, sample_weight)
