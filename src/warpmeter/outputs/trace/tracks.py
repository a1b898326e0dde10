"""Which track of the trace each row goes on. The format calls a track a thread of a process."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from warpmeter.outputs.trace.lanes import lanes
from warpmeter.store.schemas.host import WORK_VIEWS
from warpmeter.store.stored import StoredRun
from warpmeter.support.columns import MISSING, Flags, Integers, integers
from warpmeter.support.row_keys import groups


class Tracks:
    """Numbers the groups and their tracks, in the order in which they are shown."""

    def __init__(self) -> None:
        self._numbers: dict[tuple[str, str | None], int] = {}

    def group(self, name: str) -> int:
        return self._numbers.setdefault((name, None), len(self._numbers) + 1)

    def track(self, group: str, name: str, lane: int = 0) -> int:
        self.group(group)
        key = (group, f"{name} ({lane + 1})" if lane else name)
        return self._numbers.setdefault(key, len(self._numbers) + 1)

    def groups_of(self, tracks: Integers) -> Integers:
        return np.array([0, *(self._numbers[group, None] for group, _ in self._numbers)])[tracks]

    def events(self) -> Iterator[str]:
        for (group, name), number in self._numbers.items():
            kind = "thread" if name else "process"
            ids = {"ph": "M", "pid": self._numbers[group, None], "tid": number}
            yield json.dumps(ids | {"name": f"{kind}_name", "args": {"name": name or group}})
            yield json.dumps(ids | {"name": f"{kind}_sort_index", "args": {"sort_index": number}})


@dataclass(frozen=True)
class Placed:
    """Track numbers for the rows of a run's views. 0 is for a row that has no time."""

    track: Mapping[str, Integers]
    call_track: Mapping[str, Integers]
    """Of the call that queued the work."""
    draws_call: Mapping[str, Flags]
    """Whether no other row stands for that call."""
    first_ns: int
    last_ns: int


def device_group(prefix: str, device: int) -> str:
    return f"{prefix}GPU {max(device, 0)}"


def place(run: StoredRun, tracks: Tracks, prefix: str) -> Placed:
    """`prefix` tells this run's groups from those of other runs."""
    work = _Spans(run, WORK_VIEWS, "start_ns duration_ns device process stream")
    shared = len(np.unique(work.keys[1])) > len(np.unique(work.keys[0]))
    for (device, process, stream), rows in work.groups():
        name = f"stream {stream}" + (f" of process {process}" if shared else "")
        work.spread(rows, tracks, device_group(prefix, device), name, nest=False)

    ranges = _Spans(run, ("nvtx_ranges",), "start_ns duration_ns process thread")
    held = _Spans(run, ("calls",), "start_ns duration_ns process thread")
    calls = _Spans(run, WORK_VIEWS, "call_start_ns call_duration_ns process thread").after(held)
    every = (work, ranges, calls)
    first = min((int(each.start[each.timed].min(initial=0)) for each in every), default=0)
    last = max(int(each.end[each.timed].max(initial=0)) for each in every)
    ranges.end[ranges.is_open], ranges.timed[ranges.is_open] = last, True
    for (process, thread), rows in ranges.groups():
        ranges.spread(rows, tracks, f"{prefix}Process {process}", f"thread {thread}: ranges")
    draws = np.zeros(len(calls.start), bool)
    for (process, thread), rows in calls.groups():
        _, firsts, same = np.unique(calls.start[rows], return_index=True, return_inverse=True)
        name = f"thread {thread}: CUDA calls"
        calls.spread(rows[firsts], tracks, f"{prefix}Process {process}", name)
        calls.track[rows], draws[rows[firsts]] = calls.track[rows[firsts]][same], True
    by_call = calls.by_view(calls.track)
    track = work.by_view(work.track) | ranges.by_view(ranges.track) | {"calls": by_call["calls"]}
    return Placed(track, by_call, calls.by_view(draws), first, last)


class _Spans:
    """The rows of several views, end to end. The columns are a start, a duration and keys."""

    def __init__(self, run: StoredRun, views: tuple[str, ...], columns: str) -> None:
        start, duration, *keys = names = columns.split()
        tables = {view: run.read(view, names) for view in views}
        table = pa.concat_tables(tables.values())
        self._lengths = {view: len(rows) for view, rows in tables.items()}
        self.start, length = integers(table, start), integers(table, duration)
        self.end, self.keys = self.start + length, [integers(table, key) for key in keys]
        has_start = np.asarray(table[start].is_valid())
        self.timed, self.is_open = has_start & (length != MISSING), has_start & (length == MISSING)
        self.track = np.zeros(len(table), np.int64)

    def after(self, other: "_Spans") -> "_Spans":
        self._lengths = other._lengths | self._lengths
        for name in ("start", "end", "timed", "is_open", "track"):
            setattr(self, name, np.append(getattr(other, name), getattr(self, name)))
        self.keys = [np.append(*pair) for pair in zip(other.keys, self.keys, strict=True)]
        return self

    def groups(self) -> Iterator[tuple[tuple[int, ...], Integers]]:
        timed = np.flatnonzero(self.timed)
        return ((key, timed[rows]) for key, rows in groups(*(key[timed] for key in self.keys)))

    def spread(
        self, rows: Integers, tracks: Tracks, group: str, name: str, nest: bool = True
    ) -> None:
        lane = lanes(self.start[rows], self.end[rows], nest=nest)
        numbers = [tracks.track(group, name, each) for each in range(lane.max() + 1)]
        self.track[rows] = np.array(numbers)[lane]

    def by_view(self, values: NDArray[Any]) -> dict[str, NDArray[Any]]:
        parts = np.split(values, np.cumsum(list(self._lengths.values()))[:-1])
        return dict(zip(self._lengths, parts, strict=True))
