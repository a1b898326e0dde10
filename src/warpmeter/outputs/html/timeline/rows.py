"""The rows of a run's timeline: steps, streams, idle time, counters and the host's threads."""

from collections.abc import Iterable
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from warpmeter.outputs.html.timeline.counters import Series, read_series
from warpmeter.outputs.html.timeline.device_ranges import device_ranges
from warpmeter.outputs.html.timeline.packing import Packer
from warpmeter.outputs.html.timeline.spans import Spans, Texts, joined, read_spans
from warpmeter.outputs.trace.lanes import lanes
from warpmeter.store.stored import StoredRun
from warpmeter.support.columns import MISSING, Integers
from warpmeter.support.kernel_names import short_name
from warpmeter.support.library_kernels import of_kind
from warpmeter.support.row_keys import groups

# More would not fit on a screen. The trace has them all.
MOST_DEVICES = 16
MOST_STREAMS = 6
MOST_THREADS = 4
MOST_LEVELS = 6
MOST_LANES = 16
# Of ranges above a device's streams, where the host's rows have the deeper ones.
DEVICE_LEVELS = 3
# A counter is drawn a few dozen pixels high, and read to three digits.
COUNTER_STEPS = 4095
LABEL_WIDTH = 60

Row = dict[str, Any]
Item = TypeVar("Item")
_WHERE = "device process stream"
_WHOSE = "nvtx operator module phase python_file python_line"
_WORK = {
    "launches": ("kernel", f"kernel {_WHOSE} call_start_ns {_WHERE}"),
    "transfers": ("copy", f"direction host_memory bytes {_WHERE}"),
    "memsets": ("memset", f"origin bytes {_WHERE}"),
    "whole_graphs": ("CUDA graph", f"origin {_WHERE}"),
}
VIEWS = (*_WORK, "gaps", "steps", "nvtx_ranges", "host_spans", "calls", "counter_samples")
_NOT_SHOWN = ("device", "process", "stream", "thread", "call_start_ns")


