"""What differs between classes and labels on the way from votes to probabilities, in ONNX."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from .._calibration import links
from .graph import Graph

# Scores are raised to this floor, because float32 can round a probability below 0. It is not 0, so
# that a voter with no answer, whose scores are all 0, gets equal shares when they are normalised.
_LEAST_SCORE = 1e-300


class Feature(NamedTuple):
    """`factor · tensor + shift`. A term folds the two numbers into its own constants."""

    tensor: str
    factor: float
    shift: float


@dataclass(frozen=True)
class Link(ABC):
    graph: Graph

    original: ClassVar[links.Link]  # the same link in NumPy
    ignores_common_shift: ClassVar[bool]  # whether adding a number to every logit changes nothing

    @abstractmethod
    def shares(self, scores: str) -> str:
        """Compute the voters' shares, (n, k, Q), from their scores, which hold no NaN."""

    @abstractmethod
    def shares_with_gaps(self, scores: str) -> tuple[str, str]:
        """Compute shares from scores with NaN, and mark the gaps, (n, k, 1) or (n, k, Q)."""

    @abstractmethod
    def linear(self, shares: str) -> Feature: ...

    @abstractmethod
    def log(self, shares: str, scale: float) -> Feature:
        """Take the logarithm that stays finite at 0, and rises by 1 from 0 to 1."""

    @abstractmethod
    def probabilities(self, logits: str) -> str: ...


class Softmax(Link):
    original = links.Softmax()
    ignores_common_shift = True

    def shares(self, scores: str) -> str:
        scores = self.graph.node("Max", scores, _LEAST_SCORE)
        totals = self.graph.reduce("ReduceSum", scores, 2, keepdims=True)
        return self.graph.node("Div", scores, totals)

    def shares_with_gaps(self, scores: str) -> tuple[str, str]:
        graph = self.graph
        scores = graph.node("Where", graph.node("IsNaN", scores), 0.0, scores)
        scores = graph.node("Clip", scores, _LEAST_SCORE, 1.0)
        totals = graph.reduce("ReduceSum", scores, 2, keepdims=True)
        missing = graph.node("Less", totals, 1e9 * _LEAST_SCORE)  # the floor, for every class
        return graph.node("Div", scores, totals), missing

    def linear(self, shares: str) -> Feature:
        return Feature(shares, 1.0, 0.0)

    def log(self, shares: str, scale: float) -> Feature:
        # ln(1 + scale · p) is ln(p + 1 / scale) + ln(scale), which saves a node.
        tensor = self.graph.node("Log", self.graph.node("Add", shares, 1 / scale))
        return Feature(tensor, 1 / math.log1p(scale), math.log(scale) / math.log1p(scale))

    def probabilities(self, logits: str) -> str:
        return self.graph.node("Softmax", logits, axis=1)


class Logistic(Link):
    original = links.Logistic()
    ignores_common_shift = False

    def shares(self, scores: str) -> str:
        return self.graph.node("Clip", scores, 0.0, 1.0)

    def shares_with_gaps(self, scores: str) -> tuple[str, str]:
        missing = self.graph.node("IsNaN", scores)
        return self.shares(self.graph.node("Where", missing, 0.5, scores)), missing

    def linear(self, shares: str) -> Feature:
        return Feature(shares, 1.0, -0.5)

    def log(self, shares: str, scale: float) -> Feature:
        graph = self.graph
        present = graph.node("Add", shares, 1 / scale)
        absent = graph.node("Add", graph.node("Sub", 1.0, shares), 1 / scale)
        tensor = graph.node("Log", graph.node("Div", present, absent))
        return Feature(tensor, 0.5 / math.log1p(scale), 0.0)

    def probabilities(self, logits: str) -> str:
        return self.graph.node("Sigmoid", logits)
