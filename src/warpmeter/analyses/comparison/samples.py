"""One cell of one side: each quantity of each kernel or other group, with a value for each run."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np
import pyarrow as pa

from warpmeter.analyses.cells.intervals import SINGLE_RUN_NS
from warpmeter.analyses.cells.joined import joined_metrics
from warpmeter.analyses.cells.repeats import Cell
from warpmeter.analyses.comparison.aligned import Aligned
from warpmeter.analyses.comparison.statistics import launch_jitter, mean_margin
from warpmeter.analyses.kernels import RESOURCES
from warpmeter.store.stored import StoredRun
from warpmeter.support.columns import MISSING, Reals, codes, equals, integers, reals
from warpmeter.support.quantity_names import DURATION, LAUNCHES, TOTAL
from warpmeter.support.row_keys import row_keys
from warpmeter.support.unknowns import first_known, quotient

# What a comparison reads of each run.
VIEWS = (
    *("launches", "shapes", "run_groups", "run_group_metrics", "rank_groups", "step_groups"),
    *("stretch", "launch_steps", "steps", "untraced_steps", "step_verdicts", "activity"),
    *("advice", "kernel_details"),
)
# These count what the program executes, which does not depend on caches or clocks.
EXACT_MARKS = ("inst_executed", "_sass_")
# A kernel whose data is all in L2 still reads a few kilobytes of DRAM, and never the same number.
STRAY_BYTES = 16_384
# A kernel's first launch finds its code and data in no cache, and not always to the same degree.
COLD_LAUNCH_NS = 400
# Fewer steps show less of a kernel's scatter than its launches do.
FEWEST_STEPS = 3


@dataclass(frozen=True)
class Quantity:
    names: Sequence[str]
    values: Reals
    """A row for each name, and a column for each run."""
    margin: Reals | float = 0.0
    """The 95% margin of one run's value."""
    resolution: Reals | float = 0.0
    exact: bool = False

    def of(self, names: Sequence[str]) -> Self:
        """With NaN for a name that it lacks."""
        known = {name: row for row, name in enumerate(self.names)}
        rows = np.array([known.get(name, MISSING) for name in names], np.int64)
        values = np.vstack([self.values, np.full(self.values.shape[1], np.nan)])[rows]
        zeros = np.zeros(len(self.names))
        margin, ticks = (np.append(one + zeros, 0)[rows] for one in (self.margin, self.resolution))
        return replace(self, names=names, values=values, margin=margin, resolution=ticks)


