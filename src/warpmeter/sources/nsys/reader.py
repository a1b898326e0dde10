"""From an SQLite export to a trace. The tables that hold the environment are never read."""

import json
import re
from functools import cache
from pathlib import Path
from typing import Any, cast

from warpmeter.sources.kineto.events import BACKWARD_STEP
from warpmeter.sources.ncu.export import ExportError, NoWorkError
from warpmeter.sources.nsys.database import EXPORT_AGAIN, TRACE_AGAIN, Database, opened
from warpmeter.sources.nsys.work import COLUMNS, GRAPHS, describe
from warpmeter.sources.traces.trace import NEVER, NO_TIME, Card, Thread, Trace
from warpmeter.support.columns import MISSING
from warpmeter.support.cuda_calls import LONG_CALL_NS, call_kind, plain_name
from warpmeter.support.findings import finding

# A global id holds the machine, then 24 bits for the process, and 24 for the thread.
ID_BITS = 24
ID_MASK = (1 << ID_BITS) - 1
# Each process numbers its calls by itself, in 32 bits.
CORRELATION_BITS = 32
CALLS = "CUPTI_ACTIVITY_KIND_RUNTIME"
PUSH_POP, START_END, DOMAIN = 59, 60, 75

# What torch.autograd.profiler.emit_nvtx puts after an operator's name.
_OPERATOR = re.compile(r"(.+?), (?:seq|op_id|sizes) = ")
_LOST = re.compile(r"not all CUDA events|(dropped|lost)\b.*\b(CUDA|CUPTI)", re.IGNORECASE)


def read_nsys(path: Path) -> Trace:
    with opened(path) as database:
        _check_tool(database)
        trace = Trace()
        ids = {pid for table in COLUMNS for pid in database.distinct(table, "globalPid")}
        processes = {
            (pid or 0) >> ID_BITS: n for n, pid in enumerate(sorted(ids, key=lambda i: i or 0))
        }
        _read_work(database, trace, processes)
        if not trace.work:
            raise NoWorkError(TRACE_AGAIN)
        _read_host(database, trace, processes)
        _read_card(database, trace)
        for (text,) in database.rows("DIAGNOSTIC_EVENT", "text"):
            if said := _LOST.search(text or ""):
                evidence = f"Nsight Systems said: {said[0]} ..."
                trace.findings.append(finding("import-records-doubted", evidence))
        return trace


def _check_tool(database: Database) -> None:
    if "StringIds" in database.tables:
        return
    if "StringTable" in database.tables:
        raise ExportError(None, "the file is nvprof's, which is not read", TRACE_AGAIN)
    raise ExportError(None, "the database is no export of Nsight Systems", EXPORT_AGAIN)


def _read_work(database: Database, trace: Trace, processes: dict[int, int]) -> None:
    add = trace.work.add
    for table, columns in COLUMNS.items():
        rows = database.keyed_rows(table, "start end correlationId globalPid", columns)
        for start, end, correlation, pid, key in rows:
            process = processes[(pid or 0) >> ID_BITS]
            link = process << CORRELATION_BITS | correlation if correlation else MISSING
            add(start if end else NO_TIME, end or 0, (table, pid, key), link)
    # A process numbers only the cards that it can see.
    cards = {
        (pid, own): card
        for pid, own, card in database.rows("TARGET_INFO_CUDA_DEVICE", "pid cudaId gpuId")
    }
    for table, pid, key in cast(Any, trace.work.keys):
        device, *rest = json.loads(key)
        pid = (pid or 0) >> ID_BITS
        device = cards.get((pid & ID_MASK, device), device)
        trace.kinds.append(describe(database, table, processes[pid], device, rest))
    if graphs := sum(1 for _ in database.rows(GRAPHS, "start")):
        evidence = f"The trace has {graphs} graph launches without their kernels."
        trace.findings.append(finding("import-whole-graphs", evidence))


def _read_host(database: Database, trace: Trace, processes: dict[int, int]) -> None:
    @cache
    def thread_of(tid: int) -> Thread | None:
        process = processes.get(tid >> ID_BITS)
        return None if process is None else Thread(process, tid & ID_MASK)

    @cache
    def call_of(tid: int, name: int) -> tuple[Thread, str] | None:
        return (
            (thread, plain_name(database.string(name) or "?"))
            if (thread := thread_of(tid))
            else None
        )

    # Most calls only ask the driver something, and neither queue work nor take long.
    names = filter(None, database.distinct(CALLS, "nameId"))
    wanted = [str(int(name)) for name in names if call_kind(database.string(name) or "") != "other"]
    for start, end, tid, name, correlation in database.rows(
        CALLS,
        "start end globalTid nameId correlationId",
        f'nameId IN ({",".join(wanted)}) OR "end" - start >= {LONG_CALL_NS}',
    ):
        if key := call_of(tid or 0, name):
            link = key[0].process << CORRELATION_BITS | correlation if correlation else MISSING
            trace.calls.add(start, end, key, link)

    # NCCL names its own calls in a domain of its own. Those are no ranges of the program.
    columns = "globalTid domainId text textId"
    hidden = {
        ((tid or 0) >> ID_BITS, domain)
        for tid, domain, text, number in database.rows(
            "NVTX_EVENTS", columns, f"eventType = {DOMAIN}"
        )
        if (text or database.string(number)) == "NCCL"
    }
    for start, end, tid, domain, text, number in database.rows(
        "NVTX_EVENTS", f"start end {columns}", f"eventType IN ({PUSH_POP}, {START_END})"
    ):
        if (thread := thread_of(tid or 0)) and (tid >> ID_BITS, domain) not in hidden:
            name = text or database.string(number) or ""
            _add_range(trace, start, NEVER if end is None else end, thread, name)


def _add_range(trace: Trace, start: int, end: int, thread: Thread, name: str) -> None:
    operator = _OPERATOR.match(name)
    if not operator:
        return trace.ranges.add(start, end, (thread, name))
    if name.startswith(BACKWARD_STEP):
        trace.backward.add(start, end, (thread, ""))
    return trace.operators.add(start, end, (thread, operator[1]))


def _read_card(database: Database, trace: Trace) -> None:
    columns = "id name computeMajor computeMinor smCount l2CacheSize clockRate"
    used = {kind.device for kind in trace.kinds}
    for number, name, major, minor, sms, l2, hertz in database.rows("TARGET_INFO_GPU", columns):
        if number in used:
            capability = f"{major}.{minor}" if major else None
            trace.card = Card(name, capability, sms or None, l2 or None, hertz or None)
            return
