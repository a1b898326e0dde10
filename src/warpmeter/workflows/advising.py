"""Collects what advice needs: every launch's time, and the counters of the kernels that matter."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from warpmeter.experiment.options import Options
from warpmeter.workflows import oneshot
from warpmeter.workflows.counting import is_sampled, with_counters

if TYPE_CHECKING:
    from warpmeter.analyses.views import Views
    from warpmeter.store.results import Experiment

# Each costs a third of a second or more under kernel replay.
DEFAULT_TOP = 10


def collect_for_advice(
    program: Sequence[str], options: Options, root: Path, *, lines: bool | None = None
) -> "tuple[Experiment, Views]":
    """`lines` costs two more executions. By default a source gets them, and a command does not."""
    options = with_counters(options, "advice")
    if lines is None:
        lines = bool(program) and Path(program[0]).suffix == ".cu" and not is_sampled(options)
    if options.metrics or lines:
        # The set takes ten passes, which would otherwise be ten executions.
        replay = options.replay or "kernel"
        options = replace(options, top=options.top or DEFAULT_TOP, regions=lines, replay=replay)
    return oneshot.profile_views(program, options, root)
