"""One call of cocotb's runner, as a child process: only there may PATH hold the simulators."""

import json
import sys

from cocotb_tools.runner import get_runner

if __name__ == "__main__":
    simulator, step, arguments = json.loads(sys.argv[1])
    getattr(get_runner(simulator), step)(**arguments)
