"""A step's time if its kernels took longer or shorter, and the host did its own work as before.

A kernel starts once the host has launched it and the device is free. The host goes on at its own
pace, but for a call that waits until the device has done everything.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from warpmeter.analyses.timeline.pace import blocking_calls, on_host
from warpmeter.store.stored import StoredRun
from warpmeter.support.columns import MISSING, Reals, integers, reals

_TIMES = ("start_ns", "duration_ns", "call_start_ns", "call_duration_ns")
# A kernel that starts this soon after its call returned did not wait for the device.
_LATENCY_NS = 10_000


class Replay:
    """Of a row of `step_verdicts`. It is false if the launches' calls were not recorded."""

    def __init__(self, run: StoredRun, step: Mapping[str, Any]) -> None:
        launches = run.read("launches", ("process", "device", "thread", *_TIMES))
        steps = run.read("launch_steps", ("in_stretch", "step"))
        process, device = (MISSING if step[k] is None else step[k] for k in ("process", "device"))
        own = (integers(launches, "process") == process) & (integers(launches, "device") == device)
        own &= (reals(steps, "in_stretch") > 0) & np.isfinite(
            sum(reals(launches, n) for n in _TIMES)
        )
        self._rows = np.flatnonzero(own)[
            np.argsort(integers(launches, "start_ns")[own], kind="stable")
        ]
        if not self:
            return
        start, duration, called, calling = (integers(launches, n)[self._rows] for n in _TIMES)
        self._step = integers(steps, "step")[self._rows]
        done = np.maximum.accumulate(start + duration)
        free = np.append(start[0], done[:-1])
        # What a kernel adds to the device's busy time, and what lay before it in the queue.
        self._busy = done - np.maximum(free, start)
        is_queued = start - (called + calling) > _LATENCY_NS
        gap = (start - free).clip(min=0)
        follows = np.append(False, np.diff(np.cumsum(~own)[self._rows]) == 0)
        usual = np.median(gap[is_queued]) if is_queued.any() else 0
        self._gap = np.where(is_queued & follows & (called < free), gap, np.minimum(gap, usual))

        launches = launches.take(self._rows)
        began, ended = blocking_calls(run, launches)
        within = (began >= called.min()) & (ended <= called.max())
        began, ended = began[within], ended[within]
        # A wait emptied the queue if all that had been launched before it was done by its end.
        order = np.argsort(called, kind="stable")
        launched = np.maximum.accumulate((start + duration)[order])
        drains = np.sort(
            began[launched[np.searchsorted(called[order], began, "right") - 1] <= ended]
        )
        host, waits = (on_host(x, launches, (began, ended)) for x in (called, drains))
        self._host, self._drains = host - host.min(), np.append(0, waits - host.min())
        self._segment = np.maximum.accumulate(np.searchsorted(drains, called))
        # What tracing added to the step, it added to the host's part.
        tracing_ns = (step["profiling_ns"] or 0) * step["steps"]
        self._pace = max(1 - tracing_ns / max(self._host.max(), 1), 0)

    def __bool__(self) -> bool:
        return bool(len(self._rows))

    def change_ns(self, factors: Reals) -> float:
        """How much longer a step takes if each row of `launches` takes that many times as long."""
        return self._step_ns(factors[self._rows]) - self._step_ns(1)

    def _step_ns(self, factors: Reals | float) -> float:
        """From the first step's end to the last one's, so that the host's lead is counted once."""
        work = self._gap + self._busy * factors
        first, steps = self._step == self._step[0], len(np.unique(self._step))
        if steps == 1:
            return self._until(work)
        return (self._until(work) - self._until(work[: first.sum()])) / (steps - 1)

    def _until(self, work: Reals) -> float:
        segment, drains = self._segment[: len(work)], self._pace * self._drains
        done = np.cumsum(work)
        ahead = done[np.searchsorted(segment, segment, "right") - 1] - done + work
        # Between two waits, the slower of the host and the device sets the time.
        lengths = np.append(np.diff(drains)[: segment[-1]], 0.0)
        ready = (self._pace * self._host[: len(work)] - drains[segment]).clip(min=0)
        np.maximum.at(lengths, segment, ready + ahead)
        return float(lengths.sum())
