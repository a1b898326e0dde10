"""The host's own time for its launches. Faster kernels cannot bring a step below that."""

import numpy as np
import pyarrow as pa

from warpmeter.analyses.stretch.spans import Spans, merged
from warpmeter.store.stored import StoredRun
from warpmeter.support.columns import MISSING, Integers, Reals, codes, integers, reals
from warpmeter.support.cuda_calls import call_kind

CALLED = ("process", "thread", "start_ns", "call_start_ns", "call_duration_ns")
_BLOCKING = ("synchronization", "copy", "allocation")
# Behind a queue this long, what a launch call takes beyond the second is a wait for room in it.
_FULL_QUEUE_NS, _CALL_NS = 1_000_000, 10_000


def blocking_calls(run: StoredRun, launches: pa.Table) -> Spans:
    """The calls in which the threads of one process's launches can have waited for the device."""
    calls = run.read("calls", ("process", "thread", "name", "start_ns", "duration_ns"))
    name, names = codes(calls, "name")
    own = np.array([call_kind(each or "") in _BLOCKING for each in names], bool)[name]
    for column in ("process", "thread"):
        own &= np.isin(integers(calls, column), integers(launches, column))
    began = integers(calls, "start_ns")[own]
    return began, began + integers(calls, "duration_ns")[own].clip(min=0)


def on_host(moments: Integers, launches: pa.Table, blocking: Spans) -> Integers:
    """By a clock that stops while the host waits. `launches` has the columns of CALLED."""
    called = integers(launches, "call_start_ns")
    returned = called + integers(launches, "call_duration_ns")
    full = integers(launches, "start_ns") - returned > _FULL_QUEUE_NS
    full &= returned > called + _CALL_NS
    opens, closes = merged(
        np.append(blocking[0], called[full] + _CALL_NS), np.append(blocking[1], returned[full])
    )
    waited = np.append(0, np.cumsum(closes - opens))
    return np.asarray(moments - waited[np.searchsorted(closes, moments, "right")])


def host_times(run: StoredRun, process: int | None) -> Reals:
    """For each launch, since the one before. It is 0 outside the stretch and the process.

    All are 0 where calls were not recorded, or where several processes launch and none is named.
    """
    launches, steps = run.read("launches", CALLED), run.read("launch_steps", ("in_stretch", "step"))
    owner, called = integers(launches, "process"), integers(launches, "call_start_ns")
    inside, ns = reals(steps, "in_stretch") > 0, np.zeros(len(launches))
    own = (called != MISSING) & (True if process is None else owner == process)
    if not (own & inside).any() or np.ptp(owner[own]):
        return ns
    rows = np.flatnonzero(own)[np.argsort(called[own], kind="stable")]
    launches, inside = launches.take(rows), inside[rows]
    follows = inside[1:] & inside[:-1]
    between = np.diff(on_host(called[rows], launches, blocking_calls(run, launches)))
    ns[rows[1:]] = between = between.clip(min=0) * follows
    # What came before the first step is not on record. It is taken to be like the others'.
    if (starts := follows & (np.diff(integers(steps, "step")[rows]) != 0)).any():
        ns[rows[inside & ~np.append(False, follows)]] = between[starts].mean()
    return ns
