"""The transfers and memsets views."""

from collections.abc import Iterator

import numpy as np

from warpmeter.collect.counting.selection import in_ranges
from warpmeter.collect.request import Request
from warpmeter.collect.rows.arrays import Array, Index, Mask, distinct, take
from warpmeter.sources.capture.columns import Column, Texts, integers, slices
from warpmeter.sources.capture.measurements import Process
from warpmeter.sources.capture.timeline import Timeline
from warpmeter.store.schemas import Piece, from_columns

# CUpti_ActivityMemcpyKind. CUDA arrays are device memory.
DIRECTIONS = {
    1: "host_to_device",
    2: "device_to_host",
    3: "host_to_device",
    4: "device_to_host",
    5: "device_to_device",
    6: "device_to_device",
    7: "device_to_device",
    8: "device_to_device",
    9: "host_to_host",
    10: "peer_to_peer",
}
FROM_HOST = [kind for kind, direction in DIRECTIONS.items() if direction.startswith("host")]
TO_HOST = [kind for kind, direction in DIRECTIONS.items() if direction.endswith("host")]
# CUpti_ActivityMemoryKind, for the kinds that a copy's host end can have.
HOST_MEMORY = {1: "pageable", 2: "pinned", 5: "managed", 7: "managed"}


class Transfers:
    def __init__(self, timeline: Timeline, request: Request, **constants: object) -> None:
        self._timeline, self._request, self._constants = timeline, request, constants
        self._allocations = 0

    def pieces(self, process: Process) -> Iterator[Piece]:
        rows = process.launches.log.rows
        copies = rows.copies[np.argsort(rows.copies["call"], kind="stable")]
        for view, work in (("transfers", copies), ("memsets", rows.memsets)):
            if not len(work):
                continue
            calls = _queuing_calls(process, work["call"])
            scope = _in_scope(process, self._request, work["call"], calls)
            allocations = self._number_allocations(calls) if work is copies else None
            for piece in slices(len(work)):
                columns = {
                    "bytes": integers(work["bytes"][piece]),
                    "stream": integers(work["stream"][piece]),
                    "device": self._timeline.devices(process.launches.log, work["device"][piece]),
                    "in_scope": scope[piece],
                    **self._timeline.times(work[piece]),
                    **self._timeline.queued_by(calls[piece]),
                }
                if allocations is not None:
                    columns |= _of_copies(work[piece], calls[piece], allocations[piece])
                number = process.launches.process
                yield view, from_columns(view, columns, process=number, **self._constants)

    def _number_allocations(self, calls: Array) -> Array:
        known = calls["allocation_bytes"] > 0
        numbers = np.full(len(calls), -1)
        within, firsts = distinct(calls["allocation"][known])
        numbers[known] = within + self._allocations
        self._allocations += len(firsts)
        return numbers


def _of_copies(copies: Array, calls: Array, allocations: Array) -> dict[str, Column]:
    kinds = copies["kind"]
    ends = [np.isin(kinds, FROM_HOST), np.isin(kinds, TO_HOST)]
    return {
        "direction": _named(DIRECTIONS, kinds),
        "host_memory": _named(HOST_MEMORY, np.select(ends, [copies["from"], copies["to"]])),
        "allocation": integers(allocations, allocations >= 0),
        "allocation_bytes": integers(calls["allocation_bytes"], allocations >= 0),
    }


def _named(names: dict[int, str], codes: Array) -> Column:
    return Texts(names.values()).at(Index(np.array(list(names))).find(codes))


def _queuing_calls(process: Process, numbers: Array) -> Array:
    """Rows of `calls`, blank where the call is unknown. A graph's work is queued by its launch."""
    rows = process.launches.log.rows
    calls = take(rows.calls, Index(rows.calls["call"]).find(numbers))
    launch = rows.launch_index.find(numbers)
    fields = ["start", "end", "thread", "nest", "profiler"]
    for field in fields:
        calls[field][launch >= 0] = rows.launches[field][launch[launch >= 0]]
    return calls


def _in_scope(process: Process, request: Request, numbers: Array, calls: Array) -> Mask:
    launches, selection = process.launches, request.selection
    rows = launches.log.rows
    if selection.kernel:
        return np.zeros(len(numbers), bool)
    scope = in_ranges(launches, request, calls["nest"], calls["profiler"])
    if (unknown := ~scope & (calls["thread"] == 0)).any():
        scope[unknown] = _between_launches(process, request, numbers[unknown])
    if selection.skip or selection.count:
        asked = rows.launches["call"][launches.calls_of(process.in_scope)]
        if not len(asked):
            return np.zeros(len(numbers), bool)
        scope &= (numbers >= asked.min()) | (not selection.skip)
        scope &= (numbers <= asked.max()) | (not selection.count)
    return scope


def _between_launches(process: Process, request: Request, numbers: Array) -> Mask:
    """Format 1 has no ranges for a copy. One between two launches of a range lies in it too."""
    rows = process.launches.log.rows
    calls = rows.launches[np.argsort(rows.launches["call"], kind="stable")]
    places = np.searchsorted(calls["call"], numbers)
    before, after = (take(calls, np.where(p < len(calls), p, -1)) for p in (places - 1, places))
    inside = in_ranges(process.launches, request, before["nest"], before["profiler"])
    inside &= before["profiler"] == after["profiler"]
    if request.range_by == "nvtx" or request.selection.nvtx is not None:
        openings = rows.nests.opening(rows.nests.enclosing(request.selection.nvtx))
        inside &= openings[before["nest"]] == openings[after["nest"]]
    return inside
