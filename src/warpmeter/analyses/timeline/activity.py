"""How much of the stretch one GPU worked, and whether it kept waiting for the host."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from warpmeter.analyses.stretch.series import has_start
from warpmeter.analyses.stretch.spans import window_spans
from warpmeter.analyses.timeline.causes import CAUSE_NAMES, Cause
from warpmeter.analyses.timeline.device import Device
from warpmeter.support.columns import Integers
from warpmeter.support.kernel_names import short_name
from warpmeter.support.quantities import time_text
from warpmeter.support.xla_names import plain_ranges

GAPS_NAMED = 3
# With fewer launches and no steps, there is no habit to judge.
LOOP_LAUNCHES = 16
# A checkpoint happens once, and a stall recurs. That shows only in so many steps for each gap.
ONE_OFF_GAPS, STEPS_PER_ONE_OFF = 2, 4
# A loop that keeps its queue full idles a few percent, between back-to-back kernels.
HOST_BOUND_IDLE_SHARE = 0.3
# Less waiting than this is not worth anyone's attention, whatever its share. Steps stand for more
# of their like.
HOST_BOUND_IDLE_NS, HOST_BOUND_STEPS_NS = 10_000_000, 2_000_000
EVIDENCE_NAME_WIDTH = 80
# A finding names the largest cause, and the next ones that have this share of the idle time.
NAMED_CAUSES, NAMED_SHARE = 3, 0.1

Row = dict[str, Any]


def activity(
    device: Device,
    causes: Sequence[Row],
    steps: int,
    profiling_ns: int | None,
    run: Mapping[str, Any],
    windows: pa.Table,
) -> Row:
    """`profiling_ns` is what tracing was measured to add. Without that, there is an estimate."""
    work, gaps, (opens, closes) = device.work, device.gaps, device.spans
    length, window = int((closes - opens).sum()), window_spans(work, windows)
    whole = max(window[1][-1], closes[-1]) - min(window[0][0], opens[0])
    unseen_ns = int(gaps.counted_ns[gaps.cause == Cause.UNSEEN].sum())
    busy_ns, idle_ns = length - int(gaps.counted_ns.sum()), sum(row["idle_ns"] for row in causes)
    kernels = work.start[work.is_kernel]
    launches = int((np.searchsorted(kernels, closes) - np.searchsorted(kernels, opens)).sum())

    not_the_hosts = [CAUSE_NAMES[cause] for cause in (Cause.QUEUED, Cause.NO_INPUT)]
    waiting = sum(row["idle_ns"] for row in causes if row["cause"] not in not_the_hosts)
    tracing_ns = None
    if profiling_ns is None and run["tracing_ns_per_launch"] is not None:
        # All that tracing cost the host may have become waiting for it, and no more.
        tracing_ns = min(round(run["tracing_ns_per_launch"] * launches), waiting)
    doubted = _one_off_ns(device, steps, is_cold=not steps and has_start(run)) + (tracing_ns or 0)
    least_ns = HOST_BOUND_STEPS_NS if steps else HOST_BOUND_IDLE_NS
    enough = max(least_ns, HOST_BOUND_IDLE_SHARE * (busy_ns + idle_ns - doubted))
    return {
        "busy_ns": busy_ns,
        "idle_ns": idle_ns,
        "busy_share": busy_ns / max(busy_ns + idle_ns + unseen_ns, 1),
        "startup_ns": int(whole) - length,
        "has_loop": bool(steps),
        "host_bound": bool(steps or launches >= LOOP_LAUNCHES) and waiting - doubted >= enough,
        "tracing_ns": tracing_ns,
        "profiling_ns": profiling_ns,
        "unseen_ns": unseen_ns,
    }


def _one_off_ns(device: Device, steps: int, *, is_cold: bool) -> int:
    """Waiting for the host that need not recur. A cold program loads each kernel's code first."""
    gaps, work = device.gaps, device.work
    waits = gaps.counted_ns * ~np.isin(gaps.cause, (Cause.QUEUED, Cause.NO_INPUT, Cause.UNSEEN))
    once = np.zeros(len(waits), bool)
    if is_cold:
        kernels = np.flatnonzero(work.is_kernel)
        is_first = np.zeros(len(kernels) + 1, bool)
        is_first[np.unique(work.what[kernels], return_index=True)[1]] = True
        once = is_first[np.searchsorted(work.start[kernels], gaps.end)]
    one_offs = min(ONE_OFF_GAPS, steps // STEPS_PER_ONE_OFF) if steps else ONE_OFF_GAPS
    once[_largest(waits * ~once, one_offs)] = True
    return int(waits[once].sum())


def longest_gaps(device: Device) -> list[Row]:
    idle_ns = np.where(device.gaps.cause == Cause.UNSEEN, 0, device.gaps.counted_ns)
    return [_gap(device, gap) for gap in _largest(idle_ns, GAPS_NAMED)]


def _gap(device: Device, gap: int) -> Row:
    """Its neighbours are kernels, which the copies in between usually feed, or else copies."""
    start, end, work = int(device.gaps.start[gap]), int(device.gaps.end[gap]), device.work
    row: Row = {"start_ns": start, "duration_ns": end - start}
    following = int(np.searchsorted(work.start, end))
    before, after = np.split(np.arange(len(work.start)), [following])
    for side, rows, edge in (("previous", before, "opens"), ("next", after, "closes")):
        rows = rows[work.is_kernel[rows]] if work.is_kernel[rows].any() else rows
        row[side], row[f"{side}_nvtx"] = f"(recording {edge})", None
        if len(rows):
            nearest = rows[work.end[rows].argmax() if side == "previous" else 0]
            row[side] = work.names[work.what[nearest]][0] or "?"
            (path,) = work.names[work.where[nearest]]
            row[f"{side}_nvtx"] = path and plain_ranges(path)
    return row


def host_bound_evidence(
    device: int, row: Row, stretch: Row, causes: Sequence[Row], gap: Row
) -> str:
    share = row["idle_ns"] / (row["busy_ns"] + row["idle_ns"] + row["unseen_ns"])
    idle = f"idle {share:.0%} of the time ({time_text(row['idle_ns'])})"
    sentences = [f"In {stretch['description']}, GPU {max(device, 0)} was {idle}."]
    known = [row for row in causes[:NAMED_CAUSES] if row["cause"] != CAUSE_NAMES[Cause.UNKNOWN]]
    if named := known[:1] + [row for row in known[1:] if row["share"] >= NAMED_SHARE]:
        parts = (f"{row['share']:.0%} is {row['description']}" for row in named)
        sentences.append(f"Of that, {'; '.join(parts)}.")
    before, after = (
        short_name(gap[side], EVIDENCE_NAME_WIDTH)
        + (f" in {gap[f'{side}_nvtx']}" if gap[f"{side}_nvtx"] else "")
        for side in ("previous", "next")
    )
    length = time_text(gap["duration_ns"])
    return " ".join([*sentences, f"The longest gap, {length}, lies between {before} and {after}."])


def _largest(values: Integers, count: int) -> Integers:
    """The positions of the largest values above 0, and of equal ones the earliest."""
    if not count:
        return np.zeros(0, np.int64)
    least = np.partition(values, -count)[-count] if len(values) > count else 0
    found = np.flatnonzero(values >= max(least, 1))
    return found[np.argsort(-values[found], kind="stable")][:count]
