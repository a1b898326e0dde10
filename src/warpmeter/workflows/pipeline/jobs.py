"""What one job is told. These files live only as long as the command that wrote them."""

import os
from pathlib import Path
from typing import Literal

from warpmeter.collect.request import Request, Source
from warpmeter.support.findings import Finding
from warpmeter.support.model import Model
from warpmeter.support.redaction import Secrets
from warpmeter.toolchains.libraries import Library

# In a build's folder. The outcome is written last, and marks the build as done.
PROGRAM = "program"
OUTCOME = "build.json"
# Beside the job files, once a step has met bad input. Snakemake passes on no job's exit status.
BAD_INPUT = "bad-input"
# There too, once the command was told to stop. Snakemake can miss a signal, and start more jobs.
CANCELLED = "cancelled"


class FetchJob(Model):
    tool: Literal["nvcc", "toolkit", "library", "cupti", "nvdisasm"]
    version: str = ""
    library: Library | None = None

    @classmethod
    def of(cls, library: Library) -> "FetchJob":
        return cls(tool="library", library=library)

    @property
    def name(self) -> str:
        if library := self.library:
            return f"fetch-{library.name}{library.version}-{library.cuda}"
        return f"fetch-{self.tool}{self.version}"


class BuildOutcome(Model):
    error: str | None = None
    """The compiler's message, if there is no program."""
    findings: tuple[Finding, ...] = ()


class Layout(Model):
    """What a run gets of a machine, or of each of several."""

    gpus: int = 1
    nodes: int = 1
    tasks_per_node: int = 1

    @property
    def tasks(self) -> int:
        return self.nodes * self.tasks_per_node


class RunJob(Model):
    key: str
    request: Request
    capture: Path
    cwd: Path
    build: Path | None = None
    """The folder of the program that `words` are given to. Without one, they are a command."""
    is_project: bool = False
    """The build ran the project's own commands, and `words` are a command too."""
    libraries: tuple[Library, ...] = ()
    layout: Layout = Layout()
    words: tuple[str, ...] = ()
    env: dict[str, str] = {}
    source: Source = Source()
    source_files: tuple[Path, ...] = ()
    """Where the markers of regions are."""
    recording: Path | None = None
    """The capture that stands in for the GPU."""
    skipped: Finding | None = None

    @property
    def needs_gpu(self) -> bool:
        return self.recording is None and self.skipped is None

    def secrets(self) -> Secrets:
        commands = self.words, self.request.check, self.source.flags
        return Secrets(*commands, environment={**os.environ, **self.env})

    @property
    def fetches(self) -> list[FetchJob]:
        """nvdisasm is for the tables of regions, and better found missing before the GPU's turn."""
        cupti = FetchJob(tool="cupti", version=self.request.cell.cupti)
        to_run = [cupti, *map(FetchJob.of, self.libraries)]
        return to_run * self.needs_gpu + [FetchJob(tool="nvdisasm")] * self.request.regions


class Batch(Model):
    """Runs on one GPU type, which one job collects in turn."""

    name: str
    gpu: str
    layout: Layout = Layout()
    cpus_per_task: int | None = None
    """Set on a cluster."""
    runs: tuple[RunJob, ...]


def read_outcome(build: Path) -> BuildOutcome | None:
    """None for a build that has not finished, or whose record is damaged."""
    try:
        return BuildOutcome.model_validate_json((build / OUTCOME).read_bytes())
    except (FileNotFoundError, ValueError):
        return None
