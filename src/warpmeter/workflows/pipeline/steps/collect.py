"""Writes the captures of a batch: from the GPU, from recordings, or of builds that failed."""

import os
from collections.abc import Sequence
from pathlib import Path

from warpmeter.collect.capture import copy_as_recorded, write_not_run
from warpmeter.collect.request import Invocation
from warpmeter.support.errors import WarpmeterError
from warpmeter.support.findings import Finding, finding
from warpmeter.toolchains.libraries import library_path
from warpmeter.toolchains.project import RUNTIME, prepended
from warpmeter.workflows.pipeline.environment import read_job
from warpmeter.workflows.pipeline.jobs import PROGRAM, Batch, RunJob, read_outcome
from warpmeter.workflows.pipeline.tasks import collect_in_tasks, offer_slots


def run(path: Path) -> None:
    errors, scratch = [], path.with_suffix(".zip")
    batch = Batch.model_validate_json(read_job(path))
    jobs = batch.runs
    if batch.cpus_per_task and batch.layout.tasks == 1:
        offer_slots(max(batch.cpus_per_task, batch.layout.gpus))
    if trials := [job for job in jobs if _is_trial(job) and not job.capture.exists()]:
        _try(trials, scratch)
    for job in jobs:
        try:
            if not job.capture.exists():
                _collect(job, batch, path, scratch)
        except WarpmeterError as error:
            errors.append(error)
    if errors:
        raise errors[0]


def _is_trial(job: RunJob) -> bool:
    outcome = read_outcome(job.build) if job.build else None
    is_broken = outcome and outcome.error is not None
    return bool(job.request.cell.fixes and not job.recording and not is_broken)


def _try(jobs: Sequence[RunJob], scratch: Path) -> None:
    from warpmeter.collect.trial.run import collect_trials

    for number in collect_trials([(job.request, invocation_of(job)) for job in jobs], scratch):
        _keep(jobs[number], scratch)


def _collect(job: RunJob, batch: Batch, path: Path, scratch: Path) -> None:
    outcome = read_outcome(job.build) if job.build else None
    if job.recording:
        copy_as_recorded(job.recording, job.request, scratch, job.secrets())
    elif outcome and outcome.error is not None:
        findings = [finding("build-failed", outcome.error)]
        write_not_run(job.request, "failed", findings, scratch, job.source, job.secrets())
    elif job.layout.tasks > 1:
        collect_in_tasks(job, batch, path, scratch)
    else:
        _measure(job, outcome.findings if outcome else (), scratch)
    _keep(job, scratch)


def _keep(job: RunJob, scratch: Path) -> None:
    # Another command may have collected the same run meanwhile, and stored its tables.
    if not job.capture.exists():
        job.capture.parent.mkdir(exist_ok=True)
        scratch.replace(job.capture)


def _measure(job: RunJob, findings: tuple[Finding, ...], destination: Path) -> None:
    # Imported here, which a batch of recordings is spared.
    from warpmeter.collect.run import collect

    collect(job.request, invocation_of(job, findings), destination)


def invocation_of(job: RunJob, findings: tuple[Finding, ...] = ()) -> Invocation:
    argv, env = job.words, dict(job.env)
    folders = [library_path(job.libraries)] if job.libraries else []
    if job.build and job.is_project:
        folders.append(job.build / RUNTIME)
    elif job.build:
        argv = (str(job.build / PROGRAM), *argv)
    if folders:
        env["LD_LIBRARY_PATH"] = prepended("LD_LIBRARY_PATH", folders, {**os.environ, **env})
    program = job.cwd / argv[0]
    is_built = job.build and program.is_relative_to(job.build) and program.is_file()
    if is_built and not os.access(program, os.X_OK):
        # A zip file, or a share, between the two machines drops the permission.
        program.chmod(0o755)
    return Invocation(
        argv,
        job.cwd,
        env,
        job.source,
        source_files=job.source_files,
        cards=job.layout.gpus,
        findings=findings,
    )
