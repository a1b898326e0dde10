"""A step's floor and its model FLOPs utilisation, from the work that its operators need."""

from collections.abc import Sequence
from typing import Any

from warpmeter.store.stored import StoredRun

# With floors for less of the kernels' time, their sum says little about the step.
LEAST_COVERAGE = 0.9


def add_floors(run: StoredRun, verdicts: Sequence[dict[str, Any]]) -> None:
    rows = run.read("operator_totals").to_pylist()
    totals = {(row["process"], row["device"]): row for row in rows if row["covered_ns"]}
    for step in verdicts:
        if not (own := totals.get((step["process"], step["device"]))):
            continue
        steps = step["steps"]
        # Kernels out of scope are part of the step too.
        step["floor_coverage"] = own["covered_ns"] / max(own["time_ns"], steps * step["kernels_ns"])
        if step["floor_coverage"] < LEAST_COVERAGE:
            continue
        step["floor_ns"] = own["floor_ns"] / steps
        if own["model_flops"]:
            step["model_flops"] = own["model_flops"] / steps
            step["model_peak"] = 1e9 * own["model_flops"] / own["model_ns"]
            step["mfu"] = own["model_ns"] / steps / (step["untraced_ns"] or step["mean_ns"])
