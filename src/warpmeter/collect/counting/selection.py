"""Which launches a request is about, which of them it counts, and which of those share a range."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from warpmeter.collect.counting.launches import Launches
from warpmeter.collect.request import Request
from warpmeter.collect.rows.arrays import Array, Mask, distinct, occurrences


@dataclass(frozen=True)
class Spans:
    """A span is the launches that one range is to hold. They are in order of their first."""

    launches: Array
    """Those of each span in turn."""
    sizes: Array
    names: Sequence[str | None]
    name: Array
    """Each span's place in `names`."""

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def starts(self) -> Array:
        starts: Array = np.cumsum(self.sizes) - self.sizes
        return starts

    @cached_property
    def firsts(self) -> Array:
        firsts: Array = self.launches[self.starts]
        return firsts

    @property
    def lasts(self) -> Array:
        lasts: Array = self.launches[self.starts + self.sizes - 1]
        return lasts

    def any(self, launches: Mask) -> Mask:
        """Whether each span holds any of these."""
        found: Mask = np.logical_or.reduceat(launches[self.launches], self.starts)
        return found


def in_scope(launches: Launches, request: Request) -> Mask:
    return _stretch(launches, _matching(launches, request), request)


def select(launches: Launches, request: Request, capture_format: int) -> tuple[Mask, Mask]:
    """The launches in scope, and those of them that get counters."""
    scope, most = in_scope(launches, request), request.selection.per_kernel
    if top := request.selection.top:
        return scope, _first_of_each(launches, _longest(launches, scope, top), most or 1)
    if most is None:
        return scope, scope
    if capture_format > 1:
        return scope, _first_of_each(launches, scope, most)
    # Format 1 was collected with --skip and --count applied to what --per-kernel had left.
    picked = _first_of_each(launches, _matching(launches, request), most)
    picked = _stretch(launches, picked, request)
    return scope | picked, picked


def in_ranges(launches: Launches, request: Request, nests: Array, profiler: Array) -> Mask:
    """Whether calls with these nests and counts of cudaProfilerStart lie where they are wanted."""
    inside = np.ones(len(nests), bool)
    if request.range_by == "profiler" or request.cell.replay == "user":
        inside &= profiler > 0
    if request.range_by == "nvtx" or request.selection.nvtx is not None:
        inside &= (launches.log.rows.nests.enclosing(request.selection.nvtx) > 0)[nests]
    return inside


def spans(launches: Launches, selected: Mask, request: Request) -> Spans:
    """A span for each range that the run should give."""
    chosen = np.flatnonzero(selected)
    if request.cell.range_mode == "auto":
        return Spans(chosen, np.ones(len(chosen), np.int32), [None], np.zeros(len(chosen), np.int8))
    names: Sequence[str | None]
    if request.range_by == "profiler":
        keys = launches.of_call("profiler")[chosen]
        name, firsts = distinct(keys)
        names = [f"cudaProfilerStart {count}" for count in keys[firsts]]
    elif request.range_by == "nvtx":
        nests = launches.log.rows.nests
        around = nests.enclosing(request.selection.nvtx)[launches.of_call("nest")[chosen]]
        keys, name = nests.opening(around), nests.path[around]
        names = ["/".join(path) for path in nests.paths]
    else:
        keys = np.where(launches.call[chosen] < 0, -1 - chosen, launches.call[chosen])
        name, names = launches.in_graph[chosen].astype(np.int8), [None, "graph"]
    span, firsts = distinct(keys)
    return Spans(chosen[np.argsort(span, kind="stable")], np.bincount(span), names, name[firsts])


def _matching(launches: Launches, request: Request) -> Mask:
    matching = in_ranges(launches, request, launches.of_call("nest"), launches.of_call("profiler"))
    if pattern := request.selection.kernel:
        names = set(filter(re.compile(pattern).search, set(launches.names)))
        matching &= launches.by_form([name in names for name in launches.names])
    return matching


def _stretch(launches: Launches, matching: Mask, request: Request) -> Mask:
    skip, count = request.selection.skip, request.selection.count
    if not skip and count is None:
        return matching
    stretch = slice(skip, None if count is None else skip + count)
    kept = np.zeros(len(launches), bool)
    if request.range_by == "launch":
        kept[np.flatnonzero(matching)[stretch]] = True
    else:
        ranges = spans(launches, matching, request)
        chosen = np.zeros(len(ranges), bool)
        chosen[stretch] = True
        kept[ranges.launches] = np.repeat(chosen, ranges.sizes)
    return kept


def _shapes(launches: Launches, among: Mask) -> Array:
    columns = [launches.forms[x] for x in ("symbol", "grid", "block")]
    shape, _ = distinct(np.column_stack([*columns, launches.triton_builds[0]]))
    shapes: Array = shape[launches.form[among]]
    return shapes


def _first_of_each(launches: Launches, among: Mask, most: int) -> Mask:
    picked = among.copy()
    picked[among] = occurrences(_shapes(launches, among)) < min(most, len(launches))
    return picked


def _longest(launches: Launches, among: Mask, top: int) -> Mask:
    """The launches of the shapes with most time, but no collective or build that was rejected."""
    rejected = launches.triton_builds[1][launches.form]
    picked = among & launches.timed & ~launches.is_collective & ~rejected
    kernels, shapes = launches.log.rows.kernels[launches.kernel[picked]], _shapes(launches, picked)
    times = np.bincount(shapes, kernels["end"] - kernels["start"])
    picked[picked.copy()] = np.isin(shapes, np.argsort(-times, kind="stable")[:top])
    return picked
