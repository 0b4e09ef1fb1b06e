"""How a fitted vote gets its voters' votes from X. Live and stored voters answer the same calls."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from .._theory.sources import VoteSource
from .._typing import Array
from .adapter import VoterAdapter
from .rows import check_same_rows, in_fit_order
from .voter import Voter
from .voting import VoterVotes


class Reader(ABC):
    @property
    def label_names(self) -> list[Hashable] | None:
        """The names that the voters' output gave to the labels in `fit`, if any."""
        return None

    @property
    @abstractmethod
    def pool_names(self) -> list[str]:
        """The names of all the voters that the user listed, also of those that were dropped."""

    @abstractmethod
    def read(
        self, adapter: VoterAdapter, voters: list[Voter], X: Any, y: Array | None
    ) -> VoteSource:
        """The voters' votes on X. If there is a y, it must be for the same rows."""


@dataclass(frozen=True)
class LiveReader(Reader):
    names: list[str]
    n_jobs: int | None
    feature_names: Array | None

    @property
    def pool_names(self) -> list[str]:
        return self.names

    def read(
        self, adapter: VoterAdapter, voters: list[Voter], X: Any, y: Array | None
    ) -> VoteSource:
        X = in_fit_order(X, self.feature_names)
        if y is None:
            return VoterVotes(adapter, voters, X, self.n_jobs).for_predicting()
        check_same_rows(X, y)
        return VoterVotes(adapter, voters, X, self.n_jobs)
