"""One process's steady steps, and how long one takes with tracing off."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from warpmeter.analyses.stretch.spans import holds
from warpmeter.analyses.stretch.work import Work
from warpmeter.analyses.timeline.device import Device
from warpmeter.store.stored import StoredRun
from warpmeter.support.columns import MISSING, Flags, Integers, Reals, integers, reals

# Untraced steps stand for the traced ones if their launch calls agree this well.
SAME_CALLS = 0.1
FEWEST_OF_A_KIND = 5


@dataclass(frozen=True)
class Steps:
    process: int
    number: Integers
    start: Integers
    end: Integers
    launches: Integers
    kind: Integers
    left_out: int
    untraced_ns: float | None
    untraced_steps: int | None
    untraced_kinds: Mapping[int, Reals]
    """The times of steps that replay a graph, where the steps are of several kinds."""
    of_launch: Integers
    """For each row of `launches`, and then for MISSING: its step, steady or not, in its process."""

    @cached_property
    def durations(self) -> Integers:
        return self.end - self.start

    def place(self, work: Work) -> Integers:
        """For each piece of work: its launch's position among these steps, or MISSING."""
        step = np.where(work.process == self.process, self.of_launch[work.row], MISSING)
        position = np.full(max(step.max(initial=0), self.number[-1]) + 2, MISSING)
        position[self.number] = np.arange(len(self.number))
        return position[step]

    def run_on(self, device: Device) -> bool:
        work, edges = device.work, np.append(self.start, self.end - 1)
        own = work.start[work.is_kernel & (work.process == self.process)]
        has_kernels = np.searchsorted(own, self.end) > np.searchsorted(own, self.start)
        return bool(has_kernels.any() and holds(device.spans, edges[np.tile(has_kernels, 2)]).all())


def read_steps(run: StoredRun, every: Work) -> Iterator[Steps]:
    steps, untraced = run.read("steps"), run.read("untraced_steps")
    if not len(steps):
        return
    of_launch = np.append(integers(run.read("launch_steps", ["step"]), "step"), MISSING)
    whose, steady = integers(steps, "process"), reals(steps, "steady") == 1
    for process, work in every.by(every.process):
        if not len(own := steps.filter((whose == process) & steady)):
            continue
        names = "step", "start_ns", "duration_ns", "launches", "kind"
        number, start, duration, launches, kind = (integers(own, name) for name in names)
        timed, untraced_ns = untraced.filter(integers(untraced, "process") == process), None
        by_kind = {}
        if len(timed) > timed["like_ns"].null_count:
            by_kind = dict(_by_kind(timed, work, of_launch[work.row], number, kind))
        elif len(timed):
            inside = np.isin(of_launch[work.row], number)
            times = _multiple(_calls(work, inside) / len(own), reals(timed, "launch_calls").mean())
            # A mix of kinds is no multiple of one of them.
            if times == 1 or (times and (kind == 0).mean() > 1 - SAME_CALLS):
                untraced_ns = times * float(reals(timed, "duration_ns").mean())
        yield Steps(
            *(process, number, start, start + duration, launches, kind),
            left_out=int((whose == process).sum()) - len(own),
            untraced_ns=untraced_ns,
            untraced_steps=len(timed) if untraced_ns else None,
            untraced_kinds=by_kind,
            of_launch=of_launch,
        )


def _by_kind(
    timed: pa.Table, work: Work, step: Integers, number: Integers, kind: Integers
) -> Iterator[tuple[int, Reals]]:
    """Those in which nothing else came between two replays, such as a prefill."""
    like, calls = integers(timed, "like_ns"), reals(timed, "launch_calls")
    replays = np.flatnonzero(work.in_graph & (step != MISSING))
    moments = np.unique(like)
    at = np.searchsorted(work.queued[replays], moments)
    for moment, row in zip(moments, replays[at[at < len(replays)]], strict=False):
        if len(own := kind[number == step[row]]):
            alike = number[kind == own[0]]
            usual = _calls(work, np.isin(step, alike)) / len(alike)
            is_same = (like == moment) & (abs(calls / usual - 1) <= SAME_CALLS)
            if is_same.sum() >= FEWEST_OF_A_KIND:
                yield int(own[0]), reals(timed, "duration_ns")[is_same]


def _calls(work: Work, rows: Flags) -> int:
    """A graph's kernels share one."""
    return int(np.count_nonzero(np.diff(work.queued[rows]))) + 1


def _multiple(calls: float, untraced_calls: float) -> float | None:
    """How many untraced repetitions make a step. The program's marks can count differently."""
    if not untraced_calls > 0:
        return None
    ratio = calls / untraced_calls
    whole = round(ratio) if ratio >= 1 else 1 / round(1 / ratio)
    return whole if abs(ratio / whole - 1) <= SAME_CALLS else None
