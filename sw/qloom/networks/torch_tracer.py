"""What each torch function is to a trace, and the mode that tells it of every call."""

import re
import traceback
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

from qloom.networks.folding import Kind, Trace, Traced
from qloom.networks.spaces import numbers
from qloom.support.errors import QloomError
from qloom_model.arrays import Array

_FUNCTIONS: dict[Kind, str] = {
    "same": "view reshape flatten unflatten squeeze unsqueeze contiguous clone detach float double "
    "cpu to type type_as as_tensor tensor atleast_1d atleast_2d dropout alpha_dropout",
    "join": "cat concat concatenate stack hstack",
    "subtract": "sub",
    "linear": "add radd rsub neg sum mean getitem get split chunk unbind narrow index_select t "
    "transpose permute expand expand_as broadcast_tensors",
    "product": "mul rmul matmul rmatmul mm addmm einsum batch_norm",
    "dense": "linear",
    "relu": "relu",
    "tanh": "tanh",
    "rank": "softmax log_softmax",
    "argmax": "argmax",
    "normaliser": "logsumexp max amax",
}
_KINDS = {name: kind for kind, names in _FUNCTIONS.items() for name in names.split()}
_DIVISIONS = "div", "truediv", "divide"
_CONSTANTS = "zeros_like", "ones_like", "full_like", "new_zeros", "new_ones", "new_full"
_BOUNDS = {
    "clamp": ("min", "max"),
    "clip": ("min", "max"),
    "hardtanh": ("min_val", "max_val"),
    "clamp_min": ("min", ""),
    "clamp_max": ("max", ""),
    "relu6": ("", ""),
}
_EXTREMES = {"max": "min", "maximum": "min", "min": "max", "minimum": "max"}  # the bound each sets
_ESCAPES = "__bool__", "__float__", "__int__", "__index__", "item", "tolist", "numpy"


def _mapped(change: Callable[[torch.Tensor], Any], value: Any) -> Any:
    """With each tensor in nested arguments changed."""
    if isinstance(value, dict):
        return {key: _mapped(change, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [_mapped(change, item) for item in value]
        return items if isinstance(value, list) else tuple(items)
    return change(value) if isinstance(value, torch.Tensor) else value


def _tensors(value: Any) -> list[torch.Tensor]:
    found: list[torch.Tensor] = []
    _mapped(found.append, value)
    return found


class Watcher(TorchFunctionMode):
    """Gives the trace each function that touches a traced tensor."""

    def __init__(self, name: str, trace: Trace, module: torch.nn.Module) -> None:
        self.traced: dict[int, tuple[torch.Tensor, Traced]] = {}  # the tensor keeps its id alive
        self._trace, self._module, self._hooks = trace, module, ExitStack()
        self._name, self._inside = name, [""]

    def __enter__(self) -> "Watcher":
        for path, part in self._module.named_modules():
            own = type(part).__module__.startswith("torch.nn") and part is not self._module
            label = f"{type(part).__name__} (at {path!r})" if own else ""
            enter = part.register_forward_pre_hook(lambda *_, at=label: self._inside.append(at))
            leave = part.register_forward_hook(lambda *_: self._inside.__delitem__(-1))
            self._hooks.callback(enter.remove)
            self._hooks.callback(leave.remove)
        super().__enter__()
        return self

    def __exit__(self, *error: Any) -> None:
        self._hooks.close()
        super().__exit__(*error)

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = kwargs or {}, func.__name__.strip("_")
        known = [
            self.traced[id(one)][1] for one in _tensors((args, kwargs)) if id(one) in self.traced
        ]
        if known and func.__name__ in _ESCAPES and not _is_check(known[0]):
            raise QloomError(
                f"{self._name} branches on a value, or takes it out of torch, in {name}; use a "
                "chain of dense layers with ReLU or tanh"
            )
        if not known or name in _CONSTANTS:
            return func(*args, **kwargs)
        # In float64, and before a function that works in place changes them.
        constants = _mapped(self._constant, (args, kwargs))
        result = func(*args, **kwargs)
        leads = bool(args) and id(args[0]) in self.traced
        made = {}
        for at, tensor in enumerate(_tensors(args[0] if name == "setitem" else result)):
            label = self._inside[-1] or name
            bounds = name in _EXTREMES and len(_tensors(args)) == 2
            if len(known) == 1 and (bounds or (leads and name in _BOUNDS)):
                found = self._trace.clip(known[0], *_bounds(name, *constants), label)
            elif name == "broadcast_tensors" and id(args[at]) not in self.traced:
                continue
            elif name == "broadcast_tensors":  # each result depends on its own argument alone
                own = [self.traced[id(args[at])][1]]
                same = tensor.shape == args[at].shape
                found = self._trace.apply(
                    "same" if same else "other", label, np.asarray, own, tensor.shape
                )
            else:
                kind = "argmax" if (name, at) == ("max", 1) else _kind(name, leads, tensor, kwargs)
                evaluate = partial(_evaluate, func, constants, at)
                found = self._trace.apply(kind, label, evaluate, known, tuple(tensor.shape))
            made[id(tensor)] = tensor, found
        self.traced |= made
        return result

    def _constant(self, tensor: torch.Tensor) -> torch.Tensor:
        if id(tensor) in self.traced:
            return _OPERAND
        return tensor.to("cpu", torch.float64 if tensor.is_floating_point() else None, copy=True)


_OPERAND = torch.zeros(())  # stands for a traced tensor among constants


def _is_check(value: Traced) -> bool:
    """Whether it tests for NaN, or is a distribution's own test of its arguments."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(None))
    return any(module.startswith("torch.distributions") for module in modules) or bool(
        re.search("layer is(nan|inf|finite)", getattr(value, "cause", ""))
    )


def _kind(name: str, leads: bool, result: torch.Tensor, kwargs: dict[str, Any]) -> Kind:
    kind = _KINDS.get(name, "other")
    if name in ("long", "int") or (kind == "same" and not result.is_floating_point()):
        return "integer" if leads else "other"
    if name in _DIVISIONS and leads and not kwargs.get("rounding_mode"):
        return "product"
    return "other" if kind in ("same", "dense") and not leads else kind


def _evaluate(func: Any, constants: Any, at: int, operands: Sequence[Array]) -> Array:
    given = iter(operands)
    args, kwargs = _mapped(
        lambda one: torch.tensor(next(given)) if one is _OPERAND else one, constants
    )
    if func.__name__.endswith("_") and not func.__name__.endswith("__"):
        args = (args[0].clone(), *args[1:])
    return np.asarray(_tensors(func(*args, **kwargs))[at].numpy())


def _bounds(name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> tuple[Array, Array]:
    if name == "relu6":
        return np.array(0.0), np.array(6.0)
    if name in _EXTREMES:
        given = {_EXTREMES[name]: next(one for one in args if one is not _OPERAND)}
    else:
        given = dict(zip(_BOUNDS[name], args[1:], strict=False)) | kwargs
    ends = {key[:3]: numbers(end, "the bounds") for key, end in given.items() if end is not None}
    return ends.get("min", np.array(-np.inf)), ends.get("max", np.array(np.inf))
