"""Flags of `train` and `sweep` that no run would use.

Python accepts these, because a report's settings list every one and must repeat the run.
"""

from collections.abc import Mapping
from typing import Any

from qloom.support.errors import QloomError
from qloom.tabular.settings import Settings
from qloom_model.rules import RULES


def check_used(given: Mapping[str, Any]) -> None:
    rules, backends = (given.get(name, getattr(Settings, name)) for name in ("rule", "backend"))
    rules, backends = ({*one} if isinstance(one, list) else {one} for one in (rules, backends))
    targets = any(name not in RULES or RULES[name].controls.target for name in rules)
    if "target_period" in given and not (targets or given.get("tables")):
        raise QloomError(
            "--target-period is for a target table; give --rule target, or leave it out"
        )
    for name in given.keys() & {"q_bits", "rounding"} if backends == {"float"} else ():
        raise QloomError(
            f"--{name.replace('_', '-')} is for fixed point; leave it out, or give another backend"
        )
