"""How often a late rank of a simulated job is named, and what a job of 1,024 ranks costs."""

import argparse
import itertools
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

import numpy as np

from benchmarks.made_jobs import CAUSES, Layout, MadeJob
from benchmarks.scale import measure
from warpmeter.analyses.views import Views
from warpmeter.store.results import Results
from warpmeter.workflows.parts import PARTS

SIZES = (8, 16, 64, 256, 1024)


def judged(job: MadeJob) -> tuple[list[dict], float]:
    """Its `stragglers`, and how far off any collective's start or wait is."""
    with tempfile.TemporaryDirectory() as scratch:
        results = Results(scratch)
        results.write_run("job", job.tables())
        views = Views(results, results.add_experiment("job", ["job"]))
        found, (start, _, waited, _) = views.table("collectives"), job.times
        errors = [
            np.abs(found[name].to_numpy() - true[..., job.is_collective].ravel()).max()
            for name, true in (("start_ns", start), ("waited_ns", waited))
        ]
        return views.rows("stragglers"), np.max(errors)


def simulate(sizes: Sequence[int], jobs: int) -> None:
    print("ranks  named alone, with its cause  even jobs with none  saving: median, 90%  clocks")
    for ranks in sizes:
        named, quiet, savings, worst = 0, 0, [], 0.0
        kinds = itertools.cycle(itertools.product(get_args(Layout), CAUSES))
        for number, (layout, cause) in zip(range(jobs), kinds, strict=False):
            seed = 1000 * ranks + 4 * number
            late = int(np.random.default_rng(seed + 2).integers(ranks))
            rows, error = judged(job := MadeJob(ranks, seed, layout, cause, (late,)))
            named += [(row["rank"], row["cause"]) for row in rows] == [(late, cause)]
            savings += [abs(row["saving_ns"] / job.saving_ns - 1) for row in rows[:1]]
            quiet += not judged(MadeJob(ranks, seed + 2, layout))[0]
            worst = np.maximum(worst, error)
        median, most = np.percentile(savings, (50, 90))
        print(
            f"{ranks:5}  {named:21} of {jobs}  {quiet:13} of {jobs}"
            f"  {median:9.0%} {most:4.0%} off  {worst / 1000:.0f} us",
            flush=True,
        )


def large(folder: Path, ranks: int) -> None:
    """Each host has left its part, and none has joined them."""
    job = MadeJob(ranks, 0, "groups", "slower-kernels", (ranks // 3,), blocks=20, kernels=49)
    (parts := folder / "hosts" / PARTS / "made").mkdir(parents=True)
    print(f"{ranks:,} ranks of {job.steps * len(job.names):,} launches")
    (folder / "hosts/captures").mkdir()
    job.write_parts(parts)
    results = Results(folder / "results")
    measure(results, "merge", str(folder / "hosts"), label="merge")
    measure(results, "summary")
    measure(results, "report", "--no-mlflow")
    print(*(row["description"] for row in Views(results).rows("stragglers")))


def main(arguments: Sequence[str]) -> None:
    parser = argparse.ArgumentParser(prog="scripts/benchmark ranks", description=__doc__)
    parser.add_argument("--only", choices=("simulation", "scale"))
    parser.add_argument("--ranks", type=int, action="append")
    parser.add_argument("--jobs", type=int, default=24, help="of each size, late and even")
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the large job")
    options = parser.parse_args(arguments)
    if options.only != "scale":
        simulate(options.ranks or SIZES, options.jobs)
    if options.only != "simulation":
        with tempfile.TemporaryDirectory() as scratch:
            large(options.keep or Path(scratch), max(options.ranks or SIZES))
