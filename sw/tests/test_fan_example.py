import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_a_copy_of_the_fan_example_learns_to_beat_every_fixed_speed(tmp_path):
    copy = shutil.copytree(ROOT / "examples/fan", tmp_path / "my fan")
    printed = subprocess.check_output([sys.executable, "run.py"], cwd=copy, text=True)
    first, *_, last = ([*map(float, line.split()[3:])] for line in printed.splitlines()[2:])
    learner, *speeds, thermostat = last
    assert first[0] > min(speeds) > 1.6 * learner
    assert learner < 1.05 * thermostat
