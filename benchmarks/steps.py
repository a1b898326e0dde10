"""`--steps` on a GPU: the step with tracing off, against each bare program's own clock."""

import argparse
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

from benchmarks.lined_up import Run, outputs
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
    if not (times := re.findall(r"^(?:step|gen): ([\d.]+) ms", output, re.MULTILINE)):
        raise SystemExit(f"the program printed no step:\n{output[-2000:]}")
    return float(times[-1])


def _latest(folder: Path) -> Views:
    results = Results(folder)
    return Views(results, results.experiment())


def _untraced(name: str, pairs: int, printed: Iterator[str], folder: Path) -> None:
    times: dict[str, list[float]] = {"bare": [], "untraced": [], "traced": []}
    for _ in range(pairs):
        times["bare"].append(own_clock_ms(next(printed)))
        own_clock_ms(next(printed))
        (step,) = _latest(folder).rows("step_verdicts")
        times["untraced"] += [step["untraced_ns"] / 1e6] if step["untraced_ns"] else []
        times["traced"].append(step["mean_ns"] / 1e6)
    for what, own in times.items():
        change = f"{median(own) / median(times['bare']) - 1:+.1%}" if own else "none"
        print(f"{name}, {what}: {change} ({', '.join(f'{ms:.4g}' for ms in own)} ms)", flush=True)


def _crowded(cores: int, printed: Iterator[str], folder: Path) -> None:
    timing, sampling = (own_clock_ms(next(printed)) for _ in range(2))
    reasons = _latest(folder).table("metrics")["reason"].to_pylist()
    added, lost = sampling / timing - 1, reasons.count("samples-lost") / len(reasons)
    print(f"{cores} cores: {timing:.1f} ms timed, {sampling:.1f} ms sampled ({added:+.1%})")
    print(f"  {lost:.0%} of the launches have no samples", flush=True)


def main(argv: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(prog="scripts/benchmark steps", description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"any of: {', '.join(PROGRAMS)} (default: all)")
    parser.add_argument("--pairs", type=int, default=3, help="of a bare and a profiled run")
    parser.add_argument("--flag", action="append", default=[], help="for profile: --flag=--sample")
    parser.add_argument("--cores", type=int, nargs="+", help="the loader-bound job with --sample")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the results there")
    asked = parser.parse_args(argv)
    if unknown := set(asked.jobs) - set(PROGRAMS):
        parser.error(f"no job {', '.join(unknown)}")
    names = asked.jobs or ([] if asked.cores else list(PROGRAMS))
    with tempfile.TemporaryDirectory() as scratch:
        folder, runs = (asked.keep or Path(scratch)).absolute(), list[Run]()
        profile = ("profile", "--results", folder)
        for name in names:
            words = (*profile, "--name", name, "--steps", STEPS, *asked.flag)
            runs += [((), (), PROGRAMS[name]), ((), words, PROGRAMS[name])] * asked.pairs
        for cores in asked.cores or ():
            # The job's threads expect every core.
            cpus = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
            job = (JOBS / "loader_bound.py", 10)
            runs += [(("taskset", "-c", cpus), (*profile, *x), job) for x in ((), ("--sample",))]
        printed = outputs(runs)
        for name in names:
            _untraced(name, asked.pairs, printed, folder)
        for cores in asked.cores or ():
            _crowded(cores, printed, folder)
