"""What the host did while the GPU waited, in words that the terminal and the page share."""

from collections.abc import Sequence
from typing import Any

from warpmeter.analyses.views import Row
from warpmeter.support.quantities import time_text

ROWS_SHOWN, GROUPS_SHOWN = 5, 3
# A row with less of the stretch than this is not worth a line. Fewer samples could be chance.
LEAST_SHARE, FEWEST_SAMPLES = 0.02, 3
# The wait for launches is split up if it is this much of the stretch.
LAUNCHING_SHARE = 0.1
_MORE = " and other lines"


def leading_rows(host_time: Sequence[Row], steps: Sequence[Row] = ()) -> list[Row]:
    """Largest first. `steps` are `step_verdicts`, whose first is of the process in question."""
    largest = max(host_time, key=lambda row: row["share"], default={"process": None})
    process = _process(steps, largest["process"])
    joined: dict[object, dict[str, Any]] = {}
    for row in (row for row in host_time if row["process"] == process):
        key = tuple(row[name] for name in ("activity", "function", "file", "library_function"))
        if (own := joined.setdefault(key, dict(row)))["rank"] != row["rank"]:
            for name in ("idle_ns", "step_ns", "share", "samples"):
                own[name] = own[name] and own[name] + row[name]
            if (
                row["line"] != own["line"]
                and not row["library_function"]
                and row["share"] >= LEAST_SHARE
            ):
                own["description"] = own["description"].removesuffix(_MORE) + _MORE
    rows = [
        row
        for row in sorted(joined.values(), key=lambda row: -row["share"])
        if row["share"] >= LEAST_SHARE
        and (row["samples"] >= FEWEST_SAMPLES or row["method"] == "traced")
    ]
    is_telling = any(row["function"] or row["activity"] == "garbage-collection" for row in rows)
    return [*rows[:ROWS_SHOWN]] if is_telling else []


def host_heading(host_time: Sequence[Row], steps: Sequence[Row] = ()) -> str:
    first, who = leading_rows(host_time, steps)[0], "the host"
    if len({row["process"] for row in host_time}) > 1:
        rank = steps[0]["rank"] if steps else None
        who = f"process {first['process']}" if rank is None else f"the host of rank {rank}"
    source = "sampled stacks" if first["method"] == "sampled" else "the trace's events"
    return f"What {who} did while the GPU waited, from {source}:"


def host_amount(row: Row) -> str:
    return f"{time_text(row['step_ns'])} a step" if row["step_ns"] else time_text(row["idle_ns"])


def launching_words(host_groups: Sequence[Row], steps: Sequence[Row] = ()) -> str:
    """Empty where launches have no names, or the wait for them is small."""
    process, parts = _process(steps, host_groups[0]["process"] if host_groups else None), []
    own = [row for row in host_groups if row["process"] == process]
    for kind in ("module", "operator"):
        rows = [row for row in own if row["kind"] == kind]
        if sum(row["share"] for row in rows) >= LAUNCHING_SHARE:
            shown = [rows[0], *(row for row in rows[1:GROUPS_SHOWN] if row["share"] >= LEAST_SHARE)]
            named = (f"{row['name']} {row['share']:.0%}" for row in shown)
            parts.append(f"by {kind}: {', '.join(named)}")
    return f"The wait for launches, as a share of the time, {'; '.join(parts)}." if parts else ""


def _process(steps: Sequence[Row], otherwise: int | None) -> int | None:
    return (steps[0]["process"] or 0) if steps else otherwise
