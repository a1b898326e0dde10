"""Gaps in which the device must have run something that no trace shows.

CUPTI does not record a kernel that was launched from the device, and it ends the parent's record
without waiting for it. What shows is that the parent holds its stream for longer than it ran.
"""

import numpy as np

from warpmeter.analyses.stretch.spans import Spans
from warpmeter.analyses.stretch.work import Kind, Work, distinct
from warpmeter.analyses.timeline.causes import Cause
from warpmeter.analyses.timeline.host import Explained, Host
from warpmeter.store.stored import StoredRun
from warpmeter.support.columns import MISSING, Flags, Integers, equals, integers, reals

# Queued work starts, and a synchronization returns, within a few microseconds. A kernel holds its
# stream if this long passes after nearly all of its launches, or a lot longer after its only ones.
HELD_NS, HELD_SHARE, FEWEST_HELD = 100_000, 0.9, 3
LONG_HELD_NS = 1_000_000
# A warp issues one instruction a cycle at most. Counts from another pass may differ, but not so.
INSTRUCTIONS, BEYOND_ITS_WARPS = "smsp__inst_executed.sum", 10
FASTEST_CYCLES_PER_NS, WARP = 3, 32


def unseen_holes(
    run: StoredRun, work: Work, holes: Spans, explained: Explained, host: Host | None
) -> tuple[Integers, Integers]:
    """Those holes, and the work before each. `work` is one device's, in the order of its starts.

    `host` is None if its synchronizations may have waited for another device.
    """
    hole = np.flatnonzero(holes[1] - holes[0] >= HELD_NS)
    start, end = holes[0][hole], holes[1][hole]
    before = np.searchsorted(work.start, start, side="right") - 1
    after = np.minimum(before + 1, len(work.start) - 1)
    is_parent = (work.end[before] == start) & (work.kind[before] == Kind.COMPUTE)
    follows = work.is_kernel[after] & (work.stream[after] == work.stream[before])
    held = explained.is_ahead[hole] & follows
    # Among several streams, one may wait for another device, or for work that a trace left out.
    has_one_stream = len(distinct(work.stream[work.is_kernel])) == 1
    held &= has_one_stream or run.row["origin"] != "imported"
    is_long = held & (end - start >= LONG_HELD_NS) & has_one_stream
    if host:
        waited = host.waiting_until(start)
        held |= (waited <= end) & (waited - start >= np.maximum(HELD_NS, (end - start) / 2))
    held &= is_parent
    what, size = work.what[before], len(work.names.rows)
    times, launches = (np.bincount(own, minlength=size)[what] for own in (what[held], work.what))
    found = held & (times >= np.floor(HELD_SHARE * launches)) & (is_long | (times >= FEWEST_HELD))
    unexplained = is_parent & (explained.cause[hole] == Cause.UNKNOWN)
    if unexplained.any():
        found |= unexplained & _did_too_much(run, work, before)
    return hole[found], before[found]


def _did_too_much(run: StoredRun, work: Work, rows: Integers) -> Flags:
    """A parent's counts include its children's."""
    counted = np.zeros(run.count("launches") + 1)
    for batch in run.batches("metrics", ("launch", "metric", "value", "method")):
        launch = integers(batch, "launch")
        own = equals(batch, "metric", INSTRUCTIONS) & ~equals(batch, "method", "sampled")
        own &= (launch != MISSING) & (launch < len(counted) - 1)
        counted[launch[own]] = reals(batch, "value")[own]
    sides = (work.names[what][2:] for what in work.what[rows].tolist())
    warps = [np.prod(g) * -(-np.prod(b) // WARP) if g and b else np.inf for g, b in sides]
    most = np.array(warps) * (work.end - work.start + 1)[rows] * FASTEST_CYCLES_PER_NS
    return np.asarray(counted[work.row[rows]] > BEYOND_ITS_WARPS * most)
