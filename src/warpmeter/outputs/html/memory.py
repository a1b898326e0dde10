"""Bytes: held in tensors, copied between host and device, and moved through shared memory."""

from collections.abc import Sequence
from typing import Any

from warpmeter.analyses.views import Views
from warpmeter.hardware.shared_memory import Source, sources
from warpmeter.outputs.html import tables as t
from warpmeter.outputs.html.cells import ReportCell
from warpmeter.outputs.shared_memory import shared_memory_rows
from warpmeter.support.kernel_names import short_name
from warpmeter.support.rows import grouped

SUMS = {"loaded_bytes": "Loaded", "stored_bytes": "Stored", "total_bytes": "Total"}
KERNELS_PLOTTED = 16
_TRANSFERS = ("direction", "copies", "bytes", "duration_ns", "bytes_per_s")


def transfer_table(views: Views, cells: Sequence[ReportCell]) -> t.Table:
    copies = grouped(views.rows("cell_transfers"), "cell_id")
    projections = views.rows("transfer_projections")
    projected = grouped(projections, "cell_id", "direction")
    targets = dict.fromkeys(one["target"] for one in projections)
    rows = [
        cell.keys
        | {column: own[column] for column in _TRANSFERS}
        | {
            f"projected_ns_{one['target']}": one["projected_ns"]
            for one in projected[own["cell_id"], own["direction"]]
        }
        for cell in cells
        for own in copies[cell.row["cell_id"]]
    ]
    columns = [
        t.CELL,
        t.Column("direction", "Direction", show=lambda text: text.replace("_", " ")),
        t.number("copies", "Copies"),
        t.scaled("bytes", "Size", "B"),
        t.time("duration_ns", "Time"),
        t.scaled("bytes_per_s", "Bandwidth", "B/s"),
        *(t.time(f"projected_ns_{target}", f"Projected on {target}") for target in targets),
        t.ORIGIN,
    ]
    return t.Table("transfers", columns, rows)


def module_memory_table(views: Views, cells: Sequence[ReportCell]) -> t.Table:
    rows = [
        cell.keys | {column: own[column] for column in ("module", "phase", "peak_bytes")}
        for cell in cells
        for own in views.rows("module_memory", cell.row["run_id"])
    ]
    columns = [t.Column("module", "Module", "place"), t.CELL, t.Column("phase", "Phase")]
    return t.Table("module_memory", [*columns, t.scaled("peak_bytes", "Peak", "B")], rows)


def shared_memory_table(cells: Sequence[ReportCell]) -> t.Table:
    """Sums over each kernel's launches. The page leaves out the sources that no kernel uses."""
    every = shared_memory_rows(cells[0].groups, [cell.row for cell in cells]) if cells else []
    absent = dict.fromkeys(source.column for source in sources())
    rows = [row | absent | row for row in every if row.get("total_bytes") is not None]
    columns = [
        t.KERNEL,
        t.CELL,
        t.Column("complete", "Totals are", show=lambda whole: "whole" if whole else "lower bounds"),
        t.number("launches", "Launches"),
        *[t.Column("estimated", "Estimated")] * any(row["estimated"] for row in rows),
        *(t.number(name, heading) for name, heading in SUMS.items()),
        *(t.number(source.column, source.label) for source in _used(rows)),
        t.ORIGIN,
    ]
    return t.Table("shared_memory", columns, rows)


def shared_memory_chart(table: t.Table) -> dict[str, Any]:
    rows = [row for row in table.rows[:KERNELS_PLOTTED] if row["total_bytes"]]
    parts = {source.label: [row[source.column] for row in rows] for source in _used(rows)}
    several = len({row["cell"] for row in rows}) > 1
    names = [short_name(r["kernel"], t.NAME_WIDTH) + f" ({r['cell']})" * several for r in rows]
    return {"kernels": names, "sources": parts} if parts else {}


def _used(rows: Sequence[t.Row]) -> list[Source]:
    return [source for source in sources() if any(row[source.column] for row in rows)]
