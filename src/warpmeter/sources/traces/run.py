"""One run from the traces of its ranks."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

import numpy as np

from warpmeter import __version__
from warpmeter.sources.ncu.hardware import card_columns
from warpmeter.sources.traces.facts import Facts, Position
from warpmeter.sources.traces.trace import NO_TIME, Trace
from warpmeter.store.schemas import SCHEMAS, Piece, from_columns, from_rows
from warpmeter.support.findings import Finding, finding, first_of_each_code
from warpmeter.support.model import digest

# The ranks of a job start tracing within seconds, and their hosts' clocks agree about as well.
SAME_JOB_NS = 60 * 10**9


def jobs(traces: Sequence[Trace]) -> list[list[int]]:
    """The positions of the traces that belong together: other ranks, traced at the same time."""
    groups: list[list[int]] = []
    starts = [trace.first_ns for trace in traces]
    for position in sorted(range(len(traces)), key=starts.__getitem__):
        trace = traces[position]
        for group in groups:
            ranks = {traces[each].rank for each in group}
            if (
                None not in {trace.rank, *ranks}
                and trace.rank not in ranks
                and trace.world_size == traces[group[0]].world_size
                and starts[position] - starts[group[0]] <= SAME_JOB_NS
            ):
                group.append(position)
                break
        else:
            groups.append([position])
    return [sorted(group, key=lambda i: traces[i].rank or 0) for group in sorted(groups, key=min)]


def _run_row(
    traces: Sequence[Trace], program: str, file: str, source: str | None
) -> tuple[dict[str, Any], list[Finding]]:
    card = next((trace.card for trace in traces if trace.card.gpu), traces[0].card)
    device = asdict(card) | card_columns(asdict(card), source, file)
    counted = [kernel for trace in traces for kernel in trace.counted]
    findings = [found for trace in traces for found in trace.findings]
    if untimed := sum(_untimed(trace) for trace in traces):
        findings.append(finding("import-records-lost", f"{file} has {untimed} with no time."))
    partial = any(found.code == "import-records-lost" for found in findings)
    row = device | {
        "cell_id": digest("imported", program, device["gpu"], device.get("gpu_type")),
        "program": program,
        "params": "{}",
        "status": "partial" if partial else "ok",
        "reason": "import-records-lost" if partial else None,
        "launches": sum(map(_launches, traces)),
        "ranges": len(counted) or None,
        "metrics": list(dict.fromkeys(name for kernel in counted for name in kernel.values)),
        "repeat": 0,
        "created": datetime.now(UTC),
        "warpmeter": __version__,
    }
    return row, list(first_of_each_code(findings).values())


def run_pieces(
    traces: Sequence[Trace], program: str, file: str, source: str | None
) -> Iterator[Piece]:
    """The facts, without `run_id` and `origin`. `source` is the device that the user named."""
    row, findings = _run_row(traces, program, file, source)
    yield "runs", from_rows("runs", [row])
    yield "findings", from_rows("findings", map(asdict, findings))
    values = (
        {"range": number, "kernel": kernel.kernel, "metric": metric, "value": value}
        for number, kernel in enumerate(kernel for trace in traces for kernel in trace.counted)
        for metric, value in kernel.values.items()
    )
    yield "metrics", from_rows("metrics", values)
    for trace, position in zip(traces, _positions(traces), strict=True):
        job = {"rank": trace.rank, "world_size": trace.world_size}
        own = dict.fromkeys((kind.process, kind.device) for kind in trace.kinds)
        rows = (
            {"process": position.first_process + n, "device": position.devices[card], "card": card}
            for n, card in own
        )
        yield "processes", from_rows("processes", rows, **job)
        for view, columns in Facts(trace, position):
            known = {name: each for name, each in columns.items() if name in SCHEMAS[view].names}
            yield view, from_columns(view, known)


def _positions(traces: Sequence[Trace]) -> Iterator[Position]:
    """Ranks on other hosts, or with one visible card each, repeat each other's device numbers."""
    origin = min(
        trace.first_ns for trace in traces if trace.work or not any(t.work for t in traces)
    )
    devices = [sorted({kind.device for kind in trace.kinds} - {None}) for trace in traces]  # type: ignore[type-var]
    clash = len(set().union(*devices)) < sum(map(len, devices))
    launch = device = 0
    for process, (trace, own) in enumerate(zip(traces, devices, strict=True)):
        numbers = dict(zip(own, range(device, device + len(own)) if clash else own, strict=True))
        yield Position(origin, process, launch, numbers | {None: None})
        launch, device = launch + _launches(trace), device + len(own)


def _launches(trace: Trace) -> int:
    counts = np.bincount(trace.work.columns()[2], minlength=len(trace.kinds))
    return sum(int(n) for n, k in zip(counts, trace.kinds, strict=True) if k.view == "launches")


def _untimed(trace: Trace) -> int:
    start, end, _, _ = trace.work.columns()
    return int(((start == NO_TIME) | (end < start)).sum())
