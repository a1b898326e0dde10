"""The progress of `warpmeter run`, read from the files that its jobs leave."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import get_args

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    SpinnerColumn,
    TextColumn,
    TimeElapsedColumn,
)

from warpmeter.outputs.terminal.output import say
from warpmeter.workflows.pipeline.jobs import OUTCOME
from warpmeter.workflows.pipeline.launch import RESUMES
from warpmeter.workflows.pipeline.plan import Plan, Stage


def _awaited(plan: Plan, until: Stage) -> dict[str, set[Path]]:
    """The files whose appearance ends each stage."""
    files = {
        "toolchains": {plan.folder / f"{job.name}.done" for job in plan.fetches(until)},
        "build": {job.folder / OUTCOME for job in plan.builds},
        "collect": {run.capture for run in plan.collections},
        "tables": {plan.folder / "tables.done"} if plan.needs_tables else set(),
        "project": {plan.folder / "project.done"} if plan.project else set(),
        "publish": {plan.folder / "publish.done"},
    }
    stages = get_args(Stage)
    later = {*stages[stages.index(until) + 1 :], *(["project"] if until != "publish" else [])}
    return {stage: paths for stage, paths in files.items() if paths and stage not in later}


def _present(paths: set[Path]) -> set[Path]:
    """One listing a folder, which a network file system answers faster than a question a file."""
    folders = {path.parent for path in paths}
    names = {f: set(os.listdir(f)) for f in folders if f.is_dir()}  # noqa: PTH208
    return {path for path in paths if path.name in names.get(path.parent, ())}


@contextmanager
def progress(plan: Plan, until: Stage) -> Iterator[Callable[[], None]]:
    """Yields a function to call now and then. A terminal gets bars, and a log a line a stage."""
    awaited = _awaited(plan, until)
    totals = {stage: len(paths) for stage, paths in awaited.items()}
    console = Console(stderr=True)
    bars = Progress(
        SpinnerColumn(),
        TextColumn("{task.description}"),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        console=console,
        auto_refresh=False,
        transient=True,
        disable=not console.is_terminal,
    )
    tasks = {stage: bars.add_task(stage, total=total) for stage, total in totals.items()}

    def update() -> None:
        for stage, paths in awaited.items():
            if paths:
                paths -= _present(paths)
                bars.update(tasks[stage], completed=totals[stage] - len(paths))
                if not (paths or console.is_terminal or plan.together):
                    say(f"  {stage}: done")
        bars.refresh()

    try:
        with bars:
            yield update
    except KeyboardInterrupt:
        say(f"Interrupted. {RESUMES}")
        raise
