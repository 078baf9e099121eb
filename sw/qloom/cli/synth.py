"""Route a bundle or the core, and give its Fmax and area."""

from argparse import Namespace
from typing import Any

import qloom
from qloom.api.options import SynthOptions
from qloom.cli import formatting

OPTIONS = SynthOptions


def run(**given: Any) -> dict[str, Any]:
    return qloom.synth(**given)


def describe(result: dict[str, Any], args: Namespace) -> str:
    text = formatting.routed(result)
    if len(each := result["fmax_mhz_by_seed"]) > 1:
        text += f"\nFmax is the median of {', '.join(map(str, each))}."
    if "latency_us" in result:
        text += "\nAn observation takes {latency_clocks:,} clocks, or {latency_us} µs.".format(
            **result
        )
    return text
