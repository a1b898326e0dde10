"""`warpmeter try` on a GPU: what it finds on six jobs, and whether its lines give that by hand."""

import argparse
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from statistics import geometric_mean

from benchmarks.steps import JOBS, SAMPLES, own_clock_ms
from benchmarks.timed import timed
from warpmeter.analyses.views import Row, Views
from warpmeter.collect.trial.environment import CACHES
from warpmeter.store.results import Results
from warpmeter.toolchains.cache import cache_root

UNTUNED = {name: (JOBS / "untuned.py", name) for name in ("vit", "unet", "layers")}
PROGRAMS = UNTUNED | {
    "loader": (JOBS / "loader_bound.py", 80, 64),
    "lora": (JOBS / "lora.py",),
    "generate": (SAMPLES / "pytorch" / "generate.py", "eager"),
}
LORA_FLAGS = {
    "no_checkpointing": "--no-ckpt",
    "compile": "--compile=default",
    "cuda_graphs": "--compile=reduce-overhead",
}
TUNED = (*UNTUNED["layers"], "tf32", "fused_optimizer", "cuda_graphs")
LEAST_SPEEDUP, LONGEST_S, MOST_POINTS = 2, 300, 3


def tried(name: str, program: Sequence[object], folder: Path) -> tuple[Row | None, float]:
    """The best trial, and the command's seconds."""
    start = time.monotonic()
    options = ("--results", folder, "--name", name)
    done = timed(
        [sys.executable, "-m", "warpmeter", "try", *options, "--", sys.executable, *program]
    )
    seconds, results = time.monotonic() - start, Results(folder)
    print(done.output, f"{name}: {seconds:.0f} s", sep="\n", flush=True)
    rows = Views(results, results.experiment(name)).rows("trials")
    return next((row for row in rows if row["best"]), None), seconds


def with_lines(name: str, fixes: Sequence[str]) -> Sequence[object] | None:
    """The job with the arguments by which its own source has those fixes' lines."""
    if name == "lora" and set(fixes) <= set(LORA_FLAGS):
        return (*PROGRAMS[name], *(LORA_FLAGS[fix] for fix in fixes))
    if name == "generate":
        return (PROGRAMS[name][0], "graph")
    return (*PROGRAMS[name], *fixes) if name in UNTUNED else None


def points_off(program: Sequence[object], changed: Sequence[object], best: Row) -> float:
    # What the trials compiled spares it a minute.
    caches = [f"{name}={cache_root() / 'trials' / name.lower()}" for name in CACHES]
    before, fixed, after = (
        own_clock_ms(timed(["env", *caches, sys.executable, *words]).output)
        for words in (program, changed, program)
    )
    bare = geometric_mean((before, after))
    print(f"by hand: {bare:.4g} ms to {fixed:.4g} ms; try said that it saves {best['saving']:.1%}")
    return 100 * abs(1 - fixed / bare - best["saving"])


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"Default: {', '.join(PROGRAMS)}, tuned")
    parser.add_argument("--results", type=Path, help="Keep the runs here.")
    given = parser.parse_args(arguments)
    speedups, misses = [], []
    with tempfile.TemporaryDirectory() as scratch:
        for name in given.jobs or [*PROGRAMS, "tuned"]:
            program = TUNED if name == "tuned" else PROGRAMS[name]
            best, seconds = tried(name, program, given.results or Path(scratch))
            misses += [f"{name} took {seconds:.0f} s"] * (seconds > LONGEST_S)
            if name == "tuned":
                misses += [f"it claims {best['fixes']} on the tuned job"] if best else []
                continue
            speedups.append(1 / (1 - best["saving"]) if best else 1)
            changed = best and with_lines(name, best["fixes"].split("+"))
            if best and changed and (points := points_off(program, changed, best)) > MOST_POINTS:
                misses.append(f"{name} by hand is {points:.1f} points off")
    if speedups:
        print(f"{(mean := geometric_mean(speedups)):.2f} times as fast, on the geometric mean")
        misses += [f"that is under {LEAST_SPEEDUP}"] * (mean < LEAST_SPEEDUP)
    print(*(f"missed: {miss}" for miss in misses), sep="\n")
    return int(bool(misses))
