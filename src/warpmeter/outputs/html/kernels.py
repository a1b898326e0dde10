"""The kernel table, and what opens under each of its rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from warpmeter.analyses.resources import verdict_text
from warpmeter.analyses.views import Row, Views
from warpmeter.outputs.groups import Groups, coverage_text, value_text
from warpmeter.outputs.html import tables as t
from warpmeter.outputs.html.cells import ReportCell, by_cell
from warpmeter.outputs.html.groups import FIGURES, figure_columns, figure_notes
from warpmeter.outputs.kernel_pages import Page, kernel_pages
from warpmeter.outputs.leading_metrics import leading_metrics
from warpmeter.support.quantities import number_text, time_text
from warpmeter.support.rows import grouped

SHAPES_SHOWN, CALLERS_SHOWN = 4, 8
# The source and SASS of this many kernels are on the page.
LISTINGS = 12
RESOURCES = {
    "registers": "Registers a thread",
    "local_bytes": "Local bytes a thread",
    "static_shared_bytes": "Static shared bytes",
    "dynamic_shared_bytes": "Dynamic shared bytes",
}
_WHOSE = ("operators", "modules", "lines")
_CALLERS = (
    t.Column("operator", "Operator", "code"),
    t.Column("module", "Module", "code"),
    t.Column("line", "Line", "code"),
    t.number("launches", "Launches"),
    t.time("total_ns", "Time"),
    t.share("share", "Share"),
)
_VALUES = (
    *("metric", "per_launch", "total", "unit", "measured", "reason"),
    *("estimated", "complete", "method", "low", "high", "covered", "coverage", "launch_ns"),
)


@dataclass(frozen=True)
class Details:
    verdict: str
    callers: t.Table
    more_callers: int
    facts: list[tuple[str, str]]
    metrics: Sequence[Row]
    """Rows of `kernel_metrics`, each with its `text`, and a `note` on how far it holds."""
    more_metrics: int
    projections: Sequence[t.Row]
    page: Page | None
    """None for a range, and for a kernel with too few counters and no source."""


@dataclass(frozen=True)
class Kernels:
    table: t.Table
    details: Sequence[Details]
    """For each of the table's rows on the page."""
    metrics: t.Table
    callers: t.Table


def kernel_tables(views: Views, cells: Sequence[ReportCell], projections: t.Table) -> Kernels:
    callers = [
        {"cell": cell.label, **row}
        for cell, own in by_cell(views, "kernel_callers", cells)
        for row in own
    ]
    projected, called = (grouped(rows, "run_id", "kernel") for rows in (projections.rows, callers))
    ranges = Groups(views, "range")
    entries = [(cell, cell.groups, kernel) for cell in cells for kernel in cell.kernels]
    entries += [(cell, ranges, one) for cell in cells for one in ranges.of_cell(cell.row)]
    entries.sort(key=lambda entry: -(entry[2]["total_ns"] or 0))
    columns = ("run_id", "kernel", "grid", "block", "launches")
    shapes = grouped(views.table("shapes", columns=columns).to_pylist(), "run_id", "kernel")
    pages = _pages(views, [(cell.run_id, group["name"]) for cell, _, group in entries])
    rows, metrics = [], []
    details: list[Details] = []
    for cell, groups, group in entries:
        name = group["name"] if groups.kind == "kernel" else f"range {group['name']}"
        keys = {**cell.keys, "kernel": name}
        key = cell.run_id, name
        speedups = {f"speedup_{one['target']}": one["speedup"] for one in projected[key]}
        page = pages.get(key)
        advice = {"advice": page.advice[0]["code"] if page and page.advice else None}
        figures = {figure: group.get(figure) for figure in (*FIGURES, *_WHOSE)}
        rows.append(keys | figures | advice | speedups)
        values = groups.metrics(group, "counter", "ratio", "derived")
        metrics += [keys | {column: one[column] for column in _VALUES} for one in values]
        if len(details) < t.PAGE_ROWS:
            shown = _shown(values, group)
            details.append(
                Details(
                    page.row["summary"]
                    if page and not page.row["command"]
                    else verdict_text(group),
                    t.Table("", _CALLERS, called[key][:CALLERS_SHOWN]),
                    len(called[key][CALLERS_SHOWN:]),
                    list(_facts(cell, group, [s for s in shapes[key] if s["grid"] and s["block"]])),
                    shown,
                    len(values) - len(shown),
                    projected[key],
                    page,
                )
            )
    targets = dict.fromkeys(row["target"] for row in projections.rows)
    shown_columns = [
        t.KERNEL,
        *figure_columns(rows),
        t.Column("advice", "Advice", "status"),
        *(t.factor(f"speedup_{target}", f"On {target}") for target in targets),
        t.ORIGIN,
    ]
    table = t.Table("kernels", shown_columns, rows, figure_notes(rows, cells))
    return Kernels(table, details, t.Table("metrics", (), metrics), t.Table("callers", (), callers))


def _shown(values: Sequence[Row], group: Row) -> list[Row]:
    def note(one: Row) -> str:
        marks = ["estimated" * bool(one["estimated"])]
        if one["method"] == "sampled":
            ends = " to ".join(value_text(one, end) for end in ("low", "high"))
            marks.append("sampled" if one["low"] is None else f"sampled, {ends}")
        return "; ".join(filter(None, [*marks, coverage_text(one, group), one["reason"]]))

    leading = leading_metrics([one["metric"] for one in values])
    kept = (one for one in values if one["metric"] in leading)
    return [one | {"text": value_text(one), "note": note(one)} for one in kept]


def _pages(views: Views, kernels: Sequence[tuple[str, str]]) -> dict[tuple[str, str], Page]:
    known = {
        (row["run_id"], row["kernel"]): row
        for row in views.rows("kernel_details")
        if not row["command"] or row["listed_launch"] is not None
    }
    wanted = [key for key in kernels if key in known]
    pages = kernel_pages(views, [known[key] for key in wanted], LISTINGS)
    return dict(zip(wanted, pages, strict=True))


def _facts(cell: ReportCell, kernel: Row, shapes: Sequence[Row]) -> Iterator[tuple[str, str]]:
    yield "Run", f"{cell.run_id} ({cell.row['origin']})"
    if kernel["intensity"] is not None:
        limit = "at most " * bool(kernel["flops_estimated"])
        rounded = number_text(float(f"{kernel['intensity']:.3g}"))
        yield "FLOP/byte", f"{limit}{rounded}, over DRAM's traffic"
    if kernel["timed"] > 1:
        ends = (time_text(kernel[end]) for end in ("min_ns", "median_ns", "max_ns"))
        yield "Least, median, most", ", ".join(ends)
    if outside := kernel["launches_outside"]:
        yield "Launches left out", f"{outside:,}, outside the steady steps"
    if 0 < kernel["counted"] < (every := kernel["launches"] + (outside or 0)):
        yield "Launches with counters", f"{kernel['counted']:,} of {every:,}"
    for shape in shapes[:SHAPES_SHOWN]:
        count = f" in {shape['launches']:,}" * (len(shapes) > 1)
        yield "Grid, block", f"{tuple(shape['grid'])}, {tuple(shape['block'])}{count}"
    if len(shapes) > SHAPES_SHOWN:
        yield "Other shapes", f"{len(shapes) - SHAPES_SHOWN:,}"
    for column, label in RESOURCES.items():
        if kernel[column] is not None:
            yield label, number_text(kernel[column])
    if kernel.get("nvtx"):
        yield "NVTX", kernel["nvtx"]
