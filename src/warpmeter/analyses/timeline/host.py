"""What a run's tables say of the host's side of each gap, gathered in one reading."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from warpmeter.analyses.stretch.names import Codes, Names
from warpmeter.analyses.stretch.work import distinct
from warpmeter.analyses.timeline.causes import (
    NO_CALL,
    QUEUE_DEPTH,
    SILENCE_NS,
    Cause,
    Held,
    Waits,
    find_causes,
)
from warpmeter.store.schemas import SCHEMAS
from warpmeter.store.schemas.host import WORK_VIEWS
from warpmeter.store.stored import StoredRun
from warpmeter.support.columns import MISSING, Flags, Integers, codes, equals, integers, reals
from warpmeter.support.cuda_calls import LONG_CALL_NS, call_kind, plain_name
from warpmeter.support.library_kernels import of_kind
from warpmeter.support.row_keys import groups, row_keys

# A smaller copy from or to pageable memory costs its wait, and next to nothing for its bytes.
LARGE_COPY_BYTES = 64 << 10
# A kernel's first launch that takes this long has loaded its code.
LOADING_LAUNCH_NS = 200_000
# PyTorch ends a blocking copy with a synchronization, which follows at once.
SAME_COPY_NS = 50_000
GAPS_AT_ONCE = 1 << 19

_LINE = ("python_file", "python_line")
_CALL = ("process", "thread", "call_start_ns", "call_duration_ns")
_TIME = ("device", "start_ns", "duration_ns")
_OWN = {"launches": ("kernel",), "transfers": ("direction", "host_memory", "bytes")}
_BY_KIND = {
    "synchronization": Cause.SYNCHRONIZATION,
    "allocation": Cause.ALLOCATION,
    "loading": Cause.LOADING,
    "launch": Cause.LAUNCHING,
    "copy": Cause.LAUNCHING,
    "other": Cause.OTHER_CALL,
}


@dataclass(frozen=True)
class Explained:
    """For each gap of a device. `call` and `line` number the host's `names`, or are MISSING."""

    cause: NDArray[np.int8]
    call: Codes
    line: Codes
    is_ahead: Flags
    """Whether the work that ends it was queued before it began."""


class _Ends:
    """Of the work that ends each gap of a device."""

    def __init__(self, start: Integers, end: Integers) -> None:
        self.start, self.end = start, end
        self.queued = np.full(len(start), NO_CALL)
        self.process, self.line = (np.full(len(start), MISSING, np.int32) for _ in range(2))
        self.follows_collective, self.precedes_collective = np.zeros((2, len(start)), bool)


