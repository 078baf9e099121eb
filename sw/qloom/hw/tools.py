"""The simulators and Yosys: from PATH if recent enough, or else a pinned conda-forge build."""

import asyncio
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from qloom.hw import cache as folders
from qloom.support.errors import QloomError

CHANNEL = "conda-forge"


@dataclass(frozen=True)
class Tool:
    """A program, named as on PATH and on conda-forge."""

    name: str
    pinned: str  # the version to fetch
    oldest: tuple[int, int]  # the first that will do from PATH
    version_flag: str
    helpers: tuple[str, ...] = ()  # packages that are fetched with it

    @property
    def prefix(self) -> Path:
        """Where a fetched copy lies."""
        return folders.location(self.name, (self.pinned, self.helpers))


VERILATOR = Tool("verilator", "5.052", (5, 36), "--version", ("ccache 4.*",))
ICARUS = Tool("iverilog", "13", (12, 0), "-V")
YOSYS = Tool("yosys", "0.69", (0, 69), "-V")
TOOLS = (VERILATOR, ICARUS, YOSYS)


@dataclass(frozen=True)
class Installed:
    """A tool that is ready to run."""

    program: Path
    version: str
    fetched: bool

    def environment(self) -> dict[str, str]:
        """For child processes only: a fetched prefix holds a Python that must not become ours."""
        env = os.environ | {"MAKEFLAGS": f"PYTHON3={Path(sys.executable).resolve()}"}
        if self.fetched:
            env.pop("VERILATOR_ROOT", None)
            env["PATH"] = os.pathsep.join([str(self.program.parent), *os.get_exec_path()])
            # Over half of a Verilator build is its own library, which is the same each time.
            env["OBJCACHE"], env["CCACHE_MAXSIZE"] = "ccache", "500M"
            env["CCACHE_DIR"] = str(folders.location("ccache", self.version))
        return env

    def run(self, arguments: Sequence[object], cwd: Path | None = None) -> str:
        """Run the tool and return its output."""
        return run(self.program.name, [self.program, *arguments], cwd, self.environment())


def run(
    name: str, command: Sequence[object], cwd: Path | None = None, env: dict[str, str] | None = None
) -> str:
    """Run a program and return its output. A failure names the first error and keeps the log."""
    words = [str(word) for word in command]
    result = subprocess.run(
        words,
        cwd=cwd,
        env=env,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    if result.returncode == -signal.SIGTERM:
        raise QloomError(f"{name} was stopped; run the command again")
    if result.returncode:
        if "No space left on device" in result.stdout:
            raise QloomError(f"{name} found the disk full in {cwd or Path.cwd()}; free some space")
        with tempfile.NamedTemporaryFile("w", prefix="qloom-", suffix=".log", delete=False) as log:
            log.write(result.stdout)
        errors = re.findall(
            r"^.*(?:error(?:[: -]|$)|%Warning|\*\*\*).*$",
            result.stdout,
            re.IGNORECASE | re.MULTILINE,
        )
        cause = errors[0][:200] if errors else f"exit status {result.returncode}"
        raise QloomError(f"{name} failed ({cause}); see {log.name}")
    return result.stdout


def find(tool: Tool) -> Installed | None:
    """The tool, if it needs no fetching."""
    if program := shutil.which(tool.name):
        banner = subprocess.run([program, tool.version_flag], capture_output=True, text=True).stdout
        version = re.search(r"(\d+)\.(\d+)", banner)
        if version and tuple(map(int, version.groups())) >= tool.oldest:
            return Installed(Path(program), version[0], fetched=False)
    return _fetched(tool) if folders.complete(tool.prefix) else None


@cache
def require(tool: Tool) -> Installed:
    """The tool, fetched now if need be."""
    if installed := find(tool):
        return installed
    folders.ensure(tool.prefix, lambda prefix: _fetch(tool, prefix))
    return _fetched(tool)


def _fetched(tool: Tool) -> Installed:
    return Installed(tool.prefix / "bin" / tool.name, tool.pinned, fetched=True)


def _fetch(tool: Tool, prefix: Path) -> None:
    import rattler

    async def install() -> None:
        spec, machine = f"{tool.name} {tool.pinned}.*", rattler.VirtualPackage.detect()
        # Its Python interface does not read this variable, which is set if home is read-only.
        home = Path(given) if (given := os.environ.get("RATTLER_CACHE_DIR")) else None
        gateway = rattler.Gateway(home and home / "repodata")
        records = await rattler.solve(
            [CHANNEL], [spec, *tool.helpers], gateway, virtual_packages=machine
        )
        print(f"Fetching {tool.name} {tool.pinned} from {CHANNEL}", file=sys.stderr)
        await rattler.install(records, prefix, home and home / "pkgs", show_progress=False)

    try:
        # On a thread, because a notebook's own event loop may be running on this one.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(asyncio.run, install()).result()
    except Exception as error:  # rattler's errors share no base class
        raise QloomError(
            f"cannot fetch {tool.name} {tool.pinned} from {CHANNEL} ({str(error)[:160]}); check "
            f"the network, or put {tool.name} {tool.pinned} on PATH"
        ) from error
