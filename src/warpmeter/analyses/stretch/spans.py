"""The time that the stretch covers on a device."""

import numpy as np

from warpmeter.analyses.stretch.work import Work
from warpmeter.support.columns import Integers

Spans = tuple[Integers, Integers]


def merged(start: Integers, end: Integers) -> Spans:
    """The same time, as spans in order that neither overlap nor touch."""
    start, end = np.sort(start, kind="stable"), np.sort(end, kind="stable")
    first, last = np.ones((2, len(start)), bool)
    first[1:] = last[:-1] = start[1:] > end[:-1]
    return start[first], end[last]


def window_spans(work: Work) -> Spans:
    """From the first work in scope to the last, but for the time of kernels that are out of scope.

    The wait for a kernel is its own, unless it leads from other work into an NVTX range.
    """
    order = np.argsort(work.start, kind="stable")
    start, end, asked = work.start[order], work.end[order], np.flatnonzero(work.in_scope[order])
    foreign = np.flatnonzero((work.is_kernel & ~work.in_scope)[order])
    passed = np.searchsorted(foreign, asked)
    firsts = np.flatnonzero(np.diff(passed, prepend=-1))
    opens, closes = start[asked[firsts]], np.maximum.reduceat(end[asked], firsts)
    before, after = foreign[passed[firsts[1:]] - 1], asked[firsts[1:]]
    stays = work.where[order[before]] == work.where[order[after]]
    opens[1:] = np.where(stays, np.minimum(end[before], opens[1:]), opens[1:])
    return merged(opens, closes)
