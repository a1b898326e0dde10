"""What `warpmeter run` says before it starts, and all that it says under --dry-run."""

import shlex

import pyarrow as pa

from warpmeter.experiment.model import Matrix
from warpmeter.outputs.formats import Format
from warpmeter.outputs.terminal.output import print_table, say
from warpmeter.support.labels import params_label
from warpmeter.support.model import VARIANT_AXES
from warpmeter.support.quantities import count_text
from warpmeter.support.redaction import Secrets
from warpmeter.toolchains.build import added_flags
from warpmeter.toolchains.libraries import link_flags
from warpmeter.toolchains.project import Project
from warpmeter.workflows.pipeline.jobs import PROGRAM, RunJob
from warpmeter.workflows.pipeline.plan import BuildJob, Plan, Stage


def announce(plan: Plan, until: Stage) -> None:
    cells = len({run.request.cell.cell_id for run in plan.runs})
    skipped = sum(run.skipped is not None for run in plan.runs)
    head = f"{plan.name}: {count_text(cells, 'cell')}, {count_text(len(plan.runs), 'run')}"
    head += f" ({skipped} skipped)" if skipped else ""
    work = f"{len(plan.builds)} to build, {len(plan.collections)} to collect"
    say(f"{head}; {work if plan.has_work(until) else 'nothing to do'}.")
    if any(run.recording for run in plan.collections):
        say("Recorded captures stand in for the GPU. Nothing is measured on this machine.")


def print_preview(plan: Plan, format: Format) -> None:
    announce(plan, "publish")
    pending = {run.key for run in plan.collections}
    rows = [
        {
            "program": secrets.hide(run.request.cell.program),
            "params": params_label(secrets.hide_params(run.request.cell.params)),
            **{axis: getattr(run.request.cell, axis) for axis in Matrix.model_fields},
            "repeat": run.request.repeat,
            "action": _action(run, run.key in pending),
            "command": _run_command(plan, run, secrets),
        }
        for run in plan.runs
        for secrets in [run.secrets()]
    ]
    unused = [axis for axis in VARIANT_AXES if all(row[axis] is None for row in rows)]
    print_table(pa.Table.from_pylist(rows).drop_columns(unused), format)
    for job in plan.builds:
        say(_build_command(plan, job))


def _action(run: RunJob, pending: bool) -> str:
    if run.skipped:
        return f"skip: {run.skipped.evidence}"
    if not pending:
        return "done"
    return "use recording" if run.recording else "collect"


def _run_command(plan: Plan, run: RunJob, secrets: Secrets) -> str:
    built = (
        [str(run.build.relative_to(plan.results) / PROGRAM)]
        if run.build and not run.is_project
        else []
    )
    return shlex.join([*built, *secrets.hide_command(run.words)])


def _build_command(plan: Plan, job: BuildJob) -> str:
    build, hide = job.build, job.secrets().hide_command
    versions = ", ".join([build.nvcc, *map(str, build.libraries)])
    if isinstance(build, Project):
        return f"{' && '.join(map(shlex.join, map(hide, build.commands)))}  # nvcc {versions}"
    program = str(job.folder.relative_to(plan.results) / PROGRAM)
    sources = [str(path.resolve()) for path in (build.source, *build.others)]
    flags = [*hide(build.flags), *link_flags(build.libraries)]
    words = [*added_flags(build.flags, build.arch), *sources, *flags]
    return f"nvcc {shlex.join([*words, '-o', program])}  # {versions}"
