"""Joint beam selection and power allocation: which targets a radar lights, and how strongly."""

from qloom.stacks.common.commands import Commands
from qloom.stacks.jbspa.settings import METRICS, PRESETS, Evaluation, Export, Scenario, Training

__all__ = ["Scenario", "evaluate", "export", "train"]

_TITLE = "Beam and power allocation"
STACK = Commands(
    "jbspa", __name__, _TITLE, Scenario, Training, Evaluation, Export, METRICS, PRESETS
)
train, evaluate, export = STACK.train, STACK.evaluate, STACK.export
