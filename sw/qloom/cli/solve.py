"""Compute a problem's exact values and policy."""

from argparse import Namespace
from typing import Any

import qloom
from qloom.api.options import SolveOptions
from qloom.cli import formatting

_MOST_STATES = 64

OPTIONS = SolveOptions


def run(**given: Any) -> dict[str, Any]:
    from qloom.support.stored import plain

    solution = qloom.solve(**given)
    found = {key: value for key, value in vars(solution).items() if key != "q"}
    labels = {"states": solution.states.stored(), "actions": solution.actions.stored()}
    return dict(plain({"source": given["source"]} | found | labels))


def describe(result: dict[str, Any], args: Namespace) -> str:
    from qloom.mdp.encoding import restored

    states, rows = restored(result["states"]), result["policy"]
    table = [("state", "action", "value")] + [
        (
            formatting.label(states.label(state)),
            formatting.label(action),
            "-inf" if (value, action) == (None, None) else formatting.value(value),
        )
        for state, action, value in zip(range(_MOST_STATES), rows, result["values"], strict=False)
    ]
    left, middle, _ = (max(map(len, column)) for column in zip(*table, strict=True))
    lines = [
        "{source} at γ = {gamma:g} is worth {optimal_value:.6g} from its start.".format(**result),
        *formatting.within_limit(result),
        *formatting.left_out(result),
        *(f"{state:>{left}}  {action:>{middle}}  {value}" for state, action, value in table),
    ]
    if len(rows) > _MOST_STATES:
        lines.append(f"--json gives all {len(rows):,} states.")
    return "\n".join(lines)
