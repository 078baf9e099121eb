"""A paper's stack as the user calls it. Nothing slow is imported until then."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from qloom.support.options import Options, option
from qloom.support.parallel import Pool


@dataclass(frozen=True)
class Seeded(Options):
    """The settings of one command."""

    seed: int = option(0, "integer", "fixes the result", (0, 2**63 - 1))


@dataclass(frozen=True)
class Deep(Pool, Seeded):
    """The settings of training that uses torch. It is given a Session, and so can resume."""

    device: str = option("cpu", "choice", "where the networks learn", ("cpu", "cuda"))


@dataclass(frozen=True)
class Stack:
    """Its package has the modules `training`, `evaluation` and `handover`, each with a `run`.

    Each method gives its report. `scenario` is a TOML file, a dict or the stack's own Scenario.
    `settings` are the fields of that command's class, and changes to the scenario. `run` is a
    folder that `train` wrote; the default is the policy that comes with qloom.
    """

    name: str  # the command
    package: str
    title: str
    scenario: type[Options]
    training: type[Seeded]
    evaluation: type[Seeded]
    exporting: type[Seeded]
    metrics: Mapping[str, str]  # what each column of a report means
    presets: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # of training

    def train(
        self, out: str | Path, *, scenario: Any = None, force: bool = False, **settings: Any
    ) -> dict[str, Any]:
        """Train every learned method, and save them in the folder `out`."""
        from qloom.stacks.common import commands

        return commands.train(self, Path(out), force, scenario, settings)

    def evaluate(
        self,
        run: str | Path | None = None,
        *,
        out: str | Path | None = None,
        scenario: Any = None,
        force: bool = False,
        **settings: Any,
    ) -> dict[str, Any]:
        """Compare the methods on the same trials. The folder `out` gets a page with plots."""
        from qloom.stacks.common import commands

        return commands.evaluate(self, run, Path(out) if out else None, force, scenario, settings)

    def export(
        self,
        run: str | Path | None = None,
        *,
        out: str | Path,
        scenario: Any = None,
        force: bool = False,
        **settings: Any,
    ) -> dict[str, Any]:
        """Write the policy as a bundle, and run its Verilog in closed loop."""
        from qloom.stacks.common import commands

        return commands.export(self, run, Path(out), force, scenario, settings)

    def split(
        self, settings: Mapping[str, Any], kind: str
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """The changes to the scenario, and the settings of one kind of command."""
        self.scenario.check_names(
            settings, "preset", *(one.name for one in fields(getattr(self, kind)))
        )
        keys = {setting.name for setting in fields(self.scenario)}
        changes = {key: value for key, value in settings.items() if key in keys}
        return changes, {key: value for key, value in settings.items() if key not in keys}
