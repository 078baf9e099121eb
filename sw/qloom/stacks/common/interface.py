"""A stack's three functions, as users call them. The work is imported only then."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qloom.stacks.common.stack import Stack

if TYPE_CHECKING:
    from qloom.support.reports import StoredReport


@dataclass(frozen=True)
class Interface:
    """`scenario` is a TOML file, a dict or the stack's own Scenario. `settings` are the command's
    options, and changes to the scenario. `run` is a folder that `train` wrote; the default is the
    policy that comes with qloom.
    """

    stack: Stack

    def train(
        self, out: str | Path, *, scenario: Any = None, force: bool = False, **settings: Any
    ) -> "StoredReport":
        """Train every learned method, and save them in the folder `out`."""
        from qloom.stacks.common import commands

        return commands.train(self.stack, Path(out), force, scenario, settings)

    def evaluate(
        self,
        run: str | Path | None = None,
        *,
        out: str | Path | None = None,
        scenario: Any = None,
        force: bool = False,
        **settings: Any,
    ) -> "StoredReport":
        """Compare the methods on the same trials. The folder `out` gets a page with plots."""
        from qloom.stacks.common import commands

        return commands.evaluate(
            self.stack, run, Path(out) if out else None, force, scenario, settings
        )

    def export(
        self,
        run: str | Path | None = None,
        *,
        out: str | Path,
        scenario: Any = None,
        force: bool = False,
        **settings: Any,
    ) -> "StoredReport":
        """Write the policy as a bundle, and run its Verilog in closed loop."""
        from qloom.stacks.common import commands

        return commands.export(self.stack, run, Path(out), force, scenario, settings)
