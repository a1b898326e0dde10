"""What a collection tells its user while it runs."""

import sys
from collections.abc import Sequence

from warpmeter.collect.passes.counters import executions, group_counters
from warpmeter.collect.passes.part import PassPlan
from warpmeter.collect.request import Request
from warpmeter.support.quantities import count_text

MOST_NAMED = 12


def announce_wait() -> None:
    _say("waiting for the GPU: another warpmeter is measuring on it")


def announce_run(request: Request, units: dict[str, str], chip: str) -> None:
    replay = request.cell.replay
    groups = group_counters(list(units), replay, chip, request.cell.cupti)
    counts = {
        "to warm up": request.warmup,
        "for timing": 1,
        "for counters": executions(groups, replay),
        "for regions": 2 * request.regions,
    }
    total = sum(counts.values())
    parts = ", ".join(f"{count} {purpose}" for purpose, count in counts.items() if count)
    _say(f"running the program {total} times: {parts}" if total > 1 else "running the program once")
    for group in groups:
        if group.passes > 1:
            few = len(group.metrics) <= MOST_NAMED
            names = ", ".join(group.metrics) if few else f"{len(group.metrics)} counters"
            _say(f"  {group.passes} passes, by {replay} replay, for: {names}")


def announce_window(request: Request, pids: Sequence[int]) -> None:
    selection = request.selection
    whose = f" of process{'es' * (len(pids) > 1)} {', '.join(map(str, pids))}" * bool(pids)
    if selection.steps:
        _say(f"waiting for {count_text(selection.steps, 'steady step')}{whose}")
    elif pids:
        _say("recording" + (f" {selection.duration:g} s" if selection.duration else "") + whose)


def announce_pass(plan: PassPlan, number: int, of: int) -> None:
    how = f", {plan.replay} replay" if plan.replay else ""
    _say(f"pass {number} of {of}: {plan.kind}{how}")


def announce_going_on() -> None:
    _say("the window has closed: storing its results while the program goes on")


def announce_interruption() -> None:
    _say("interrupted: storing what was collected. Interrupt again to give that up")


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
