"""The choice between the on-chip environment and an outside one."""

from typing import Any

from qloom_model import streams, transfer
from qloom_model.jit import inline
from qloom_model.state import Learner, Transfer, Value


def step(env: Any, learner: Learner, slot: int, action: int) -> tuple[int, Value, bool, bool]:
    """The state, the reward, termination and truncation that follow an action, or RESET."""
    if isinstance(env, Transfer):
        return transfer.step(env, learner, slot, action)
    return streams.step(env, learner, slot, action)


inline(step, lambda env, *_: (transfer if env.instance_class is Transfer else streams).step)
