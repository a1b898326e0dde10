"""The views of where each GPU's time went in one run."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

import numpy as np
import pyarrow as pa

from warpmeter.analyses import timeline as views
from warpmeter.analyses.ranks.causes import Rank
from warpmeter.analyses.ranks.late import compare_ranks
from warpmeter.analyses.ranks.spread import spread_piece
from warpmeter.analyses.stretch.spans import Spans
from warpmeter.analyses.stretch.work import Work, distinct, read_work
from warpmeter.analyses.timeline.activity import Row, activity, host_bound_evidence, longest_gaps
from warpmeter.analyses.timeline.causes import CAUSE_NAMES, Cause
from warpmeter.analyses.timeline.device import Device
from warpmeter.analyses.timeline.gaps import Gaps, holes_of
from warpmeter.analyses.timeline.host import Host
from warpmeter.analyses.timeline.idle_causes import idle_causes
from warpmeter.analyses.timeline.kinds import slow_steps, step_kinds, without_waits
from warpmeter.analyses.timeline.needed import add_floors
from warpmeter.analyses.timeline.rates import Shapes
from warpmeter.analyses.timeline.steps import Steps, read_steps
from warpmeter.analyses.timeline.unseen import unseen_holes
from warpmeter.analyses.timeline.verdicts import as_rank, step_parts, step_verdict
from warpmeter.store.parquet import ROWS_PER_GROUP
from warpmeter.store.schemas import Piece, from_columns, from_rows
from warpmeter.store.stored import StoredRun
from warpmeter.support.columns import MISSING, coded_text, integers
from warpmeter.support.findings import Finding, finding
from warpmeter.support.kernel_names import short_name
from warpmeter.support.quantities import time_text
from warpmeter.support.row_keys import row_keys

NAME_WIDTH = 80


def analyse(run: StoredRun) -> Iterator[Piece]:
    if not (work := read_work(run)):
        return
    ranks, findings = _ranks(run), list[Finding]()
    (stretch,), windows = run.read("stretch").to_pylist(), run.read("windows")
    everyone, peers = {steps.process: steps for steps in read_steps(run, work)}, list[Rank]()
    verdicts, devices, names = list[Row](), _devices(run, work, findings), work.names
    host_bound: dict[float, Finding] = {}
    del work
    for device in devices:
        number = None if device.number == MISSING else device.number
        for columns in _gap_columns(device):
            yield "gaps", from_columns(views.GAPS, columns, device=number, **run.identity)
    # Late, since another analysis makes them meanwhile.
    shapes = Shapes(run, names)
    for device in (device for device in devices if len(device.spans[0])):
        where = {"device": None if device.number == MISSING else device.number, **run.identity}
        present = (everyone.get(process) for process in distinct(device.work.process))
        stepping = [steps for steps in present if steps and steps.run_on(device)]
        profiling_ns = _profiling_ns(device, stepping)
        causes = idle_causes(device.gaps, device.host_names, profiling_ns or 0)
        count = max((len(steps.number) for steps in stepping), default=0)
        row = activity(device, causes, count, profiling_ns, run.row, windows)
        longest = longest_gaps(device)
        yield "activity", from_rows(views.ACTIVITY, [row], **where)
        yield "idle_causes", from_rows(views.IDLE_CAUSES, causes, **where)
        yield "longest_gaps", from_rows(views.LONGEST_GAPS, longest, **where)
        if row["host_bound"]:
            evidence = host_bound_evidence(device.number, row, stretch, causes, longest[0])
            host_bound[row["busy_share"]] = finding("host-bound", evidence)
        for steps in stepping:
            whose = {"process": None if steps.process == MISSING else steps.process, **where}
            times = device.parts(shapes, steps.process, steps.start, steps.end)
            parts = step_parts(times, causes, shapes, is_measured=bool(steps.untraced_ns))
            verdict = step_verdict(steps, device, parts, shapes) | whose
            verdicts.append(verdict | {"rank": ranks.get(whose["process"])})
            if verdict["communication_ns"]:
                peers.append(as_rank(verdicts[-1], steps, device, times, parts))
            if (served := without_waits(steps, device)) is not steps:
                times = device.parts(shapes, steps.process, served.start, served.end)
            kinds, slow = step_kinds(served, device, times), slow_steps(served, device, times)
            yield "step_parts", from_rows(views.STEP_PARTS, parts, **whose)
            yield "step_kinds", from_rows(views.STEP_KINDS, kinds, **whose)
            yield "slow_steps", from_rows(views.SLOW_STEPS, slow, **whose)
    # The least busy device speaks for all.
    findings += [host_bound[min(host_bound)]] if host_bound else []
    yield from compare_ranks(run, peers, names)
    yield spread_piece(verdicts, **run.identity)
    add_floors(run, verdicts)
    # The first is the one that sets the pace.
    verdicts.sort(key=lambda row: (-(row.get("waited_for_ns") or 0), -row["kernels_ns"]))
    common = {name: stretch[name] for name in ("name", "found_by")}
    common["peak_memory_bytes"] = run.row["peak_memory_bytes"]
    yield "step_verdicts", from_rows(views.STEP_VERDICTS, verdicts, **common)
    yield "findings", from_rows("findings", map(asdict, findings), **run.identity)


def _devices(run: StoredRun, work: Work, findings: list[Finding]) -> list[Device]:
    """Those that ran a kernel."""
    table = run.read("stretch_spans")
    own = {number: one.by_start() for number, one in work.by(work.device) if one.is_kernel.any()}
    spans: dict[int, Spans] = {}
    for number in own:
        rows = table.filter(integers(table, "device") == number)
        spans[number] = integers(rows, "start_ns"), integers(rows, "end_ns")
    holes = {number: holes_of(one, spans[number]) for number, one in own.items()}
    host, devices = Host(run, holes), []
    for number, one in own.items():
        tail = int(spans[number][1].max(initial=one.start[0])), int(one.process[-1])
        why = host.explain(number, one.start[one.is_kernel], tail)
        unseen, parents = unseen_holes(
            run, one, holes[number], why, host if len(own) == 1 else None
        )
        why.cause[unseen], why.call[unseen], why.line[unseen] = Cause.UNSEEN, MISSING, MISSING
        gaps = Gaps.of(holes.pop(number), why, spans[number])
        if unseen_ns := gaps.counted_ns[gaps.cause == Cause.UNSEEN].sum():
            parent = one.names[int(np.bincount(one.what[parents]).argmax())][0] or "?"
            evidence = f"{time_text(unseen_ns)}, after {short_name(parent, NAME_WIDTH)}."
            findings.append(finding("unseen-work", evidence))
        devices.append(Device(number, one, spans[number], gaps, host.names))
    return devices


def _profiling_ns(device: Device, stepping: Sequence[Steps]) -> int | None:
    """What tracing added to the steps. It can only have become idle time."""
    added = [
        int(steps.durations.sum()) - round(steps.untraced_ns * len(steps.number))
        for steps in stepping
        if steps.untraced_ns
    ]
    idle_ns = int(device.gaps.counted_ns[device.gaps.cause != Cause.UNSEEN].sum())
    return min(max(0, *added), idle_ns) if added else None


def _gap_columns(device: Device) -> Iterator[Row]:
    gaps, names = device.gaps, device.host_names
    for first in range(0, len(gaps.start), ROWS_PER_GROUP):
        rows = slice(first, first + ROWS_PER_GROUP)
        yield {
            "start_ns": gaps.start[rows],
            "duration_ns": gaps.end[rows] - gaps.start[rows],
            "cause": coded_text(gaps.cause[rows], CAUSE_NAMES),
            "counted": gaps.counted[rows],
            "python_file": names.column(gaps.line[rows], 0, pa.string()),
            "python_line": names.column(gaps.line[rows], 1, pa.int64()),
            "call": names.column(gaps.call[rows], 0, pa.string()),
        }


def _ranks(run: StoredRun) -> dict[int | None, int | None]:
    batches = run.batches("launches", ("process", "rank"))
    firsts = (batch.take(row_keys(batch, ["process"])[1]).to_pylist() for batch in batches)
    return {row["process"]: row["rank"] for rows in firsts for row in rows}
