"""The choice between the on-chip environment and an outside one."""

from typing import Any

from qloom_model import streams, transfer
from qloom_model.jit import inline
from qloom_model.state import Learner, Transfer, Value


def answer(world: Any, learner: Learner, slot: int, action: int) -> tuple[int, Value, bool, bool]:
    """The state, the reward, termination and truncation that follow an action, or RESET."""
    if isinstance(world, Transfer):
        return transfer.answer(world, learner, slot, action)
    return streams.answer(world, learner, slot, action)


inline(answer, lambda world, *_: (transfer if world.instance_class is Transfer else streams).answer)
