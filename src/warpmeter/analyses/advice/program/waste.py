"""What a cause of the whole program finds, and the time that it is a share of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from warpmeter.analyses.stretch.spans import holds, merged
from warpmeter.store.stored import StoredRun
from warpmeter.support.columns import Flags, Reals, integers

Row = Mapping[str, Any]

# Where tracing's cost was not measured, `tracing_ns` is the most that it can have been. These
# shares of it are taken out for a saving's low end, its middle and its high end.
TRACED = (1.0, 0.5, 0.0)
# Queued kernels follow each other sooner than the first. A framework launches within the second.
_LAUNCH_GAP_NS = (3_000, 100_000)
# Another profiler's share of the host's time for launches, for the same three ends, by the most
# costly thing that it recorded. With shapes, it was 41 to 61% in the host-bound tuning jobs.
_PROFILERS = {"module": (0.7, 0.55, 0.3), "inputs": (0.62, 0.5, 0.3), "operator": (0.5, 0.35, 0.1)}
_CALLS_ALONE = (0.2, 0.1, 0.0)
# A longer time between two launches is other work of the host's.
_LONGEST_LAUNCH_NS = 500_000
_HOSTS = ("launching", "no-cuda-call")
# A GPU that waits for the host for less than this share of its time is kept fed.
_FED = 0.05


@dataclass(frozen=True)
class Waste:
    code: str
    saved_ns: Sequence[float]
    """At least, most likely and at most."""
    evidence: str
    file: str | None = None
    line: int | None = None
    variant: str | None = None
    is_open: bool = False
    """Whether the fix changes kernels, and so can save more than was seen."""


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
    host_ns: float = 0
    """The host's own time, without its waits for the GPU."""
    untraced_share: float = 1
    """Of the host's traced time."""

    def idle_ns(self, cause: str) -> float:
        return float(sum(row["own_ns"] for row in self.idle if row["cause"] == cause))

    @property
    def queued_ns(self) -> float:
        """The gaps between queued kernels. Longer ones are waits for another stream or GPU."""
        return min(self.idle_ns("queued"), self.on_device(self.launches) * _LAUNCH_GAP_NS[0])

    def on_device(self, kernels_ns: float) -> float:
        """Kernels that overlap, or run on other devices, count only in part."""
        return kernels_ns and kernels_ns * self.busy_ns / max(self.kernels_ns, self.busy_ns)

    def saved(self, kernels_ns: float, host_ns: float = 0, launches: float = 0) -> float:
        """What the program gains if kernels take that much less, and some launches go.

        The host's traced time for those launches counts as far as the GPU waits for it. The
        program still takes as long as the host needs for the rest.
        """
        host_ns *= self.untraced_share
        gaps_ns = self.queued_ns * launches / max(self.launches, 1)
        on_gpu = self.on_device(kernels_ns) + gaps_ns + min(host_ns, self.idle_ns("launching"))
        return max(min(on_gpu, self.ns - self.host_ns + host_ns), 0)

    @property
    def kernels_matter(self) -> float:
        return self.saved(self.kernels_ns) / (self.kernels_ns or 1)


def steady_steps(run: StoredRun) -> int | None:
    """None if the stretch is a window."""
    rows = run.read("stretch").to_pylist()
    return next((row["steps"] for row in rows if row["basis"] == "steps"), None)


def pace_of(run: StoredRun) -> Row | None:
    """The summary's step is that of the rank which sets the pace."""
    return next(iter(run.read("step_verdicts", ("device", "process")).to_pylist()), None)


def in_scope(run: StoredRun, scope: Scope, rows: pa.Table) -> Flags:
    """Whether each call or copy is in the stretch, and of the process in question."""
    spans = run.read("stretch_spans")
    times = merged(integers(spans, "start_ns"), integers(spans, "end_ns"))
    process = scope.pace and scope.pace["process"]
    is_own = True if process is None else integers(rows, "process") == process
    return holds(times, integers(rows, "start_ns")) & is_own


def _scope(run: StoredRun, shapes: Sequence[Row], host_ns: Reals, end: int) -> Scope:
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
    pace = pace_of(run)
    devices = len(activity)
    activity = [row for row in activity if not pace or row["device"] == pace["device"]]
    measured_ns = sum(row["profiling_ns"] or 0 for row in activity)
    estimate_ns = _tracing_ns(run, host_ns, end)
    idle, traced_ns = [], 0.0
    for device in activity:
        # Tracing delays the host's calls, so it shows first as slow launching.
        tracing_ns = TRACED[end] * (device["tracing_ns"] or 0) + is_trace * estimate_ns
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
    scope = Scope(ns, busy_ns, launches, kernels_ns, True, idle, len(activity), traced_ns, pace)
    waited_ns, traced_host_ns = sum(map(scope.idle_ns, _HOSTS)), float(host_ns.sum())
    is_fed = waited_ns < _FED * ns
    if not traced_host_ns or (is_fed and traced_host_ns > (1 - _FED) * (ns + traced_ns)):
        # Its calls or its waits are not on record. It worked for as long again as the GPU waited.
        return replace(scope, host_ns=min(2 * waited_ns, ns))
    cost_ns = max(measured_ns, estimate_ns * is_fed) if measured_ns else estimate_ns
    own_ns = min(max(traced_host_ns - cost_ns, waited_ns), ns)
    return replace(scope, host_ns=own_ns, untraced_share=min(own_ns / traced_host_ns, 1))


def _tracing_ns(run: StoredRun, host_ns: Reals, end: int) -> float:
    """An estimate of what tracing cost the host."""
    launching = host_ns[(host_ns > 0) & (host_ns < _LONGEST_LAUNCH_NS)]
    if run.row["origin"] != "imported":
        return float(TRACED[end] * (run.row["tracing_ns_per_launch"] or 0) * len(launching))
    seen = run.read("launches", tuple(_PROFILERS))
    shares = (own for name, own in _PROFILERS.items() if seen[name].null_count < len(seen))
    return next(shares, _CALLS_ALONE)[end] * float(launching.sum())


def read_scopes(run: StoredRun, shapes: Sequence[Row], host_ns: Reals) -> list[Scope]:
    """One for each of TRACED. `host_ns` is the host's traced time for each launch."""
    return [_scope(run, shapes, host_ns, end) for end in range(len(TRACED))]


def _named(cause: Row, device: Row, launches: float) -> Row:
    """Where calls were not recorded, a short gap before most kernels is the wait for a launch."""
    if cause["cause"] != "unknown" or not device["host_bound"] or cause["gaps"] < launches / 2:
        return cause
    shortest, longest = _LAUNCH_GAP_NS
    is_launching = shortest < cause["idle_ns"] / cause["gaps"] < longest
    return {**cause, "cause": "launching"} if is_launching else cause
