"""A Network from an ONNX file. Only the nodes that feed the action are looked at."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, inliner, numpy_helper
from onnx.reference import ReferenceEvaluator

from qloom.errors import QloomError, users_code
from qloom.mdp.files.options import check_file
from qloom.networks.folding import Kind, Trace, Traced
from qloom.networks.network import Network, Reference
from qloom.networks.spaces import Observations, Part, Shape
from qloom_model.state import Array

_OPERATORS: dict[Kind, str] = {
    "same": "Identity Reshape Flatten Squeeze Unsqueeze Cast CastLike Dropout",
    "join": "Concat",
    "subtract": "Sub",
    "linear": "Add Sum Mean Neg Slice Split Gather Transpose Expand ReduceMean ReduceSum",
    "product": "Mul Div BatchNormalization",
    "dense": "Gemm MatMul",
    "relu": "Relu",
    "tanh": "Tanh",
    "rank": "Softmax LogSoftmax",
    "argmax": "ArgMax",
}
_KINDS = {name: kind for kind, names in _OPERATORS.items() for name in names.split()}
_ANY_OPERAND = "Concat", "Sub", "Add", "Sum", "Mean", "Mul", "MatMul", "Gemm", "Min", "Max"
_SAMPLING = "Random", "Multinomial", "Bernoulli"


def read(path: Path, like: Observations | None, output: str | None) -> tuple[Network, Reference]:
    """`like` tells whether an input has a batch axis, and which inputs are one-hot."""
    check_file(path)
    with users_code(f"{path} is cut short, damaged or no ONNX file", "export it again"):
        model = inliner.inline_local_functions(onnx.load(path))
        constants = {one.name: numpy_helper.to_array(one) for one in model.graph.initializer}
    graph = _Graph(path, model, constants, _output(path, model, output))
    observations, shapes = graph.observations(like)
    trace = Trace(str(path), observations)

    def feeds(row: Array) -> dict[str, Array]:
        parts = zip(graph.inputs.items(), observations.split(row), shapes, strict=True)
        return {
            name: part.reshape(shape).astype(dtype) for (name, (_, dtype)), part, shape in parts
        }

    values = graph.run(feeds(np.zeros(observations.count)))
    traced: dict[str, Traced] = dict(zip(graph.inputs, trace.inputs(shapes), strict=True))
    for node, evaluator in graph.nodes:
        if node.op_type not in ("Shape", "Size"):
            traced |= _results(trace, node, evaluator, values, traced)
    if graph.output not in traced:
        raise QloomError(f"the output {graph.output!r} of {path} is constant; choose another")
    shape = values[graph.output].shape
    network = trace.network(traced[graph.output], shape[1:] if shape[:1] == (1,) else shape)
    return network, lambda row: graph.run(feeds(row))[graph.output]


def _output(path: Path, model: onnx.ModelProto, wanted: str | None) -> str:
    """The one that is asked for, or that is named as an action, or else the first."""
    names = [one.name for one in model.graph.output]
    if not names or wanted not in (None, *names):
        raise QloomError(f"{path} has no output {wanted or ''!r}; its outputs are {names}")
    return wanted or next((one for one in names if one.lower() in ("action", "actions")), names[0])


class _Graph:
    """The nodes between the inputs and one output."""

    def __init__(
        self, path: Path, model: onnx.ModelProto, constants: dict[str, Array], output: str
    ) -> None:
        self._path, self._constants, self.output = path, constants, output
        needed, kept = {output}, list[onnx.NodeProto]()
        for node in reversed(model.graph.node):
            if needed & set(node.output):
                needed |= set(node.input) - {""}
                kept.insert(0, node)
        self.inputs = {
            one.name: (
                tuple(axis.dim_value for axis in one.type.tensor_type.shape.dim),
                helper.tensor_dtype_to_np_dtype(one.type.tensor_type.elem_type),
            )
            for one in model.graph.input
            if one.name in needed and one.name not in constants
        }
        if not self.inputs:
            raise QloomError(f"the output {output!r} of {path} is constant; choose another")
        opsets = {one.domain: one.version for one in model.opset_import}
        self.nodes = [(node, self._evaluator(node, opsets)) for node in kept]

    def _evaluator(self, node: onnx.NodeProto, opsets: dict[str, int]) -> ReferenceEvaluator:
        if node.op_type.startswith(_SAMPLING):
            raise QloomError(
                f"{self._path} samples its action, in {node.op_type}; export the deterministic "
                "policy, or choose another --output"
            )
        failure = f"{self._path} has the layer {node.op_type}, which the engine lacks"
        if any(one.HasField("g") for one in node.attribute):
            raise QloomError(f"{failure}; export it with a fixed batch of 1")
        with users_code(failure, "use a chain of dense layers with ReLU or tanh"):
            inputs, outputs = (
                [helper.make_empty_tensor_value_info(name) for name in dict.fromkeys(names) if name]
                for names in (node.input, node.output)
            )
            return ReferenceEvaluator(
                helper.make_graph([node], "node", inputs, outputs), opsets=opsets
            )

    def observations(self, like: Observations | None) -> tuple[Observations, list[Shape]]:
        """What the graph takes, and the shape to feed each input in."""
        parts, shapes = [], []
        for name, (axes, _) in self.inputs.items():
            key = name if len(self.inputs) > 1 else None
            hint = next(
                (one for one in (like.parts if like else ()) if key in (None, one.key)), None
            )
            batched = len(axes) != 1 or axes[0] <= 1
            shape = axes[batched:]
            if hint and (0 in shape or not axes):  # the file leaves it open
                shape = (hint.count,) if hint.counts else hint.shape
            if 0 in shape:
                raise QloomError(
                    f"the input {name!r} of {self._path} has no fixed size; give it one"
                )
            own = Part(shape, key=key)
            parts.append(hint if hint and hint.count == own.count else own)
            shapes.append((1,) * batched + shape)
        return Observations(tuple(parts)), shapes

    def run(self, feeds: Mapping[str, Array]) -> dict[str, Array]:
        """Every value in the graph."""
        values = {**self._constants, **feeds}
        for node, evaluator in self.nodes:
            with users_code(
                f"cannot run {node.op_type} in {self._path}", "export it with a batch of 1"
            ):
                results = evaluator.run(None, {name: values[name] for name in node.input if name})
            values |= zip(evaluator.output_names, map(np.asarray, results), strict=True)
        return values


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
    usable = not node.domain and (leads or operator in _ANY_OPERAND)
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
    # An exporter writes the largest float for a bound that is not there.
    return [np.where(np.abs(end) > 1e38, np.copysign(np.inf, end), end) for end in ends.values()]
