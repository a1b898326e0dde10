"""Writes the tables that are missing or damaged, and numbers the experiment."""

from collections.abc import Iterable
from pathlib import Path

from warpmeter.analyses.views import Views
from warpmeter.collect.capture import write_not_run
from warpmeter.doctor.matrix import diagnose_matrix
from warpmeter.sources.capture.run import store_capture
from warpmeter.store.results import Results
from warpmeter.support.errors import WarpmeterError
from warpmeter.workflows.pipeline.jobs import RunJob
from warpmeter.workflows.pipeline.plan import load_plan


def run(path: Path) -> None:
    plan = load_plan(path)
    results = Results(plan.results)
    store_runs(results, plan.runs)
    runs = results.read("runs", map(results.run_id, plan.keys))
    experiment = results.add_experiment(plan.name, plan.keys, diagnose_matrix(runs))
    Views(results, experiment).refresh()


def store_runs(results: Results, jobs: Iterable[RunJob]) -> None:
    problems = []
    for job in jobs:
        results.drop_damaged_additions(job.key)
        if results.is_whole(job.key):
            continue
        if job.skipped and not job.capture.exists():
            write_not_run(
                job.request, "skipped", [job.skipped], job.capture, job.source, job.secrets()
            )
        try:
            store_capture(results, job.key)
        except WarpmeterError as error:
            problems.append(str(error))
    if problems:
        raise WarpmeterError("\n".join(dict.fromkeys(problems)), "The other runs are stored.")
