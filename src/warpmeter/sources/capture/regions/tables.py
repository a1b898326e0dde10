"""The `regions`, `lines` and `instructions` views of a capture."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from warpmeter.collect.capture import Capture
from warpmeter.collect.counting.regions import is_library_file
from warpmeter.collect.logs import ProcessRecords, Record
from warpmeter.sources.capture.regions.attribution import Code, attribute
from warpmeter.sources.capture.regions.counts import is_unbalanced, region_rows
from warpmeter.sources.capture.regions.instructions import THREADS_PER_WARP, instruction_rows
from warpmeter.sources.capture.regions.lines import line_rows
from warpmeter.sources.capture.regions.modules import Program, read_program
from warpmeter.sources.capture.regions.records import functions_of, read_work
from warpmeter.sources.capture.regions.work import Rollup, Site, Work
from warpmeter.store.schemas import SCHEMAS, from_rows
from warpmeter.support.findings import Finding, finding

Matched = Callable[[int], Mapping[tuple[int, int], int]]
"""For a pass, the launch that each of its calls is, by process id and call."""
Logs = Sequence[Sequence[ProcessRecords]]
"""By pass."""

IDENTITY = ("run_id", "launch", "kernel", "origin")
HARDWARE_COUNTER = "smsp__inst_executed"
ROLLUPS = ("sum", "avg", "min", "max")
# A finding names this many kernels or regions, and counts the rest.
MOST_NAMED = 5


def region_tables(
    capture: Capture, launches: pa.Table, metrics: pa.Table, matched: Matched, logs: Logs
) -> tuple[dict[str, pa.Table], list[Finding]]:
    counted = _records(capture, matched, logs, kind="sass", record_type="sass")
    sampled = _records(capture, matched, logs, kind="sampling", record_type="samples")
    hardware = _hardware_counts(metrics)
    program = read_program(capture, (f for sass in counted.values() for f in functions_of(sass)))

    parts = {view: [SCHEMAS[view].empty_table()] for view in ("regions", "lines", "instructions")}
    problems: dict[str, list[str]] = defaultdict(list)
    with_code: set[str] = set()
    listed = set()
    for row in launches.select([*IDENTITY, "selected", "grid", "block"]).to_pylist():
        launch, kernel = row["launch"], row["kernel"]
        if launch not in counted:
            if row["selected"]:
                problems["regions-not-measured"].append(kernel)
            continue
        total = hardware.get(launch, Rollup(reason="the hardware did not count this launch alone"))
        warps = math.prod(row["grid"]) * math.ceil(math.prod(row["block"]) / THREADS_PER_WARP)
        work = read_work(counted[launch], sampled.get(launch), warps, total)
        code = _code(counted[launch], program)
        attribution = attribute(code, work, program.regions)
        regions = region_rows(code, work, program.regions, attribution)
        lines = line_rows(code, work, program.regions, program.sources, is_library_file)
        identity = {column: row[column] for column in IDENTITY}
        parts["regions"].append(from_rows("regions", regions, **identity))
        parts["lines"].append(from_rows("lines", lines, **identity))
        if (shape := (kernel, *row["grid"], *row["block"])) not in listed:
            listed.add(shape)
            listing = instruction_rows(code, work, is_library_file)
            parts["instructions"].append(from_rows("instructions", listing, **identity))

        with_code.update(*set(attribution.stacks.values()))
        problems["region-calls-out"] += sorted(attribution.calling_out)
        for problem, evidence in _launch_problems(kernel, counted[launch], work, program):
            problems[problem].append(evidence)

    problems["region-without-code"] += (
        f"'{name}' at {spans[0].file}:{spans[0].first}"
        for name, spans in program.regions.spans.items()
        if name not in with_code
    )
    if program.sources and not program.regions.spans and not program.findings:
        problems["no-regions"] += program.sources
    findings = [finding(code, _some(names)) for code, names in problems.items() if names]
    tables = {view: pa.concat_tables(tables).combine_chunks() for view, tables in parts.items()}
    return tables, [*program.findings, *findings]


def _records(
    capture: Capture, matched: Matched, logs: Logs, kind: str, record_type: str
) -> dict[int, Record]:
    """By launch. A launch executes at least one instruction, so empty counts are no measurement."""
    records = {}
    for number, one_pass in enumerate(capture.manifest.passes):
        if one_pass.kind != kind:
            continue
        launches = matched(number)
        for log in logs[number]:
            for record in log.of(record_type):
                launch = launches.get((log.pid, record["call"]))
                if launch is not None and (record["counts"] or kind == "sampling"):
                    records[launch] = record
    return records


def _hardware_counts(metrics: pa.Table) -> dict[int, Rollup]:
    names = [f"{HARDWARE_COUNTER}.{rollup}" for rollup in ROLLUPS]
    values: dict[int, dict[str, float | None]] = defaultdict(dict)
    reasons: dict[int, str | None] = {}
    for row in metrics.filter(pc.field("metric").isin(names)).to_pylist():
        values[row["launch"]][row["metric"]] = row["value"]
        reasons[row["launch"]] = reasons.get(row["launch"]) or row["reason"]
    counts = {}
    for launch, found in values.items():
        total, average, least, most = map(found.get, names)
        counts[launch] = Rollup(total, average, least, most, reasons[launch])
    return counts


def _code(sass: Record, program: Program) -> Code:
    return {
        Site(cubin, name, offset): instruction
        for cubin, name in functions_of(sass)
        for offset, instruction in program.modules[cubin].listing.get(name, {}).items()
    }


def _launch_problems(
    kernel: str, sass: Record, work: Work, program: Program
) -> Iterator[tuple[str, str]]:
    for module in (program.modules[cubin] for cubin in sass["cubins"]):
        if module.problem:
            yield module.problem, kernel + module.detail
    if is_unbalanced(work):
        yield "regions-unbalanced", kernel
    if work.samples.missing:
        yield "samples-missing", f"{kernel} ({work.samples.missing})"


def _some(names: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(names))
    more = len(distinct) - MOST_NAMED
    return "; ".join(distinct[:MOST_NAMED]) + (f"; and {more} more" if more > 0 else "")
