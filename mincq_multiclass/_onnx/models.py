"""One model's own graph, made by its registered converter, inside the graph of the vote."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from onnx import ModelProto, TensorProto
from skl2onnx import convert_sklearn
from skl2onnx.common.data_types import FloatTensorType, StringTensorType
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import Pipeline
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from .._estimators.fitted import FittedVote, vote_of
from .._voters.ensembles import EnsembleMember
from .._voters.voter import final_step, unfrozen
from .graph import Graph

# These options change what a classifier's outputs mean, so a voter never gets them.
_OUTPUT_OPTIONS = {"zipmap", "nocl", "raw_scores", "output_class_labels"}


@dataclass(frozen=True)
class Inputs:
    """Tensors that a model reads, with the names and types that skl2onnx knows them by."""

    tensors: list[str]
    types: list[tuple[str, Any]]

    @classmethod
    def of(cls, variables: list[Any]) -> "Inputs":
        types = [(variable.raw_name, variable.type) for variable in variables]
        return cls([variable.full_name for variable in variables], types)

    @property
    def are_columns_of_numbers(self) -> bool:
        has_text = any(isinstance(kind, StringTensorType) for _, kind in self.types)
        return len(self.tensors) > 1 and not has_text

    def joined(self, graph: Graph) -> "Inputs":
        """Join columns of numbers into one float32 array."""
        columns = [graph.node("Cast", tensor, to=TensorProto.FLOAT) for tensor in self.tensors]
        width = sum(kind.shape[1] for _, kind in self.types)
        types = [("X", FloatTensorType([None, width]))]
        return Inputs([graph.node("Concat", *columns, axis=1)], types)


class Included(NamedTuple):
    """First two outputs of a model's graph."""

    model: Any  # what was converted: of a member of an ensemble, the bare estimator
    label: str
    probabilities: str
    is_sequence: bool  # whether the probabilities are a sequence of tensors, one for each label


def include_model(graph: Graph, name: str, model: Any, inputs: Inputs) -> Included:
    """Convert a model, and copy it into the graph. `name` is that of the voter which holds it."""
    model = thawed(model)
    if isinstance(model, EnsembleMember):
        if model.features is not None:
            (input_name, kind), *_ = inputs.types
            tensor = graph.node("Gather", inputs.tensors[0], model.features, axis=1)
            types = [(input_name, type(kind)([None, len(model.features)]))]
            inputs = replace(inputs, tensors=[tensor], types=types)
        model = model.estimator
    converted = _converted(graph, name, _with_tree_as_forest(model), inputs)
    label, probabilities = graph.include(converted, inputs.tensors)[:2]
    is_sequence = converted.graph.output[1].type.HasField("sequence_type")
    return Included(model, label, probabilities, is_sequence)


def thawed(model: Any) -> Any:
    """Return the model without `FrozenEstimator`, which skl2onnx does not know."""
    model = unfrozen(model)
    if not isinstance(model, Pipeline):
        return model
    steps = [(name, thawed(step)) for name, step in model.steps]
    if all(new is old for (_, new), (_, old) in zip(steps, model.steps, strict=True)):
        return model  # not a copy, since the user's options know it by its id
    model = copy(model)
    model.steps = steps
    return model


def picks_columns_by_name(model: Any) -> bool:
    return any(
        isinstance(column, str)
        for part in _parts(model)
        if isinstance(part, ColumnTransformer)
        for _, _, columns in getattr(part, "transformers_", [])
        for column in _listed(columns)
    )


def _listed(columns: Any) -> list[Any]:
    if isinstance(columns, slice):
        return [columns.start, columns.stop]
    return [columns] if isinstance(columns, str | int) else list(columns)


def _parts(item: Any) -> Iterator[Any]:
    """Yield the estimators within this one, at any depth.

    Of a vote, only the voters that it calls.
    """
    if isinstance(item, FittedVote):
        vote = vote_of(item) if hasattr(item, "weights_") else None
        yield from _parts([voter.model for voter in vote.pruned().voters] if vote else [])
    elif isinstance(item, BaseEstimator):
        yield item
        yield from _parts(list(vars(item).values()))
    elif isinstance(item, list | tuple):
        for part in item:
            yield from _parts(part)
    elif hasattr(item, "calibrators"):  # a fold of CalibratedClassifierCV, which is no estimator
        yield from _parts(item.estimator)


def _with_tree_as_forest(model: Any) -> Any:
    """Wrap a multi-label tree in a forest, as skl2onnx rounds a lone tree's shares up to 1."""
    if isinstance(model, Pipeline):
        name, last = model.steps[-1]
        mended = _with_tree_as_forest(last)
        return model if mended is last else Pipeline([*model.steps[:-1], (name, mended)])
    if hasattr(model, "best_estimator_"):
        mended = _with_tree_as_forest(model.best_estimator_)
        return model if mended is model.best_estimator_ else mended
    if type(model) not in (DecisionTreeClassifier, ExtraTreeClassifier) or model.n_outputs_ == 1:
        return model
    forest = RandomForestClassifier(n_estimators=1)
    forest.estimators_ = [model]
    for attribute in "classes_", "n_classes_", "n_outputs_", "n_features_in_":
        setattr(forest, attribute, getattr(model, attribute))
    return forest


def _converted(graph: Graph, name: str, model: Any, inputs: Inputs) -> ModelProto:
    try:
        converted = convert_sklearn(
            model,
            initial_types=[(input_name, copy(kind)) for input_name, kind in inputs.types],
            target_opset=graph.container.target_opset_all,
            options=_options(graph, model),
            black_op=graph.forbidden_operators,
        )
        for node in converted.graph.node:
            graph.container.check_white_black_list(node.op_type)
    except Exception as error:
        remedy = "Register its converter with skl2onnx, or fit the vote without it."
        if inputs.are_columns_of_numbers and not picks_columns_by_name(model):
            remedy = (
                "It takes one array, but a frame gives the graph an input for each column. Pass one"
                " array, such as X.to_numpy('float32'), or use export_onnx."
            )
        elif "numpy.uint" in str(error):
            remedy = "Its labels are unsigned integers. Fit on y.astype('int64')."
        elif "listed" in str(error):
            remedy = "It needs an operator that black_op or white_op forbids."
        raise NotImplementedError(
            f"Voter {name!r} ({type(model).__name__}) cannot be exported to ONNX. {remedy}"
            f" skl2onnx said: {error}"
        ) from error
    return converted


def _options(graph: Graph, model: Any) -> dict[Any, dict[str, Any]]:
    """Pass on the user's options for models, by id or type. Those for all are the vote's own."""
    options = {
        key: {option: value for option, value in own.items() if option not in _OUTPUT_OPTIONS}
        for key, own in (graph.container.options or {}).items()
        if not isinstance(key, str)
    }
    last = final_step(model)
    options.setdefault(id(last), {})  # so that a pipeline hands it no option that it lacks
    if graph.container.has_options(last, "zipmap"):
        for part in model, last:
            options[id(part)] = options.get(id(part), {}) | {"zipmap": False}
    return options
