"""A device's idle time, summed by cause and put into words."""

from typing import Any

import numpy as np

from warpmeter.analyses.stretch.names import Codes, Names
from warpmeter.analyses.timeline.causes import CAUSE_NAMES, Cause
from warpmeter.analyses.timeline.gaps import Gaps
from warpmeter.support.columns import MISSING, Flags, Integers

Row = dict[str, Any]

_WORDS = {
    Cause.UNKNOWN: "no cause on record",
    Cause.QUEUED: "between kernels that were already queued",
    Cause.LAUNCHING: "launching too slowly",
    Cause.NO_CUDA_CALL: "host work with no CUDA call",
    Cause.COLLECTIVE: "waiting around a collective",
    Cause.SYNCHRONIZATION: "synchronization",
    Cause.PAGEABLE_COPY: "copying pageable memory",
    Cause.ALLOCATION: "allocating and freeing memory",
    Cause.LOADING: "loading or compiling code",
    Cause.NO_INPUT: "waiting for input, as a server does with no requests",
    Cause.OTHER_CALL: "another slow CUDA call",
}
# A line with less of its cause's time is one among many, and naming it would mislead.
NAMED_LINE_SHARE = 0.25
MOST_OF_IT = 0.9


def idle_causes(gaps: Gaps, names: Names, profiling_ns: int) -> list[Row]:
    """Largest first, without the time that profiling added."""
    traced = np.bincount(gaps.cause, gaps.counted_ns, len(Cause))[: Cause.UNSEEN].astype(np.int64)
    own, rows = _without(traced, profiling_ns), []
    for cause in map(Cause, np.flatnonzero(traced).tolist()):
        at = (gaps.cause == cause) & gaps.counted
        row: Row = {"cause": CAUSE_NAMES[cause], "gaps": int(at.sum())}
        row["traced_ns"] = int(traced[cause])
        row |= {"idle_ns": int(own[cause]), "share": own[cause] / max(own.sum(), 1)}
        rows.append(row | blame(cause, gaps, at, names))
    return sorted(rows, key=lambda row: -row["idle_ns"])


def _without(traced: Integers, profiling_ns: int) -> Integers:
    """Tracing slows each launch call, and then each start of a kernel. The rest is spread."""
    own = traced.copy()
    for cause in (Cause.LAUNCHING, Cause.QUEUED):
        taken = min(profiling_ns, int(own[cause]))
        own[cause], profiling_ns = own[cause] - taken, profiling_ns - taken
    taken_until = np.round(np.cumsum(own) / max(own.sum(), 1) * profiling_ns).astype(np.int64)
    return own - np.diff(taken_until, prepend=0)


def blame(cause: Cause, gaps: Gaps, at: Flags | Integers, names: Names) -> Row:
    """The call and the line with most time in some gaps of one cause, and all that in words."""
    gap_ns, row = gaps.end[at] - gaps.start[at], dict[str, Any]()
    (call, _), (line, line_ns) = (_largest(own[at], gap_ns) for own in (gaps.call, gaps.line))
    words = _WORDS[cause]
    if call != MISSING and cause >= Cause.SYNCHRONIZATION:
        row["call"] = names[call][0]
        words += f" ({row['call']})"
    if line != MISSING:
        (file, number), share = names[line], line_ns / gap_ns.sum()
        row |= {"python_file": file, "python_line": number, "line_share": share}
        if share >= NAMED_LINE_SHARE:
            part = "" if share >= MOST_OF_IT else f", {share:.0%} of it"
            words += f"{part} {'before' if cause == Cause.NO_CUDA_CALL else 'at'} {file}:{number}"
    return row | {"description": words}


def _largest(number: Codes, gap_ns: Integers) -> tuple[int, float]:
    sums = np.bincount(number + 1, gap_ns)[1:]
    return (int(sums.argmax()), float(sums.max())) if len(sums) else (MISSING, 0)
