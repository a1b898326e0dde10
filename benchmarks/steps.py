"""`--steps` on a GPU: the step with tracing off, against each bare program's own clock."""

import argparse
import os
import re
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchmarks.timed import timed
from warpmeter.analyses.views import Views
from warpmeter.store.results import Results

SAMPLES = Path(__file__).parent.parent / "samples"
JOBS = SAMPLES / "jobs"
# Each prints its own step last, as "step: 1.23 ms".
PROGRAMS = {
    "solver": (JOBS / "cg.py",),
    "resnet": (SAMPLES / "pytorch" / "resnet50.py",),
    "loader": (JOBS / "loader_bound.py", 24),
    "lora": (JOBS / "lora.py", "--steps", 24),
    "flax": (JOBS / "flax_train.py",),
}
STEPS = 5


def own_clock_ms(output: str) -> float:
    return float(re.findall(r"^step: ([\d.]+) ms", output, re.MULTILINE)[-1])


def profile(folder: Path, *words: object) -> list[object]:
    return [sys.executable, "-m", "warpmeter", "profile", "--results", folder, *words]


def untraced(name: str, folder: Path, flags: Sequence[str]) -> None:
    program = (sys.executable, *PROGRAMS[name])
    bare = own_clock_ms(timed(program).output)
    timed(profile(folder, "--name", name, "--steps", STEPS, *flags, "--", *program))
    results = Results(folder)
    for step in Views(results, results.experiment()).rows("step_verdicts"):
        times = {"untraced": step["untraced_ns"], "traced": step["mean_ns"]}
        said = [
            f"{k} {ns / 1e6:.4g} ms ({ns / 1e6 / bare - 1:+.1%})" for k, ns in times.items() if ns
        ]
        print(f"{name}: bare {bare:.4g} ms, {', '.join(said)}; {step['launches']:.0f} launches")


def crowded(cores: int, folder: Path) -> None:
    """The loader-bound job's threads expect every core."""
    cpus = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    program = ("--", sys.executable, JOBS / "loader_bound.py", 10)
    timing, sampling = (
        own_clock_ms(timed(["taskset", "-c", cpus, *profile(folder, *flags, *program)]).output)
        for flags in ((), ("--sample",))
    )
    results = Results(folder)
    reasons = Views(results, results.experiment()).table("metrics")["reason"].to_pylist()
    added, lost = sampling / timing - 1, reasons.count("samples-lost") / len(reasons)
    print(f"{cores} cores: {timing:.1f} ms timed, {sampling:.1f} ms sampled ({added:+.1%})")
    print(f"  {lost:.0%} of the launches have no samples")


def main(argv: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(prog="scripts/benchmark steps", description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"any of: {', '.join(PROGRAMS)} (default: all)")
    parser.add_argument("--flag", action="append", default=[], help="for profile: --flag=--sample")
    parser.add_argument("--cores", type=int, nargs="+", help="instead, --sample on so many cores")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the results there")
    asked = parser.parse_args(argv)
    if unknown := set(asked.jobs) - set(PROGRAMS):
        parser.error(f"no job {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as scratch:
        folder = (asked.keep or Path(scratch)).absolute()
        os.chdir(scratch)
        for cores in asked.cores or ():
            crowded(cores, folder)
        for name in () if asked.cores else asked.jobs or PROGRAMS:
            untraced(name, folder, asked.flag)
