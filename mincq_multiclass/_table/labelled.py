"""A table of votes beside the truth of its rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from .._typing import Array
from .problems import Problem
from .table import T, Task, VoteTable, join_rows
from .targets import Targets


@dataclass(frozen=True)
class LabelledTable:
    """Votes and targets of the same rows. Those that learn from labels take `labelled_rows`."""

    table: VoteTable
    targets: Targets

    @classmethod
    def of(cls, table: VoteTable, y: Array, weight: Array | None = None) -> "LabelledTable":
        return cls(table, Targets(y, weight))

    @classmethod
    def of_complete_rows(cls, table: VoteTable, targets: Targets) -> "LabelledTable":
        """Keep the rows that lack no label."""
        whole = cls(table, targets)
        return whole if targets.is_labelled is None else whole.take(targets.complete_rows())

    @property
    def y(self) -> Array:
        return self.targets.y

    @property
    def weight(self) -> Array | None:
        return self.targets.weight

    @property
    def n_rows(self) -> int:
        return len(self.targets)

    @property
    def n_voters(self) -> int:
        return self.table.n_voters

    @property
    def n_outputs(self) -> int:
        return self.table.n_outputs

    @property
    def problem(self) -> Problem:
        return self.table.problem

    @property
    def total_weight(self) -> float:
        return self.n_rows if self.weight is None else float(self.weight.sum())

    def row_weights(self) -> Array:
        return self.targets.row_weights()

    def with_weight(self, weight: Array) -> "LabelledTable":
        return LabelledTable(self.table, replace(self.targets, weight=weight))

    def take(self, rows: slice | Array) -> "LabelledTable":
        return LabelledTable(self.table.take(rows), self.targets.take(rows))

    def select(self, voter_indices: Array) -> "LabelledTable":
        return LabelledTable(self.table.select(voter_indices), self.targets)

    def held(self) -> "LabelledTable":
        return LabelledTable(self.table.held(), self.targets)

    def in_memory(self) -> "LabelledTable":
        return LabelledTable(self.table.in_memory(), self.targets)

    def labelled_rows(self) -> "LabelledTable":
        """Keep the rows that have a label. Of several labels, some may still be missing."""
        if self.targets.is_labelled is None:
            return self
        return self.take(np.flatnonzero(self.targets.has_label()))

    def without_weightless_rows(self) -> "LabelledTable":
        if self.weight is None or self.weight.all():
            return self
        return self.take(np.flatnonzero(self.weight))

    def map(
        self, function: Callable[["LabelledTable"], T], width: int = 0, min_rows: int = 1
    ) -> Iterator[T]:
        """Yield the function of a few rows at a time, as `VoteTable.map` does."""
        tasks: list[Task[T]] = [
            (rows, partial(_with_targets, function, self.targets.take(rows)))
            for rows in self.table.slices(width, min_rows)
        ]
        return self.table.run(tasks)

    def total(self, function: Callable[["LabelledTable"], Array], width: int = 0) -> Array:
        return sum(self.map(function, width), np.zeros(()))

    def gather(self, function: Callable[["LabelledTable"], Array], width: int = 0) -> Array:
        return join_rows(self.map(function, width), self.n_rows)


def _with_targets(function: Callable[[LabelledTable], T], targets: Targets, table: VoteTable) -> T:
    return function(LabelledTable(table, targets))
