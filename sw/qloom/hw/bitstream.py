"""The bitstream for a board."""

import shutil
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

from qloom.hw import design
from qloom.hw.parameters import Parameters
from qloom.hw.parts import Board
from qloom.hw.synthesis import Flow
from qloom.support import output


def build(
    board: Board, size: Parameters, out: Path, force: bool, block_registers: bool
) -> dict[str, Any]:
    """Write `qloom.bit` into a new folder, and give Fmax and area. It must meet timing."""
    flow, top = Flow(board.part, block_registers), f"qloom_{board.name}"
    output.check(out, force)
    flow.check_core(size)
    with tempfile.TemporaryDirectory(prefix="qloom-") as name:
        folder = Path(shutil.copytree(design.CONSTRAINTS / board.name, name, dirs_exist_ok=True))
        cells = flow.synthesise(
            folder, [*design.copy_sources(folder), f"{top}.v"], top, size.verilog()
        )
        routed = flow.route(folder, cells, 1)
        flow.run(folder, *board.packer)
        with output.folder(out, force) as made:
            shutil.copy(folder / "qloom.bit", made)
    about = {
        "part": board.part.label,
        "clock_mhz": board.clock_mhz,
    }
    return about | asdict(size) | routed | {"bitstream": str(out / "qloom.bit")}
