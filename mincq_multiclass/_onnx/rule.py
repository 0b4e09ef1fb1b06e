"""The `DecisionRule` in ONNX, in float64.

For one row, the time goes by the number of nodes, so constants are combined beforehand.
"""

import math

import numpy as np
from onnx import TensorProto

from .._learning.calibration import DEEP_LOG_SCALE, LOG_SCALE, Calibration
from .._learning.choices import regrets
from .._learning.rule import DecisionRule
from .._theory.votes import TIE
from .._typing import Array
from .graph import Graph

# Scores are raised to this floor, because float32 can round a probability below 0. It is not 0, so
# that a voter with no answer, whose scores are all 0, gets equal shares when they are normalised.
_LEAST_SCORE = 1e-300


def apply_rule(
    graph: Graph, rule: DecisionRule, scores: str, n_classes: int, may_have_gaps: bool
) -> tuple[str, str]:
    """From the voters' scores, (n, k, Q), to the class codes and the probabilities."""
    scores = graph.node("Max", scores, _LEAST_SCORE)
    totals = graph.reduce("ReduceSum", scores, 2, keepdims=True)
    shares = graph.node("Div", scores, totals)
    weights = rule.weights.astype(float)
    plain_vote = graph.node("MatMul", weights, shares)
    probabilities = plain_vote
    if rule.calibration is not None:
        vote = plain_vote
        if may_have_gaps and rule.calibration.reliable is not None:
            total_of_no_answer = n_classes * _LEAST_SCORE
            missing = graph.node("Less", totals, 2 * total_of_no_answer)  # twice, for rounding
            shares = _with_stand_ins(graph, rule.calibration, weights, shares, missing)
            vote = graph.node("MatMul", weights, shares)
        logits = _logits(graph, rule.calibration, shares, vote)
        if rule.class_weights is not None:
            with np.errstate(divide="ignore"):
                logits = graph.node("Add", logits, np.log(rule.class_weights))
        probabilities = graph.node("Softmax", logits, axis=1)
    if rule.costs is not None:
        gains = graph.node("MatMul", probabilities, -regrets(rule.costs.astype(float)))
        best = graph.reduce("ReduceMax", gains, 1, keepdims=True)
        return _first_from(graph, gains, graph.node("Mul", best, 1 + TIE)), probabilities
    evidence = probabilities if rule.overruling_setting else plain_vote
    best = graph.reduce("ReduceMax", evidence, 1, keepdims=True)
    return _first_from(graph, evidence, graph.node("Sub", best, TIE)), probabilities


def _weighted_sum(graph: Graph, shares: str, trust: Array) -> str:
    """Sum over the voters, with a weight for each voter and class."""
    weighted = graph.node("Mul", shares, trust.astype(float))
    return graph.reduce("ReduceSum", weighted, 1, keepdims=False)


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


def _logits(graph: Graph, calibration: Calibration, shares: str, vote: str) -> str:
    """`Calibration.logits`, up to a shift common to all classes, which the softmax ignores."""
    linear, log, deep = calibration.t
    if calibration.M is None:
        terms = [graph.node("Mul", vote, linear)]
    else:
        identity = np.eye(len(calibration.M))
        terms = [graph.node("MatMul", vote, calibration.M + linear * identity)]
    for t, scale in (log, LOG_SCALE), (deep, DEEP_LOG_SCALE):
        if t > 0:
            log_vote = _shifted_log(graph, vote, scale)
            terms.append(graph.node("Mul", log_vote, t / math.log1p(scale)))
    if calibration.trust is not None and calibration.b is not None:
        linear_trust = calibration.trust[0]
        log_trust = calibration.trust[1] / math.log1p(LOG_SCALE)
        terms.append(_weighted_sum(graph, shares, linear_trust))
        log_shares = _shifted_log(graph, shares, LOG_SCALE)
        terms.append(_weighted_sum(graph, log_shares, log_trust))
        # Trust makes the shift of these logs differ by class, so the intercept adds it back.
        shift = math.log(LOG_SCALE) * log_trust.sum(axis=0)
        terms.append(graph.constant(calibration.b + shift))
    return graph.node("Sum", *terms)


def _shifted_log(graph: Graph, shares: str, scale: float) -> str:
    """ln(1 + scale · p) − ln(scale), computed as ln(p + 1 / scale), which saves a node."""
    return graph.node("Log", graph.node("Add", shares, 1 / scale))


def _first_from(graph: Graph, scores: str, least: str) -> str:
    """The first class whose score is at least the row's `least`."""
    is_best = graph.node("Cast", graph.node("GreaterOrEqual", scores, least), to=TensorProto.INT32)
    return graph.node("ArgMax", is_best, axis=1, keepdims=0)
