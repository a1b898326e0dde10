"""The operators and shapes that take most time above their floors."""

from collections.abc import Sequence

from warpmeter.analyses.views import Views
from warpmeter.outputs.groups import short_labels
from warpmeter.outputs.html import tables as t
from warpmeter.outputs.html.cells import ReportCell, by_cell
from warpmeter.support.kernel_names import short_path

_MODULE_WIDTH = 24
_NOTE = (
    "A floor is the least time in which this card does the work that the shapes call for. "
    "The most time above it comes first. See: `warpmeter docs floors`"
)


def floor_table(views: Views, cells: Sequence[ReportCell]) -> t.Table:
    rows = [
        cell.keys | row | {"operator": row["operator"] or "(no operator)"}
        for cell, own in by_cell(views, "operators", cells)
        if own[0]["floor_ns"] is not None
        for row in own
    ]
    short = short_labels((row["operator"] for row in rows), "operator", t.NAME_WIDTH // 2)
    columns = [
        t.CELL,
        t.Column("operator", "Operator", show=short.__getitem__),
        t.Column("shapes", "Shapes", "place"),
        t.number("calls", "Calls"),
        t.time("time_ns", "Time"),
        t.time("floor_ns", "Floor"),
        t.time("above_ns", "Above it"),
        t.Column("limited_by", "Floor set by"),
        t.Column("module", "For example in", show=lambda name: short_path(name, _MODULE_WIDTH)),
        t.Column("reason", "No floor"),
    ]
    return t.Table("floors", columns, rows, [_NOTE])
