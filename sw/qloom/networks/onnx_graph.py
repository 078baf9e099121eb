"""The part of an ONNX file that feeds one output, run a node at a time."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
from onnx import helper, inliner, numpy_helper
from onnx.reference import ReferenceEvaluator

from qloom.hw.engine.size import MAX_WIDTH, check_room
from qloom.networks.operations import USE_SUPPORTED
from qloom.networks.spaces import Observations, Part, Shape
from qloom.support.errors import QloomError, users_code
from qloom_model.arrays import Array

_SAMPLING = "Random", "Multinomial", "Bernoulli"
_ONE_HOT = "OneHot", "Equal"  # the second, with a range, is how torch writes the first


class Input(NamedTuple):
    """One of the graph's, and the part of an observation that it is."""

    part: Part
    shape: Shape  # with any batch axis
    dtype: np.dtype[np.generic]
    indexed: bool = False  # it takes categories, and the graph itself makes them one-hot


class Graph:
    """`like` tells an input's shape where the file leaves it open, and which are one-hot."""

    def __init__(self, path: Path, like: Observations | None, output: str | None) -> None:
        model, self._path = inliner.inline_local_functions(onnx.load(path)), path
        self._constants = {one.name: numpy_helper.to_array(one) for one in model.graph.initializer}
        self.output = self._output([one.name for one in model.graph.output], output)
        needed, kept = {self.output}, list[onnx.NodeProto]()
        for node in reversed(model.graph.node):
            if needed & set(node.output):
                needed |= set(node.input) - {""}
                kept.insert(0, node)
        opsets = {one.domain: one.version for one in model.opset_import}
        self.nodes = [(node, self._evaluator(node, opsets)) for node in kept]

        fed = [one for one in model.graph.input if one.name in needed - self._constants.keys()]
        if not fed:
            raise QloomError(f"the output {self.output!r} of {path} is constant; choose another")
        self.inputs = {one.name: self._input(one, len(fed) > 1, like) for one in fed}
        check_room("inputs", self.observations.count, MAX_WIDTH, "an engine", "give it fewer")
        self.one_hots: set[str] = set()  # the values that are an indexed input, made one-hot
        self.inputs = {name: self._indexed(name) or one for name, one in self.inputs.items()}
        for node in kept:
            if node.op_type == "Cast" and node.input[0] in self.one_hots:
                self.one_hots.add(node.output[0])

    @property
    def observations(self) -> Observations:
        return Observations(tuple(one.part for one in self.inputs.values()))

    def run(self, row: Array) -> dict[str, Array]:
        """Every value in the graph, for a row of a network's inputs."""
        values = dict(self._constants)
        for (name, one), own in zip(self.inputs.items(), self.observations.split(row), strict=True):
            given = one.part.chosen(own[None]) if one.indexed else own
            values[name] = given.reshape(one.shape).astype(one.dtype)
        for node, evaluator in self.nodes:
            with users_code(
                f"cannot run {node.op_type} in {self._path}", "export it with a batch of 1"
            ):
                results = evaluator.run(None, {name: values[name] for name in node.input if name})
            values |= zip(evaluator.output_names, map(np.asarray, results), strict=True)
        return values

    def _output(self, names: list[str], wanted: str | None) -> str:
        """The one that is asked for, or is named as an action, or the first that is no value."""
        if not names or wanted not in (None, *names):
            raise QloomError(
                f"{self._path} has no output {wanted or ''!r}; its outputs are {names}"
            )
        actions = (one for one in names if one.lower() in ("action", "actions"))
        others = (one for one in names if "value" not in one.lower())
        return wanted or next(actions, None) or next(others, names[0])

    def _evaluator(self, node: onnx.NodeProto, opsets: dict[str, int]) -> ReferenceEvaluator:
        if node.op_type.startswith(_SAMPLING):
            raise QloomError(
                f"{self._path} samples its action, in {node.op_type}; export the deterministic "
                "policy, or choose another --output"
            )
        failure = f"{self._path} has the layer {node.op_type}, which the engine lacks"
        if any(one.HasField("g") for one in node.attribute):
            raise QloomError(f"{failure}; export it with a fixed batch of 1")
        if node.op_type == "BatchNormalization":
            # The evaluator's older forms of it mix in the batch's own statistics.
            kept = {one.name: one.f for one in node.attribute if one.name == "epsilon"}
            node = helper.make_node(node.op_type, node.input, node.output[:1], **kept)
            opsets = {"": 15}
        with users_code(failure, USE_SUPPORTED):
            inputs, outputs = (
                [helper.make_empty_tensor_value_info(name) for name in dict.fromkeys(names) if name]
                for names in (node.input, node.output)
            )
            graph = helper.make_graph([node], "node", inputs, outputs)
            return ReferenceEvaluator(graph, opsets=opsets)

    def _input(self, stored: onnx.ValueInfoProto, keyed: bool, like: Observations | None) -> Input:
        key, tensor = stored.name if keyed else None, stored.type.tensor_type
        axes = tuple(max(axis.dim_value, 0) for axis in tensor.shape.dim)
        hint = next((one for one in (like.parts if like else ()) if key in (None, one.key)), None)
        batched = len(axes) != 1 or axes[0] <= 1
        shape = axes[batched:]
        if hint and (0 in shape or not axes):
            shape = (hint.count,) if hint.counts else hint.shape
        if 0 in shape:
            raise QloomError(
                f"the input {stored.name!r} of {self._path} has no fixed size; give it one"
            )
        part = Part(shape, key=key)
        reshaped = hint and hint.shape[-len(shape) :] != shape
        if hint and hint.count == part.count and (hint.counts or reshaped):
            part = hint
        return Input(
            part, (1,) * batched + shape, helper.tensor_dtype_to_np_dtype(tensor.elem_type)
        )

    def _indexed(self, name: str) -> Input | None:
        """The input as categories, if each of its numbers moves a one-hot."""
        hot = [node.output[0] for node, _ in self.nodes if node.op_type in _ONE_HOT]
        if not hot:
            return None
        one, units = self.inputs[name], np.eye(self.observations.count)
        places = dict(zip(self.inputs, self.observations.split(np.arange(len(units))), strict=True))
        rest, counts, found = self.run(0 * units[0]), list[int](), set[str]()
        for place in places[name]:
            values = self.run(units[place])
            moved = [value for value in hot if not np.array_equal(values[value], rest[value])]
            if len(moved) != 1 or not rest[moved[0]].ndim:
                return None
            counts.append(rest[moved[0]].shape[-1])
            found.add(moved[0])
        self.one_hots |= found
        part = Part(one.part.shape, tuple(counts), (0,) * len(counts), one.part.key)
        return one._replace(part=part, indexed=True)
