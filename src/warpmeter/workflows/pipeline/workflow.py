"""What the Snakefile asks of a plan. Paths are relative to the results folder, where it works."""

import atexit
import os
import shlex
import shutil
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from warpmeter.experiment.file import suggest
from warpmeter.hardware.gpus import cards
from warpmeter.support import shipped
from warpmeter.support.errors import InputError
from warpmeter.workflows.pipeline.environment import (
    PLAN_VARIABLE,
    PROLOGUE_VARIABLE,
    STEP,
    job_environment,
    read_job,
)
from warpmeter.workflows.pipeline.jobs import OUTCOME, Batch, Layout
from warpmeter.workflows.pipeline.plan import Plan, load_plan

Resources = dict[str, str | int]

_PATH_KEYS = ("experiment", "results", "recorded")
CONFIG_KEYS = (*_PATH_KEYS, "gpu", "again", "cluster")
# Snakemake gives a --config value as a bool, a number or text.
_YES = ("true", "1", "yes")


def open_workflow(config: Mapping[str, object]) -> "Workflow":
    """The plan that `warpmeter run` or the submit host has saved, or else a new one."""
    if PLAN_VARIABLE in os.environ:
        return Workflow(load_plan(Path(os.environ[PLAN_VARIABLE])), planned_here=False)
    from warpmeter.workflows.pipeline.planner import Options, make_plan, save_plan

    for key in config.keys() - CONFIG_KEYS:
        raise InputError(f"--config has no key {key!r}", suggest(key, CONFIG_KEYS))
    for key in config.keys() & _PATH_KEYS:
        if not isinstance(config[key], str):
            cause = f"Snakemake read --config {key} as {config[key]!r}, which is not a path"
            raise InputError(cause, f"Start the path with ./, as in {key}=./1.10")
    text = {key: str(value) for key, value in config.items()}
    options = Options(
        experiment=Path(text.get("experiment", shipped.DEMO)),
        results=Path(text.get("results", Options.results)),
        recorded=Path(text["recorded"]) if "recorded" in text else None,
        gpu=text.get("gpu"),
        again=text.get("again", "").lower() in _YES,
        cluster=text.get("cluster", "").lower() in _YES,
    )
    plan = make_plan(options)
    save_plan(plan)
    atexit.register(_remove_if_unused, plan.folder)
    os.environ.update(job_environment(plan.path, plan.cluster))
    return Workflow(plan, planned_here=True)


def _remove_if_unused(folder: Path) -> None:
    """After a dry run, or with nothing to do, Snakemake calls no handler."""
    if not any(folder.glob("*.log")):
        shutil.rmtree(folder, ignore_errors=True)


class Workflow:
    def __init__(self, plan: Plan, planned_here: bool) -> None:
        self.plan, self.planned_here = plan, planned_here
        self.builds = [f"builds/{job.build.key}/{OUTCOME}" for job in plan.builds]
        self._builds = {job.build.key: job for job in plan.builds}

    @cached_property
    def batches(self) -> list[Batch]:
        """As they were saved: a node with other cards would divide the runs in another way."""
        paths = sorted(self.plan.folder.glob("collect_*.json"))
        return [Batch.model_validate_json(read_job(path)) for path in paths]

    @property
    def step(self) -> str:
        """The start of every job's command."""
        command = shlex.join(STEP)
        if self.plan.cluster:
            # Environment modules read variables that are not set.
            return f"set +u; source <(printenv {PROLOGUE_VARIABLE}); {command}"
        return command

    @property
    def gpu_slots(self) -> int:
        """A collection takes a free card's lock itself. More of them than cards would only wait."""
        return max(1, len(cards()))

    def file(self, job: str, suffix: str) -> str:
        """A job's instructions, log or marker, in this command's own folder."""
        return str(self.plan.folder.relative_to(self.plan.results) / f"{job}{suffix}")

    def marker(self, stage: str, needed: object = True) -> list[str]:
        return [self.file(stage, ".done")] if needed else []

    def build_inputs(self, key: str) -> list[str]:
        return [path for fetch in self._builds[key].fetches for path in self.marker(fetch.name)]

    def batch_inputs(self, batch: Batch) -> list[str]:
        fetches = {path for run in batch.runs for f in run.fetches for path in self.marker(f.name)}
        keys = {run.build.name for run in batch.runs if run.build} & self._builds.keys()
        return sorted(fetches | {f"builds/{key}/{OUTCOME}" for key in keys})

    def captures(self, batch: Batch) -> list[str]:
        return [str(run.capture.relative_to(self.plan.results)) for run in batch.runs]

    def build_resources(self) -> Resources:
        slurm = self.plan.slurm
        return self._on_cluster(
            slurm_partition=slurm.partition,
            runtime=slurm.minutes_per_build,
            cpus_per_task=slurm.cpus_per_build,
            mem_mb=slurm.memory_mb_per_build or slurm.memory_mb,
        )

    def batch_resources(self, batch: Batch) -> Resources:
        """On a cluster recordings ask for GPUs too, so that they try out the site's settings."""
        slurm, layout = self.plan.slurm, batch.layout
        is_local = layout.tasks == 1 and any(run.needs_gpu for run in batch.runs)
        return {"gpu": layout.gpus * is_local} | self._on_cluster(
            **_gpu_request(slurm.gpu_models.get(batch.gpu, batch.gpu), layout),
            nodes=layout.nodes,
            slurm_partition=slurm.gpu_partition or slurm.partition,
            runtime=slurm.minutes_per_run * len(batch.runs),
            cpus_per_task=batch.cpus_per_task if batch.cpus_per_task != 1 else None,
            mem_mb=slurm.memory_mb_per_run or slurm.memory_mb,
        )

    def _on_cluster(self, **resources: str | int | None) -> Resources:
        resources |= {"slurm_account": self.plan.slurm.account}
        return {name: value for name, value in resources.items() if value and self.plan.cluster}


def _gpu_request(model: str, layout: Layout) -> Resources:
    count = layout.gpus
    if layout.tasks > 1:
        # With `mpi`, the plugin leaves srun to the job. Its own `gpu` counts over all nodes.
        gpus = f"--gpus-per-node={f'{model}:' if model else ''}{count}"
        extra = f"{gpus} --ntasks-per-node={layout.tasks_per_node} --no-kill"
        return {"mpi": "srun", "tasks": layout.tasks, "slurm_extra": extra}
    if "-" not in model:
        return {"gpu": count, "gpu_model": model}
    # The executor plugin refuses a hyphen in `gpu_model`. It gives `gpu` to sbatch as it stands,
    # and takes the number for the job's step from `gpus`.
    return {"gpu": f"{model}:{count}", "gpus": count}
