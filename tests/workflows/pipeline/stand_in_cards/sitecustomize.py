"""On PYTHONPATH, it gives warpmeter the cards that Slurm names, and spares it the collector."""

import os
import sys
from pathlib import Path

if {"profile", "part", "fetch"} & set(sys.orig_argv):
    from warpmeter.collect import run
    from warpmeter.collect.machine import card_lock
    from warpmeter.hardware.gpus import Card, gpu_type

    numbers = filter(None, os.environ.get("CUDA_VISIBLE_DEVICES", "").split(","))
    host = os.uname().nodename
    cards = [Card(int(n), f"GPU-{host}-{n}", "H100", "580.1", gpu_type("h100")) for n in numbers]
    run.cards = lambda: tuple(cards)
    run.collector = lambda cupti: Path("collector.so")
    card_lock.LOCK_FOLDER = Path(os.environ["SLURM_LOCAL_STATE"])
