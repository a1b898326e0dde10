"""A run's row in the runs view: its cell, its provenance and how it went."""

import json
from collections.abc import Sequence
from datetime import UTC
from typing import Any

from warpmeter.collect.manifest import Manifest
from warpmeter.sources.capture.counters import EXPECTED_REASONS, Counters
from warpmeter.sources.capture.measurements import Measurements
from warpmeter.sources.capture.overhead import tracing_ns_per_launch
from warpmeter.sources.capture.problems import disturbance
from warpmeter.sources.capture.scope import scope_text
from warpmeter.support.findings import Finding
from warpmeter.support.model import VARIANT_AXES, Status

CACHE_POLICIES = {
    "application": "as the program leaves them: never flushed",
    "kernel": "warmed by kernel replay: never flushed",
    "user": "as the previous repetition leaves them: never flushed",
}
# The machine withholds counters. The timing pass is whole, which makes the run partial.
REFUSALS = frozenset({"no-permission", "counters-busy", "unsupported-device"})
# Something went wrong, as opposed to there having been nothing to measure.
FAILURES = frozenset({"program-failed", "timeout", "launch-failed", "collector-failed"})
INCOMPLETE = FAILURES | {
    "records-lost",
    "library-mismatch",
    "interrupted",
    "ranks-elsewhere",
    "profiling-broke-program",
    "sampling-refused",
    "sampling-unsupported",
}


def asked_row(manifest: Manifest) -> dict[str, Any]:
    """What holds even for a cell that never ran."""
    request, cell, source = manifest.request, manifest.request.cell, manifest.source
    return {
        "cell_id": cell.cell_id,
        "program": cell.program,
        "params": json.dumps(cell.params, sort_keys=True, ensure_ascii=False),
        "gpu_type": cell.gpu,
        **cell.model_dump(include={"cuda", "cupti", "api", "range_mode", "replay", "boundary"}),
        **cell.model_dump(include=set(VARIANT_AXES)),
        **source.model_dump(exclude={"libraries"}),
        "repeat": request.repeat,
        "created": manifest.created.astimezone(UTC).replace(tzinfo=None),
        "metrics": request.metrics,
        "warpmeter": manifest.warpmeter,
        "scope": scope_text(request),
        "steps_asked": request.selection.steps,
    }


def measured_row(
    run: Measurements, counters: Counters, findings: Sequence[Finding]
) -> dict[str, Any]:
    manifest, passes = run.manifest, run.manifest.passes
    replays = [done.replay for done in passes if done.replay]
    replay = "kernel" if "kernel" in replays else run.request.cell.replay
    pinned = [record["nvperf_pinned"] for record in run.records("libraries")]
    codes = [done.exit_code for done in passes if done.has_own_exit_code]
    causes = disturbance(manifest.conditions)
    return {
        **asked_row(manifest),
        **_device(run),
        **manifest.conditions.model_dump(exclude={"sm_clocks_hz"}),
        "status": _status(run, counters, {found.code for found in findings}),
        "replay": replay,
        "cache_policy": CACHE_POLICIES[replay] if replays else None,
        "ranges": max((g.ranges.count for g in run.groups), default=0) if manifest.units else None,
        "exit_code": next(filter(None, codes), 0) if codes else None,
        "launches": run.launches,
        "passes": len(passes),
        "wall_ns": sum(done.wall_ns for done in passes),
        "check_passed": manifest.check_passed,
        "command": manifest.command,
        "driver": manifest.driver,
        "chip": manifest.chip,
        "libraries": manifest.libraries,
        "nvperf": run.request.cell.cupti if pinned and all(pinned) else None,
        "tracing_ns_per_launch": tracing_ns_per_launch(run),
        "peak_memory_bytes": max((r["peak_bytes"] for r in run.records("memory")), default=None),
        "disturbed": None if causes is None else bool(causes),
    }


def _device(run: Measurements) -> dict[str, Any]:
    device = next(iter(run.records("device")), None)
    if device is None:
        return {}
    return {
        "gpu": device["name"],
        "compute_capability": f"{device['major']}.{device['minor']}",
        "sm_count": device["sm_count"],
        "l2_bytes": device["l2_bytes"],
        "memory_bus_bits": device["memory_bus_bits"],
        "sm_clock_hz": device["sm_clock_khz"] * 1e3,
        "memory_clock_hz": device["memory_clock_khz"] * 1e3,
    }


def _status(run: Measurements, counters: Counters, codes: set[str]) -> Status:
    errors = run.records("error")
    missing = counters.reasons.keys() - EXPECTED_REASONS
    if not run.selected:
        return "failed" if codes & FAILURES or errors else "empty"
    if missing and not counters.values and not any(g.ranges.count for g in run.groups):
        if codes & (REFUSALS | INCOMPLETE) or missing <= {"graph-replay", "graph-clusters"}:
            return "partial"
        silent = codes & {"no-push-pop", "mixed-apis", "not-enabled"} or not errors
        return "empty" if silent else "failed"
    shut_out = any(log.of("error") and not len(log.rows.launches) for log in run.capture.logs(0))
    return "partial" if missing or shut_out or codes & INCOMPLETE else "ok"
