"""A multi-label voter's vote that each label is present, in ONNX, of shape (n, L)."""

from typing import Any

import numpy as np

from .._typing import Array
from .._vote import Vote
from .._voters.label_groups import LabelGroups
from .._voters.label_votes import own_label_order
from .._voters.voter import Voter, unfrozen
from .graph import Graph
from .models import Included, Inputs, include_model


def label_scores(graph: Graph, vote: Vote, voter: Voter, inputs: Inputs) -> str:
    model = unfrozen(voter.model)
    soft = vote.adapter.soft
    n_labels = len(vote.classes)
    if not isinstance(model, LabelGroups):
        votes = _presence(graph, voter.name, model, inputs, n_labels, soft)
        order = own_label_order(model, vote.adapter.coding.names)
        return votes if order is None else graph.node("Gather", votes, order, axis=1)
    if model.is_constant_.all():
        n_rows = graph.node("Gather", graph.node("Shape", inputs.tensors[0]), [0])
        shape = graph.node("Concat", n_rows, [n_labels], axis=0)
        return graph.node("Expand", model.constants_.astype(float), shape)
    parts = [
        graph.double(_presence(graph, voter.name, part, inputs, len(labels), soft))
        for part, labels in zip(model.estimators_, model.groups_, strict=True)
    ]
    modelled = np.concatenate(model.groups_)
    columns = np.zeros(n_labels, dtype=int)
    columns[modelled] = np.arange(len(modelled))
    votes = graph.node("Gather", graph.node("Concat", *parts, axis=1), columns, axis=1)
    return _with_constants(graph, votes, model.is_constant_, model.constants_)


def _presence(
    graph: Graph, name: str, model: Any, inputs: Inputs, n_labels: int, soft: bool
) -> str:
    included = include_model(graph, name, model, inputs)
    classes = getattr(model, "classes_", None)
    if not (soft and hasattr(model, "predict_proba")):
        label = graph.node("Reshape", graph.double(included.label), [-1, n_labels])
        votes = graph.node("Greater", label, 0.0)
    elif isinstance(classes, list):  # it has classes, and probabilities, for each label
        votes = _second_of_each_pair(graph, included)
    else:
        # With one label or two, skl2onnx puts the probabilities of absence in front.
        votes = graph.node("Gather", included.probabilities, np.arange(-n_labels, 0), axis=1)
    if not isinstance(classes, list):
        return votes
    is_constant = np.array([len(own) == 1 for own in classes])
    return _with_constants(graph, votes, is_constant, np.array([own[0] > 0 for own in classes]))


def _second_of_each_pair(graph: Graph, included: Included) -> str:
    """Compute the presence, (n, L), from the probabilities of absence and presence, (L, n, 2)."""
    pairs = included.probabilities
    if included.is_sequence:
        pairs = graph.node("ConcatFromSequence", pairs, axis=0, new_axis=1)
    # In float32 a sure forest sums to a little under 1, which a calibration takes for doubt.
    totals = graph.reduce("ReduceSum", pairs, 2, keepdims=False)
    present = graph.node("Gather", pairs, -1, axis=2)
    return graph.node("Transpose", graph.node("Div", present, totals), perm=[1, 0])


def _with_constants(graph: Graph, votes: str, is_constant: Array, constants: Array) -> str:
    """Give each label that had one value in training that value, in votes of shape (n, L)."""
    if not is_constant.any():
        return votes
    return graph.node("Where", is_constant, constants.astype(float), graph.double(votes))
