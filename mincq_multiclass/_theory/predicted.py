"""A model's probabilities beside the truth, and their C-bounds."""

from typing import NamedTuple

from .._typing import Array
from .bounds import Bounds, source_bounds
from .problems import Problem
from .sources import HeldVotes, LabelledVotes


class PredictedShares(NamedTuple):
    shares: Array  # with their ties exact
    truth: Array  # y, encoded to match
    problem: Problem
    weight: Array | None = None

    def bounds(self) -> Bounds:
        """Bound the probabilities as if they were the votes of a single voter."""
        shares, truth, problem, weight = self
        n_outputs = shares.shape[1]
        votes = HeldVotes(problem.votes(shares[:, None], n_outputs), problem)
        source = LabelledVotes(votes, truth, weight)
        return source_bounds(source, lambda chunk: chunk.shares()[:, 0], n_outputs, omega=2)
