"""Whether `host_time` puts the right function first, for ten faults planted on the host."""

import argparse
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from benchmarks.advice_pairs import replay
from benchmarks.timed import timed
from warpmeter.analyses.views import Row
from warpmeter.store.results import Results

PROGRAM = Path(__file__).parent.parent / "samples" / "idle" / "host_faults.py"
# Each fault's function, and what it does there.
PLANTED = {
    "transform": ("Photos.__getitem__", "computing"),
    "workers": ("Remote.__getitem__", "worker"),
    "tokenizer": ("tokenize", "computing"),
    "logging": ("log_metrics", "computing"),
    "garbage": ("remember", "garbage-collection"),
    "hook": ("throttle", "sleeping"),
    "loss": ("read_loss", "synchronization"),
    "checkpoint": ("save_checkpoint", "computing"),
    "cache": ("free_memory", "allocation"),
    "thread": ("watch", "gil"),
}
FEWEST_RIGHT = 9


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="scripts/benchmark host", description=__doc__)
    parser.add_argument("--keep", type=Path, metavar="ZIP", help="where to copy the capture")
    parser.add_argument("--read", type=Path, metavar="ZIP", help="a kept capture; needs no GPU")
    asked = parser.parse_args(arguments)
    with tempfile.TemporaryDirectory() as scratch:
        capture = asked.read or collect(Path(scratch, "collected"))
        if asked.keep:
            shutil.copy(capture, asked.keep)
        right = 0
        for fault, row in first_rows(capture, Results(Path(scratch, "read"))):
            is_right = (row.get("function"), row.get("activity")) == PLANTED[fault]
            right += is_right
            said = f"{row['share']:4.0%} {row['description']}" if row else "nothing"
            print(f"{'right' if is_right else 'WRONG'}  {fault:10} {said}", flush=True)
    print(f"{right} of {len(PLANTED)} have the right function first")
    return 0 if right >= FEWEST_RIGHT else 1


def collect(folder: Path) -> Path:
    ours = (sys.executable, "-m", "warpmeter", "profile", "--results", folder)
    timed([*ours, "--", sys.executable, PROGRAM])
    results = Results(folder)
    return results.capture_path(results.experiment().keys[0])


def first_rows(
    capture: Path, results: Results, faults: Iterable[str] = PLANTED
) -> Iterator[tuple[str, Row]]:
    for fault in faults:
        yield fault, next(iter(replay(capture, results, fault).rows("host_time")), {})
