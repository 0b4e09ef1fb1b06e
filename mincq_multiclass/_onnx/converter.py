"""Functions that skl2onnx calls for a vote. Its own objects have no public types."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import TensorProto
from skl2onnx import get_model_alias
from skl2onnx.common.data_types import (
    DoubleTensorType,
    FloatTensorType,
    Int64TensorType,
    StringTensorType,
)
from sklearn.base import BaseEstimator

from .._estimators.fitted import vote_of
from .._io.classes import kind_of
from .._typing import Array
from .._vote import Vote
from .._voters.reader import StoredReader
from .decisions import class_codes, class_scores, label_matrix
from .graph import Graph
from .links import Logistic, Softmax
from .models import Inputs, picks_columns_by_name
from .rule import apply_rule
from .voters import live_scores, stored_scores

_LEAST_OPSET = 13
# How far the float32 of soft voters may move a probability, as a share of it.
_ROUNDING = 1e-6
# skl2onnx's own operators that hand a classifier's label on, and those that join features.
_HANDING_ON = {"SklearnZipMap", "SklearnZipMapColumns", "SklearnIdentity", "SklearnCast"}
_JOINING = {"SklearnConcat", "SklearnMultiply"}


@dataclass(eq=False)
class LoneVoter:
    """A plain vote of one voter, which is converted to see whether that voter is at fault."""

    vote: Vote


def declare_outputs(scope: Any, model: Any, inputs: Any, custom_parsers: Any = None) -> list[Any]:
    """Declare the label and the probabilities, for a graph that has no use for `zipmap`."""
    operator = scope.declare_local_operator(get_model_alias(type(model)), model)
    operator.inputs = inputs
    operator.outputs.append(scope.declare_local_variable("label", Int64TensorType()))
    operator.outputs.append(scope.declare_local_variable("probabilities", FloatTensorType()))
    return list(operator.outputs)


def set_output_types(operator: Any) -> None:
    vote = _exported_vote(operator)
    _refuse_use_as_transformer(operator)
    n_rows = operator.inputs[0].get_first_dimension()
    n_outputs = len(vote.classes)
    is_text = kind_of(vote.classes) == "text" and not _option(operator, "nocl")
    label_type = StringTensorType if is_text else Int64TensorType
    float_type = DoubleTensorType if _is_double(operator) else FloatTensorType
    label_shape = [n_rows, n_outputs] if vote.adapter.multilabel else [n_rows]
    operator.outputs[0].type = label_type(label_shape)
    operator.outputs[1].type = float_type([n_rows, n_outputs])


def convert(scope: Any, operator: Any, container: Any) -> None:
    if container.target_opset < _LEAST_OPSET:
        raise ValueError(f"A vote needs target_opset={_LEAST_OPSET} or later.")
    vote = _exported_vote(operator)
    graph = Graph(scope, container)
    inputs = Inputs.of(operator.inputs)
    float_type = TensorProto.DOUBLE if _is_double(operator) else TensorProto.FLOAT

    # 1. The votes.
    rounding = 0.0
    if isinstance(vote.reader, StoredReader):
        scores = stored_scores(graph, vote, vote.reader.layout, inputs)
        may_have_gaps = True
    else:
        model = operator.raw_operator
        may_join = isinstance(model, LoneVoter) or picks_columns_by_name(model)
        scores = live_scores(graph, vote, inputs, float_type, may_join)
        may_have_gaps = False
        if vote.adapter.soft and not _is_double(operator):
            rounding = _ROUNDING

    # 2. The probabilities.
    link = Logistic(graph) if vote.adapter.multilabel else Softmax(graph)
    outputs = apply_rule(link, vote.rule, scores, may_have_gaps)
    second_output = outputs.probabilities

    # 3. The decision.
    if vote.adapter.multilabel:
        label = label_matrix(graph, vote.rule, outputs, rounding)
        label = graph.node("Gather", vote.adapter.coding.decode(np.arange(2)), label)
    else:
        codes = class_codes(graph, vote.rule, outputs, rounding)
        label = graph.node("Gather", _labels(operator, vote), codes)
        if _option(operator, "raw_scores"):
            second_output = class_scores(graph, vote.rule, outputs, len(vote.classes))
    graph.connect(label, operator.outputs[0].full_name)
    graph.connect(graph.node("Cast", second_output, to=float_type), operator.outputs[1].full_name)


def _exported_vote(operator: Any) -> Vote:
    model = operator.raw_operator
    vote = model.vote if isinstance(model, LoneVoter) else vote_of(model)
    assert vote is not None
    if kind_of(vote.classes) not in ("text", "numbers"):
        raise NotImplementedError(
            f"Labels that are {kind_of(vote.classes)} cannot be exported to ONNX. Use text or"
            " whole numbers."
        )
    return vote.pruned()


def _labels(operator: Any, vote: Vote) -> Array:
    if _option(operator, "nocl"):
        return np.arange(len(vote.classes))
    return vote.classes if kind_of(vote.classes) == "text" else vote.classes.astype(np.int64)


def _refuse_use_as_transformer(operator: Any) -> None:
    """Refuse a vote that feeds another step, which would get its label and not `transform`."""
    for reader in _readers(operator.scope_inst, operator.outputs[0]):
        if reader.type in _JOINING or isinstance(reader.raw_operator, BaseEstimator):
            raise NotImplementedError(
                f"A {type(operator.raw_operator).__name__} that serves as a transformer cannot be"
                " exported to ONNX. It must be the last step of its pipeline."
            )


def _readers(scope: Any, variable: Any) -> Iterator[Any]:
    """Yield the operators that read a variable, past those that only hand it on."""
    for operator in scope.operators.values():
        if any(own is variable for own in operator.inputs):
            if operator.type in _HANDING_ON:
                yield from _readers(scope, operator.outputs[0])
            else:
                yield operator


def _option(operator: Any, name: str) -> bool:
    return operator.scope_inst.get_options(operator.raw_operator, {name: False})[name]


def _is_double(operator: Any) -> bool:
    return isinstance(operator.inputs[0].type, DoubleTensorType)
