"""A model's probabilities beside the truth, and their C-bounds."""

from typing import NamedTuple

from .._table.labelled import LabelledTable
from .._table.problems import Problem
from .._table.table import HeldTable
from .._typing import Array
from .cbounds import Bounds, source_bounds


class PredictedShares(NamedTuple):
    shares: Array  # with their ties exact
    truth: Array  # y, encoded to match
    problem: Problem
    weight: Array | None = None

    def bounds(self) -> Bounds:
        """Bound the probabilities as if they were the votes of a single voter."""
        shares, truth, problem, weight = self
        n_outputs = shares.shape[1]
        votes = HeldTable([problem.votes(shares[:, None], n_outputs)], problem)
        source = LabelledTable.of(votes, truth, weight)
        return source_bounds(source, lambda chunk: chunk.shares()[:, 0], n_outputs, omega=2)
