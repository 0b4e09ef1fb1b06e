"""Last step of the `DecisionRule` in ONNX: from probabilities to classes, or to labels.

`rounding` is how far the voters' arithmetic may have moved a probability, as a share of it. Exact
ties are common with forests and neighbours, and must not be decided by that.
"""

import numpy as np
from onnx import TensorProto

from .._decision.choices import regrets
from .._decision.rule import DecisionRule
from .._table.shares import TIE
from .graph import Graph
from .rule import Outputs


def class_codes(graph: Graph, rule: DecisionRule, outputs: Outputs, rounding: float) -> str:
    """Compute the position of each row's class, (n,). The first class wins a tie."""
    if rule.costs is not None:
        gains = graph.node("MatMul", outputs.probabilities, -regrets(rule.costs.astype(float)))
        best = graph.reduce("ReduceMax", gains, 1, keepdims=True)
        # onnxruntime would remove a product with 1 + TIE, which is 1 in float32.
        slack = graph.node("Mul", best, TIE + rounding)
        return _first_from(graph, gains, graph.node("Add", best, slack))
    evidence = outputs.probabilities if rule.overruling_setting else outputs.plain_vote
    best = graph.reduce("ReduceMax", evidence, 1, keepdims=True)
    return _first_from(graph, evidence, graph.node("Sub", best, TIE + rounding / 2))


def class_scores(graph: Graph, rule: DecisionRule, outputs: Outputs, n_classes: int) -> str:
    """Compute `decision_function`, (n, Q), and with two classes put it beside its negative."""
    gains = outputs.probabilities
    if rule.costs is not None:
        gains = graph.node("MatMul", gains, -rule.costs.astype(float))
    if n_classes > 2:
        return gains
    return graph.node("MatMul", gains, [[1.0, -1.0], [-1.0, 1.0]])


def label_matrix(graph: Graph, rule: DecisionRule, outputs: Outputs, rounding: float) -> str:
    """Mark whether each label is present, as 0 and 1 of shape (n, L). A tie is "absent"."""
    assert rule.thresholds is not None
    thresholds = np.asarray(rule.thresholds, dtype=float)
    evidence = outputs.probabilities
    if rule.calibration is not None and not rule.classwise:
        # A temperature keeps each label on its side of 1/2, however narrow it makes the lead.
        evidence = graph.node("Where", thresholds == 0.5, outputs.plain_vote, evidence)
    is_present = graph.node("Greater", evidence, thresholds * (1 + rounding) + TIE)
    matrix = graph.node("Cast", is_present, to=TensorProto.INT64)
    if not rule.min_labels:
        return matrix
    # The labels that are present come first, and then the likeliest. TopK is stable.
    order = graph.node("Where", is_present, np.inf, _levels(graph, outputs.probabilities, rounding))
    top, places = graph.node_with_outputs("TopK", order, [rule.min_labels], n_outputs=2, axis=1)
    ones = graph.node("Expand", 1, graph.node("Shape", top))
    return graph.node("ScatterElements", matrix, places, ones, axis=1)


def _levels(graph: Graph, probabilities: str, rounding: float) -> str:
    """Map the probabilities, (n, L), to numbers in their order that are equal where they tie."""
    levels = graph.node("Round", graph.node("Mul", probabilities, 1 / TIE))
    if not rounding:
        return levels
    logs = graph.node("Log", graph.node("Add", levels, 1.0))
    return graph.node("Round", graph.node("Div", logs, 10 * rounding))


def _first_from(graph: Graph, scores: str, least: str) -> str:
    """Find the first class, (n,), whose score is at least the row's `least`."""
    is_best = graph.node("Cast", graph.node("GreaterOrEqual", scores, least), to=TensorProto.INT32)
    return graph.node("ArgMax", is_best, axis=1, keepdims=0)
