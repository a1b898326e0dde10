"""A loop that ends before its trial does."""

import os
import subprocess
import sys

import pytest

from warpmeter.collect.python.environment import STARTUP

PYTHON = os.environ.get("WARPMETER_TEST_PYTHON", sys.executable)
PROGRAM = """
import os, sys
from _warpmeter.trial.places import before_closing_code
if sys.version_info < (3, 12):
    sys.exit(7)
def leave(is_final):
    if is_final or sys.argv[1] == "enough":
        print("stopped", flush=True), os._exit(0)
def train():
    for epoch in range(2):
        for step in range(2):
            epoch + step or before_closing_code(leave)
            try:
                print("step")
            finally:
                pass
        print("epoch")
    print("end")
try:
    train()
finally:
    print("finally")
"""


@pytest.mark.parametrize(("steps", "after"), [("enough", []), ("few", ["end"])])
def test_it_stops_on_leaving_the_loop_and_always_before_finally(tmp_path, steps, after):
    (tmp_path / "train.py").write_text(PROGRAM)
    done = subprocess.run(
        [PYTHON, "-S", tmp_path / "train.py", steps],
        env={"PYTHONPATH": STARTUP},
        capture_output=True,
        text=True,
    )
    if done.returncode == 7:
        pytest.skip("needs Python 3.12")
    assert done.stdout.split() == [*["step", "step", "epoch"] * 2, *after, "stopped"], done.stderr
