"""How a fitted vote reads stored predictions."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from .._typing import Array
from .._voters.adapter import VoterAdapter
from .._voters.reader import Reader
from .._voters.voter import Voter
from .containers import Predictions, with_a_name
from .layout import Layout
from .votes import StoredVotes


@dataclass(frozen=True)
class StoredReader(Reader):
    layout: Layout

    @property
    def label_names(self) -> list[Hashable] | None:
        return self.layout.labels

    @property
    def pool_names(self) -> list[str]:
        return self.layout.names

    def read(
        self, adapter: VoterAdapter, voters: list[Voter], X: Any, y: Array | None
    ) -> StoredVotes:
        predictions = Predictions(with_a_name(X, voters[0].name))
        source = StoredVotes(predictions, adapter, self.layout, [voter.name for voter in voters])
        if y is not None:
            predictions.check_same_rows(source.n_rows, y)
        source.warn_of_strays()
        return source
