"""What a cause of the whole program finds, and the time that it is a share of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from warpmeter.analyses.stretch.spans import holds, merged
from warpmeter.store.stored import StoredRun
from warpmeter.support.columns import Flags, codes, integers, reals
from warpmeter.support.cuda_calls import call_kind

Row = Mapping[str, Any]

# Where tracing's cost was not measured, `tracing_ns` is the most that it can have been. These
# shares of it are taken out for a saving's low end, its middle and its high end.
TRACED = (1.0, 0.5, 0.0)
# Queued kernels follow each other sooner than the first. A framework launches within the second.
_LAUNCH_GAP_NS = (3_000, 100_000)


@dataclass(frozen=True)
class Waste:
    code: str
    ns: float
    """The time at stake."""
    evidence: str
    file: str | None = None
    line: int | None = None
    variant: str | None = None
    more_ns: float = 0
    """The gaps between queued kernels that could go with it."""


@dataclass(frozen=True)
class Scope:
    """The stretch, without what tracing itself took. Kernels are those of all devices."""

    ns: float
    busy_ns: float
    launches: int
    kernels_ns: float
    has_loop: bool = False
    """Whether idle time counts: the program has steps, or keeps the GPU waiting."""
    idle: Sequence[Row] = ()
    """The rows of `idle_causes`, each with `own_ns`: its idle time without tracing's estimate."""

    devices: int = 1
    traced_ns: float = 0
    """What was taken out by estimate."""
    pace: Row | None = None
    """The `device` and `process` that it is about, if the program has steps."""
    blocked_ns: float = 0
    """How long the host waited for the devices. It is looked up only if they wait for its work."""

    def idle_ns(self, cause: str) -> float:
        return float(sum(row["own_ns"] for row in self.idle if row["cause"] == cause))

    @property
    def kernels_matter(self) -> float:
        """The share of a kernel's saving that reaches the program. The rest becomes waiting.

        A host that is busy with other work gains only the time that it waits for kernels.
        """
        if not self.busy_ns:
            return 0
        unhidden = self.busy_ns - self.idle_ns("launching")
        reaching = max(unhidden - self.idle_ns("no-cuda-call"), self.blocked_ns)
        return max(min(reaching, unhidden), 0) / max(self.kernels_ns, self.busy_ns)


def steady_steps(run: StoredRun) -> int | None:
    """None if the stretch is a window."""
    rows = run.read("stretch").to_pylist()
    return next((row["steps"] for row in rows if row["basis"] == "steps"), None)


def in_scope(run: StoredRun, scope: Scope, rows: pa.Table) -> Flags:
    """Whether each call or copy is in the stretch, and of the process in question."""
    spans = run.read("stretch_spans")
    times = merged(integers(spans, "start_ns"), integers(spans, "end_ns"))
    process = scope.pace and scope.pace["process"]
    is_own = True if process is None else integers(rows, "process") == process
    return holds(times, integers(rows, "start_ns")) & is_own


def read_scope(run: StoredRun, shapes: Sequence[Row], traced: float = TRACED[1]) -> Scope:
    """In a program that neither repeats nor waits, only the GPU's work counts.

    So too where it mostly waits for its code to load, which is start-up. Any other trace's window
    is its user's choice, and counts whole.
    """
    activity, idle_causes = (run.read(view).to_pylist() for view in ("activity", "idle_causes"))
    kernels_ns = sum(shape["total_ns"] or 0 for shape in shapes)
    launches = sum(shape["launches"] for shape in shapes)
    is_trace = run.row["origin"] == "imported"
    waits = any(is_trace or row["host_bound"] for row in activity)
    is_cold = bool(idle_causes) and idle_causes[0]["cause"] == "loading"
    if not any(row["has_loop"] for row in activity) and (is_cold or not waits):
        return Scope(kernels_ns, kernels_ns, launches, kernels_ns)
    # The summary's step is that of the rank which sets the pace.
    pace = next(iter(run.read("step_verdicts", ("device", "process")).to_pylist()), None)
    devices = len(activity)
    activity = [row for row in activity if not pace or row["device"] == pace["device"]]
    idle, traced_ns = [], 0.0
    for device in activity:
        # Tracing delays the host's calls, so it shows first as slow launching.
        tracing_ns = traced * (device["tracing_ns"] or 0)
        own = [
            _named(row, device, launches / devices)
            for row in idle_causes
            if row["device"] == device["device"]
        ]
        for row in sorted(own, key=lambda row: row["cause"] != "launching"):
            added = 0 if row["cause"] == "queued" else min(tracing_ns, row["idle_ns"])
            tracing_ns, traced_ns = tracing_ns - added, traced_ns + added
            idle.append({**row, "own_ns": row["idle_ns"] - added})
    busy_ns = sum(row["busy_ns"] + (row["unseen_ns"] or 0) for row in activity)
    ns = busy_ns + sum(row["own_ns"] for row in idle)
    return Scope(ns, busy_ns, launches, kernels_ns, True, idle, len(activity), traced_ns, pace)


def read_scopes(run: StoredRun, shapes: Sequence[Row]) -> list[Scope]:
    """One for each of TRACED, with `blocked_ns`."""
    scopes = [read_scope(run, shapes, traced) for traced in TRACED]
    if not any(scope.idle_ns("no-cuda-call") for scope in scopes):
        return scopes
    calls = run.read("calls", ("process", "name", "start_ns", "duration_ns"))
    name, names = codes(calls, "name")
    waits = np.array([call_kind(each or "") in ("synchronization", "copy") for each in names], bool)
    blocked_ns = np.nansum(
        reals(calls, "duration_ns")[waits[name] & in_scope(run, scopes[0], calls)]
    )
    return [replace(scope, blocked_ns=float(blocked_ns)) for scope in scopes]


def _named(cause: Row, device: Row, launches: float) -> Row:
    """Where calls were not recorded, a short gap before most kernels is the wait for a launch."""
    if cause["cause"] != "unknown" or not device["host_bound"] or cause["gaps"] < launches / 2:
        return cause
    shortest, longest = _LAUNCH_GAP_NS
    is_launching = shortest < cause["idle_ns"] / cause["gaps"] < longest
    return {**cause, "cause": "launching"} if is_launching else cause
