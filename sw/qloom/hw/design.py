"""The Verilog sources and their build keys, for simulation, synthesis and the bench alike."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

import jinja2

from qloom.hw import cache, tools
from qloom.hw.tools import Installed

RTL = (Path(__file__).parents[1] / "rtl").resolve()
CONSTRAINTS = (Path(__file__).parents[1] / "constraints").resolve()
CORE, ENGINE, LOOKUP, SERIAL_TOP = "qloom_core", "qloom_engine", "qloom_lookup", "qloom_serial_top"


def sources() -> list[Path]:
    """Every Verilog file."""
    return sorted(RTL.glob("*/*.v"))


def copy_sources(folder: Path, *others: Path) -> list[str]:
    """Copy the sources into a build folder, so that no tool meets a space in a path."""
    return [Path(shutil.copy(path, folder)).name for path in (*sources(), *others)]


def build_folder(
    top: str,
    parameters: Mapping[str, object],
    tool: Installed,
    *options: object,
    files: Sequence[Path] = (),
) -> Path:
    """A cache folder that changes with the sources, the parameters, the tool and the options."""
    texts = [path.read_bytes() for path in files or sources()]
    return cache.location(
        f"{tool.program.name}-{top}", (texts, sorted(parameters.items()), tool, options)
    )


def code_templates(folder: Path) -> jinja2.Environment:
    """Templates for text that is not HTML, so nothing is escaped."""
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(folder),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def yosys(
    folder: Path, files: Sequence[str], top: str, parameters: Mapping[str, int], script: str
) -> None:
    """Read files in a folder, set the top's parameters, and run a Yosys script there."""
    settings = " ".join(f"-chparam {name} {value}" for name, value in parameters.items())
    commands = f"read_verilog -defer {' '.join(files)}; hierarchy -top {top} {settings}; {script}"
    tools.require(tools.YOSYS).run(["-q", "-p", commands], folder)
