"""A run's `advice`, `kernel_details` and `kernel_shares`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa

from warpmeter.analyses.advice import ADVICE, KERNEL_DETAILS, KERNEL_SHARES, places
from warpmeter.analyses.advice.builds import shapes_with_builds
from warpmeter.analyses.advice.details import Details, uncounted
from warpmeter.analyses.advice.diagnosis import diagnose
from warpmeter.analyses.advice.entry import Entry
from warpmeter.analyses.advice.kernel_advice import kernel_entries
from warpmeter.analyses.advice.program.entries import program_entries
from warpmeter.analyses.advice.program.waste import pace_of, read_scopes, steady_steps
from warpmeter.analyses.advice.readings import Readings, read_shapes
from warpmeter.analyses.timeline.pace import host_times
from warpmeter.hardware.devices.cards import device_of_run
from warpmeter.store.schemas import from_rows
from warpmeter.store.stored import StoredRun
from warpmeter.support.rows import grouped

Row = dict[str, Any]

_FROM_SHAPE = (
    *("grid", "block", "mean_ns", "method"),
    *("flops_per_s", "flops_estimated", "dram_bytes_per_s"),
)


def advise(run: StoredRun) -> Iterator[tuple[str, pa.Table]]:
    table = shapes_with_builds(run)
    shapes = table.to_pylist()
    device = device_of_run(run.row)
    host_ns = host_times(run, (pace_of(run) or {}).get("process"))
    scopes = read_scopes(run, shapes, host_ns)
    listings = _listings(run)
    entries = list(program_entries(run, shapes, scopes, host_ns, device))
    seen = read_shapes(table, run.read("shape_metrics"), device) if device else None
    if seen:
        entries += kernel_entries(diagnose(seen), shapes, listings, scopes[1])
    entries.sort(key=lambda entry: (-entry.program_saving, -entry.saved_ns))
    steps = steady_steps(run)
    ranked = [
        vars(entry) | {"rank": rank, "saved_step_ns": steps and entry.saved_ns / steps}
        for rank, entry in enumerate(entries, 1)
    ]
    yield "advice", from_rows(ADVICE, ranked, counts_idle=scopes[1].has_loop, **run.identity)

    details, shares = _pages(run, shapes, seen, entries)
    for row in details:
        row["listed_launch"] = next(
            (one["launch"] for one in listings.get(row["kernel"], ())), None
        )
    yield "kernel_details", from_rows(KERNEL_DETAILS, details, **run.identity)
    yield "kernel_shares", from_rows(KERNEL_SHARES, shares, **run.identity)


def _listings(run: StoredRun) -> dict[str, list[Row]]:
    """Each kernel's instructions, in the launch that executed most."""
    launches = grouped(run.read("instructions", places.COLUMNS).to_pylist(), "kernel", "launch")
    by_size = sorted(launches.values(), key=lambda rows: sum(r["inst_executed"] for r in rows))
    return {rows[0]["kernel"]: rows for rows in by_size}


def _pages(
    run: StoredRun, shapes: Sequence[Mapping[str, Any]], seen: Readings | None, ranked: list[Entry]
) -> tuple[list[Row], list[Row]]:
    rows_of: dict[str, list[int]] = defaultdict(list)
    for row, shape in enumerate(shapes):
        rows_of[shape["kernel"]].append(row)
    codes: dict[str | None, list[str]] = defaultdict(list)
    for entry in ranked:
        codes[entry.kernel].append(entry.code)
    known = Details(seen) if seen else None
    lacking = uncounted(
        run.row, has_figures=bool(seen), has_counters=any(one["counted"] for one in shapes)
    )

    def weight(row: int) -> tuple[bool, bool, float]:
        shape = shapes[row]
        return bool(seen and seen.complete[row]), bool(shape["counted"]), shape["total_ns"] or 0

    details, shares = [], []
    for kernel, rows in rows_of.items():
        row = max(rows, key=weight)
        page = {"kernel": kernel, **{name: shapes[row][name] for name in _FROM_SHAPE}}
        for name in ("total_ns", "share"):
            parts = [shapes[one][name] for one in rows if shapes[one][name] is not None]
            page[name] = sum(parts) if parts else None
        page |= known.verdict(row, codes[kernel]) if known and weight(row)[0] else lacking
        if known:
            page |= known.figures(row)
            shares += [share | {"kernel": kernel} for share in known.shares(row)]
        details.append(page)
    return sorted(details, key=lambda page: -(page["total_ns"] or 0)), shares
