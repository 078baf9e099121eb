"""Fmax and area by the open flow: Yosys and nextpnr, each working in a scratch folder."""

import json
import statistics
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from qloom.hw import block_registers, design, tools, tops
from qloom.hw.parameters import Parameters
from qloom.hw.parts import Part
from qloom.support.parallel import threads

_LANE_MULTIPLIERS = 6  # the fewest that a lane takes, with the narrowest values


@dataclass(frozen=True)
class Flow:
    """How a design is built."""

    part: Part
    block_registers: bool = False  # DSP blocks and block RAMs use their own registers

    def check_core(self, size: Parameters) -> None:
        """Refuse at once a core whose tables or multipliers alone exceed the part."""
        bits = 2 * size.tables * size.states * size.actions * size.q_bits
        self.part.check_room("give fewer --slots or --q-bits", ram_bits=bits)
        self.part.check_room("give fewer --lanes", multipliers=size.lanes * _LANE_MULTIPLIERS)

    def measure_core(self, size: Parameters, seeds: int) -> dict[str, Any]:
        """The figures of the core itself."""
        self.check_core(size)
        ports = tops.ports(design.CORE, size.verilog())
        return asdict(size) | self.measure(
            design.copy_sources, design.CORE, ports, seeds, size.verilog()
        )

    def measure(
        self,
        fill: Callable[[Path], Sequence[str]],
        top: str,
        ports: Sequence[tops.Port],
        seeds: int,
        parameters: Mapping[str, int] | None = None,
    ) -> dict[str, Any]:
        """The area, and the median Fmax over placer seeds, with every port registered.

        `fill` puts the sources in a folder, and gives their names.
        """
        template = design.code_templates(Path(__file__).parent).get_template("timing.v.j2")
        wrapper = template.render(top=top, ports=ports[1:], parameters=parameters or {})
        options = f"--speed={self.part.speed_grade}", "--freq=200", "--timing-allow-fail"
        with tempfile.TemporaryDirectory(prefix="qloom-") as name, threads() as pool:
            folder = Path(name)
            (folder / "timing.v").write_text(wrapper, encoding="utf-8")
            cells = self.synthesise(folder, [*fill(folder), "timing.v"], "timing", {})
            routes = list(
                pool.map(lambda n: self.route(folder, cells, n + 1, *options), range(seeds))
            )
        fmax = [route["fmax_mhz"] for route in routes]
        return {
            "part": f"{self.part.title}, speed grade {self.part.speed_grade}",
            "block_registers": self.block_registers,
            **routes[0],
            "fmax_mhz": statistics.median(fmax),
            "fmax_mhz_by_seed": fmax,
            "yosys": tools.require(tools.YOSYS).version,
        }

    def synthesise(
        self, folder: Path, files: Sequence[str], top: str, parameters: Mapping[str, int]
    ) -> int:
        """Write netlist.json from files in the folder, and give its number of cells."""
        design.yosys(
            folder, files, top, parameters, f"{self.part.family.synthesis} -json netlist.json"
        )
        netlist = json.loads((folder / "netlist.json").read_bytes())
        (module,) = (one for one in netlist["modules"].values() if "top" in one["attributes"])
        if self.block_registers:
            block_registers.absorb(module)
            (folder / "netlist.json").write_text(json.dumps(netlist), encoding="utf-8")
        return len(module["cells"])

    def route(self, folder: Path, cells: int, seed: int, *options: str) -> dict[str, Any]:
        """Place and route that netlist, and give Fmax and area."""
        family, files = self.part.family, ("--json=netlist.json", f"--report={seed}.json")
        placer = *family.placer, *family.sparse_placer * (2 * cells < self.part.luts)
        self.run(
            folder, family.router, *self.part.device, f"--seed={seed}", *files, *placer, *options
        )
        report = json.loads((folder / f"{seed}.json").read_bytes())
        (clock,) = report["fmax"].values()
        area = {name: report["utilization"][cell]["used"] for name, cell in family.cells.items()}
        return {"fmax_mhz": round(clock["achieved"], 1), **area}

    def run(self, folder: Path, program: str, *arguments: str) -> None:
        """Run one of the programs in the family's package."""
        call = f"run_{program.replace('-', '_')}(sys.argv[1:])"
        code = f"import sys, {self.part.family.package} as package; sys.exit(package.{call})"
        tools.run(program, [sys.executable, "-c", code, *arguments], folder)
