"""Votes in ONNX: one tensor of scores, (n, k, Q), in float64."""

from typing import Any

import numpy as np
from onnx import TensorProto

from .._io.classes import kind_of
from .._io.layout import Layout
from .._typing import Array
from .._vote import Vote
from .._voters.ensembles import EnsembleMember
from .._voters.multiclass import class_codes
from .._voters.voter import Voter, unfrozen
from .graph import Graph
from .label_voters import label_scores
from .models import Inputs, include_model, picks_columns_by_name


def live_scores(graph: Graph, vote: Vote, inputs: Inputs, float_type: int, may_join: bool) -> str:
    """Compute the voters' scores, (n, k, Q), and cast them once, as every node costs time.

    If it `may_join` columns of numbers, the voters that pick none by name get them as one array.
    """
    joined = inputs.joined(graph) if may_join and inputs.are_columns_of_numbers else inputs
    scores_of = label_scores if vote.adapter.multilabel else _class_scores
    scores = []
    for voter in vote.voters:
        is_bare = joined is not inputs and not picks_columns_by_name(voter.model)
        own = scores_of(graph, vote, voter, joined if is_bare else inputs)
        scores.append(graph.node("Cast", own, to=float_type))
    side_by_side = graph.double(graph.node("Concat", *scores, axis=1))
    return graph.node("Reshape", side_by_side, [-1, len(scores), len(vote.classes)])


def stored_scores(graph: Graph, vote: Vote, layout: Layout, inputs: Inputs) -> str:
    """Take the called voters' scores, (n, k, Q), from the input. A missing vote stays NaN."""
    n_voters = len(layout.names)
    shape = list(inputs.types[0][1].shape[1:])
    is_one_probability = shape == [n_voters] and layout.probabilities == layout.names
    is_shares = is_one_probability or shape == [n_voters, len(vote.classes)]
    if len(inputs.tensors) > 1 or not is_shares:
        raise NotImplementedError(
            "A vote of stored predictions can be exported to ONNX only for one array of shares, of"
            f" shape (n_rows, {n_voters}, {len(vote.classes)}); got {len(inputs.tensors)} input(s),"
            f" the first with rows of shape {tuple(shape)}. export_onnx makes that array."
        )
    places = [layout.names.index(name) for name in vote.names]
    scores = graph.double(graph.node("Gather", inputs.tensors[0], places, axis=1))
    if not is_one_probability:
        return scores
    second = graph.node("Reshape", scores, [-1, len(places), 1])
    return graph.node("Concat", graph.node("Sub", 1.0, second), second, axis=2)


def _class_scores(graph: Graph, vote: Vote, voter: Voter, inputs: Inputs) -> str:
    """Compute one voter's scores, (n, Q)."""
    model, label, probabilities, _ = include_model(graph, voter.name, voter.model, inputs)
    codes = class_codes(vote.classes, voter, _labels(unfrozen(voter.model), model))
    all_codes = np.arange(len(vote.classes))
    if not (vote.adapter.soft and hasattr(model, "predict_proba")):
        code = _look_up(graph, label, np.asarray(model.classes_), codes)
        return graph.node("Equal", graph.node("Reshape", code, [-1, 1]), all_codes)
    if np.array_equal(codes, all_codes):
        return probabilities
    return graph.node(
        "MatMul", graph.double(probabilities), (codes[:, None] == all_codes).astype(float)
    )


def _labels(model: Any, converted: Any) -> Array:
    """List the labels for which the converted model's classes stand, as those may be codes."""
    labels = np.asarray(model.classes_)
    if isinstance(model, EnsembleMember):
        return labels[converted.classes_.astype(np.intp)]
    return labels


def _look_up(graph: Graph, label: str, known: Array, codes: Array) -> str:
    keys: dict[str, object]
    if kind_of(known) == "text":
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
