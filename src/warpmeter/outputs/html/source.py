"""Source code with its counts, and the totals of its marked regions."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import pyarrow as pa
import pyarrow.compute as pc

from warpmeter.outputs.html import tables as t
from warpmeter.outputs.html.cells import ReportCell
from warpmeter.outputs.kernel_pages import Line
from warpmeter.sources.capture.regions import counts, spread
from warpmeter.sources.capture.regions.work import INSTRUCTIONS
from warpmeter.support.quantities import number_text
from warpmeter.support.rows import grouped

# Each kernel's first launch is listed, up to this many kernels.
LISTINGS = 12

REGION_COLUMNS = (
    t.Column("region", "Region"),
    t.Column("parent", "Inside"),
    t.number("sum", "Instructions"),
    t.share("share", "Share"),
    t.number("avg", "Avg"),
    t.number("min", "Min"),
    t.number("max", "Max"),
    t.number("threads", "Threads of 32"),
    t.factor("sectors", "Sectors"),
    t.factor("wavefronts", "Wavefronts"),
    t.number("samples", "PC samples"),
    t.Column("reason", "Note"),
)


@dataclass(frozen=True)
class Listing:
    cell: str
    kernel: str
    launch: int
    regions: t.Table
    files: dict[str, list[Line]]


@dataclass(frozen=True)
class Source:
    listings: Sequence[Listing]
    left_out: int
    tables: Sequence[t.Table]


def source_listings(cells: Sequence[ReportCell]) -> Source:
    listings = []
    every: dict[str, list[t.Row]] = {"regions": [], "lines": []}
    for cell in cells:
        regions, lines = (_first_launches(cell.read(view)) for view in every)
        for rows, launches in zip(every.values(), (regions, lines), strict=True):
            rows += [{"cell": cell.label, **row} for own in launches.values() for row in own]
        shares = _first_launches(cell.read("region_shares"))
        for launch in dict.fromkeys([*regions, *lines]):
            own = (view.get(launch, []) for view in (regions, shares, lines))
            listings.append(_listing(cell.label, *own))
    listings.sort(key=lambda listing: not any(row["file"] for row in listing.regions.rows))
    tables = [t.Table(view, (), rows) for view, rows in every.items()]
    return Source(listings[:LISTINGS], len(listings[LISTINGS:]), tables)


def _first_launches(view: pa.Table) -> dict[int, list[t.Row]]:
    if not len(view):
        return {}
    first = view.group_by("kernel").aggregate([("launch", "min")])["launch_min"]
    return grouped(view.filter(pc.is_in(view["launch"], first)).to_pylist(), "launch")


def _listing(
    cell: str, regions: Sequence[t.Row], shares: Sequence[t.Row], lines: Sequence[t.Row]
) -> Listing:
    figures = {(row["region"], row["parent"]): row for row in shares}
    sums = {(row["region"], row["metric"]): row["sum"] for row in regions}
    rows = [
        {
            **row,
            **figures[row["region"], row["parent"]],
            "samples": sums.get((row["region"], counts.SAMPLES)),
            "reason": None if row["reason"] == spread.DERIVED else row["reason"],
        }
        for row in regions
        if row["metric"] == INSTRUCTIONS
    ]
    most = max((line["inst_executed"] or 0 for line in lines), default=0)
    files = {
        file: [_line(line, before, most) for before, line in pairwise([{}, *own])]
        for file, own in grouped(lines, "file").items()
    }
    first = (regions or lines)[0]
    return Listing(cell, first["kernel"], first["launch"], t.Table("", REGION_COLUMNS, rows), files)


def _line(row: t.Row, before: t.Row, most: float) -> Line:
    """A region is named on its first line."""
    region = row["region"] if row["region"] != before.get("region") else None
    executed, samples, inlined = (
        "" if count is None else number_text(count)
        for count in (
            row["inst_executed"],
            row["samples"] or None,
            row["inlined_inst_executed"] or None,
        )
    )
    cells = [executed, samples, region or "", inlined, ""]
    heat = (row["inst_executed"] or 0) / (most or 1)
    return Line(row["line"], (row["source"] or "").expandtabs(4), row, (), cells, heat)