class Host:
    def __init__(self, run: StoredRun, gaps: Mapping[int, tuple[Integers, Integers]]) -> None:
        """`gaps` has the starts and ends of each device's gaps."""
        self.names = Names()
        self._ends = {device: _Ends(*times) for device, times in gaps.items()}
        self._threads: set[int] = set()
        self._launched: set[tuple[int, int]] = set()
        self._known: dict[Cause, list[Integers]] = {}
        for view in WORK_VIEWS:
            line = _LINE if _LINE[0] in SCHEMAS[view].names else ()
            for work in run.batches(view, (*_TIME, *_CALL, *line, *_OWN.get(view, ()))):
                if work["call_start_ns"].null_count < len(work):
                    self._read_work(work.filter(work["call_start_ns"].is_valid()))
        self._read_calls(run.read("calls"))
        self._without_input = _without_input(run)

    def explain(self, device: int, kernel_starts: Integers, tail: tuple[int, int]) -> Explained:
        """`tail` is the stretch's end, where a gap may end with no work, and a process in it."""
        ends = self._ends.pop(device)
        if self._threads:
            last = (ends.end == tail[0]) & (ends.queued == NO_CALL)
            ends.queued[last], ends.process[last] = tail
        cause = np.full(len(ends.start), Cause.UNKNOWN, np.int8)
        call, line = np.full(len(cause), MISSING, np.int32), ends.line
        for first in range(0, len(cause), GAPS_AT_ONCE):
            part = np.arange(max(first - QUEUE_DEPTH, 0), min(first + GAPS_AT_ONCE, len(cause)))
            part = part[ends.queued[part] != NO_CALL]
            for process in np.unique(ends.process[part]).tolist():
                gaps = part[ends.process[part] == process]
                found, blamed = self._causes(ends, gaps, process, kernel_starts)
                gaps, found, blamed = (each[gaps >= first] for each in (gaps, found, blamed))
                cause[gaps], call[gaps] = found, self._call_name[blamed]
                awaited = (blamed == MISSING) | (found == Cause.LAUNCHING)
                line[gaps] = np.where(
                    awaited, self._awaited_line(ends, gaps), self._call_line[blamed]
                )
        self._mark_no_input(ends, cause, line)
        line[cause <= Cause.QUEUED] = MISSING
        return Explained(cause, call, line, (ends.queued != NO_CALL) & (ends.queued <= ends.start))

    def _mark_no_input(self, ends: _Ends, cause: NDArray[np.int8], line: Codes) -> None:
        """For most of such a gap, the stacks show a wait, and no thread or worker at work."""
        for process in self._without_input.keys() & distinct(ends.process):
            rows = self._without_input[process]
            gaps = np.flatnonzero((cause == Cause.NO_CUDA_CALL) & (ends.process == process))
            edges = np.column_stack([rows[0], rows[0] + rows[1]]).ravel()
            until = np.repeat(np.append(0, np.cumsum(rows[1])), 2)[1:-1]
            start, end = ends.start[gaps], ends.end[gaps]
            waited = np.interp(end, edges, until) - np.interp(start, edges, until)
            gaps = gaps[2 * waited > end - start]
            cause[gaps], line[gaps] = Cause.NO_INPUT, MISSING

    def waiting_until(self, moments: Integers) -> Integers:
        """When the synchronization that was under way at each moment returned, or that moment."""
        start, end = (np.append(times, NO_CALL) for times in self._synchronizations)
        call = np.searchsorted(end[:-1], moments)
        return np.maximum(np.where(start[call] < moments, end[call], moments), moments)

    def _awaited_line(self, ends: _Ends, gaps: Integers) -> Codes:
        """Of the work that ends each gap. A copy and a graph's replay have it in their calls."""
        line, queued = ends.line[gaps], ends.queued[gaps]
        call, rows = _matches(self._held.end, queued, np.arange(len(line)))
        line[rows] = np.where(self._call_line[call] == MISSING, line[rows], self._call_line[call])
        return line

    def _causes(
        self, ends: _Ends, gaps: Integers, process: int, kernel_starts: Integers
    ) -> tuple[Integers, Integers]:
        start, end, held = ends.start[gaps], ends.end[gaps], self._held
        earlier = ends.end[gaps[0] - 1] if gaps[0] else NO_CALL
        rows = self._calls_of.get(process, np.zeros(0, np.int64))
        rows = rows[(held.end[rows] > earlier) & (held.start[rows] < end[-1])]
        waits = Waits(
            start,
            end,
            ends.queued[gaps],
            np.searchsorted(kernel_starts, end),
            ends.follows_collective[gaps],
            ends.precedes_collective[gaps],
        )
        # Before the device's first work, there was no lead to lose.
        since = np.maximum(held.start[rows], min(kernel_starts[0], ends.start[0]))
        cause, blamed = find_causes(waits, Held(since, held.end[rows], held.cause[rows]))
        return cause, np.append(rows, MISSING)[blamed]

    def _read_work(self, work: pa.Table) -> None:
        process, called, took = (integers(work, name) for name in (_CALL[0], *_CALL[2:]))
        self._threads.update(np.unique(_of_process(work, "thread")).tolist())
        collective = np.zeros(len(work), bool)
        if "kernel" in work.column_names:
            kernel, kernels = codes(work, "kernel")
            collective = of_kind(kernels, "communication")[kernel]
            self._note(Cause.LOADING, work, self._is_new(work) & (took >= LOADING_LAUNCH_NS))
        if "direction" in work.column_names:
            pageable, large = (
                equals(work, "host_memory", "pageable"),
                reals(work, "bytes") >= LARGE_COPY_BYTES,
            )
            self._note(Cause.PAGEABLE_COPY, work, pageable & large)
            self._note(
                Cause.SYNCHRONIZATION,
                work,
                pageable & ~large & equals(work, "direction", "device_to_host"),
            )
        device, start, duration = (integers(work, name) for name in _TIME)
        line, end = self._lines(work), start + duration
        for (number,), own in groups(device):
            if not (ends := self._ends.get(number)):
                continue
            own = own[duration[own] != MISSING]
            gap, rows = _matches(ends.end, start, own)
            ends.queued[gap], ends.process[gap] = (called + took)[rows], process[rows]
            ends.line[gap], ends.precedes_collective[gap] = line[rows], collective[rows]
            ends.follows_collective[_matches(ends.start, end, own[collective[own]])[0]] = True

    def _is_new(self, launches: pa.Table) -> Flags:
        _, first = row_keys(launches, ("process", "kernel"))
        new = np.zeros(len(launches), bool)
        pairs = (launches[name].take(first).to_pylist() for name in ("process", "kernel"))
        for row, *kernel in zip(first, *pairs, strict=True):
            new[row] = tuple(kernel) not in self._launched
            self._launched.add(tuple(kernel))
        return new

    def _note(self, cause: Cause, work: pa.Table, rows: Flags) -> None:
        """The calls of these rows hold the host up for a cause that their names do not tell."""
        self._known.setdefault(cause, []).append(_of_process(work, "call_start_ns")[rows])

    def _read_calls(self, calls: pa.Table) -> None:
        """A thread that queues no work, such as a watchdog, keeps no device waiting."""
        calls = calls.filter(np.isin(_of_process(calls, "thread"), list(self._threads)))
        calls = calls.take(np.argsort(integers(calls, "start_ns") + integers(calls, "duration_ns")))
        start, (name, names) = integers(calls, "start_ns"), codes(calls, "name")
        end, thread = start + integers(calls, "duration_ns"), _of_process(calls, "thread")
        cause = np.array([_by_name(each or "") for each in names], np.int64)[name]
        waits = np.array([call_kind(each or "") == "synchronization" for each in names], bool)[name]
        self._synchronizations = start[waits], end[waits]
        # A library may look its kernel up before every launch, which loads nothing.
        cause[(cause == Cause.LOADING) & (end - start < LONG_CALL_NS)] = Cause.LAUNCHING
        # Only a graph takes this long to queue.
        is_graph = np.array(["GraphLaunch" in (each or "") for each in names], bool)[name]
        cause[(cause == Cause.LAUNCHING) & (end - start >= SILENCE_NS) & ~is_graph] = (
            Cause.OTHER_CALL
        )
        for known, parts in self._known.items():
            cause[np.isin(_of_process(calls, "start_ns"), np.concatenate(parts))] = known
        order = np.argsort(thread, kind="stable")
        copy, wait = order[:-1], order[1:]
        ends_copy = (cause[copy] == Cause.PAGEABLE_COPY) & (cause[wait] == Cause.SYNCHRONIZATION)
        ends_copy &= (thread[copy] == thread[wait]) & (start[wait] - end[copy] < SAME_COPY_NS)
        cause[wait[ends_copy]] = Cause.PAGEABLE_COPY
        self._held = Held(start, end, cause)
        self._calls_of = {process: rows for (process,), rows in groups(integers(calls, "process"))}
        self._call_name = np.append(self.names.number(calls, ("name",)), MISSING)
        self._call_line = np.append(self._lines(calls), MISSING)

    def _lines(self, rows: pa.Table) -> Codes:
        if _LINE[0] not in rows.column_names:
            return np.full(len(rows), MISSING, np.int32)
        return np.where(rows[_LINE[0]].is_valid(), self.names.number(rows, _LINE), MISSING)


