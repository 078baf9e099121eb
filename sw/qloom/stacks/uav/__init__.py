"""UAVs with radars track targets, some of which jam. Each chooses its move and its radar's mode."""

from qloom.stacks.common.interface import Interface
from qloom.stacks.common.stack import Stack
from qloom.stacks.uav.settings import METRICS, PRESETS, Evaluation, Export, Scenario, Training

__all__ = ["Scenario", "evaluate", "export", "train"]

STACK = Stack(
    "uav", __name__, "UAV tracking", Scenario, Training, Evaluation, Export, METRICS, PRESETS
)
_CALLS = Interface(STACK)
train, evaluate, export = _CALLS.train, _CALLS.evaluate, _CALLS.export
