"""A plan: an experiment's runs, and the work that is still missing from a results folder.

Whether work is needed is decided here, by the existence of files alone. Snakemake is shown only
what is missing, since its own triggers (times, metadata) do not survive a move between machines.
"""

from pathlib import Path
from typing import Literal

from warpmeter.experiment.matrix import Defaults
from warpmeter.experiment.model import Slurm
from warpmeter.support.model import Model
from warpmeter.support.redaction import Secrets
from warpmeter.toolchains.build import Build
from warpmeter.toolchains.project import OUTPUT, Project
from warpmeter.workflows.pipeline.environment import read_job
from warpmeter.workflows.pipeline.jobs import PROGRAM, FetchJob, RunJob

Stage = Literal["build", "collect", "tables", "publish"]


class BuildJob(Model):
    build: Build | Project
    folder: Path

    @property
    def product(self) -> Path:
        return self.folder / (OUTPUT if isinstance(self.build, Project) else PROGRAM)

    def secrets(self) -> Secrets:
        build = self.build
        return Secrets(build.flags, *(build.commands if isinstance(build, Project) else ()))

    @property
    def fetches(self) -> list[FetchJob]:
        build = self.build
        whole = isinstance(build, Project) or build.libraries
        nvcc = FetchJob(tool="toolkit" if whole else "nvcc", version=build.nvcc)
        return [nvcc, *map(FetchJob.of, build.libraries)]


class Plan(Model):
    name: str
    results: Path
    folder: Path
    """This command's job files and logs. It is removed once the work is done."""
    cluster: bool
    defaults: Defaults | None
    """What to remember for machines that have no GPU. None under recordings."""
    runs: tuple[RunJob, ...]
    derived: dict[str, str]
    project: tuple[str, ...]
    analyses_hash: str
    """Of the derived metrics and the devices. A change to them publishes again."""
    slurm: Slurm

    builds: tuple[BuildJob, ...]
    collections: tuple[RunJob, ...]
    """In the order in which they take turns."""
    together: bool = False
    """They are to be held against each other, and so share a job and its card."""
    needs_tables: bool
    needs_publishing: bool

    @property
    def path(self) -> Path:
        return self.folder / "plan.json"

    @property
    def keys(self) -> list[str]:
        return [run.key for run in self.runs]

    def fetches(self, until: Stage = "publish") -> set[FetchJob]:
        runs = () if until == "build" else self.collections
        jobs: list[BuildJob | RunJob] = [*self.builds, *runs]
        return {fetch for job in jobs for fetch in job.fetches}

    def has_work(self, until: Stage) -> bool:
        stages = {
            "build": self.builds,
            "collect": self.collections,
            "tables": self.needs_tables,
            "publish": self.needs_publishing,
        }
        return bool(stages[until])


def load_plan(path: Path) -> Plan:
    return Plan.model_validate_json(read_job(path))
