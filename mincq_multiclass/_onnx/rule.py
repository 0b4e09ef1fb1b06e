"""The `DecisionRule` in ONNX, in float64, from the voters' scores to the probabilities.

For one row, the time goes by the number of nodes, so constants are combined beforehand.
"""

from functools import singledispatch
from typing import NamedTuple

import numpy as np

from .._calibration import terms
from .._calibration.absences import Absences
from .._calibration.confusions import ConfusionEvidence
from .._calibration.consensus_terms import (
    CONSENSUS_LOG_SCALE,
    ConsensusEvidence,
    ConsensusLog,
    LabelEvidence,
)
from .._calibration.links import LOG_SCALE
from .._decision.rule import DecisionRule
from .._typing import Array
from .links import Link


class Outputs(NamedTuple):
    """Both have shape (n, Q)."""

    plain_vote: str
    probabilities: str


class Part(NamedTuple):
    """A part of the logits: a tensor of shape (n, Q), if any, plus a constant."""

    tensor: str | None
    constant: float | Array = 0.0


class Tally:
    """The tensors that the terms of a calibration read.

    `shares` is (n, k, Q), with equal shares in the gaps. `missing` is (n, k, 1) or (n, k, Q), or
    None if there can be no gap. `vote` is the weighted vote, (n, Q).
    """

    def __init__(
        self,
        link: Link,
        absences: Absences,
        weights: Array,
        shares: str,
        missing: str | None,
        plain_vote: str,
    ) -> None:
        self.link = link
        self.graph = link.graph
        self.absences = absences
        self.shares = shares
        self.missing = missing
        self.vote = plain_vote
        if missing is not None:
            self.down = self.graph.node("And", missing, absences.reliable[:, None])
            self.stand_ins = self._mean_vote(weights, missing)
            self.vote = self.graph.node("MatMul", weights, self.filled(absences.silent_vote))

    def cast(self) -> str:
        """Give the shares, with zeros in the gaps."""
        if self.missing is None:
            return self.shares
        return self.graph.node("Where", self.missing, 0.0, self.shares)

    def cast_weight(self, weights: Array) -> str | float:
        """Add up the weights of the voters that voted, (n, 1) or (n, Q)."""
        if self.missing is None:
            return float(weights.sum())
        return self.graph.node(
            "MatMul", weights, self.graph.double(self.graph.node("Not", self.missing))
        )

    def filled(self, silence: Array | None) -> str:
        """Give the shares, with stand-ins for voters that are down, and `silence` for others."""
        if self.missing is None:
            return self.shares
        shares = self.shares
        if silence is not None:
            shares = self.graph.node("Where", self.missing, silence, shares)
        return self.graph.node("Where", self.down, self.stand_ins, shares)

    def _mean_vote(self, weights: Array, missing: str) -> str:
        graph = self.graph
        present = graph.double(graph.node("Not", missing))
        row_weights = graph.node("Mul", present, weights[:, None])
        has_weight = graph.node("Greater", graph.reduce("ReduceSum", row_weights, 1, True), 0.0)
        row_weights = graph.node("Where", has_weight, row_weights, present)
        totals = graph.reduce("ReduceSum", row_weights, 1, keepdims=True)
        sums = graph.reduce("ReduceSum", graph.node("Mul", self.shares, row_weights), 1, True)
        has_vote = graph.node("Greater", totals, 0.0)
        means = graph.node("Div", sums, totals)
        return graph.node("Where", has_vote, means, self.absences.fallback_vote)


def apply_rule(link: Link, rule: DecisionRule, scores: str, may_have_gaps: bool) -> Outputs:
    """Add the rule's nodes. `scores` has shape (n, k, Q). If it `may_have_gaps`, they are NaN."""
    weights = rule.weights.astype(float)
    shares, missing = (
        link.shares_with_gaps(scores) if may_have_gaps else (link.shares(scores), None)
    )
    plain_vote = link.graph.node("MatMul", weights, shares)
    calibration = rule.calibration
    if calibration is None:
        return Outputs(plain_vote, plain_vote)
    tally = Tally(link, calibration.absences, weights, shares, missing, plain_vote)
    used = [term for term in calibration.terms if term.coef.any()]
    parts = [part for term in used for part in _parts(term, tally)]
    if missing is not None and calibration.absences.gamma:
        parts = [_shrunk(tally, weights, _add_up(link, parts))]
    if rule.class_weights is not None:
        with np.errstate(divide="ignore"):
            parts.append(Part(None, np.log(rule.class_weights)))
    return Outputs(plain_vote, link.probabilities(_add_up(link, parts)))


def _add_up(link: Link, parts: list[Part]) -> str:
    tensors = [part.tensor for part in parts if part.tensor is not None]
    constant = np.asarray(sum(part.constant for part in parts), dtype=float)
    if constant.size > 1 or not link.ignores_common_shift:
        tensors.append(link.graph.constant(constant))
    return link.graph.node("Sum", *tensors)