class RunRows:
    def __init__(self, run: StoredRun, window: tuple[int, int]) -> None:
        self._run, self._window = run, window
        self._texts, self._packer = Texts(), Packer()
        self._rows: list[Row] = []
        self.left_out: set[str] = set()
        """The limits that the run went past, in words."""

    def packed(self) -> dict[str, Any]:
        work = joined([self._work(view) for view in _WORK])
        gaps = self._read("gaps", "cause call python_file python_line device")
        ranges = self._read("nvtx_ranges", "name nvtx process thread")
        calls = self._read("calls", "name python_file python_line process thread")
        steps = self._read("steps", "step steady kind launches process")
        counters = list(read_series(self._run, self._window))
        processes: set[int] = set()
        for (device,), rows in self._first(groups(work["device"]), MOST_DEVICES, "GPUs"):
            own = work if len(rows) == len(work) else work.take(rows)
            processes |= set(np.unique(own["process"]).tolist())
            self._rows.append({"type": "heading", "title": f"GPU {max(device, 0)}"})
            self._steps(steps.take(np.isin(steps["process"], np.unique(own["process"]))))
            levels = DEVICE_LEVELS if len(ranges) else MOST_LEVELS
            for depth, level in enumerate(islice(device_ranges(own, ranges, self._texts), levels)):
                self._add("range", "" if depth else "ranges", level, np.arange(len(level)))
            self._streams(own)
            self._gaps(gaps.take(gaps["device"] == device), own)
            for series in counters:
                if series.device == device:
                    self._counter(series)
        python = self._read("host_spans", "label activity process thread")
        host = {"ranges": ranges, "host": python, "CUDA calls": calls}
        for process in sorted(processes):
            self._host(process, {n: one.take(one["process"] == process) for n, one in host.items()})
        texts = list(self._texts)
        labels = {n: short_name(texts[n], LABEL_WIDTH) for n in np.unique(work["name"]).tolist()}
        return self._packer.finish({"rows": self._rows, "texts": texts, "labels": labels})

    def _read(self, view: str, columns: str) -> Spans:
        return read_spans(self._run, view, columns, self._window, self._texts)

    def _work(self, view: str) -> Spans:
        """`kind` picks the colour."""
        plain, columns = _WORK[view]
        spans, texts = self._read(view, columns), self._texts
        kind = np.full(len(spans), texts[plain])
        name = (
            kind
            if columns.startswith("origin")
            else np.where(spans["name"] < 0, kind, spans["name"])
        )
        if view == "launches":
            collective = of_kind(list(texts), "communication")[name]
            kind = np.where(spans["phase"] == MISSING, kind, spans["phase"])
            kind = np.where(collective, texts["communication"], kind)
        return Spans(spans.start, spans.end, spans.columns | {"name": name, "kind": kind})

    def _steps(self, steps: Spans) -> None:
        """A row for each process. A step is drawn until the next one starts, if that is sooner."""
        kinds = self._texts["step left out"], self._texts["step"]
        for _, rows in self._first(groups(steps["process"]), MOST_THREADS, "processes' steps"):
            own = steps.take(rows[np.argsort(steps.start[rows], kind="stable")])
            end = np.minimum(own.end, np.append(own.start[1:], own.end[-1]))
            columns = {"step": own["name"], "launches": own["launches"]}
            columns |= {"like": own["kind"]} if own["kind"].max() > 0 else {}
            columns |= {"kind": np.choose(own["steady"], kinds), "duration": own.end - own.start}
            self._add("step", "steps", Spans(own.start, end, columns), np.arange(len(own)))

    def _streams(self, work: Spans) -> None:
        streams = list(groups(work["process"], work["stream"]))
        streams.sort(key=lambda stream: -len(stream[1]))
        named = [(f"stream {stream}", rows) for (_, stream), rows in streams]
        if len(named) > MOST_STREAMS:
            rest = np.concatenate([rows for _, rows in named[MOST_STREAMS - 1 :]])
            named[MOST_STREAMS - 1 :] = [(f"{len(named) - MOST_STREAMS + 1} streams", rest)]
        for title, rows in named:
            found = groups(lanes(work.start[rows], work.end[rows]))
            for (lane,), own in self._first(found, MOST_LANES, "overlapping kernels of a stream"):
                self._add("work", "" if lane else title, work, rows[own])

    def _gaps(self, gaps: Spans, work: Spans) -> None:
        """A gap starts at the end of some work, and ends at a start. Positions pack smaller."""
        if not len(gaps):
            return
        row: Row = {"type": "idle", "title": "idle", "columns": self._columns(gaps, slice(None))}
        for side, times, anchors in (
            ("start", gaps.start, work.end),
            ("end", gaps.end, work.start),
        ):
            anchors = np.sort(anchors)
            at = np.searchsorted(anchors, times).clip(max=len(anchors) - 1)
            row[side] = [
                self._packer.add(np.diff(at, prepend=0)),
                self._packer.add(times - anchors[at]),
            ]
        self._rows.append(row)

    def _host(self, process: int, host: dict[str, Spans]) -> None:
        if any(host.values()):
            self._rows.append({"type": "heading", "title": f"Process {process}"})
        for kind, (title, spans) in zip(("range", "python", "call"), host.items(), strict=True):
            threads = sorted(groups(spans["thread"]), key=lambda thread: -len(thread[1]))
            for _, rows in self._first(threads, MOST_THREADS, "threads of a process"):
                found = groups(lanes(spans.start[rows], spans.end[rows]))
                for (lane,), own in self._first(found, MOST_LEVELS, "levels of ranges"):
                    self._add(kind, "" if lane else title, spans, rows[own])

    def _add(self, kind: str, title: str, spans: Spans, rows: Integers) -> None:
        rows = rows[np.argsort(spans.start[rows], kind="stable")]
        row = {"type": kind, "title": title, "columns": self._columns(spans, rows)}
        self._rows.append(row | self._times(spans.start[rows], spans.end[rows]))

    def _times(self, start: Integers, end: Integers) -> Row:
        pause = start - np.append(0, end[:-1])
        return {"pause": self._packer.add(pause), "duration": self._packer.add(end - start)}

    def _columns(self, spans: Spans, rows: Any) -> Row:
        shown = (name for name in spans.columns if name not in _NOT_SHOWN)
        return {name: self._packer.add(spans[name][rows] + 1) for name in shown}

    def _counter(self, series: Series) -> None:
        step = (float(series.height.max()) or 1) / COUNTER_STEPS
        row = {"type": "counter", "metric": series.metric, "step": step, **vars(series.track)}
        row["height"] = self._packer.add(np.rint(series.height / step).astype(np.int64))
        self._rows.append(row | self._times(series.start, series.end))

    def _first(self, items: Iterable[Item], most: int, what: str) -> list[Item]:
        every = list(items)
        if len(every) > most:
            self.left_out.add(f"{most} {what}")
        return every[:most]
