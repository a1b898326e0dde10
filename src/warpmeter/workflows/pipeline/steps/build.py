"""Builds one program. One that does not build is a result, not a failed job."""

from pathlib import Path

from filelock import FileLock

from warpmeter.support.atomic import atomic_file
from warpmeter.support.errors import WarpmeterError
from warpmeter.support.findings import Finding
from warpmeter.toolchains.build import run_build
from warpmeter.toolchains.failures import BuildError
from warpmeter.toolchains.project import Project, run_project
from warpmeter.workflows.pipeline.environment import read_job
from warpmeter.workflows.pipeline.jobs import OUTCOME, PROGRAM, BuildOutcome, read_outcome
from warpmeter.workflows.pipeline.keys import FileHashes
from warpmeter.workflows.pipeline.plan import BuildJob


def run(path: Path) -> None:
    job = BuildJob.model_validate_json(read_job(path))
    job.folder.mkdir(parents=True, exist_ok=True)
    # A project is built in place, so another command that wants it too has to wait.
    with FileLock(job.folder / ".lock"):
        if not read_outcome(job.folder):
            outcome = _build(job)
            with atomic_file(job.folder / OUTCOME) as scratch:
                scratch.write_text(outcome.model_dump_json(), encoding="utf-8")


def _build(job: BuildJob) -> BuildOutcome:
    try:
        if isinstance(job.build, Project):
            return BuildOutcome(findings=tuple(_build_project(job.build, job.folder)))
        run_build(job.build, job.folder / PROGRAM)
    except BuildError as error:
        return BuildOutcome(error=job.secrets().hide(error.cause))
    return BuildOutcome()


def _build_project(project: Project, folder: Path) -> list[Finding]:
    def unchanged_inputs() -> list[str]:
        hashes = FileHashes(project.directory, folder.parents[1])
        if hashes.of_patterns(project.inputs) != project.source_hash:
            raise WarpmeterError(
                "a file under 'inputs' changed while the run was under way",
                "Run the command again. If the build writes that file, leave it out of 'inputs'.",
            )
        return hashes.matches(project.inputs)

    try:
        findings = run_project(project, folder, unchanged_inputs())
    except BuildError:
        unchanged_inputs()
        raise
    unchanged_inputs()
    return findings
