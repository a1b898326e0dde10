"""What a run's step is: a range named like one, the optimizer's, or whatever else repeats."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa

from warpmeter.analyses.stretch.repeating import Marks, repeating_steps
from warpmeter.analyses.stretch.work import PHASES, Work
from warpmeter.store.stored import StoredRun
from warpmeter.support.columns import Integers, codes, integers
from warpmeter.support.cuda_calls import call_kind
from warpmeter.support.row_keys import groups
from warpmeter.support.xla_names import plain_ranges

_STEP = re.compile(r"step|iter|batch(?!_?norm)", re.IGNORECASE)
_WARMUP = re.compile(r"warm.?up", re.IGNORECASE)
_EPOCH = re.compile(r"epoch|eval|valid", re.IGNORECASE)
_COUNTER = re.compile(r"[\s#:=_-]*\d+(?:\s*(?:to|of|/)\s*\d+)?")
# Shares of the kernel time from a range's first start to its last end. With less than MOST, a
# range named like a step is something else, such as `optimizer.step`. With less than NEARLY_ALL,
# a range is only part of the step.
MOST, NEARLY_ALL = 0.5, 0.9
# Of all the kernel time in scope. Less than this is not what the program spends its time on.
LEAST = 0.1
# A trace rounds a range's start and its duration apart, at worst to microseconds.
ROUNDING_NS = 1000

FoundBy = Literal["range", "period", "optimizer", "repetition"]


@dataclass(frozen=True)
class Found:
    name: str | None
    found_by: FoundBy
    marks: Mapping[int, Marks]
    """Of each process that has steps."""

    @property
    def steps(self) -> int:
        return max(len(own.closed) for own in self.marks.values())

    def as_periods(self) -> "Found | None":
        """From the end of each step to that of the next."""
        periods = {process: _periods(own.closed) for process, own in self.marks.items()}
        return _found(self.name, "period", periods)


@dataclass(frozen=True)
class _Ranges:
    """Those of one process that hold a launch in scope, in order."""

    name: Integers
    start: Integers
    end: Integers
    held: Integers


def find_steps(work: Mapping[int, Work], run: StoredRun) -> Found | None:
    ranges = run.read("nvtx_ranges", ("process", "name", "start_ns", "duration_ns"))
    named, names = _names(ranges)
    times = np.array([named, integers(ranges, "start_ns"), integers(ranges, "duration_ns")])
    rows = _by_process(ranges)
    own = {process: _own_ranges(times[:, rows[process]], one) for process, one in work.items()}
    held, count, spanned = np.zeros((3, len(names)))
    for process, one in own.items():
        first, last = np.full(len(names), one.end.max(initial=0)), np.zeros(len(names), np.int64)
        last += one.start.min(initial=0)
        np.minimum.at(first, one.name, one.start)
        np.maximum.at(last, one.name, one.end)
        held += np.bincount(one.name, one.held, len(names))
        count = np.maximum(count, np.bincount(one.name, minlength=len(names)))
        spanned += work[process].kernel_ns(first, np.maximum(first, last))
    total = sum(int((one.end - one.start)[one.asked].sum()) for one in work.values())
    worthy = (held > LEAST * total) & np.array([not _WARMUP.search(n) for n in names], bool)
    like_a_step = np.array([bool(_STEP.search(name)) for name in names], bool)

    def best(candidates: np.ndarray) -> Found | None:
        if not (candidates := candidates & worthy).any():
            return None
        # Of ranges that hold the same kernels, the outer ones are fewer.
        name = int(np.lexsort((count, -held * candidates))[0])
        marks = {process: _marks(one, name) for process, one in own.items()}
        found = _found(names[name], "range", marks)
        return found if held[name] >= NEARLY_ALL * spanned[name] else found and found.as_periods()

    optimizer = {process: _periods(_optimizer_ends(one)) for process, one in work.items()}
    marked = best(like_a_step & (held >= MOST * spanned) & ((count > 1) | (held >= MOST * total)))
    if found := marked or _found("optimizer", "optimizer", optimizer):
        return found
    if not (repeating := _repeating(work, run.read("calls", ("process", "name", "start_ns")))):
        return best(count > 1) or best(held >= NEARLY_ALL * total)
    # A range that comes more often than the launches repeat is a layer's.
    is_epoch = np.array([bool(_EPOCH.search(name)) for name in names], bool)
    return best((count > 2) & (count <= repeating.steps + 2) & ~is_epoch) or repeating


def _repeating(work: Mapping[int, Work], calls: pa.Table) -> Found | None:
    name, names = codes(calls, "name")
    waits = np.array([call_kind(one or "") == "synchronization" for one in names], bool)[name]
    calls = calls.filter(waits)
    start, rows = integers(calls, "start_ns"), _by_process(calls)
    marks = {key: repeating_steps(one, start[rows[key]]) for key, one in work.items()}
    return _found(None, "repetition", marks)


def _by_process(table: pa.Table) -> Mapping[int, Integers]:
    found = {process: rows for (process,), rows in groups(integers(table, "process"))}
    return defaultdict(lambda: np.zeros(0, np.int64), found)


def _names(ranges: pa.Table) -> tuple[Integers, list[str]]:
    """`step 17` and `step 18` are one name."""
    code, words = codes(ranges, "name")
    numbers: dict[str, int] = {}
    words = [plain_ranges(word or "") for word in words]
    plain = (_COUNTER.sub("", word) if _STEP.search(word) else word for word in words)
    renumbered = np.array([numbers.setdefault(word, len(numbers)) for word in plain], np.int64)
    return renumbered[code], list(numbers)


def _own_ranges(ranges: Integers, work: Work) -> _Ranges:
    name, start, duration = ranges
    # A range that never ended has no duration, and so holds nothing.
    end = start + np.maximum(duration, 0)
    held = work.kernel_ns(start, end)
    kept = np.flatnonzero(held > 0)
    kept = kept[np.lexsort((-end[kept], start[kept]))]
    return _Ranges(name[kept], start[kept], end[kept], held[kept])


def _marks(ranges: _Ranges, name: int) -> Marks:
    """Ranges that overlap, on several threads or one in another, are one step."""
    start, end = ranges.start[ranges.name == name], ranges.end[ranges.name == name]
    if not len(start):
        return Marks(start, end)
    end = np.maximum.accumulate(end)
    apart = start[1:] >= end[:-1] - ROUNDING_NS
    end[:-1] = np.where(apart, np.minimum(end[:-1], start[1:]), end[:-1])
    return Marks(start[np.append(True, apart)], end[np.append(apart, True)])


def _optimizer_ends(work: Work) -> Integers:
    rows = np.flatnonzero((work.phase != 0) & work.asked)
    updating = work.phase[rows] == PHASES.index("optimizer")
    return np.unique(work.queued[rows[updating & ~np.append(updating[1:], False)]])


def _periods(ends: Integers) -> Marks:
    return Marks(ends[:-1], ends[1:])


def _found(name: str | None, found_by: FoundBy, marks: Mapping[int, Marks | None]) -> Found | None:
    kept = {process: own for process, own in marks.items() if own and len(own.closed)}
    return Found(name, found_by, kept) if kept else None
