"""The `DecisionRule` in ONNX, in float64, from the voters' scores to the probabilities.

For one row, the time goes by the number of nodes, so constants are combined beforehand.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._learning.calibration import Calibration
from .._learning.links import DEEP_LOG_SCALE, LOG_SCALE
from .._learning.rule import DecisionRule
from .._typing import Array
from .graph import Graph
from .links import Link


class Outputs(NamedTuple):
    """Both have shape (n, Q)."""

    plain_vote: str
    probabilities: str


class Votes(NamedTuple):
    """What the terms of a calibration read, with stand-ins for the voters that are down."""

    shares: str  # (n, k, Q)
    vote: str  # (n, Q)


class Term(NamedTuple):
    """A part of the logits: a tensor of shape (n, Q), if any, plus a constant."""

    tensor: str | None
    constant: float | Array = 0.0


def apply_rule(link: Link, rule: DecisionRule, scores: str, may_have_gaps: bool) -> Outputs:
    """`scores` has shape (n, k, Q). If it `may_have_gaps`, they are NaN."""
    graph = link.graph
    weights = rule.weights.astype(float)
    shares, missing = (
        link.shares_with_gaps(scores) if may_have_gaps else (link.shares(scores), None)
    )
    plain_vote = graph.node("MatMul", weights, shares)
    calibration = rule.calibration
    if calibration is None:
        return Outputs(plain_vote, plain_vote)
    votes = Votes(shares, plain_vote)
    if missing is not None and calibration.reliable is not None:
        filled = _with_stand_ins(graph, calibration, weights, shares, missing)
        votes = Votes(filled, graph.node("MatMul", weights, filled))
    terms = [term for make in _TERMS for term in make(link, calibration, votes)]
    if rule.class_weights is not None:
        with np.errstate(divide="ignore"):
            terms.append(Term(None, np.log(rule.class_weights)))
    return Outputs(plain_vote, link.probabilities(_add_up(link, terms)))


def _linear_vote(link: Link, calibration: Calibration, votes: Votes) -> Iterator[Term]:
    """The weighted vote itself, and its product with M."""
    feature = link.linear(votes.vote)
    t = calibration.t[0]
    if calibration.M is None:
        tensor = link.graph.node("Mul", votes.vote, t)
    else:
        identity = np.eye(len(calibration.M))
        tensor = link.graph.node("MatMul", votes.vote, calibration.M + t * identity)
    yield Term(tensor, t * feature.shift)


def _log_vote(link: Link, calibration: Calibration, votes: Votes) -> Iterator[Term]:
    for t, scale in zip(calibration.t[1:], (LOG_SCALE, DEEP_LOG_SCALE), strict=True):
        if t > 0:
            feature = link.log(votes.vote, scale)
            tensor = link.graph.node("Mul", feature.tensor, t * feature.factor)
            yield Term(tensor, t * feature.shift)


def _trust(link: Link, calibration: Calibration, votes: Votes) -> Iterator[Term]:
    """Sums over the voters, with a weight for each voter and class."""
    if calibration.trust is None:
        return
    features = link.linear(votes.shares), link.log(votes.shares, LOG_SCALE)
    for feature, trust in zip(features, calibration.trust.astype(float), strict=True):
        weighted = link.graph.node("Mul", feature.tensor, trust * feature.factor)
        tensor = link.graph.reduce("ReduceSum", weighted, 1, keepdims=False)
        yield Term(tensor, trust.sum(axis=0) * feature.shift)


def _intercept(link: Link, calibration: Calibration, votes: Votes) -> Iterator[Term]:
    if calibration.b is not None:
        yield Term(None, calibration.b)


_TERMS = _linear_vote, _log_vote, _trust, _intercept


def _add_up(link: Link, terms: list[Term]) -> str:
    tensors = [term.tensor for term in terms if term.tensor is not None]
    constant = np.asarray(sum(term.constant for term in terms), dtype=float)
    if constant.ndim or not link.ignores_common_shift:
        tensors.append(link.graph.constant(constant))
    return link.graph.node("Sum", *tensors)


def _with_stand_ins(
    graph: Graph, calibration: Calibration, weights: Array, shares: str, missing: str
) -> str:
    assert calibration.reliable is not None
    present = graph.double(graph.node("Not", missing))
    row_weights = graph.node("Mul", present, weights[:, None])
    has_weight = graph.node("Greater", graph.reduce("ReduceSum", row_weights, 1, True), 0.0)
    row_weights = graph.node("Where", has_weight, row_weights, present)
    totals = graph.reduce("ReduceSum", row_weights, 1, keepdims=True)
    sums = graph.reduce("ReduceSum", graph.node("Mul", shares, row_weights), 1, keepdims=True)
    fallback = shares if calibration.frequencies is None else calibration.frequencies
    has_vote = graph.node("Greater", totals, 0.0)
    stand_ins = graph.node("Where", has_vote, graph.node("Div", sums, totals), fallback)
    is_down = graph.node("And", missing, calibration.reliable[:, None])
    return graph.node("Where", is_down, stand_ins, shares)
