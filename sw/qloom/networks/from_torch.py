"""A Network from a torch module, by tracing the functions that one call of it makes."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from qloom.networks.folding import Trace
from qloom.networks.network import Network, Reference
from qloom.networks.spaces import Observations, numbers
from qloom.networks.torch_tracer import Tracer
from qloom.support.errors import QloomError, users_code
from qloom_model.arrays import Array


def read(
    name: str,
    module: torch.nn.Module,
    observations: Observations,
    call: Callable[[Any], Any] | None = None,
) -> tuple[Network, Reference]:
    """Of the module in evaluation mode, or of `call`, which runs parts of it."""
    if isinstance(module, torch.jit.ScriptModule):
        raise QloomError(f"{name} is TorchScript; give the module that it was made from, or ONNX")
    if call is None and type(module).forward is torch.nn.Module.forward:
        parts = ", ".join(dict(module.named_children()))
        raise QloomError(f"{name} has no forward; give the part that acts, among {parts}")
    like = next(module.parameters(), torch.zeros(()))
    observations = observations if call else _unbatched(module, observations, like)
    shapes = [(1, part.count) if part.counts else (1, *part.shape) for part in observations.parts]

    def tensors(row: Array) -> list[torch.Tensor]:
        parts = zip(observations.split(row), shapes, strict=True)
        return [torch.tensor(part.reshape(shape)).to(like) for part, shape in parts]

    def run(given: list[torch.Tensor]) -> torch.Tensor:
        failure = f"cannot run {name} on observations of the shape {shapes[0][1:]}"
        with users_code(failure, "check the observations"), _evaluating(module):
            return _action(name, (call or module)(observations.joined(given)))

    trace, sample = Trace(name, observations), tensors(np.zeros(observations.count))
    with Tracer(name, trace) as tracer, ExitStack() as hooks:
        for hook in tracer.hooks(module):
            hooks.enter_context(hook)
        for tensor, signal in zip(sample, trace.inputs(shapes), strict=True):
            tracer.traced[id(tensor)] = tensor, signal
        action = run(sample)
    if id(action) not in tracer.traced:
        raise QloomError(f"the output of {name} leaves torch on its way; use only torch functions")
    network = trace.network(tracer.traced[id(action)][1], tuple(action.shape))
    return network, lambda row: numbers(run(tensors(row)), "the outputs")


def _unbatched(module: torch.nn.Module, given: Observations, like: torch.Tensor) -> Observations:
    """Without the leading axes that the module takes as a batch, as of several environments."""
    (part, *others), rng = given.parts, np.random.default_rng(0)

    def run(rows: Array) -> torch.Tensor | None:
        with suppress(Exception), warnings.catch_warnings(action="ignore"), _evaluating(module):
            return _action("", module(torch.tensor(rows).to(like)))
        return None

    while len(part.shape) > 1 and not (others or part.key or part.counts):
        apart, together = run(rows := rng.normal(size=part.shape)), run(rows[None])
        if apart is None or apart.shape[:1] != part.shape[:1]:
            break
        if together is not None and not (
            together.numel() == apart.numel()
            and torch.allclose(together.ravel(), apart.ravel(), atol=1e-4)
        ):
            break
        part = replace(part, shape=part.shape[1:])
    return Observations((part, *others))


def _action(name: str, result: Any) -> torch.Tensor:
    """The first of several results, a dict's `action`, and a distribution's mode."""
    if isinstance(result, tuple | list):
        if all(isinstance(one, torch.distributions.Categorical) for one in result):
            return torch.stack([one.mode for one in result], dim=-1)
        return _action(name, result[0])
    if isinstance(result, dict) and "action" in result:
        return _action(name, result["action"])
    if isinstance(result, torch.distributions.Distribution):
        return result.mode
    if not isinstance(result, torch.Tensor):
        raise QloomError(f"{name} returns a {type(result).__name__}; make it return a tensor")
    return result


@contextmanager
def _evaluating(module: torch.nn.Module) -> Iterator[None]:
    training = {part: part.training for part in module.modules()}
    try:
        module.eval()
        with torch.no_grad():
            yield
    finally:
        for part, was in training.items():
            part.training = was
