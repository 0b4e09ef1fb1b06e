"""The two functions that skl2onnx calls for a vote. Its own objects have no public types."""

from typing import Any

import numpy as np
from onnx import TensorProto
from skl2onnx.common.data_types import (
    DoubleTensorType,
    FloatTensorType,
    Int64TensorType,
    StringTensorType,
)

from .._estimators.fitted import vote_of
from .._vote import Vote
from .._voters.labels import type_of
from .graph import Graph
from .rule import apply_rule
from .voters import live_scores, stored_scores

_LEAST_OPSET = 13


def set_output_types(operator: Any) -> None:
    vote = _exported_vote(operator)
    n_rows = operator.inputs[0].get_first_dimension()
    is_text = type_of(vote.classes) == "text" and not _gives_positions(operator)
    label_type = StringTensorType if is_text else Int64TensorType
    float_type = DoubleTensorType if _is_double(operator) else FloatTensorType
    operator.outputs[0].type = label_type([n_rows])
    operator.outputs[1].type = float_type([n_rows, len(vote.classes)])


def convert(scope: Any, operator: Any, container: Any) -> None:
    if container.target_opset < _LEAST_OPSET:
        raise ValueError(f"A vote needs target_opset={_LEAST_OPSET} or later.")
    vote = _exported_vote(operator)
    graph = Graph(scope, container)
    inputs = list(operator.inputs)
    float_type = TensorProto.DOUBLE if _is_double(operator) else TensorProto.FLOAT
    if vote.layout is None:
        scores = live_scores(graph, vote, inputs, float_type)
    else:
        scores = stored_scores(graph, vote, vote.layout, inputs)
    may_have_gaps = vote.layout is not None
    codes, probabilities = apply_rule(graph, vote.rule, scores, len(vote.classes), may_have_gaps)
    labels = vote.classes if type_of(vote.classes) == "text" else vote.classes.astype(np.int64)
    if _gives_positions(operator):
        labels = np.arange(len(labels))
    graph.connect(graph.node("Gather", labels, codes), operator.outputs[0].full_name)
    graph.connect(graph.node("Cast", probabilities, to=float_type), operator.outputs[1].full_name)


def _exported_vote(operator: Any) -> Vote:
    vote = vote_of(operator.raw_operator)
    assert vote is not None
    if type_of(vote.classes) not in ("text", "numbers"):
        raise NotImplementedError(
            f"Labels that are {type_of(vote.classes)} cannot be exported to ONNX. Use text or"
            " whole numbers."
        )
    return vote.pruned()


def _gives_positions(operator: Any) -> bool:
    return operator.scope_inst.get_options(operator.raw_operator, {"nocl": False})["nocl"]


def _is_double(operator: Any) -> bool:
    return isinstance(operator.inputs[0].type, DoubleTensorType)
