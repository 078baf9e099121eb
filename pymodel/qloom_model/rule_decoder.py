"""From a rule's code to its controls. In a loop compiled for one rule, they are constants."""

from qloom_model.jit import jit
from qloom_model.rules import RULES, Controls

_DECODED = tuple((rule.code, rule.controls) for rule in RULES.values())


@jit
def decode(code: int) -> Controls:
    """The controls of the rule that has this code."""
    for known, controls in _DECODED:
        if known == code:
            return controls
    raise ValueError("no learning rule has this code")
