"""A scoreboard that counts what it compares, and fails if that is nothing."""

from collections import Counter
from typing import ClassVar

from pyuvm import uvm_analysis_port, uvm_scoreboard

from qloom_tb.base import Mismatch


class CountingScoreboard(uvm_scoreboard):
    """A subclass adds to `compared`, by kind, and publishes on `ap` what there is to cover."""

    needed: ClassVar[tuple[str, ...]]  # the kinds that every test must compare

    def build_phase(self) -> None:
        self.compared: Counter[str] = Counter()
        self.ap = uvm_analysis_port("ap", self)

    def progress(self) -> object:
        """Something that changes with all that it checks."""
        return self.compared.total()

    def check_phase(self) -> None:
        if not all(self.compared[kind] for kind in self.needed):
            raise Mismatch("the scoreboard compared nothing")

    def report_phase(self) -> None:
        self.logger.info(
            "Compared %s", ", ".join(f"{count} {what}" for what, count in self.compared.items())
        )
