"""From an experiment file and a results folder to a plan. Nothing is written until it is saved."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from warpmeter.experiment.file import LoadedExperiment, load_experiment
from warpmeter.experiment.matrix import Defaults, cautions, expand
from warpmeter.experiment.revisions import WORKING_TREE
from warpmeter.hardware.gpus import cards
from warpmeter.store.results import Results
from warpmeter.support import shipped
from warpmeter.support.model import digest
from warpmeter.toolchains.project import Project
from warpmeter.workflows.pipeline.batches import plan_batches
from warpmeter.workflows.pipeline.checks import (
    check_cluster_paths,
    check_derived,
    check_runs,
    find_targets,
    with_known_types,
)
from warpmeter.workflows.pipeline.environment import PROLOGUE_VARIABLE, write_job
from warpmeter.workflows.pipeline.jobs import OUTCOME, RunJob, read_outcome
from warpmeter.workflows.pipeline.machine import machine_defaults, remember_defaults
from warpmeter.workflows.pipeline.plan import BuildJob, Plan
from warpmeter.workflows.pipeline.published import published_marker, registered
from warpmeter.workflows.pipeline.recordings import Recordings
from warpmeter.workflows.pipeline.runs import RunPlanner
from warpmeter.workflows.pipeline.turns import Turns

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    experiment: Path = shipped.DEMO
    results: Path = Path("results")
    recorded: Path | None = None
    gpu: str | None = None
    again: bool = False
    cluster: bool = False


def make_plan(
    options: Options, loaded: LoadedExperiment | None = None, turns: Turns | None = None
) -> Plan:
    """With `turns`, of those runs alone."""
    loaded = loaded or load_experiment(options.experiment)
    if turns:
        loaded = loaded.with_axis(turns.axis, (value for value, _ in turns.order))
    targets, slurm = find_targets(loaded), with_known_types(loaded)
    results = Results(options.results.resolve())
    if options.cluster:
        check_cluster_paths(results.root)
    defaults = machine_defaults(results.root, loaded.name, options.gpu, options.again)
    folder = options.recorded
    if folder is None and _demo_needs_recordings(loaded, results, defaults, options):
        folder = shipped.RECORDINGS
    recordings = Recordings(folder) if folder else None
    if recordings:
        defaults = recordings.defaults(defaults)

    question = turns.question if turns else None
    planner = RunPlanner(loaded, results, recordings, options.again, question)
    points = expand(loaded, defaults, options.gpu)
    runs_of = [(p, list(planner.runs(p, turns.repeats(p.cell) if turns else None))) for p in points]
    runs = [run for _, repeats in runs_of for run in repeats]
    for caution in () if turns else cautions(loaded):
        _log.warning("warning: %s", caution)
    done = planner.generations.collected
    collections = [run for run in runs if run.key not in done and not run.skipped]
    # The cells take turns, so that a card that warms up slows all of them alike.
    collections.sort(key=turns.place if turns else lambda run: run.request.repeat)
    counters = check_runs(loaded, [(p, r) for p, rs in runs_of for r in rs if r.key not in done])
    knows_counters = all(run.skipped or (run.needs_gpu and run.key not in done) for run in runs)
    params = {name for point, _ in runs_of for name in point.cell.params}
    check_derived(loaded, counters | params if knows_counters else None)

    file = loaded.file
    analyses_hash = digest(file.derived, *map(repr, targets.values()))
    return Plan(
        name=loaded.name,
        results=results.root,
        cluster=options.cluster,
        defaults=None if recordings else defaults,
        derived=file.derived,
        project=tuple(targets),
        analyses_hash=analyses_hash,
        slurm=slurm,
        builds=_missing_builds(planner, collections, options.again),
        collections=tuple(collections),
        together=turns is not None,
        **_of_runs(results, loaded.name, analyses_hash, runs),
    )


def with_runs(plan: Plan, runs: Sequence[RunJob]) -> Plan:
    """A plan that makes one experiment of runs that are all collected."""
    own = _of_runs(Results(plan.results), plan.name, plan.analyses_hash, runs)
    return plan.model_copy(update={"builds": (), "collections": (), **own})


def _of_runs(
    results: Results, name: str, analyses_hash: str, runs: Sequence[RunJob]
) -> dict[str, Any]:
    experiment = registered(results, name, [run.key for run in runs])
    marker = experiment and published_marker(results, experiment, analyses_hash)
    now = f"{datetime.now(UTC):%Y%m%d-%H%M%S}"
    return {
        "folder": results.root / "jobs" / f"{now}-{os.urandom(3).hex()}",
        "runs": tuple(runs),
        "needs_tables": experiment is None,
        "needs_publishing": not (marker and marker.exists()),
    }


def save_plan(plan: Plan) -> None:
    """Writes the files that the jobs read, and exports a cluster's prologue for them."""
    plan.folder.mkdir(parents=True, mode=0o700)
    for build in plan.builds:
        (build.folder / OUTCOME).unlink(missing_ok=True)
    jobs = {f"{job.name}.json": job.model_dump_json() for job in plan.fetches()}
    jobs |= {f"build-{job.build.key}.json": job.model_dump_json() for job in plan.builds}
    jobs |= {f"{batch.name}.json": batch.model_dump_json() for batch in plan_batches(plan)}
    jobs[plan.path.name] = plan.model_dump_json()
    for name, text in jobs.items():
        write_job(plan.folder / name, text)
    if plan.cluster:
        os.environ[PROLOGUE_VARIABLE] = plan.slurm.prologue
    if plan.defaults:
        remember_defaults(plan.results, plan.name, plan.defaults)


def _demo_needs_recordings(
    loaded: LoadedExperiment, results: Results, defaults: Defaults, options: Options
) -> bool:
    """Only the demo falls back, and only where nothing was measured or can be."""
    is_demo = options.experiment.resolve() == shipped.DEMO
    if not is_demo or cards() or options.cluster or options.gpu:
        return False
    if defaults.gpu is None:
        return True
    planner = RunPlanner(loaded, results, None, again=False)
    runs = (run for point in expand(loaded, defaults) for run in planner.runs(point))
    return not any(run.needs_gpu and run.key in planner.generations.collected for run in runs)


def _missing_builds(
    planner: RunPlanner, collections: Sequence[RunJob], again: bool
) -> tuple[BuildJob, ...]:
    # A variant's later rounds use what its first one built.
    afresh = {run.build for run in collections if again and run.request.repeat == 0}
    # A commit's build is of all its files, and so must be the one that is held against it.
    whole = {run.build for run in collections if run.request.cell.revision == WORKING_TREE}

    def is_done(folder: Path) -> bool:
        outcome, job, again = read_outcome(folder), planner.builds[folder], folder in afresh
        if again and isinstance(job.build, Project) and (folder in whole or not job.build.inputs):
            return False  # Nothing tells whether its sources have changed.
        if outcome and outcome.error is not None:
            return not again
        return outcome is not None and job.product.exists()

    folders = dict.fromkeys(run.build for run in collections if run.build)
    return tuple(planner.builds[folder] for folder in folders if not is_done(folder))
