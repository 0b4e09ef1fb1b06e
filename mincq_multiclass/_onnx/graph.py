"""Writing nodes into the graph that skl2onnx is building. Tensors are known by their names."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from onnx import ModelProto, TensorProto, compose, defs, helper

# From these opsets, the axes of a reduction are an input and not an attribute.
_AXES_AS_INPUT = {"ReduceSum": 13, "ReduceMax": 18}


class Graph:
    def __init__(self, scope: Any, container: Any) -> None:
        self.scope = scope
        self.container = container

    @cached_property
    def forbidden_operators(self) -> set[str]:
        """Operators of ONNX that the user's `black_op` or `white_op` rules out."""
        names = {schema.name for schema in defs.get_all_schemas()}
        return {name for name in names if not self.container.is_allowed(name)}

    def node(self, op_type: str, *inputs: str | ArrayLike, **attributes: object) -> str:
        """Add a node, and return its output. An input that is no name becomes a constant."""
        return self.node_with_outputs(op_type, *inputs, n_outputs=1, **attributes)[0]

    def node_with_outputs(
        self, op_type: str, *inputs: str | ArrayLike, n_outputs: int, **attributes: object
    ) -> list[str]:
        """Add a node, and return its outputs. An input that is no name becomes a constant."""
        names = [item if isinstance(item, str) else self.constant(item) for item in inputs]
        outputs = [self.scope.get_unique_variable_name(f"vote_{op_type}") for _ in range(n_outputs)]
        name = self.scope.get_unique_operator_name(f"vote_{op_type}")
        self.container.add_node(op_type, names, outputs, name=name, **attributes)
        return outputs

    def constant(self, values: ArrayLike) -> str:
        array = np.asarray(values)
        name = self.scope.get_unique_variable_name("vote_constant")
        cells = array.ravel().tolist()
        if array.dtype.kind in "OUT":
            kind = TensorProto.STRING
            cells = [cell.encode() for cell in cells]
        else:
            array = array.astype(np.int64) if array.dtype.kind == "i" else array
            kind = helper.np_dtype_to_tensor_dtype(array.dtype)
        self.container.add_initializer(name, kind, list(array.shape), cells)
        return name

    def double(self, tensor: str) -> str:
        return self.node("Cast", tensor, to=TensorProto.DOUBLE)

    def reduce(self, op_type: str, tensor: str, axis: int, keepdims: bool) -> str:
        if self.container.target_opset >= _AXES_AS_INPUT[op_type]:
            return self.node(op_type, tensor, [axis], keepdims=int(keepdims))
        return self.node(op_type, tensor, axes=[axis], keepdims=int(keepdims))

    def connect(self, tensor: str, target: str) -> None:
        name = self.scope.get_unique_operator_name("vote_Identity")
        self.container.add_node("Identity", [tensor], [target], name=name)

    def include(self, model: ModelProto, inputs: list[str]) -> list[str]:
        """Copy a whole model in, feed it these tensors, and return its outputs."""
        prefix = self.scope.get_unique_variable_name("voter") + "_"
        graph = compose.add_prefix_graph(model.graph, prefix)
        for tensor, own in zip(inputs, graph.input, strict=True):
            self.connect(tensor, own.name)
        self.container.nodes.extend(graph.node)
        self.container.initializers.extend(graph.initializer)
        for opset in model.opset_import:
            self.container.node_domain_version_pair_sets.add((opset.domain, opset.version))
        return [output.name for output in graph.output]
