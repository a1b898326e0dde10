"""The first advice on each job of samples/advice/jobs.py, beside what its fix really saved."""

import argparse
import csv
import json
import statistics
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.advice_pairs import KEPT
from benchmarks.packed_traces import pack, unpack
from benchmarks.timed import timed
from warpmeter.analyses.views import Views
from warpmeter.store.results import Results
from warpmeter.workflows.importing import import_files

JOBS = Path(__file__).parents[1] / "samples" / "advice" / "jobs.py"
KEPT_JOBS, TIMES = KEPT / "jobs", "jobs.csv"

Row = Mapping[str, Any]


@dataclass(frozen=True)
class Job:
    name: str
    cause: str
    held_out: bool
    saving: float


def read_jobs(folder: Path) -> list[Job]:
    with (folder / TIMES).open(newline="") as file:
        return [
            Job(
                *(row["job"], row["cause"], row["held_out"] == "1"),
                1 - float(row["fixed_ms"]) / float(row["faulty_ms"]),
            )
            for row in csv.DictReader(file)
        ]


def advice_on(packed: Path, scratch: Path) -> Sequence[Row]:
    results, trace = Results(scratch / "results"), scratch / f"{packed.stem}.json"
    trace.write_text(json.dumps(unpack(packed)))
    return Views(results, import_files([trace], results)).rows("advice")


def report(jobs: Sequence[Job], advice: Mapping[str, Sequence[Row]]) -> None:
    """The error is that of the first advice, also where that names another cause."""
    named, held, errors = 0, 0, []
    for job in jobs:
        first, *_ = advice[job.name] or [{"code": "none", "saving": 0, "low": 0, "high": 0}]
        own = [row for row in advice[job.name] if row["code"] == job.cause and row is not first]
        said = (
            "{code} {saving:.0%} ({low:.0%} to {high:.0%})".format(**row) for row in [first, *own]
        )
        print(f"{job.name:19} {job.cause:20} {job.saving:4.0%}  {'; later '.join(said)}")
        named += first["code"] == job.cause
        held += first["code"] == job.cause and first["low"] <= job.saving <= first["high"]
        errors.append(abs(first["saving"] - job.saving))
    print(
        f"{named} of {len(jobs)} named first, {100 * statistics.mean(errors):.1f} points off, "
        f"{held} named and in the interval\n"
    )


def measure(folder: Path, scratch: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    lines, trace = ["job,cause,held_out,faulty_ms,fixed_ms"], scratch / "measured.json"
    for line in timed([sys.executable, JOBS]).output.splitlines():
        name = line.partition(",")[0]
        lines.append(f"{line},{timed([sys.executable, JOBS, name, trace]).output.split()[-1]}")
        pack(trace, folder / f"{name}.xz")
    (folder / TIMES).write_text("\n".join(lines) + "\n")


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(prog="scripts/benchmark savings", description=__doc__)
    parser.add_argument(
        "--measure", type=Path, metavar="DIR", help="measure the jobs anew on a GPU, in 20 minutes"
    )
    given = parser.parse_args(arguments)
    with tempfile.TemporaryDirectory() as name:
        scratch, folder = Path(name), given.measure or KEPT_JOBS
        if given.measure:
            measure(folder, scratch)
        for held_out, title in ((False, "Used for tuning"), (True, "Held out")):
            jobs = [job for job in read_jobs(folder) if job.held_out == held_out]
            print(title)
            report(jobs, {j.name: advice_on(folder / f"{j.name}.xz", scratch) for j in jobs})
    return 0
