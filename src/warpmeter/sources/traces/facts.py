"""From one trace's events to the rows of the views, a batch at a time."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from warpmeter.sources.first_launches import FirstLaunches
from warpmeter.sources.traces.nesting import middles
from warpmeter.sources.traces.places import Places
from warpmeter.sources.traces.stacks import Stacks
from warpmeter.sources.traces.trace import NEVER, NO_TIME, Message, Numbering, Thread, Trace, Work
from warpmeter.store.schemas import SCHEMAS
from warpmeter.support.columns import MISSING, Integers, coded_text
from warpmeter.support.cuda_calls import LONG_CALL_NS, call_kind
from warpmeter.support.operator_inputs import input_columns

BATCH_ROWS = 1 << 17

Columns = dict[str, Any]


@dataclass(frozen=True)
class Position:
    """Where a trace stands in its run, which may have several."""

    origin_ns: int
    first_process: int
    first_launch: int
    devices: Mapping[int | None, int | None]


class Facts:
    def __init__(self, trace: Trace, position: Position) -> None:
        self._trace, self._position = trace, position
        self._origin = position.origin_ns - trace.base_ns
        threads: Numbering[Thread] = Numbering()
        self._places = Places(trace, threads)
        inputs = np.full(len(trace.operators), MISSING)
        inputs[: len(trace.inputs_of)] = trace.inputs_of
        self._inputs_of = np.append(inputs[self._places.operators.order], MISSING)
        self._operator_calls = FirstLaunches(len(trace.operators))
        self._inputs = FirstLaunches(len(trace.inputs))
        self._stacks = Stacks(trace, threads, self._places)
        self._call_thread = np.array([threads[each] for each, _ in trace.calls.keys], np.int64)
        self._call_names = [name for _, name in trace.calls.keys]
        self._process = pa.array([t.process + position.first_process for t in threads], pa.int64())
        self._thread = pa.array([t.thread for t in threads], pa.int64())

    def __iter__(self) -> Iterator[tuple[str, Columns]]:
        yield from self._work()
        used = np.flatnonzero(self._inputs.used)
        if len(used):
            texts = list(self._trace.inputs)
            keys = self._inputs.launch[used].tolist()
            yield "operator_inputs", input_columns(keys, [texts[each] for each in used])
        yield from self._calls()
        yield from self._ranges()
        yield from self._window()
        yield from self._stacks.views(self._origin, self._position.first_process)

    def _window(self) -> Iterator[tuple[str, Columns]]:
        """From the first that the trace shows of the host to the last, for each process."""
        trace, edges = self._trace, dict[int, list[int]]()
        for events in (trace.calls, trace.ranges, trace.operators):
            start, end, key, _ = events.columns()
            process = np.array([thread.process for thread, _ in events.keys], np.int64)
            for own in np.unique(process).tolist():
                rows = (process[key] == own) & (end != NEVER)
                if rows.any():
                    edges.setdefault(own, []).extend([start[rows].min(), end[rows].max()])
        for own, times in edges.items():
            columns = {
                "start_ns": [min(times) - self._origin],
                "end_ns": [max(times) - self._origin],
            }
            yield "windows", columns | {"process": [own + self._position.first_process]}

    def _work(self) -> Iterator[tuple[str, Columns]]:
        trace = self._trace
        start, end, kind, link = trace.work.columns()
        process = np.array([each.process for each in trace.kinds], np.int32)
        order = np.lexsort((start, link, process[kind]))
        call_links = trace.calls.columns()[3]
        by_link = np.argsort(call_links, kind="stable")
        call_links = np.append(call_links[by_link], NEVER)
        for view in dict.fromkeys(each.view for each in trace.kinds):
            kinds = self._kinds(view)
            in_view = np.array([each.view == view for each in trace.kinds])
            launch = self._position.first_launch
            for rows in _batches(order[in_view[kind][order]]):
                lost = (start[rows] == NO_TIME) | (end[rows] < start[rows])
                place = np.searchsorted(call_links, link[rows])
                known = (call_links[place] == link[rows]) & (link[rows] != MISSING)
                columns = {name: column.take(kind[rows]) for name, column in kinds.items()}
                columns |= {
                    "start_ns": pa.array(start[rows] - self._origin, mask=lost),
                    "duration_ns": pa.array(end[rows] - start[rows], mask=lost),
                    "launch": np.arange(launch, launch + len(rows)),
                    "reason": coded_text(np.where(lost, 0, MISSING), ["records-lost"]),
                    "selected": np.ones(len(rows), bool),
                    "in_scope": np.ones(len(rows), bool),
                }
                if trace.rank is not None:
                    columns["rank"] = np.full(len(rows), trace.rank)
                if known.any():
                    back = pa.array(np.cumsum(known) - 1, mask=~known)
                    queued = self._queued_by(by_link[place[known]])
                    columns = {name: each.take(back) for name, each in queued.items()} | columns
                if view == "launches" and known.any():
                    call = np.asarray(columns["operator_call"].fill_null(MISSING))
                    columns["operator_call"] = self._operator_calls.of(call, columns["launch"])
                    columns["inputs"] = self._inputs.of(self._inputs_of[call], columns["launch"])
                if view == "launches" and trace.messages:
                    yield "messages", self._messages(link[rows], launch)
                launch += len(rows)
                yield view, columns

    def _messages(self, links: Integers, first_launch: int) -> Columns:
        messages = self._trace.messages
        rows = np.flatnonzero(np.isin(links, list(messages)))
        own = [messages[link] for link in links[rows].tolist()]
        columns = {name: [getattr(one, name) for one in own] for name in Message._fields}
        return columns | {"launch": rows + first_launch}

    def _kinds(self, view: str) -> Columns:
        """The view's columns for each kind of work, but for those that the reader never fills."""
        position, columns = self._position, {}
        kinds = [
            each._replace(
                process=each.process + position.first_process, device=position.devices[each.device]
            )
            for each in self._trace.kinds
        ]
        for name, values in zip(Work._fields, zip(*kinds, strict=True), strict=True):
            if name in SCHEMAS[view].names and any(value is not None for value in values):
                column = pa.array(values, SCHEMAS[view].field(name).type)
                columns[name] = column.dictionary_encode() if column.type == pa.string() else column
        return columns

    def _queued_by(self, calls: Integers) -> Columns:
        start, end, key, _ = (column[calls] for column in self._trace.calls.columns())
        thread = self._call_thread[key]
        is_graph = np.array(["GraphLaunch" in name for name in self._call_names])
        return self._places.at(thread, middles(start, end)) | {
            "thread": self._thread.take(thread),
            "call_start_ns": pa.array(start - self._origin),
            "call_duration_ns": pa.array(end - start),
            "in_graph": pa.array(is_graph[key]),
        }

    def _calls(self) -> Iterator[tuple[str, Columns]]:
        start, end, key, _ = self._trace.calls.columns()
        blocks = [call_kind(name) not in ("launch", "other") for name in self._call_names]
        kept = np.flatnonzero(np.array(blocks, bool)[key] | (end - start >= LONG_CALL_NS))
        for rows in _batches(kept[np.argsort(start[kept], kind="stable")]):
            thread = self._call_thread[key[rows]]
            columns = self._places.at(thread, middles(start[rows], end[rows]))
            columns |= self._on_host(thread, start[rows], end[rows])
            yield "calls", columns | {"name": coded_text(key[rows], self._call_names)}

    def _ranges(self) -> Iterator[tuple[str, Columns]]:
        places, ranges = self._places, self._places.ranges
        depth = ranges.depths()
        for rows in _batches(np.argsort(ranges.start, kind="stable")):
            columns = {
                "name": coded_text(ranges.name[rows], ranges.names),
                "nvtx": coded_text(places.range_path[rows], places.range_paths),
                "depth": depth[rows],
            }
            times = self._on_host(ranges.thread[rows], ranges.start[rows], ranges.end[rows])
            yield "nvtx_ranges", columns | times

    def _on_host(self, thread: Any, start: Integers, end: Integers) -> Columns:
        return {
            "process": self._process.take(thread),
            "thread": self._thread.take(thread),
            "start_ns": start - self._origin,
            "duration_ns": pa.array(end - start, mask=end == NEVER),
        }


def _batches(rows: Integers) -> Iterator[Integers]:
    return (rows[first : first + BATCH_ROWS] for first in range(0, len(rows), BATCH_ROWS))
