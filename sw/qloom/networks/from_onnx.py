"""A Network from an ONNX file. Only the nodes that feed the action are looked at."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

from qloom.mdp.files.options import check_file
from qloom.networks.folding import Kind, Refused, Signal, Trace, Traced
from qloom.networks.network import Network, Reference
from qloom.networks.onnx_graph import Graph
from qloom.networks.spaces import Observations
from qloom.support.errors import QloomError, users_code
from qloom_model.arrays import Array

_OPERATORS: dict[Kind, str] = {
    "same": "Identity Reshape Flatten Squeeze Unsqueeze Cast CastLike Dropout",
    "join": "Concat",
    "subtract": "Sub",
    "linear": "Add Sum Mean Neg Slice Split Gather Transpose Expand ReduceMean ReduceSum",
    "product": "Mul Div BatchNormalization Scaler ArrayFeatureExtractor",
    "dense": "Gemm MatMul",
    "relu": "Relu",
    "tanh": "Tanh",
    "rank": "Softmax LogSoftmax",
    "argmax": "ArgMax",
    "normaliser": "ReduceLogSumExp ReduceMax",
}
_KINDS = {name: kind for kind, names in _OPERATORS.items() for name in names.split()}
_ANY_OPERAND = "Concat", "Sub", "Add", "Sum", "Mean", "Mul", "MatMul", "Gemm", "Min", "Max"


def read(path: Path, like: Observations | None, output: str | None) -> tuple[Network, Reference]:
    """Of the output with this name, or by default of the action."""
    check_file(path)
    with users_code(f"{path} is cut short, damaged or no ONNX file", "export it again"):
        graph = Graph(path, like, output)
        trace = Trace(str(path), graph.observations)
        values = graph.run(np.zeros(graph.observations.count))
        traced = dict(_inputs(trace, graph, values))
        for node, evaluator in graph.nodes:
            if node.op_type not in ("Shape", "Size") and node.output[0] not in graph.one_hots:
                traced |= _results(trace, node, evaluator, values, traced)
    if graph.output not in traced:
        raise QloomError(f"the output {graph.output!r} of {path} is constant; choose another")
    network = trace.network(traced[graph.output], values[graph.output].shape)
    return network, lambda row: graph.run(row)[graph.output]


def _inputs(trace: Trace, graph: Graph, rest: Mapping[str, Array]) -> Iterator[tuple[str, Traced]]:
    """Where the trace begins: at an input, or for categories at their one-hots."""
    shapes = [(one.part.count,) if one.indexed else one.shape for one in graph.inputs.values()]
    for (name, one), signal in zip(graph.inputs.items(), trace.inputs(shapes), strict=True):
        yield name, Refused("computes with a category's index", 0) if one.indexed else signal
    if graph.one_hots:
        runs = map(graph.run, np.eye(graph.observations.count))
        units = [{name: values[name] for name in graph.one_hots} for values in runs]
        for name in graph.one_hots:
            origin = rest[name].astype(float)
            yield name, Signal(0, origin, np.array([unit[name] for unit in units]) - origin)


def _results(
    trace: Trace,
    node: onnx.NodeProto,
    evaluator: ReferenceEvaluator,
    values: Mapping[str, Array],
    traced: Mapping[str, Traced],
) -> Iterator[tuple[str, Traced]]:
    """What the trace makes of each output of a node."""
    operator, inputs = node.op_type, node.input[: 1 if node.op_type == "CastLike" else None]
    names = [name for name in inputs if name in traced]
    if not names:
        return
    label = f"{operator} (at {node.name!r})" if node.name else operator
    operands, leads = [traced[name] for name in names], names == [inputs[0]]
    constants = {name: _doubled(values[name]) for name in node.input if name}
    usable = node.domain in ("", "ai.onnx.ml") and (leads or operator in _ANY_OPERAND)
    if usable and len(names) == 1 and operator in ("Clip", "Min", "Max"):
        low, high = _bounds(node, names[0], constants)
        yield node.output[0], trace.clip(operands[0], low, high, label)
        return
    kind = _KINDS.get(operator, "other") if usable else "other"
    if kind == "dense" and (
        not leads or any(one.name == "transA" and one.i for one in node.attribute)
    ):
        kind = "product"
    for at, name in enumerate(evaluator.output_names):
        if kind == "same" and values[name].dtype.kind != "f":
            kind = "integer"
        function = partial(_evaluate, evaluator, constants, names, at)
        yield name, trace.apply(kind, label, function, operands, values[name].shape)


def _evaluate(
    evaluator: ReferenceEvaluator,
    constants: dict[str, Array],
    names: Sequence[str],
    at: int,
    operands: Sequence[Array],
) -> Array:
    results: Any = evaluator.run(None, constants | dict(zip(names, operands, strict=True)))
    return np.asarray(results[at], float)


def _doubled(value: Array) -> Array:
    return value.astype(float) if value.dtype.kind == "f" else value


def _bounds(node: onnx.NodeProto, operand: str, constants: Mapping[str, Array]) -> list[Array]:
    ends: dict[str, Any] = {"min": -np.inf, "max": np.inf}
    if node.op_type == "Clip":
        ends |= {one.name: one.f for one in node.attribute}  # before opset 11
        ends |= {
            end: constants[name] for end, name in zip(ends, node.input[1:], strict=False) if name
        }
    else:
        others = np.broadcast_arrays(*(constants[name] for name in node.input if name != operand))
        ends |= {"min": np.max(others, 0)} if node.op_type == "Max" else {"max": np.min(others, 0)}
    return [np.asarray(end, float) for end in ends.values()]
