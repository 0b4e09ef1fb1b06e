"""The voters' votes in ONNX: one tensor of scores, (n, k, Q), in float64."""

from copy import copy
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto
from skl2onnx import convert_sklearn
from sklearn.pipeline import Pipeline

from .._stored.layout import Layout
from .._typing import Array
from .._vote import Vote
from .._voters.ensembles import EnsembleMember
from .._voters.labels import type_of
from .._voters.multiclass import class_codes
from .._voters.voter import Voter, final_step, unfrozen
from .graph import Graph


def live_scores(graph: Graph, vote: Vote, inputs: list[Any], float_type: int) -> str:
    """`inputs` are skl2onnx's variables. Every node costs time, so the scores are joined first."""
    scores = [
        graph.node("Cast", _scores(graph, vote, voter, inputs), to=float_type)
        for voter in vote.voters
    ]
    joined = graph.double(graph.node("Concat", *scores, axis=1))
    return graph.node("Reshape", joined, [-1, len(scores), len(vote.classes)])


def stored_scores(graph: Graph, vote: Vote, layout: Layout, inputs: list[Any]) -> str:
    """A missing vote, which is NaN, becomes zeros."""
    n_voters = len(layout.names)
    shape = list(inputs[0].type.shape[1:])
    is_one_probability = shape == [n_voters] and layout.probabilities == layout.names
    if len(inputs) > 1 or not (is_one_probability or shape == [n_voters, len(vote.classes)]):
        raise NotImplementedError(
            "A vote of stored predictions can be exported to ONNX only for one array of shares, of"
            f" shape (n_rows, {n_voters}, {len(vote.classes)}); got {len(inputs)} input(s), the"
            f" first with rows of shape {tuple(shape)}."
        )
    places = [layout.names.index(name) for name in vote.names]
    scores = graph.double(graph.node("Gather", inputs[0].full_name, places, axis=1))
    if is_one_probability:
        second = graph.node("Reshape", scores, [-1, len(places), 1])
        scores = graph.node("Concat", graph.node("Sub", 1.0, second), second, axis=2)
    return graph.node("Min", graph.node("Where", graph.node("IsNaN", scores), 0.0, scores), 1.0)


def _scores(graph: Graph, vote: Vote, voter: Voter, inputs: list[Any]) -> str:
    """One voter's scores, (n, Q)."""
    model = _thawed(voter.model)
    labels = np.asarray(model.classes_)
    tensors = [variable.full_name for variable in inputs]
    types = [(variable.raw_name, copy(variable.type)) for variable in inputs]
    if isinstance(model, EnsembleMember):
        if model.features is not None:
            tensors[0] = graph.node("Gather", tensors[0], model.features, axis=1)
            types[0][1].shape = [None, len(model.features)]
        model = model.estimator
        labels = labels[model.classes_.astype(np.intp)]
    label, probabilities = graph.include(_converted(graph, voter.name, model, types), tensors)[:2]
    codes = class_codes(vote.classes, voter, labels)
    all_codes = np.arange(len(vote.classes))
    if not (vote.adapter.soft and hasattr(model, "predict_proba")):
        code = _look_up(graph, label, np.asarray(model.classes_), codes)
        return graph.node("Equal", graph.node("Reshape", code, [-1, 1]), all_codes)
    if np.array_equal(codes, all_codes):
        return probabilities
    return graph.node(
        "MatMul", graph.double(probabilities), (codes[:, None] == all_codes).astype(float)
    )


def _thawed(model: Any) -> Any:
    """The model without `FrozenEstimator`, which skl2onnx does not know."""
    model = unfrozen(model)
    if isinstance(model, Pipeline):
        model = copy(model)
        model.steps = [(name, _thawed(step)) for name, step in model.steps]
    return model


def _converted(graph: Graph, name: str, model: Any, types: list[tuple[str, Any]]) -> ModelProto:
    container = graph.container
    # The user's options for a model, by its id or its type. Those for all are the vote's own.
    given = container.options or {}
    options = {key: dict(own) for key, own in given.items() if not isinstance(key, str)}
    last = final_step(model)
    options.setdefault(id(last), {})  # so that a pipeline hands it no option that it lacks
    if hasattr(last, "predict_proba"):
        for part in model, last:
            options[id(part)] = options.get(id(part), {}) | {"zipmap": False}
    try:
        return convert_sklearn(
            model, initial_types=types, target_opset=container.target_opset_all, options=options
        )
    except Exception as error:
        raise NotImplementedError(
            f"Voter {name!r} ({type(model).__name__}) cannot be exported to ONNX. Register its"
            f" converter with skl2onnx, or fit the vote without it. skl2onnx said: {error}"
        ) from error


def _look_up(graph: Graph, label: str, known: Array, codes: Array) -> str:
    keys: dict[str, object]
    if type_of(known) == "text":
        keys = {"keys_strings": known.tolist()}
    else:
        keys = {"keys_int64s": known.astype(np.int64).tolist()}
        label = graph.node("Cast", label, to=TensorProto.INT64)
    return graph.node(
        "LabelEncoder",
        label,
        op_domain="ai.onnx.ml",
        op_version=2,
        values_int64s=codes.tolist(),
        **keys,
    )
