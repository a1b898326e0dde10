"""CPU time and peak memory of each command on very large runs, and of a sync with nothing to do."""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks.made_captures import MadeCapture
from warpmeter.sources.capture.run import store_capture
from warpmeter.store.results import Results

SYNCED = 100
# A child's peak starts at its parent's size, so a small process starts the command and measures it.
WAITER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=sys.stderr, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


def measure(results: Results, *command: str, label: str = "") -> None:
    words = [sys.executable, "-m", "warpmeter", *command, "--results", str(results.root)]
    started = time.perf_counter()
    done = subprocess.run([sys.executable, "-c", WAITER, *words], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{command} failed:\n{done.stderr[-2000:]}")
    seconds, kilobytes = map(float, done.stdout.split())
    print(
        f"  {label or ' '.join(command):<28} {seconds:5.1f} s of CPU"
        f" {time.perf_counter() - started:5.1f} s {kilobytes / 1024:6.0f} MB",
        flush=True,
    )


def large(root: Path, launches: int, *, counters: bool, format: int, names: int = 150) -> None:
    print(f"{launches:,} launches, {17 * counters} counters, format {format}, names of {names}")
    results = Results(root)
    for seed, key in enumerate("ab"):
        MadeCapture(launches, seed, names).write(
            results.capture_path(key), counters=counters, format=format
        )
        measure(results, "rebuild")
        results.add_experiment(key, [key])
    measure(results, "report", "--no-mlflow")
    measure(results, "compare", "a", "b")
    measure(results, "project", "-e", "b", "--to", "h200")
    measure(results, "report", "--no-mlflow", label="report, with the projection")
    measure(results, "sync", label="sync, with the projection")


def with_shapes(root: Path) -> None:
    print("1,000,000 launches, with operators and shapes")
    results = Results(root)
    MadeCapture(10**6, 0).write(results.capture_path("a"), counters=False, format=2, python=True)
    measure(results, "rebuild")


def sync(root: Path) -> None:
    print(f"{SYNCED} experiments")
    results = Results(root)
    for seed in range(SYNCED):
        MadeCapture(10, seed).write(results.capture_path(str(seed)), counters=True, format=2)
        store_capture(results, str(seed))
        results.add_experiment("nightly", [str(seed)])
    measure(results, "sync", label="sync, the first time")
    measure(results, "sync", label="sync, unchanged")
    (root / "mlflow.db").touch()
    measure(results, "sync", label="sync, after MLflow's UI")


CASES = {
    "million": lambda root: large(root, 10**6, counters=True, format=2),
    "million-shapes": with_shapes,
    "format-1": lambda root: large(root, 10**6, counters=True, format=1),
    "long-names": lambda root: large(root, 70_000, counters=True, format=1, names=2000),
    "million-long-names": lambda root: large(root, 10**6, counters=True, format=2, names=2000),
    "ten-million": lambda root: large(root, 10**7, counters=False, format=2),
    "sync": sync,
}


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(prog="scripts/benchmark scale", description=__doc__)
    parser.add_argument("--only", choices=CASES, action="append")
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the results")
    options = parser.parse_args(arguments)
    with tempfile.TemporaryDirectory() as scratch:
        for case in options.only or CASES:
            CASES[case](Path(options.keep or scratch, case))
