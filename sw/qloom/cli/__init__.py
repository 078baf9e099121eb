"""The `qloom` command. Each sub-command is a module with `configure`, `run` and `describe`."""

import argparse
import json
import os
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import NoReturn

from qloom.cli import bitstream, doctor, export, solve, sweep, synth, train, verify
from qloom.errors import QloomError

_COMMANDS = {
    "solve": solve,
    "train": train,
    "sweep": sweep,
    "export": export,
    "verify": verify,
    "synth": synth,
    "bitstream": bitstream,
    "doctor": doctor,
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise QloomError(f"{message}; see {self.prog} --help")


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    parser = _Parser(
        prog="qloom", description="Reinforcement learning, from Python to verified FPGA logic."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module in _COMMANDS.items():
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.configure(command)
        command.add_argument("--json", action="store_true", help="print one JSON object")
    try:
        args = parser.parse_args(argv)
        module = _COMMANDS[args.command]
        with redirect_stdout(sys.stderr):  # a user's environment may print
            result = module.run(args)
        print(json.dumps(result) if args.json else module.describe(result, args), flush=True)
        if result.get("passed") is False:
            return 1
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (QloomError, OSError) as error:
        print(f"qloom: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0
