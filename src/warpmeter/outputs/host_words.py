"""What the host did while the GPU waited, in words that the terminal and the page share."""

from collections.abc import Sequence

from warpmeter.analyses.views import Row
from warpmeter.support.quantities import time_text

ROWS_SHOWN, GROUPS_SHOWN = 5, 3
# A row with less of the stretch than this is not worth a line. Fewer samples could be chance.
LEAST_SHARE, FEWEST_SAMPLES = 0.02, 3


def leading_rows(host_time: Sequence[Row]) -> list[Row]:
    """Those worth showing, of the process with the largest."""
    rows = [r for r in host_time if r["share"] >= LEAST_SHARE and r["samples"] >= FEWEST_SAMPLES]
    telling = (row for row in rows if row["function"] or row["activity"] == "garbage-collection")
    first = max(telling, key=lambda row: row["share"], default=None)
    return [row for row in rows if first and row["process"] == first["process"]][:ROWS_SHOWN]


def host_heading(host_time: Sequence[Row]) -> str:
    first = leading_rows(host_time)[0]
    who = (
        "the host"
        if len({row["process"] for row in host_time}) == 1
        else f"process {first['process']}"
    )
    source = "sampled stacks" if first["method"] == "sampled" else "the trace's events"
    return f"What {who} did while the GPU waited, from {source}:"


def host_amount(row: Row) -> str:
    return f"{time_text(row['step_ns'])} a step" if row["step_ns"] else time_text(row["idle_ns"])


def launching_words(host_groups: Sequence[Row]) -> str:
    """Empty where launches have no names."""
    parts = []
    for kind in ("module", "operator"):
        rows = [row for row in host_groups if row["kind"] == kind and row["share"]]
        rows = [row for row in rows if row["process"] == rows[0]["process"]][:GROUPS_SHOWN]
        if rows:
            parts.append(f"by {kind}: " + ", ".join(f"{r['name']} {r['share']:.0%}" for r in rows))
    return f"The wait for launches, {'; '.join(parts)}." if parts else ""
