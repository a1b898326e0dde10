"""What can be found wrong before any GPU time is spent."""

import re
import shutil
import sys
from collections.abc import Collection, Iterable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from warpmeter.collect.run import check_metrics
from warpmeter.experiment.file import LoadedExperiment
from warpmeter.experiment.matrix import Point
from warpmeter.experiment.model import Slurm
from warpmeter.hardware.catalog.resolve import UnknownMetricError
from warpmeter.hardware.devices.device import Device
from warpmeter.hardware.devices.lookup import find_device
from warpmeter.hardware.gpus import cards, gpu_type
from warpmeter.sources.capture.regions.markers import check_marks
from warpmeter.support import shipped
from warpmeter.support.errors import InputError
from warpmeter.workflows.pipeline.jobs import RunJob
from warpmeter.workflows.pipeline.plan import Plan, Stage


def check_runs(loaded: LoadedExperiment, runs: Iterable[tuple[Point, RunJob]]) -> set[str]:
    """Checks the metric names and region markers of runs to measure. Returns their counters."""
    checked, counters = set(), set[str]()
    for point, run in runs:
        cell, chip = point.cell, gpu_type(str(point.cell.gpu)).chip
        question = (point.index, chip, cell.cupti, cell.range_mode)
        if not run.needs_gpu or question in checked:
            continue
        checked.add(question)
        try:
            counters.update(check_metrics(run.request, chip))
            if run.request.regions:
                check_marks(run.source_files, run.request.region_spans)
        except UnknownMetricError as error:
            at = [i for i, name in enumerate(point.settings.metrics) if name == error.name][:1]
            where = (*loaded.place(point.index, "metrics"), *at)
            raise loaded.document.error(where, error.cause, error.fix) from None
        except InputError as error:
            raise loaded.document.error(("programs", point.index), error.cause, error.fix) from None
    return counters


def check_derived(loaded: LoadedExperiment, names: Collection[str] | None) -> None:
    """A machine that only builds or collects may have no DuckDB, and leaves this to another."""
    if loaded.file.derived and find_spec("duckdb"):
        from warpmeter.analyses.derived.expressions import check_expressions

        for name, expression in loaded.file.derived.items():
            try:
                check_expressions({name: expression}, names)
            except InputError as error:
                raise loaded.document.error(("derived", name), error.cause, error.fix) from None


def find_targets(loaded: LoadedExperiment) -> dict[str, Device]:
    """The devices to project onto, by name, or by the full path of a device file."""
    targets = {}
    for index, name in enumerate(loaded.file.project):
        spec = str(loaded.folder / name) if (loaded.folder / name).is_file() else name
        try:
            targets[spec] = find_device(spec)
        except InputError as error:
            raise loaded.document.error(("project", index), error.cause, error.fix) from None
    return targets


def with_known_types(loaded: LoadedExperiment) -> Slurm:
    """The cluster's settings, with `rtx-4090` in `gpu_models` spelled as the cells spell it."""
    slurm, models = loaded.file.slurm, {}
    for name, model in slurm.gpu_models.items():
        # A type that does not exist is in no cell either.
        with suppress(InputError):
            models[gpu_type(name).name] = model
    return slurm.model_copy(update={"gpu_models": models})


def check_cluster_paths(results: Path) -> None:
    """Snakemake quotes these too little in a job's command, and the job then leaves no log."""
    unsafe = {sys.executable: r"[^\w@%+=:,./-]"}
    unsafe |= dict.fromkeys(map(str, (results, Path.cwd(), shipped.ROOT)), r"""[$"'`\\\n]""")
    for path, pattern in unsafe.items():
        if found := re.search(pattern, path):
            cause = f"Snakemake cannot submit Slurm jobs with {found[0]!r} in the path {path}"
            raise InputError(cause, "Use a folder with a plainer name.")


def fit_to_machine(plan: Plan, until: Stage) -> Plan:
    """Refuses collections that this machine cannot do.

    Stopping at `collect` leaves those of other GPU types to their own machines instead.
    """
    if plan.cluster or until == "build":
        return plan
    wanted = {str(run.request.cell.gpu) for run in plan.collections if run.needs_gpu}
    absent = {gpu for gpu in wanted if not any(card.is_a(gpu_type(gpu)) for card in cards())}
    possible = [r for r in plan.collections if not (r.needs_gpu and r.request.cell.gpu in absent)]
    if absent and (until != "collect" or absent == wanted):
        here = ", ".join(dict.fromkeys(card.type.name for card in cards())) or "no GPU"
        raise InputError(
            f"{len(plan.collections) - len(possible)} of {len(plan.runs)} runs are still to be "
            f"collected on {' and '.join(sorted(absent))}, and this machine has {here}",
            "Build here with --until build and move the results folder, use --profile slurm, "
            "or name captures to stand in with --recorded DIR.",
        )
    for run in possible:
        fitting = sum(card.is_a(gpu_type(str(run.request.cell.gpu))) for card in cards())
        if run.needs_gpu and run.layout.tasks > 1:
            raise InputError(
                f"{run.request.cell.program} has `nodes` or `tasks_per_node`, which take Slurm",
                "Use --profile slurm, or start `warpmeter profile` on each node.",
            )
        if run.needs_gpu and (gpus := run.layout.gpus) > fitting:
            raise InputError(
                f"{run.request.cell.program} needs {gpus} GPUs of type {run.request.cell.gpu}, "
                f"and this machine shows {fitting}",
                "Lower `gpus`, check CUDA_VISIBLE_DEVICES, or use --profile slurm.",
            )
        is_command = run.is_project or not run.build
        for word in (*run.request.check[:1], *(run.words[:1] if is_command else ())):
            path = run.env.get("PATH")
            if run.needs_gpu and "/" not in word and not shutil.which(word, path=path):
                fix = f"Install it, or write ./{word} for a file beside the experiment."
                raise InputError(f"{run.request.cell.program}: no command {word!r} on PATH", fix)
    return plan.model_copy(update={"collections": tuple(possible)})
