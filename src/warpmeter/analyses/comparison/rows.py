"""A comparison as a table, with a row for each kernel and quantity."""

import math

import pyarrow as pa

from warpmeter.analyses.comparison import Change, Comparison, Gate
from warpmeter.store.schemas.types import FLAG, INTEGER, REAL, TEXT

_COLUMNS: dict[str, pa.DataType] = {
    **dict.fromkeys(("cell", "kernel", "metric", "verdict"), TEXT),
    **dict.fromkeys(("before", "after", "change_pct", "low_pct", "high_pct"), REAL),
    **dict.fromkeys(("runs_before", "runs_after"), INTEGER),
    **dict.fromkeys(("noise", "gate", "kernel_before", "reason"), TEXT),
    **dict.fromkeys(("origin_before", "origin_after"), TEXT),
    **dict.fromkeys(("sampled_before", "sampled_after"), FLAG),
    "remark": TEXT,
}
_ADVICE: dict[str, pa.DataType] = {
    **dict.fromkeys(("cell", "kernel", "code", "status"), TEXT),
    **dict.fromkeys(("predicted", "low", "high", "saved"), REAL),
}


def advice_table(comparison: Comparison) -> pa.Table:
    return pa.Table.from_pylist([vars(one) for one in comparison.advice], pa.schema(_ADVICE))


def comparison_table(comparison: Comparison, gate: Gate | None = None) -> pa.Table:
    before, after = (", ".join(sorted(origins)) for origins in comparison.origins)
    outcomes = gate.outcomes if gate else [None] * len(comparison.changes)
    sides: dict[str, object] = {"origin_before": before, "origin_after": after}
    sides["sampled_before"], sides["sampled_after"] = comparison.sampled
    rows = [
        {**_row(change), "gate": outcome, **sides}
        for change, outcome in zip(comparison.changes, outcomes, strict=True)
    ]
    return pa.Table.from_pylist(rows, pa.schema(_COLUMNS))


def _row(change: Change) -> dict[str, object]:
    row = {**vars(change), "reason": change.doubt and change.doubt.reason}
    if found := change.difference:
        ends = {"change_pct": 0, "low_pct": -1, "high_pct": 1}
        row |= {n: found.percent(e) for n, e in ends.items() if math.isfinite(found.percent(e))}
        row["noise"] = found.noise
    return row
