"""The bitstream for a ULX3S."""

import shutil
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

from qloom.hw import design, ecp5
from qloom.hw.parameters import Parameters
from qloom.support import output

_TOP = "qloom_ulx3s"
_BOARD = design.CONSTRAINTS / "ulx3s"
# With no --timing-allow-fail, nextpnr fails unless timing is met.
_OPTIONS = "--speed=6", "--package=CABGA381", f"--lpf={_TOP}.lpf"


def build(
    size: Parameters, out: Path, force: bool, block_registers: bool = False
) -> dict[str, Any]:
    """Write `qloom.bit` into a new folder, and give Fmax and area."""
    output.check(out, force)
    ecp5.check_core(size)
    with tempfile.TemporaryDirectory(prefix="qloom-") as name:
        folder = Path(name)
        files = design.copy_sources(folder, _BOARD / f"{_TOP}.v")
        netlist = ecp5.synthesise(folder, files, _TOP, size.verilog(), block_registers)
        shutil.copy(_BOARD / f"{_TOP}.lpf", folder)
        routed = ecp5.route(netlist, 1, *_OPTIONS, "--textcfg=qloom.config")
        ecp5.yowasp("ecppack", folder, "--compress", "qloom.config", "qloom.bit")
        with output.folder(out, force) as made:
            shutil.copy(folder / "qloom.bit", made)
    return {
        "part": "LFE5U-85F, speed grade 6",
        **asdict(size),
        **routed,
        "bitstream": str(out / "qloom.bit"),
    }