def _without_input(run: StoredRun) -> dict[int, tuple[Integers, Integers]]:
    """Starts and lengths, by process. An imported trace does not show whether workers were busy."""
    if run.row["origin"] == "imported":
        return {}
    spans = run.read("host_spans")
    spans = spans.filter(
        equals(spans, "activity", "requests") | equals(spans, "activity", "waiting")
    )
    process, start, ns = (integers(spans, name) for name in ("process", "start_ns", "duration_ns"))
    return {one: (start[rows], ns[rows]) for (one,), rows in groups(process)}


def _by_name(call: str) -> Cause:
    """A copy that is not asynchronous waits for all that is queued."""
    kind = call_kind(call)
    waits = kind == "copy" and "Async" not in call and not plain_name(call).endswith("DtoD")
    return Cause.SYNCHRONIZATION if waits else _BY_KIND[kind]


def _of_process(rows: pa.Table, name: str) -> Integers:
    """One number for a process and a value. Unequal pairs get the same one only by rare chance."""
    return integers(rows, name) * 1_000_003 + integers(rows, "process")


def _matches(edges: Integers, times: Integers, rows: Integers) -> tuple[Integers, Integers]:
    """The positions among the ascending edges at which rows have their time, and those rows."""
    at = np.searchsorted(edges, times[rows])
    found = at < len(edges)
    found[found] = edges[at[found]] == times[rows[found]]
    return at[found], rows[found]
