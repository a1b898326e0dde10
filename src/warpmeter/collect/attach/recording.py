"""The timing pass of a program that warpmeter did not start."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from warpmeter.collect.announcements import announce_interruption
from warpmeter.collect.attach.targets import RefusedError
from warpmeter.collect.attach.waking import wake
from warpmeter.collect.executions import Passes
from warpmeter.collect.interruptions import defer_signals, interruption
from warpmeter.collect.manifest import Ending, Pass
from warpmeter.collect.passes.part import PassPlan
from warpmeter.collect.window import LOOK_S, Window
from warpmeter.collect.window.progress import is_alive

# Until a process begins its log. The first time, --python compiles before that.
LONGEST_START_S = 300


@contextmanager
def recording(passes: Passes, plan: PassPlan) -> Iterator[Window]:
    """The window is open inside, unless it has a schedule of its own."""
    pids, selection = passes.setup.invocation.pids, passes.setup.request.selection
    with ExitStack() as held:
        window = held.enter_context(passes.window(pids))
        # A process cannot outlive itself, and a long call of its own could let a lease lapse.
        if pids != (os.getpid(),):
            held.enter_context(window.orders.leased())
        held.callback(window.close)
        plan_file = passes.write_plan(
            replace(plan, settings=[*plan.settings, ("attached", "1")]), window
        )
        wake(pids, passes.setup.collector, plan_file)
        _await_start(window, pids, opened=not (selection.delay or selection.capture_range))
        started = time.time_ns()
        yield window
        wall_ns = time.time_ns() - started
    # Only a parent learns how a process ended.
    ending: Ending = "interrupted" if interruption() else "running"
    passes.done.append(
        Pass(kind="timing", exit_code=0, ending=ending, wall_ns=wall_ns, attached_at=started)
    )


def follow(passes: Passes, plan: PassPlan) -> None:
    """Until the window is over, or the program is."""
    limit_s = passes.setup.request.timeout_s or float("inf")
    with recording(passes, plan) as window:
        defer_signals()
        deadline = time.monotonic() + limit_s
        while not window.is_over() and any(process.is_going for process in window.processes()):
            if interruption():
                announce_interruption()
            if interruption() or time.monotonic() > deadline:
                break
            time.sleep(LOOK_S)


def _await_start(window: Window, pids: tuple[int, ...], opened: bool) -> None:
    deadline = time.monotonic() + LONGEST_START_S
    while True:
        ready = {x.pid for x in window.processes() if x.opened_at or x.is_over or not opened}
        if not (late := [pid for pid in pids if pid not in ready and is_alive(pid)]):
            return
        if time.monotonic() > deadline:
            raise RefusedError(late[0], "its collector has not begun to record")
        time.sleep(LOOK_S / 5)