def _shrunk(tally: Tally, weights: Array, logits: str) -> Part:
    graph = tally.graph
    absences = tally.absences
    is_up = graph.double(graph.node("Not", tally.down))
    available_influence = graph.node("MatMul", absences.influence(weights), is_up)
    kept = graph.node("Pow", available_influence, absences.gamma)
    without_votes = tally.link.original.scores(absences.fallback_vote)
    gains = graph.node("Sub", logits, without_votes)
    return Part(graph.node("Mul", gains, kept), without_votes)


@singledispatch
def _parts(term: terms.Term, tally: Tally) -> list[Part]:
    """Add the nodes of one term. Each kind of term registers its own form below."""
    raise NotImplementedError(f"The term {type(term).__name__} has no graph.")


@_parts.register
def _vote_share(term: terms.VoteShare, tally: Tally) -> list[Part]:
    coef = term.coef[0]
    shift = _stretch_shift(term, tally) + tally.link.linear(tally.vote).shift
    return [Part(tally.graph.node("Mul", tally.vote, coef / term.presence), coef * shift)]


@_parts.register
def _class_mixing(term: terms.ClassMixing, tally: Tally) -> list[Part]:
    tensor = tally.graph.node("MatMul", tally.vote, term.coef.T / term.presence)
    return [Part(tensor, (term.coef * _stretch_shift(term, tally)).sum(axis=1))]


def _stretch_shift(term: terms.StretchedTerm, tally: Tally) -> Array | float:
    """Compute the constant f·(1 − 1/h), by which the stretched vote differs from V/h."""
    return 0.0 if term.presence == 1 else tally.absences.silent_vote * (1 - 1 / term.presence)


@_parts.register
def _vote_log(term: terms.VoteLog, tally: Tally) -> list[Part]:
    coef = term.coef[0]
    log = tally.link.log(tally.vote, term.scale)
    return [Part(tally.graph.node("Mul", log.tensor, coef * log.factor), coef * log.shift)]


@_parts.register
def _plain_count(term: terms.PlainCount, tally: Tally) -> list[Part]:
    counts = tally.graph.reduce("ReduceSum", tally.cast(), 1, keepdims=False)
    factor = term.coef[0] / term.mean_votes
    if term.frequencies is None:
        return [Part(tally.graph.node("Mul", counts, factor))]
    centring = np.eye(len(term.frequencies)) - term.frequencies
    return [Part(tally.graph.node("MatMul", counts, factor * centring))]


@_parts.register
def _confusion_evidence(term: ConfusionEvidence, tally: Tally) -> list[Part]:
    table = term.coef[0] / term.mean_votes * np.concatenate(term.log_chances)
    return [Part(tally.graph.node("MatMul", tally.graph.node("Flatten", tally.cast()), table))]


@_parts.register
def _consensus_log(term: ConsensusLog, tally: Tally) -> list[Part]:
    graph = tally.graph
    sums = graph.node("Add", graph.node("MatMul", term.voter_weights, tally.cast()), term.mean)
    shares = graph.node("Div", sums, graph.node("Add", tally.cast_weight(term.voter_weights), 1.0))
    log = tally.link.log(shares, CONSENSUS_LOG_SCALE)
    coef = term.coef[0] * term.unit
    return [Part(graph.node("Mul", log.tensor, coef * log.factor), coef * log.shift)]


@_parts.register
def _consensus_evidence(term: ConsensusEvidence, tally: Tally) -> list[Part]:
    factor = term.coef[0] / term.mean_votes
    cast = tally.graph.node("Flatten", tally.cast())
    tensor = tally.graph.node("MatMul", cast, factor * np.concatenate(term.log_chances))
    return [Part(tensor, factor * term.log_shares)]


@_parts.register
def _label_evidence(term: LabelEvidence, tally: Tally) -> list[Part]:
    factor = term.coef[0] / term.mean_votes
    if_absent, if_present = factor * term.log_ratios.T
    sums = tally.graph.node("MatMul", if_present - if_absent, tally.cast())
    return [
        Part(tally.graph.node("Add", sums, tally.cast_weight(if_absent)), factor * term.log_odds)
    ]


@_parts.register
def _voter_trust(term: terms.VoterTrust, tally: Tally) -> list[Part]:
    shares = tally.filled(term.silence)
    features = tally.link.linear(shares), tally.link.log(shares, LOG_SCALE)
    by_feature = term.coef.transpose(1, 2, 0).astype(float)
    if term.tied:
        by_feature = by_feature.repeat(2, axis=0) / terms.TIED_SCALE
    parts = []
    for feature, coef in zip(features, by_feature, strict=True):
        weighted = tally.graph.node("Mul", feature.tensor, coef * feature.factor)
        tensor = tally.graph.reduce("ReduceSum", weighted, 1, keepdims=False)
        parts.append(Part(tensor, coef.sum(axis=0) * feature.shift))
    return parts


@_parts.register
def _intercept(term: terms.Intercept, tally: Tally) -> list[Part]:
    return [Part(None, term.coef)]
