"""The second half of `make sim`: 12,000 episodes of `jamming` on the RTL, with each rule."""

import json
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np

from qloom.cli import wording
from qloom.errors import QloomError
from qloom.hw.parameters import Parameters

_RULES, _EPISODES = ["q", "target", "double"], 12_000


class Showcase:
    """Trains in a child process from the moment it is made, so that the bench can run meanwhile."""

    def __init__(self, out: Path, seed: int) -> None:
        self.out, self.seed = out, seed
        options = {
            "--episodes": _EPISODES,
            "--seeds": Parameters.slots,
            "--seed": seed,
            "--backend": "rtl",
            "--out": out,
        }
        words = [str(word) for option in options.items() for word in option]
        command = [
            sys.executable,
            "-m",
            "qloom",
            "sweep",
            "jamming",
            "--rule",
            *_RULES,
            *words,
            "--force",
            "--json",
        ]
        self._child = subprocess.Popen(command, stdout=subprocess.PIPE)

    def cancel(self) -> None:
        """Stop training, if it has not ended."""
        self._child.send_signal(signal.SIGINT)
        self._child.communicate()

    def finish(self) -> bool:
        """Print the results, and say whether every table equals the model's."""
        import qloom

        model = qloom.sweep(
            "jamming", rule=_RULES, episodes=_EPISODES, seeds=Parameters.slots, seed=self.seed
        )
        printed, _ = self._child.communicate()
        if self._child.returncode:
            raise QloomError("training on the RTL failed; see the line above")
        report: dict[str, Any] = json.loads(printed)

        print(
            f"\njamming on the RTL, {Parameters.slots} learners of {_EPISODES:,} episodes for each rule:"
        )
        for rule, group in zip(_RULES, report["groups"], strict=True):
            print(
                f"  {rule:7} {group['cycles'] / group['updates']:.3f} clocks per update; {wording.over_seeds(group)}"
            )
        differs = (np.load(self.out / "q.npy") != model.q).any(axis=(1, 2))
        if differs.any():
            run = report["runs"][differs.argmax()]["settings"]
            print(f"  FAIL: the table of rule {run['rule']}, seed {run['seed']} is not the model's")
        else:
            print(
                f"  All {len(differs)} tables equal the model's, after {report['updates']:,} updates."
            )
        print(f"Report: {self.out / 'report.html'}")
        return not differs.any()
