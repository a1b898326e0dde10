"""The time that the stretch covers on a device."""

import numpy as np
import pyarrow as pa

from warpmeter.analyses.stretch.work import Work, distinct
from warpmeter.support.columns import Flags, Integers, integers

Spans = tuple[Integers, Integers]


def merged(start: Integers, end: Integers) -> Spans:
    """The same time, as spans in order that neither overlap nor touch."""
    start, end = np.sort(start, kind="stable"), np.sort(end, kind="stable")
    first, last = np.ones((2, len(start)), bool)
    first[1:] = last[:-1] = start[1:] > end[:-1]
    return start[first], end[last]


def holds(spans: Spans, moments: Integers) -> Flags:
    begun, ended = (np.searchsorted(times, moments, side="right") for times in spans)
    return np.asarray(begun > ended)


def window_spans(work: Work, windows: pa.Table) -> Spans:
    """From the first work in scope to the last, but for the time of kernels that are out of scope.

    The wait for a kernel is its own, unless it leads from other work into an NVTX range. With
    all work in scope, the time in which its processes were being recorded counts too.
    """
    work = work.by_start()
    start, end, asked = work.start, work.end, np.flatnonzero(work.in_scope)
    foreign = np.flatnonzero(work.is_kernel & ~work.in_scope)
    passed = np.searchsorted(foreign, asked)
    firsts = np.flatnonzero(np.diff(passed, prepend=-1))
    opens, closes = start[asked[firsts]], np.maximum.reduceat(end[asked], firsts)
    before, after = foreign[passed[firsts[1:]] - 1], asked[firsts[1:]]
    stays = work.where[before] == work.where[after]
    opens[1:] = np.where(stays, np.minimum(end[before], opens[1:]), opens[1:])
    own = np.isin(integers(windows, "process"), distinct(work.process)) & work.in_scope.all()
    opens = np.append(opens, integers(windows, "start_ns")[own].clip(min=work.seen_from))
    return merged(
        opens, np.append(closes, integers(windows, "end_ns")[own].clip(min=work.seen_from))
    )