class Samples:
    """A kernel's values are per launch. Another group's are its sums, for a step or the run.

    Of several ranks, times and launches are those of the rank that has most.
    """

    def __init__(self, cell: Cell, kind: str, *, per_step: bool = False) -> None:
        self.cell, self.kind, self.per_step = cell, kind, per_step
        runs = [_slowest(run.stored, kind, per_step) for run in cell.used]
        self._groups = Aligned([groups for groups, _ in runs], ["name"])
        self.names: list[str] = codes(self._groups.first, "name")[1]
        self.launches, self.each_step = map(self._groups.matrix, ("launches", "each_step"))
        self.total = Quantity([TOTAL], np.array([[total for _, total in runs]]))

    @cached_property
    def quantities(self) -> Mapping[str, Quantity]:
        """A run adds no value for a quantity that some of the group's launches lack."""
        own = {LAUNCHES: Quantity(self.names, self.launches, exact=True), DURATION: self._time()}
        if self.kind == "kernel":
            names, groups = self._aligned(run.kernels for run in self.cell.used)
            own |= {one: Quantity(names, groups.matrix(one), exact=True) for one in RESOURCES}
        return own | self._metrics(self.kind)

    @cached_property
    def range_quantities(self) -> Mapping[str, Quantity]:
        """Of the ranges that were counted whole, and have no time."""
        return {
            metric: replace(one, names=[f"range {name}" for name in one.names])
            for metric, one in self._metrics("range").items()
        }

    def launch_times(self) -> dict[str, Reals]:
        """Each group's times in each device's order: a mean for each step, or else each launch."""
        if self.kind == "line":
            return {}
        run = self.cell.typical.stored

        def column(view: str, name: str) -> Reals:
            """One at a time, since each has a value for every launch."""
            return reals(run.read(view, [name]), name)

        steady = (column("launch_steps", "in_stretch") > 0) & self.per_step
        code, names = codes(run.read("launches", [self.kind]), self.kind)
        is_outside = (column("launches", "in_scope") != 0) & (np.bincount(code, steady) == 0)[code]
        key = integers(run.read("launches", ["device"]), "device") - MISSING
        devices = int(key.max(initial=0)) + 1
        # NumPy sorts narrow integers in linear time.
        key = (code * devices + key).astype(np.min_scalar_type(len(names) * devices))
        del code
        rows = np.argsort(key, kind="stable")
        rows = rows[(steady | is_outside)[rows]]
        key, step = key[rows], np.where(steady, column("launch_steps", "step"), np.nan)[rows]
        opens = np.full(len(rows), steady_steps(run) < FEWEST_STEPS)
        # A launch with no step equals no other.
        opens[1:] |= (key[1:] != key[:-1]) | (step[1:] != step[:-1])
        opens[:1] = True
        firsts = np.flatnonzero(opens)
        del step
        sums = np.add.reduceat(column("launches", "duration_ns")[rows], firsts)
        means = sums / np.diff(firsts, append=len(rows))
        ends = np.cumsum(np.bincount(key[firsts] // devices, minlength=len(names)))
        return dict(zip(names, np.split(means, ends), strict=False))

    @cached_property
    def _metric_rows(self) -> list[pa.Table]:
        return [joined_metrics(run) for run in self.cell.used]

    def _aligned(self, views: Iterable[pa.Table]) -> tuple[list[str], Aligned]:
        tables = [_of_kind(table, self.kind) for table in views]
        found = Aligned(tables, ["name"])
        return codes(found.first, "name")[1], found

    def _time(self) -> Quantity:
        launches, is_kernel = reals(self._groups.first, "launches"), self.kind == "kernel"
        ticks = np.hypot(SINGLE_RUN_NS * launches, COLD_LAUNCH_NS) / (launches if is_kernel else 1)
        margin: Reals | float = 0.0
        if self.per_step and not is_kernel:
            names, steps = self._aligned(run.stored.read("step_groups") for run in self.cell.used)
            margins = mean_margin(*(steps.matrix(one) for one in ("deviation_ns", "steps")))
            margin = first_known(Quantity(names, margins).of(self.names).values[:, 0], 0)
        return Quantity(self.names, self._groups.matrix("time_ns"), margin, ticks)

    def _metrics(self, kind: str) -> dict[str, Quantity]:
        tables = [_of_kind(table, kind) for table in self._metric_rows]
        if not any(map(len, tables)):
            return {}
        found = Aligned(tables, ["name", "source", "metric"])
        values = np.where(found.matrix("complete") == 1, found.matrix("per_launch"), np.nan)
        first = found.first
        margin = np.nan_to_num((reals(first, "high") - reals(first, "low")) / 2)
        (name, names), (metric, metrics) = codes(first, "name"), codes(first, "metric")
        if self.kind != "kernel":
            launches = Quantity(self.names, self.launches).of(names).values[name]
            factor = np.where(np.isfinite(reals(first, "total"))[:, None], launches, 1)
            values, margin = values * factor, margin * np.nan_to_num(factor[:, 0])
        is_shown = equals(first, "source", "counter") | equals(first, "source", "derived")
        is_sampled = equals(first, "method", "sampled")
        order = np.flatnonzero(is_shown)[np.argsort(metric[is_shown], kind="stable")]
        parts = np.split(order, np.cumsum(np.bincount(metric[order], minlength=len(metrics))))
        return {
            text: Quantity(
                [names[one] for one in name[rows].tolist()],
                values[rows],
                margin[rows],
                _stray(text) / math.sqrt(2),
                exact=_is_exact(text) and not is_sampled[rows].any(),
            )
            for text, rows in zip(metrics, parts, strict=False)
            if np.isfinite(values[rows]).any()
        }


@lru_cache(maxsize=64)
def step_rows(run: StoredRun) -> list[dict[str, Any]]:
    return run.read("step_verdicts").to_pylist()


def steady_steps(run: StoredRun) -> int:
    return max((row["steps"] for row in step_rows(run)), default=0)


def is_sampled(cell: Cell) -> bool:
    return any(equals(run.kernels, "method", "sampled").any() for run in cell.used)


def launch_jitters(old: Samples, new: Samples, pairs: Sequence[tuple[str, str]]) -> Reals:
    """Of each pair's time. A group's steps and repeats show their own."""
    jitters, is_kernel = np.zeros(len(pairs)), new.kind == "kernel"
    has_repeats = min(len(old.cell.used), len(new.cell.used)) > 1
    if has_repeats or not pairs or (new.per_step and not is_kernel):
        return jitters
    old_times, new_times = old.launch_times(), new.launch_times()
    for row, (before, after) in enumerate(pairs):
        if len(old_times.get(before, ())) and len(new_times.get(after, ())):
            launches = 1 if is_kernel else len(new_times[after])
            jitters[row] = launches * launch_jitter(old_times[before], new_times[after])
    return first_known(jitters, 0)


def _slowest(run: StoredRun, kind: str, per_step: bool) -> tuple[pa.Table, float]:
    """Each group's largest figures among the ranks, and the largest total time of a rank."""
    rows = _of_kind(run.read("rank_groups"), kind)
    # How much such a window holds beyond its steps is chance.
    is_cut = per_step and bool(run.row["steps_asked"])
    if is_cut or (per_step and kind != "kernel"):
        rows = rows.filter(reals(rows, "steady_launches") > 0)
    launches, steady = reals(rows, "launches"), reals(rows, "steady_launches") * per_step
    timed = np.where(reals(rows, "timed") == launches, 1, np.nan)
    total_ns, steady_ns = (reals(rows, one) * timed for one in ("total_ns", "steady_ns"))
    if is_cut:
        launches, total_ns = steady, steady_ns
    counted = {row["device"]: row["steps"] for row in step_rows(run) if per_step}
    steps = np.array([counted.get(one, np.nan) for one in rows["device"].to_pylist()], float)
    time_ns = total_ns
    if kind == "kernel":
        time_ns = np.where(steady > 0, quotient(steady_ns, steady), total_ns / launches)
    elif per_step:
        launches, time_ns, total_ns = steady / steps, steady_ns / steps, steady_ns / steps
    group, first = row_keys(rows, ["name"])
    columns = {"launches": launches, "each_step": np.nan_to_num(steady / steps), "time_ns": time_ns}
    most = {name: np.full(len(first), -np.inf) for name in columns}
    with np.errstate(invalid="ignore"):
        for name, values in columns.items():
            np.maximum.at(most[name], group, values)
    totals = np.bincount(row_keys(rows, ["rank", "device"])[0], total_ns)
    groups = pa.table({"name": rows["name"].take(first), **most})
    return groups, float(totals.max()) if len(totals) else math.nan


def _of_kind(table: pa.Table, kind: str) -> pa.Table:
    return table.filter(equals(table, "kind", kind))


def _is_exact(metric: str) -> bool:
    return metric.endswith(".sum") and any(mark in metric for mark in EXACT_MARKS)


def _stray(metric: str) -> float:
    is_traffic = metric.startswith(("dram__bytes", "lts__t_bytes")) and metric.endswith(".sum")
    return STRAY_BYTES if is_traffic else 0.0
