"""A trial: the program runs with some fixes, times a few of its steps, and is stopped."""

from __future__ import annotations

import json
import os
from pathlib import Path
from types import ModuleType

from ..imports import after_import
from . import checkpoints, trackers
from .ending import Ending

SHIELD = b"libwarpmeter-shield.so"


def start() -> None:
    """`collect/trial/environment.py` writes the orders."""
    orders = json.loads(os.environ["WARPMETER_TRIAL"])
    ending = Ending(orders["folder"], orders["warpmeter"], bool(orders["traced_steps"]))
    if SHIELD not in Path("/proc/self/maps").read_bytes():
        ending.stop(RuntimeError("the shield is not loaded: add to LD_PRELOAD, do not replace it"))
    trackers.silence(orders["folder"])
    checkpoints.redirect(orders["folder"])

    def watch(torch: ModuleType) -> None:
        from .trial import Trial

        Trial(torch, orders, ending).begin()

    after_import("torch", watch)
