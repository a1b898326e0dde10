"""The counter passes as the metrics view. A value that is missing gets a reason."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from warpmeter.collect.counting.selection import Spans, spans
from warpmeter.collect.counting.wanted import from_several_threads
from warpmeter.collect.rows.arrays import Array, distinct, take
from warpmeter.sources.capture.columns import PIECE_ROWS, Texts, integers, slices
from warpmeter.sources.capture.measurements import CounterGroup, Measurements, Process
from warpmeter.sources.capture.ranges import LOSSES, Untimed
from warpmeter.store.schemas import Piece, from_columns

# Metrics that depend on how long the range was open, and not only on what ran in it.
_ELAPSED = re.compile(r"time_|elapsed|per_second|_(?:region|frame)$|^gr__cycles_active")

# Reasons that are as designed, and leave a run whole.
EXPECTED_REASONS = frozenset({"collective-not-counted", "range-time-inflated"})
_REASONS = (
    *LOSSES,
    *sorted(EXPECTED_REASONS),
    "graph-replay",
    "graph-clusters",
    "range-interrupted",
    "no-value",
    "undetermined",
)


@dataclass(frozen=True)
class _Found:
    """What one group has for each range of the run: a row of `values`, or -1 and a reason."""

    values: Array
    row: Array
    reason: Array


@dataclass(frozen=True)
class _Ranges:
    """Only a range of one launch has a `launch` and a `kernel`. The others have -1."""

    launch: Array
    kernels: Texts
    kernel: Array
    names: Texts
    name: Array
    found: Sequence[_Found]
    """By group, and last for the metrics that no pass counted."""


class Counters:
    def __init__(self, run: Measurements, cause: str | None) -> None:
        """`cause` is the reason wherever the passes give no more exact one."""
        self.values = 0
        self.reasons: Counter[str] = Counter()
        """How many values are missing, for each reason. Both grow as the pieces are made."""
        self._run, self._cause = run, cause
        self._reasons = [*_REASONS, cause]
        self._ranges = 0

    def pieces(self, **constants: object) -> Iterator[Piece]:
        run = self._run
        if not run.manifest.units:
            return
        for process in run.processes:
            yield from self._pieces(self._of_process(process), constants)
        # Under kernel replay a launch has all its counters from one process, so it needs no match.
        if len(run.groups) == 1 and run.request.cell.replay == "kernel":
            for untimed in run.groups[0].ranges.untimed:
                yield from self._pieces(self._of_untimed(untimed), constants)

    def _code(self, reason: str) -> np.int8:
        return np.int8(self._reasons.index(reason))

    def _of_untimed(self, untimed: Untimed) -> _Ranges:
        none = np.full(len(untimed.name), -1)
        reason = np.full(len(none), self._code(self._cause or "undetermined"))
        found = [_Found(untimed.values, row, reason) for row in (np.arange(len(none)), none)]
        return _Ranges(none, Texts(untimed.names), untimed.name, Texts([]), none, found)

    def _of_process(self, process: Process) -> _Ranges:
        launches = process.launches
        ranges = spans(launches, process.selected, self._run.request)
        missing = self._why_uncounted(process)[ranges.firsts]
        alone = ranges.sizes == 1
        return _Ranges(
            launch=np.where(alone, launches.first + ranges.firsts, -1),
            kernels=Texts(launches.names),
            kernel=np.where(alone, launches.form[ranges.firsts].astype(np.int32), -1),
            names=Texts(ranges.names),
            name=ranges.name,
            found=[self._found(process, ranges, g, missing) for g in (*self._run.groups, None)],
        )

    def _why_uncounted(self, process: Process) -> Array:
        launches = process.launches
        reasons = np.full(len(launches), self._code(self._cause or "undetermined"))
        if not self._cause:
            # The collector picks launches by occurrence, so it may have taken another thread's.
            if self._run.groups:
                raced = from_several_threads(launches.log.rows)
                reasons[take(raced, launches.call)] = self._code("passes-differ")
            barred = launches.calls_of(launches.is_collective)
            reasons[take(barred, launches.call)] = self._code("collective-not-counted")
        return reasons

    def _found(
        self, process: Process, ranges: Spans, group: CounterGroup | None, missing: Array
    ) -> _Found:
        """Each reason here overrides those before it."""
        launches, firsts = process.launches, ranges.firsts
        values, row, reason = np.zeros((0, 0)), np.full(len(ranges), -1, np.int32), missing.copy()
        if group and (counted := group.ranges.processes.get(launches.process)):
            values, row = counted.values, counted.range[firsts]
            reason = np.where(counted.loss[firsts], counted.loss[firsts], reason)
            reason[row >= 0] = self._code("range-interrupted")
            # A range must hold all the span's launches, and no other.
            agree = counted.range[ranges.launches] == np.repeat(row, ranges.sizes)
            held = np.bincount(counted.range[counted.range >= 0])
            row[~np.logical_and.reduceat(agree, ranges.starts)] = -1
            row[take(held, row) != ranges.sizes] = -1
        if group and group.repeated is not None:
            repeated = take(group.repeated[launches.process], launches.call, True)
            reason[ranges.any(~repeated)] = self._code("passes-differ")
        if group and not group.graphs:
            reason[launches.in_graph[firsts]] = self._code("graph-replay")
        if any(found.code == "graph-clusters" for found in self._run.manifest.findings):
            reason[launches.in_graph[firsts]] = self._code("graph-clusters")
        reason[ranges.any(launches.is_collective)] = self._code("collective-not-counted")
        return _Found(values, row, reason)

    def _pieces(self, ranges: _Ranges, constants: dict[str, object]) -> Iterator[Piece]:
        units = self._run.manifest.units
        metrics, unit_names, reason_names = map(Texts, (units, units.values(), self._reasons))
        for piece in slices(len(ranges.launch), max(PIECE_ROWS // len(units), 1)):
            values, reasons = self._cells(ranges, piece)
            measured = np.any([found.row[piece] >= 0 for found in ranges.found], axis=0)
            numbers = self._ranges + np.cumsum(measured) - 1
            self._ranges += int(measured.sum())
            self._count(reasons)
            of_range, of_metric = np.indices((len(measured), len(units))).reshape(2, -1)
            launch = ranges.launch[piece][of_range]
            columns = {
                "range": integers(numbers[of_range], measured[of_range]),
                "launch": integers(launch, launch >= 0),
                "kernel": ranges.kernels.at(ranges.kernel[piece][of_range]),
                "range_name": ranges.names.at(ranges.name[piece][of_range]),
                "metric": metrics.at(of_metric),
                "unit": unit_names.at(of_metric),
                "value": pa.array(values, mask=reasons > 0),
                "reason": reason_names.at(reasons),
            }
            yield "metrics", from_columns("metrics", columns, **constants)

    def _cells(self, ranges: _Ranges, piece: slice) -> tuple[Array, Array]:
        """The value and the reason of each range's metrics in turn."""
        run = self._run
        places = {
            metric: (number, position)
            for number, group in enumerate(run.groups)
            for position, metric in enumerate(group.metrics)
        }
        single = ranges.kernel[piece] >= 0
        values = np.full((len(single), len(run.manifest.units)), np.nan)
        reasons = np.zeros(values.shape, np.int8)
        for column, metric in enumerate(run.manifest.units):
            number, position = places.get(metric, (-1, 0))
            found = ranges.found[number]
            row = found.row[piece]
            if (row >= 0).any():
                values[:, column] = found.values[row, position]
            why = np.isnan(values[:, column]) * self._code("no-value")
            if run.request.cell.range_mode == "user" and _ELAPSED.search(metric):
                why[single] = self._code("range-time-inflated")
            reasons[:, column] = np.where(row < 0, found.reason[piece], why)
        return values.reshape(-1), reasons.reshape(-1)

    def _count(self, reasons: Array) -> None:
        missing = reasons[reasons > 0]
        self.values += len(reasons) - len(missing)
        numbers, firsts = distinct(missing)
        for code, count in zip(missing[firsts], np.bincount(numbers).tolist(), strict=True):
            self.reasons[str(self._reasons[code])] += count
