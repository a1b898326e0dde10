"""One run's rows as events. Each is a line that ends with a comma."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from warpmeter.outputs.trace.counters import counter_track
from warpmeter.outputs.trace.json_text import Texts, as_bytes, joined, members, microseconds, values
from warpmeter.outputs.trace.tracks import Tracks, device_group, place
from warpmeter.sources.exported.layout import CATEGORIES, CONSTANT, NAME_COLUMNS, RUN
from warpmeter.store.schemas.host import WORK_VIEWS
from warpmeter.store.stored import StoredRun
from warpmeter.support.columns import MISSING, Integers, codes, integers, reals
from warpmeter.support.redaction.tables import without_homes
from warpmeter.support.row_keys import groups

# Arrow's text ends at 2 GiB, and a kernel's name can take several kB.
BATCH_ROWS = 1 << 14
# Flows are numbered through the whole trace: by run, by view, and then by row.
_FLOWS_OF_A_VIEW = 10**9
_SPANS = (*WORK_VIEWS, "calls", "nvtx_ranges")
_PLAIN_NAMES = {"transfers": "copy", "memsets": "memset", "whole_graphs": "CUDA graph"}


class RunEvents:
    def __init__(self, run: StoredRun, position: int, tracks: Tracks, prefix: str) -> None:
        """`run` has facts alone, since an import makes the answers again."""
        self._run, self._position, self._tracks, self._prefix = run, position, tracks, prefix
        self._placed = place(run, tracks, prefix)
        sampled = (integers(rows, "start_ns").min() for _, rows in self._batches("counter_samples"))
        # Perfetto drops what comes before 0.
        self._origin = min([self._placed.first_ns, *sampled])

    def lines(self, gaps: Iterable[pa.Table]) -> Iterator[bytes]:
        for view in _SPANS:
            for rows, table in self._batches(view):
                yield from self._spans(view, rows, table)
        for table in map(without_homes, gaps):
            yield from self._gaps(table)
        for _, table in self._batches("counter_samples"):
            yield from self._counters(table)
        for view in (view for view in CATEGORIES if view not in _SPANS):
            yield from (self._unseen(view, table) for _, table in self._batches(view))

    def _batches(self, view: str) -> Iterator[tuple[Integers, pa.Table]]:
        done = 0
        for batch in map(without_homes, self._run.batches(view)):
            for first in range(0, len(batch), BATCH_ROWS):
                table = batch.slice(first, BATCH_ROWS).drop_columns(list(CONSTANT))
                yield np.arange(done, done + len(table)), table
                done += len(table)

    def _spans(self, view: str, rows: Integers, table: pa.Table) -> Iterator[bytes]:
        timed = self._placed.track[view][rows] != 0
        yield self._unseen(view, table.filter(pa.array(~timed)))
        rows, table = rows[timed], table.filter(pa.array(timed))
        if not len(rows):
            return
        track, start = self._placed.track[view][rows], integers(table, "start_ns")
        duration = integers(table, "duration_ns")
        duration = np.where(duration == MISSING, self._placed.last_ns - start, duration)
        yield self._slices(CATEGORIES[view], *self._row(view, table), track, start, duration)
        if view in WORK_VIEWS:
            yield from self._launch_calls(view, rows, table)

    def _launch_calls(self, view: str, rows: Integers, table: pa.Table) -> Iterator[bytes]:
        placed = self._placed
        track, draws = placed.call_track[view][rows], placed.draws_call[view][rows]
        start, duration = integers(table, "call_start_ns"), integers(table, "call_duration_ns")
        name = json.dumps(_PLAIN_NAMES.get(view, "launch"))
        yield self._slices("launch", name, "{}", track[draws], start[draws], duration[draws])
        known = track != 0
        number = self._position * len(WORK_VIEWS) + WORK_VIEWS.index(view)
        flow = joined(
            '"cat":"flow","name":"queued","id":', values(number * _FLOWS_OF_A_VIEW + rows[known])
        )
        source = self._where(track[known], start[known])
        target = self._where(placed.track[view][rows[known]], integers(table, "start_ns")[known])
        yield as_bytes(joined('{"ph":"s",', flow, source, "},\n"))
        yield as_bytes(joined('{"ph":"f","bp":"e",', flow, target, "},\n"))

    def _gaps(self, table: pa.Table) -> Iterator[bytes]:
        for (device,), rows in groups(integers(table, "device")):
            gaps = table.take(rows)
            track = np.full(
                len(rows), self._tracks.track(device_group(self._prefix, device), "idle")
            )
            times = integers(gaps, "start_ns"), integers(gaps, "duration_ns")
            details = self._arguments(gaps.select(["call", "python_file", "python_line"]))
            yield self._slices("gap", values(gaps["cause"]), details, track, *times)

    def _counters(self, table: pa.Table) -> Iterator[bytes]:
        metric, metrics = codes(table, "metric")
        start, duration = integers(table, "start_ns"), integers(table, "duration_ns")
        for (device, number), rows in groups(integers(table, "device"), metric):
            shown = counter_track(metrics[number])
            group = self._tracks.group(device_group(self._prefix, device))
            head = f'{{"ph":"C","pid":{group},"name":{json.dumps(shown.title)},"ts":'
            heights = values(shown.heights(reals(table, "value")[rows], duration[rows]).round(4))
            time = microseconds(start[rows] - self._origin)
            yield as_bytes(joined(head, time, f',"args":{{"{shown.unit}":', heights, "}},\n"))

    def _unseen(self, view: str, table: pa.Table) -> bytes:
        """As metadata, which a viewer passes over."""
        if not len(table):
            return b""
        name, arguments = self._row(view, table)
        head = f'{{"ph":"M","pid":0,"tid":0,"cat":"{CATEGORIES[view]}","name":'
        return as_bytes(joined(head, name, ',"args":', arguments, "},\n"))

    def _row(self, view: str, table: pa.Table) -> tuple[Texts, Texts]:
        """The events' names and arguments."""
        if column := NAME_COLUMNS.get(view):
            names = values(table[column]).fill_null('""')
            return names, self._arguments(table.drop_columns(column))
        plain = json.dumps(_PLAIN_NAMES.get(view, view))
        names = values(table["direction"]).fill_null(plain) if view == "transfers" else plain
        return names, self._arguments(table)

    def _arguments(self, table: pa.Table) -> Texts:
        return joined(pa.repeat(f'{{"{RUN}":{self._position}', len(table)), *members(table), "}")

    def _slices(
        self, category: str, name: Any, args: Any, track: Integers, start: Integers, ns: Integers
    ) -> bytes:
        head, where = f'{{"ph":"X","cat":"{category}","name":', self._where(track, start)
        return as_bytes(
            joined(head, name, where, ',"dur":', microseconds(ns), ',"args":', args, "},\n")
        )

    def _where(self, track: Integers, start: Integers) -> Texts:
        group, time = values(self._tracks.groups_of(track)), microseconds(start - self._origin)
        return joined(',"pid":', group, ',"tid":', values(track), ',"ts":', time)
