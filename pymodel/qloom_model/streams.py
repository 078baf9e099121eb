"""An outside environment: a Python function, which the compiled loop calls for each beat."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import DTypeLike

from qloom_model.arrays import Array
from qloom_model.jit import jit
from qloom_model.state import Learner, Value

# From a slot and its action, or RESET, to the state, the reward, termination and truncation.
StepFunction: TypeAlias = Callable[[int, int], tuple[int, Value, bool, bool]]

_CALLBACK = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64)


class Outside(NamedTuple):
    """Where the callback is, and where it leaves the observation."""

    address: int
    beat: Array


class _UnansweredError(Exception):
    pass


@contextmanager
def calling(function: StepFunction, value: DTypeLike) -> Iterator[Outside]:
    """What the function raises ends the loop, and is raised again here."""
    flags = [(name, np.bool_) for name in ("terminated", "truncated", "ready")]
    beat = np.zeros(1, np.dtype([("state", np.int64), ("reward", value), *flags], align=True))
    raised: list[BaseException] = []

    @_CALLBACK
    def callback(slot: int, action: int) -> None:
        try:
            beat[0] = (*function(slot, action), True)
        except BaseException as error:
            raised.append(error)

    try:
        yield Outside(ctypes.cast(callback, ctypes.c_void_p).value or 0, beat)
    except _UnansweredError:
        raise (raised or [KeyboardInterrupt()])[0] from None  # only Ctrl-C can miss the try


@intrinsic
def _call(_: Any, address: Any, slot: Any, action: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [ir.IntType(64)] * 2)
        builder.call(builder.inttoptr(values[0], kind.as_pointer()), values[1:])

    return types.none(types.int64, types.int64, types.int64), generate


@jit
def step(env: Outside, learner: Learner, slot: int, action: int) -> tuple[int, Value, bool, bool]:
    """Ask, and wait."""
    beat = env.beat[0]
    beat.ready = False
    _call(env.address, slot, action)
    if not beat.ready:
        raise _UnansweredError
    return beat.state, beat.reward, beat.terminated, beat.truncated
