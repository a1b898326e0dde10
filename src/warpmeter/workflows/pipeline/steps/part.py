"""Writes one task's part of a run. The step `collect` starts the tasks, and joins their parts."""

from dataclasses import replace
from pathlib import Path

from warpmeter.collect.job.launchers import own_part
from warpmeter.collect.job.peers import Peers
from warpmeter.collect.run import collect
from warpmeter.support.errors import WarpmeterError
from warpmeter.workflows.pipeline.environment import read_job
from warpmeter.workflows.pipeline.jobs import Batch, read_outcome
from warpmeter.workflows.pipeline.steps.collect import invocation_of
from warpmeter.workflows.pipeline.tasks import rendezvous


def run(path: Path, key: str, folder: str) -> None:
    job = next(job for job in Batch.model_validate_json(read_job(path)).runs if job.key == key)
    if not (part := own_part()):
        raise WarpmeterError("srun has not told this task its number")
    outcome = read_outcome(job.build) if job.build else None
    invocation = invocation_of(job, outcome.findings if outcome else ())
    env = {**rendezvous(part, job.layout), **invocation.env}
    with Peers(Path(folder), part) as peers:
        collect(job.request, replace(invocation, env=env, all_cards=True), peers.capture, peers)
