"""The `DecisionRule` in ONNX, in float64, from the voters' scores to the probabilities.

For one row, the time goes by the number of nodes, so constants are combined beforehand.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._learning.calibration import Calibration
from .._learning.links import LOG_SCALE
from .._learning.rule import DecisionRule
from .._learning.terms import ConfusionEvidence, PlainCount, VoteLog, VoteShare
from .._typing import Array
from .graph import Graph
from .links import Link


class Outputs(NamedTuple):
    """Both have shape (n, Q)."""

    plain_vote: str
    probabilities: str


class Votes(NamedTuple):
    """What the terms of a calibration read."""

    shares: str  # (n, k, Q), with something in the place of each missing vote
    cast: str  # (n, k, Q), with zeros there
    vote: str  # (n, Q)
    down: str | None = None  # (n, k, 1) or (n, k, Q)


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
    votes = Votes(shares, shares, plain_vote)
    if missing is not None and calibration.reliable is not None:
        votes = _without_gaps(graph, calibration, weights, shares, missing)
    terms = [term for make in _TERMS for term in make(link, calibration, votes)]
    if votes.down is not None and calibration.gamma is not None:
        terms = _shrunk(link, calibration, weights, votes.down, _add_up(link, terms))
    if rule.class_weights is not None:
        with np.errstate(divide="ignore"):
            terms.append(Term(None, np.log(rule.class_weights)))
    return Outputs(plain_vote, link.probabilities(_add_up(link, terms)))


def _common_terms(link: Link, calibration: Calibration, votes: Votes) -> Iterator[Term]:
    graph = link.graph
    for t, term in zip(calibration.t, calibration.common_terms(), strict=True):
        if isinstance(term, VoteShare):
            yield _vote_share(link, term, t, calibration.M, votes)
        elif t == 0:
            continue
        elif isinstance(term, VoteLog):
            feature = link.log(votes.vote, term.scale)
            yield Term(graph.node("Mul", feature.tensor, t * feature.factor), t * feature.shift)
        elif isinstance(term, PlainCount):
            yield _plain_count(graph, term, t, votes)
        elif isinstance(term, ConfusionEvidence):
            table = t / term.mean_votes * np.concatenate(term.log_chances)
            yield Term(graph.node("MatMul", graph.node("Flatten", votes.cast), table))
        else:
            raise NotImplementedError(f"The term {type(term).__name__} has no graph.")


def _vote_share(link: Link, term: VoteShare, t: float, M: Array | None, votes: Votes) -> Term:
    """The stretched vote, which is V/h + f·(1 − 1/h), and its product with M."""
    stretch = 1 / term.presence
    usual = 0.0 if term.frequencies is None or stretch == 1 else term.frequencies * (1 - stretch)
    constant = t * (usual + link.linear(votes.vote).shift)
    if M is None:
        return Term(link.graph.node("Mul", votes.vote, t * stretch), constant)
    tensor = link.graph.node("MatMul", votes.vote, stretch * (M + t * np.eye(len(M))))
    return Term(tensor, constant + np.broadcast_to(usual, len(M)) @ M)


def _plain_count(graph: Graph, term: PlainCount, t: float, votes: Votes) -> Term:
    counts = graph.reduce("ReduceSum", votes.cast, 1, keepdims=False)
    factor = t / term.mean_votes
    if term.frequencies is None:
        return Term(graph.node("Mul", counts, factor))
    centring = np.eye(len(term.frequencies)) - term.frequencies
    return Term(graph.node("MatMul", counts, factor * centring))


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


_TERMS = _common_terms, _trust, _intercept


def _add_up(link: Link, terms: list[Term]) -> str:
    tensors = [term.tensor for term in terms if term.tensor is not None]
    constant = np.asarray(sum(term.constant for term in terms), dtype=float)
    if constant.ndim or not link.ignores_common_shift:
        tensors.append(link.graph.constant(constant))
    return link.graph.node("Sum", *tensors)


def _shrunk(
    link: Link, calibration: Calibration, weights: Array, down: str, logits: str
) -> list[Term]:
    graph = link.graph
    is_up = graph.double(graph.node("Not", down))
    say_left = graph.node("MatMul", calibration.say(weights), is_up)
    kept = graph.node("Pow", say_left, calibration.gamma or 0.0)
    without_votes = calibration.scores_without_votes(link.original)[:, 0]
    gains = graph.node("Sub", logits, without_votes)
    return [Term(graph.node("Mul", gains, kept), without_votes)]


def _without_gaps(
    graph: Graph, calibration: Calibration, weights: Array, shares: str, missing: str
) -> Votes:
    assert calibration.reliable is not None
    down = graph.node("And", missing, calibration.reliable[:, None])
    stand_ins = _stand_ins(graph, calibration, weights, shares, missing)

    def filled(silence: Array | None) -> str:
        own = shares if silence is None else graph.node("Where", missing, silence, shares)
        return graph.node("Where", down, stand_ins, own)

    if calibration.presence is None:
        own_shares = filled(None)
        return Votes(own_shares, shares, graph.node("MatMul", weights, own_shares), down)
    vote = graph.node("MatMul", weights, filled(calibration.frequencies))
    cast = shares if calibration.mean_votes is None else graph.node("Where", missing, 0.0, shares)
    return Votes(filled(calibration.voter_trust().silence), cast, vote, down)


def _stand_ins(
    graph: Graph, calibration: Calibration, weights: Array, shares: str, missing: str
) -> str:
    present = graph.double(graph.node("Not", missing))
    row_weights = graph.node("Mul", present, weights[:, None])
    has_weight = graph.node("Greater", graph.reduce("ReduceSum", row_weights, 1, True), 0.0)
    row_weights = graph.node("Where", has_weight, row_weights, present)
    totals = graph.reduce("ReduceSum", row_weights, 1, keepdims=True)
    sums = graph.reduce("ReduceSum", graph.node("Mul", shares, row_weights), 1, keepdims=True)
    fallback = shares if calibration.frequencies is None else calibration.frequencies
    has_vote = graph.node("Greater", totals, 0.0)
    return graph.node("Where", has_vote, graph.node("Div", sums, totals), fallback)
