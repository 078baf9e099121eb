"""Run a bundle's own bench on vectors from the golden model. A mismatch exits 1."""

from argparse import Namespace
from typing import Any

import qloom
from qloom.api.options import VerifyOptions

OPTIONS = VerifyOptions


def run(**given: Any) -> dict[str, Any]:
    return qloom.verify(**given)


def describe(result: dict[str, Any], args: Namespace) -> str:
    if result["faults"]:
        return "\n".join(f"FAIL: {fault}" for fault in result["faults"])
    return (
        f"PASS: {result['files']} files match their checksums, and {result['beats']:,} beats match "
        f"the golden model on {' and '.join(result['simulators'])}."
    )
