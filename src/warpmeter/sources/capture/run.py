"""All the facts of one capture."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from itertools import chain
from typing import Any

import pyarrow as pa

from warpmeter.collect.capture import Capture, DamagedCaptureError, read_capture
from warpmeter.collect.causes.verdicts import is_cause
from warpmeter.sources.capture.builds import build_pieces
from warpmeter.sources.capture.counters import Counters
from warpmeter.sources.capture.host import call_pieces, range_pieces
from warpmeter.sources.capture.launches import launch_pieces
from warpmeter.sources.capture.measurements import Measurements, Process, timed_processes
from warpmeter.sources.capture.messages import message_pieces
from warpmeter.sources.capture.parts import JobFacts
from warpmeter.sources.capture.problems import reason_findings, run_findings
from warpmeter.sources.capture.processes import process_pieces
from warpmeter.sources.capture.run_row import asked_row, measured_row
from warpmeter.sources.capture.samples import counter_samples
from warpmeter.sources.capture.stacks import stack_pieces
from warpmeter.sources.capture.tags import Tags
from warpmeter.sources.capture.timeline import Timeline
from warpmeter.sources.capture.transfers import Transfers
from warpmeter.sources.capture.trials import read_report, trial_pieces, untraced_outcome
from warpmeter.sources.capture.windows import window_pieces
from warpmeter.store.results import Results
from warpmeter.store.schemas import SCHEMAS, Piece, from_rows
from warpmeter.support.findings import Finding, first_of_each_code
from warpmeter.support.redaction.tables import redacted

Tables = dict[str, pa.Table]

GPU_VIEWS = ("launches", "transfers", "memsets")
# Findings about other things than the counters, which cannot be why a value is missing.
NOT_ABOUT_COUNTERS = frozenset(
    {
        "check-failed",
        "disturbed",
        "passes-differ",
        "records-lost",
        "graph-clusters",
        "sampling-incomplete",
        "sampling-refused",
        "sampling-unsupported",
    }
)
# Findings that often follow from another, the most remote last.
CONSEQUENCES = ("program-failed", "records-lost", "check-failed", "disturbed")


def store_capture(results: Results, key: str, *, replace: bool = False) -> None:
    results.write_run(key, facts(read_capture(results.capture_path(key))), replace=replace)


def tabulate(capture: Capture) -> Tables:
    """Each view whole, with plain text. For a large capture, take `facts` piece by piece."""
    pieces = defaultdict(list)
    for view, piece in facts(capture):
        pieces[view].append(piece)
    return {view: _whole(view, parts) for view, parts in pieces.items()}


def facts(capture: Capture) -> Iterator[Piece]:
    """A capture of an earlier release can hold secrets."""
    return redacted(_facts(capture), capture.secrets())


def _facts(capture: Capture) -> Iterator[Piece]:
    manifest = capture.manifest
    identity = _identity(capture)
    if manifest.parts:
        job = JobFacts(capture)
        yield from job.pieces(facts)
        yield from _outcome(*job.outcome(), identity)
        return
    if manifest.not_run:
        row = asked_row(manifest) | {"status": manifest.not_run}
        yield from _outcome(row, manifest.findings, identity)
        return
    if report := read_report(capture):
        yield from trial_pieces(report, **identity)
        if not manifest.passes:
            yield from _outcome(*untraced_outcome(manifest, report), identity)
            return
    with _naming_damage(capture):
        run = Measurements(capture)
        findings = run_findings(run)
    causes = (f.code for f in findings if is_cause(f) and f.code not in NOT_ABOUT_COUNTERS)
    counters = Counters(run, next(causes, "records-lost" if run.counts_lost else None))
    timeline = Timeline(run.timing, manifest.cards)
    has_regions = run.request.regions and run.selected
    kept: dict[str, list[pa.Table]] = {"launches": [], "metrics": []} if has_regions else {}

    yield from ((view, SCHEMAS[view].empty_table()) for view in (*GPU_VIEWS, "metrics"))
    with _naming_damage(capture):
        timing = _timing_pieces(capture, run.processes, timeline)
        samples = (("counter_samples", x) for x in counter_samples(capture, timeline, **identity))
        logs = [process.launches.log for process in run.processes]
        stacks = stack_pieces(capture, logs, timeline.origin, **identity)
        yield from process_pieces(manifest, run.processes, timeline, **identity)
        for view, piece in chain(timing, samples, stacks, counters.pieces(**identity)):
            if view in kept:
                kept[view].append(piece.filter(piece["selected"]) if view == "launches" else piece)
            yield view, piece
        yield from build_pieces(run, **identity)
    findings += reason_findings(run, counters.reasons)
    findings = list(first_of_each_code(findings).values())
    row = measured_row(run, counters, findings)

    if has_regions:
        from warpmeter.sources.capture.regions.tables import region_tables

        launches, metrics = (_whole(view, parts) for view, parts in kept.items())
        regions, notes = region_tables(capture, launches, metrics, run.matched, run.logs)
        yield from regions.items()
        findings += notes
        if row["status"] == "ok" and any(found.severity == "error" for found in notes):
            row["status"] = "partial"
    yield from _outcome(row, findings, identity)


def timeline_facts(capture: Capture) -> Iterator[Piece]:
    """Only launches, transfers and memsets. It reads no other pass than the first."""
    with _naming_damage(capture):
        processes = timed_processes(capture)
        timeline = Timeline([each.launches.log for each in processes], capture.manifest.cards)
        yield from ((view, SCHEMAS[view].empty_table()) for view in GPU_VIEWS)
        yield from (x for x in _timing_pieces(capture, processes, timeline) if x[0] in GPU_VIEWS)


def _timing_pieces(
    capture: Capture, processes: Sequence[Process], timeline: Timeline
) -> Iterator[Piece]:
    identity = _identity(capture)
    transfers = Transfers(timeline, capture.manifest.request, **identity)
    for process in processes:
        tags = Tags(capture, process.launches.log)
        yield from launch_pieces(process, timeline, tags, **identity)
        yield from message_pieces(process.launches, **identity)
        yield from transfers.pieces(process)
        yield from call_pieces(process.launches, timeline, tags, **identity)
        yield from range_pieces(process.launches, timeline, **identity)
        yield from window_pieces(capture, process.launches, timeline.origin, **identity)


def _identity(capture: Capture) -> dict[str, Any]:
    return {"run_id": capture.manifest.run_id, "origin": capture.manifest.origin}


@contextmanager
def _naming_damage(capture: Capture) -> Iterator[None]:
    try:
        yield
    except (LookupError, TypeError) as error:
        raise DamagedCaptureError(capture.path, f"a record lacks {error}") from error


def _whole(view: str, pieces: Sequence[pa.Table]) -> pa.Table:
    plain = (piece.cast(SCHEMAS[view]) for piece in pieces)
    return pa.concat_tables([SCHEMAS[view].empty_table(), *plain]).combine_chunks()


def _outcome(
    row: dict[str, Any], findings: Sequence[Finding], identity: dict[str, Any]
) -> Iterator[Piece]:
    codes = [found.code for found in findings if found.severity != "notice"]
    # A launch that fails makes the program fail, and that in turn its check.
    codes.sort(key=lambda code: CONSEQUENCES.index(code) if code in CONSEQUENCES else -1)
    codes += [found.code for found in findings]
    reason = None if row["status"] == "ok" else next(iter(codes), None)
    yield "runs", from_rows("runs", [row | {"reason": reason}], **identity)
    yield "findings", from_rows("findings", map(asdict, findings), **identity)
