"""The learning rules. The register map, both decoders, the bench and the manual all follow this.

docs/adding-a-rule.md says how to add one. This file imports neither NumPy nor Numba.
"""

from typing import NamedTuple


class Controls(NamedTuple):
    """What a rule changes in plain Q-learning."""

    target: bool = False  # bootstrap from table B, which is a periodic copy of A
    double: bool = False  # update A or B at random, value with the other, and act on their sum
    on_policy: bool = False  # choose the next action before the update, and bootstrap from it


class Rule(NamedTuple):
    """A way to learn."""

    code: int  # in the `rule` register
    summary: str
    controls: Controls


RULES = {
    "q": Rule(0, "Q-learning", Controls()),
    "target": Rule(1, "Q-learning with a target table", Controls(target=True)),
    "double": Rule(2, "Double Q-learning", Controls(double=True)),
    "sarsa": Rule(3, "SARSA", Controls(on_policy=True)),
}
RULE_NAMES = tuple(RULES)


def rule_name(code: int) -> str:
    """The name of the rule that has this code."""
    for name, rule in RULES.items():
        if rule.code == code:
            return name
    raise ValueError(f"no learning rule has the code {code}")
