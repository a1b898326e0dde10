"""The smallest change that turns a failing cell into a working one, from the results alone."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from itertools import combinations
from typing import Any

import pyarrow as pa

from warpmeter.collect.causes.knowledge import release
from warpmeter.store.schemas import from_rows
from warpmeter.support.findings import Finding, finding

# In the order in which a user would rather change them.
AXES = {
    "boundary": "the boundary",
    "replay": "the replay mode",
    "range_mode": "the range mode",
    "api": "the API",
    "cupti": "the CUPTI version",
    "cuda": "the CUDA version",
    "gpu": "the GPU",
}
VERSIONED = {"cupti": "CUPTI", "cuda": "CUDA"}
BOUNDARIES = {"push_pop": "Push/Pop", "enable_disable": "Enable/Disable"}
# More changes than this are another experiment, not a fix. The bound also keeps the search linear.
MOST_CHANGES = 3
# How many cures are named, in all and for the same axes.
MOST_ALTERNATIVES = 4
MOST_VALUES = 2

Point = tuple[str | None, ...]
Axes = tuple[int, ...]


def diagnose_matrix(runs: pa.Table) -> pa.Table:
    """A `smallest-change` finding for each run that failed near a run that worked."""
    programs = defaultdict(list)
    for run in runs.to_pylist():
        if run["status"] != "skipped" and run["origin"] != "imported":
            # Another revision or fix is another program, and no setting to change.
            programs[run["program"], run["revision"], run["fixes"]].append(run)
    rows = []
    for own in programs.values():
        # A program that ended before it used its card ran on one all the same.
        cards = {run["gpu_type"]: run["gpu"] for run in own if run["gpu"]}
        siblings = [run | {"gpu": run["gpu"] or cards.get(run["gpu_type"])} for run in own]
        matrix = _Matrix(siblings)
        for run, point in zip(siblings, matrix.points, strict=True):
            if run["status"] != "ok" and (found := matrix.advice(point, run["status"])):
                rows.append({**asdict(found), "run_id": run["run_id"], "origin": run["origin"]})
    return from_rows("findings", rows)


def _without(point: Point, axes: Axes) -> Point:
    return tuple(value for axis, value in enumerate(point) if axis not in axes)


class _Matrix:
    """One program's runs, as points on the axes that vary. Parameters count as axes."""

    def __init__(self, runs: list[dict[str, Any]]) -> None:
        settings = [_settings(run) for run in runs]
        names = dict.fromkeys(name for setting in settings for name in setting)
        self.names = [name for name in names if len({one.get(name) for one in settings}) > 1]
        self.points = [tuple(one.get(name) for name in self.names) for one in settings]
        outcomes = list(zip(self.points, (run["status"] == "ok" for run in runs), strict=True))
        self.working = dict.fromkeys(point for point, ok in outcomes if ok)
        self.failing = dict.fromkeys(point for point, ok in outcomes if not ok)
        self._lines: dict[tuple[Axes, bool], dict[Point, list[Point]]] = {}
        self.idle = [name for axis, name in enumerate(self.names) if self._is_idle(axis)]

    def _along(self, point: Point, axes: Axes, *, working: bool = True) -> list[Point]:
        """The working, or failing, points that differ from `point` on these axes at most."""
        if (axes, working) not in self._lines:
            lines = self._lines[axes, working] = defaultdict(list)
            for other in self.working if working else self.failing:
                lines[_without(other, axes)].append(other)
        return self._lines[axes, working].get(_without(point, axes), [])

    def _is_idle(self, axis: int) -> bool:
        """Whether a failure was tried at another value of the axis, and none was ever cured."""
        tried = any(len(self._along(one, (axis,), working=False)) > 1 for one in self.failing)
        return tried and not any(self._along(one, (axis,)) for one in self.failing)

    def advice(self, point: Point, status: str) -> Finding | None:
        if point in self.working:
            seen = f"this run is {status}, and another run of the same cell works"
            fix = "Run it again: the fault comes and goes, so look at what else uses the GPU."
            return replace(finding("smallest-change", seen), fix=fix)
        for size in range(1, MOST_CHANGES + 1):
            cures = {
                axes: near
                for axes in combinations(range(len(self.names)), size)
                if (near := self._along(point, axes))
            }
            if cures:
                return self._finding(point, status, cures)
        return None

    def _finding(self, point: Point, status: str, cures: Mapping[Axes, list[Point]]) -> Finding:
        changes = [words for axes in cures for words in self._changes(point, axes, cures[axes])]
        fix = ", or ".join(changes[:MOST_ALTERNATIVES])
        changed = sorted({axis for axes in cures for axis in axes})
        idle = [name for name in self.idle if self.names.index(name) not in changed]
        if idle:
            verb = "makes" if len(idle) == 1 else "make"
            fix += f"; {' and '.join(AXES.get(name, name) for name in idle)} {verb} no difference"
        works = [self._show(other, axes) for axes in cures for other in cures[axes][:MOST_VALUES]]
        seen = (
            f"{status} with {self._show(point, changed)}; "
            f"ok with {', and with '.join(works[:MOST_ALTERNATIVES])}"
        )
        return replace(finding("smallest-change", seen), fix=f"{fix[0].upper()}{fix[1:]}.")

    def _show(self, point: Point, axes: Iterable[int]) -> str:
        return " ".join(f"{self.names[axis]}={point[axis]}" for axis in axes)

    def _changes(self, point: Point, axes: Axes, near: list[Point]) -> list[str]:
        name = self.names[axes[0]]
        if len(axes) == 1 and name in VERSIONED:
            good = sorted((other[axes[0]] or "" for other in near), key=release)
            failing = self._along(point, axes, working=False)
            newest_bad = max(release(other[axes[0]] or "") for other in failing)
            major, minor = release(good[0])[:2]
            if (major, minor) > newest_bad[:2]:
                return [f"use {VERSIONED[name]} {major}.{minor} or later"]
        return [
            " and ".join(_change(self.names[axis], point[axis], other[axis]) for axis in axes)
            for other in near[:MOST_VALUES]
        ]


def _settings(run: Mapping[str, Any]) -> dict[str, str | None]:
    params = json.loads(run["params"] or "{}")
    return {name: run[name] for name in AXES} | {
        f"parameter {name}": str(value) for name, value in params.items()
    }


def _change(name: str, old: str | None, new: str | None) -> str:
    if name == "boundary":
        before, after = BOUNDARIES.get(old or ""), BOUNDARIES.get(new or "")
        if before and after:
            return f"use {after} in place of {before}"
        return f"add {after}" if after else f"remove {before}"
    if name in VERSIONED:
        return f"use {VERSIONED[name]} {new}"
    return {
        "replay": f"use {new} replay",
        "range_mode": f"use {new} range",
        "api": "use the Range Profiler API" if new == "range" else "use the legacy Profiler API",
        "gpu": f"run on {new}",
    }.get(name, f"set {name} to {new}")
