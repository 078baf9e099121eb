"""A Network from an ONNX file. Only the nodes that feed the action are looked at."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

from qloom.mdp.files.options import check_file
from qloom.networks.folding import Signal, Trace, Traced, Unsupported
from qloom.networks.kinds import ONNX, Kind
from qloom.networks.network import Network, Reference
from qloom.networks.onnx_graph import Graph
from qloom.networks.spaces import Observations
from qloom.support.errors import QloomError, users_code
from qloom_model.arrays import Array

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
        yield name, Unsupported("computes with a category's index") if one.indexed else signal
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
    usable = node.domain in ("", "ai.onnx.ml") and (leads or operator in _ANY_OPERAND)
    kind = ONNX.get(operator, Kind.OTHER) if usable else Kind.OTHER
    constants = {name: values[name] for name in node.input if name}
    for name, value in constants.items():
        if value.dtype.kind == "f" or kind == Kind.CLIP:
            constants[name] = value.astype(float)
    transposed = any(one.name == "transA" and one.i for one in node.attribute)
    if kind == Kind.DENSE and (transposed or not leads):
        kind = Kind.PRODUCT

    def evaluate(at: int, given: Sequence[Array]) -> Array:
        results: Any = evaluator.run(None, constants | dict(zip(names, given, strict=True)))
        return np.asarray(results[at], float)

    for at, name in enumerate(evaluator.output_names):
        if kind == Kind.SAME and values[name].dtype.kind != "f":
            kind = Kind.INTEGER
        yield name, trace.apply(kind, label, partial(evaluate, at), operands, values[name].shape)
