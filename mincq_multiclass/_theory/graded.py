"""Rows of which only the voters' grades were kept. That is enough for a linear margin."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from .._chunks import CACHE_CELLS, row_chunks, take_optional
from .._typing import Array
from .grades import Grades
from .problems import Problem
from .sources import LabelledVotes, T


@dataclass(frozen=True)
class GradedRows:
    """It answers the calls of `LabelledVotes`, and of its chunks, that need no votes."""

    by_voter: list[Grades]
    y: Array
    weight: Array | None
    n_outputs: int
    problem: Problem

    @property
    def n_voters(self) -> int:
        return len(self.by_voter)

    @property
    def total_weight(self) -> float:
        return float(self.row_weights().sum())

    def row_weights(self) -> Array:
        return np.ones(len(self.y)) if self.weight is None else self.weight

    def select(self, voter_indices: Array) -> "GradedRows":
        return replace(self, by_voter=[self.by_voter[j] for j in voter_indices.tolist()])

    def in_memory(self) -> LabelledVotes:
        raise RuntimeError("Only the grades of these votes were kept.")

    def coverage(self) -> Array:
        return np.ones(self.n_voters)  # live voters leave no gap

    def agreement(self) -> Array:
        return self.grades_and_absences()[0].agreement

    def grades_and_absences(self) -> tuple[Grades, Array]:
        return Grades.joined(self.by_voter, axis=1), np.zeros(self.n_voters)

    def map(
        self, function: Callable[["GradedRows"], T], width: int, min_rows: int, dense: bool
    ) -> Iterator[T]:
        """Yield the function of a few rows at a time."""
        for rows in row_chunks(len(self.y), 1, max(min_rows, 4 * CACHE_CELLS // width)):
            by_voter = [grades.take(rows) for grades in self.by_voter]
            weight = take_optional(self.weight, rows)
            yield function(replace(self, by_voter=by_voter, y=self.y[rows], weight=weight))


# What the weights can be learned from.
TrainingRows: TypeAlias = LabelledVotes | GradedRows
