"""What every command that runs a program does around that."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from pathlib import Path

    from warpmeter.analyses.views import Views
    from warpmeter.store.results import Experiment


@contextmanager
def collecting() -> Iterator[None]:
    """Ctrl-C stores what there is, and a program that outlives its window is waited for."""
    # A run makes millions of small objects and no cycles. Searching them for garbage would take
    # longer than making them.
    gc.disable()
    from warpmeter.collect.interruptions import storing_first
    from warpmeter.collect.launch.left_running import in_foreground
    from warpmeter.workflows.parts import StoredByAnotherError

    try:
        with in_foreground(), storing_first():
            yield
    except StoredByAnotherError as stored:
        raise typer.Exit(stored.status != "ok") from None


def say_stored(experiment: "Experiment", views: "Views", results: "Path") -> bool:
    """Says how the newest run ended and where it is. Returns whether it is ok."""
    from warpmeter.outputs.terminal.output import say

    status = views.rows("runs")[-1]["status"]
    say(f"{status}: stored as experiment {experiment.number} in {results}")
    return bool(status == "ok")
