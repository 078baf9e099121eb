"""Rewrite the manual's table of activations, in the checkout in the working folder."""

import re
from pathlib import Path

from qloom_model.activations import ACTIVATIONS


def with_table(page: str) -> str:
    """The engine's page, with a row of its table for each activation."""
    rows = "".join(
        f"| `{name}` | {one.code} | {one.summary} | {one.clocks} | {one.table[0]} | "
        f"{'No' if one.fraction_bits else 'At the top' if one.rectifies else 'Yes'} |\n"
        for name, one in ACTIVATIONS.items()
    )
    return re.sub(r"(\| Activation \|.*\n.*\n)(\|.*\n)*", lambda head: head[1] + rows, page)


if __name__ == "__main__":
    path = Path("docs/engine.md")
    path.write_text(with_table(path.read_text(encoding="utf-8")), encoding="utf-8")
