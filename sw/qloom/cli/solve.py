"""Compute a problem's exact values and policy."""

import math
from argparse import ArgumentParser, Namespace
from typing import Any

import qloom
from qloom.cli import formatting, options

_MOST_STATES = 64
_LIMIT = "time_limit", "value_within_limit"


def configure(parser: ArgumentParser) -> None:
    options.add_source(parser, stepping=False)
    parser.add_argument(
        "--gamma", type=float, metavar="X", help="discount (default: the problem's)"
    )


def run(args: Namespace) -> dict[str, Any]:
    solution = qloom.solve(gamma=args.gamma, **options.source(args))
    return {
        "source": args.source,
        "gamma": solution.gamma,
        "optimal_value": solution.optimal_value,
        "states": solution.states.stored(),
        "actions": solution.actions.stored(),
        "values": [None if math.isnan(value) else value for value in solution.values.tolist()],
        "policy": solution.policy.tolist(),
        "ignored": list(solution.ignored),
        "rowless": list(solution.rowless),
        **({key: getattr(solution, key) for key in _LIMIT} if solution.time_limit else {}),
    }


def describe(result: dict[str, Any], args: Namespace) -> str:
    from qloom.mdp.encoding import restored

    states, rows = restored(result["states"]), result["policy"]
    table = [("state", "action", "value")] + [
        (formatting.label(states.label(state)), formatting.label(action), formatting.value(value))
        for state, action, value in zip(range(_MOST_STATES), rows, result["values"], strict=False)
    ]
    left, middle, _ = (max(map(len, column)) for column in zip(*table, strict=True))
    lines = [
        "{source} at γ = {gamma:g} is worth {optimal_value:.6g} from its start.".format(**result),
        *formatting.left_out(result),
        *(f"{state:>{left}}  {action:>{middle}}  {value}" for state, action, value in table),
    ]
    if limit := result.get("time_limit"):
        within = formatting.value(result["value_within_limit"])
        lines.insert(1, f"Within its time limit of {limit:,} steps, it is worth {within}.")
    if len(rows) > _MOST_STATES:
        lines.append(f"--json gives all {len(rows):,} states.")
    return "\n".join(lines)
