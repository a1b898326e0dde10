"""Runs trials as forks of one process, so that PyTorch is imported once.

forks.py FOLDER...     each has orders.json and train.py, and gets report.json.
"""

import os
import runpy
import signal
import sys
import time
from pathlib import Path

import torch._dynamo
from _warpmeter import trial

torch.set_num_threads(1)
trial.SHIELD = b""
for folder in map(Path, sys.argv[1:]):
    (folder / "go").touch()
    if not (child := os.fork()):
        break
    while not (folder / "report.json").exists() and not os.waitpid(child, os.WNOHANG)[0]:
        time.sleep(0.02)
    if (folder / "report.json").exists():
        os.killpg(child, signal.SIGKILL)
if not child:
    os.setsid()
    os.chdir(folder)
    sys.path.insert(0, str(folder))
    os.environ["WARPMETER_TRIAL"] = (folder / "orders.json").read_text()
    trial.start()
    runpy.run_path("train.py", run_name="__main__")
