"""Records a block of the calling program."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from warpmeter.analyses.views import Views
from warpmeter.collect.attach.recording import recording
from warpmeter.collect.machine.provenance import command_source
from warpmeter.collect.request import Invocation
from warpmeter.collect.run import timing_pass
from warpmeter.experiment.options import Options
from warpmeter.store.results import Experiment
from warpmeter.support.errors import InputError
from warpmeter.workflows.oneshot import Storing, request_for

# The block is the window, and there is no program to build or to start.
NOT_FOR_A_BLOCK = ("steps", "delay", "duration", "capture_range", "pid", "env", "timeout_s")


@contextmanager
def record(
    options: Options, root: Path, on_stored: Callable[[Experiment, Views], None]
) -> Iterator[None]:
    """The run is stored on leaving, also if the block raises."""
    if given := [name for name in NOT_FOR_A_BLOCK if getattr(options, name)]:
        raise InputError(f"record() takes no {given[0]}: its block is the window", "Leave it out.")
    if "WARPMETER_PLAN" in os.environ:
        cause = "record() was called in a program that warpmeter is profiling already"
        raise InputError(cause, "Run the program by itself.")
    source = command_source(Path())
    invocation = Invocation(
        tuple(sys.orig_argv or ["python"]), source=source, all_cards=True, pids=(os.getpid(),)
    )
    request = request_for(options, invocation.argv)
    storing, raised = Storing(root, options.name or request.cell.program), None
    with timing_pass(request, invocation, storing.capture) as timing, recording(*timing):
        try:
            yield
        except BaseException as error:
            raised = error
    on_stored(*storing.finish())
    if raised:
        raise raised
