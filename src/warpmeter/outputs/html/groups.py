"""What the tables of kernels, PyTorch operators and Python lines have in common."""

from collections.abc import Sequence

from warpmeter.analyses.kernels import FLOORS
from warpmeter.analyses.resources import VERDICT, bound_notes
from warpmeter.analyses.views import Views
from warpmeter.outputs.formats import GroupBy
from warpmeter.outputs.groups import Groups, coverage_mark, outside_text, short_labels
from warpmeter.outputs.html import tables as t
from warpmeter.outputs.html.cells import ReportCell

FIGURES = (
    *("launches", "counted", "total_ns", "share", "mean_ns", "launches_outside", "outside_ns"),
    *(*VERDICT, "method"),
)


def group_table(views: Views, cells: Sequence[ReportCell], kind: GroupBy, name: str) -> t.Table:
    groups = Groups(views, kind)
    rows = [
        cell.keys | {figure: group[figure] for figure in ("name", *FIGURES, *FLOORS)}
        for cell in cells
        for group in sorted(groups.of_cell(cell.row), key=_by_time_above_floor)
    ]
    short = short_labels((row["name"] for row in rows), kind, t.NAME_WIDTH)
    first = t.Column("name", kind.capitalize(), "place", short.__getitem__)
    floors = [
        t.time("above_ns", "Above floor"),
        t.factor("over_floor", "Time over floor"),
        *[t.share("floor_coverage", "Has a floor")] * any(map(_lacks_floors, rows)),
        t.factor("over_bytes", "DRAM bytes over needed"),
    ]
    return t.Table(name, [first, *figure_columns(rows), *floors], rows, figure_notes(rows, cells))


def figure_columns(rows: Sequence[t.Row]) -> list[t.Column]:
    several = len({row["cell"] for row in rows}) > 1
    return [
        t.CELL,
        t.number("launches", "Launches"),
        t.time("total_ns", "Time"),
        t.share("share", "Share of cell" if several else "Share"),
        *[t.time("outside_ns", "Left out")] * any(not row["launches"] for row in rows),
        t.time("mean_ns", "Mean"),
        t.Column("bound", "Bound"),
        t.Column("resource", "Busiest"),
        t.share("share_of_peak", "Of its peak"),
        *[t.Column("coverage", "Covers", "number", "{:.1%}".format)] * _is_partial(rows),
        *[t.Column("method", "Counters are")] * any(row["method"] == "sampled" for row in rows),
    ]


def figure_notes(rows: Sequence[t.Row], cells: Sequence[ReportCell]) -> list[str]:
    notes = bound_notes(rows)
    if _is_partial(rows):
        notes.append("Covers is the share of a row's time that its bound is known for.")
    if any(row["launches_outside"] for row in rows):
        lone = len(cells) == 1 and outside_text(cells[0].groups.stretch(cells[0].row))
        notes.append(lone or "Launches outside a cell's steady steps are left out.")
    return notes


def _by_time_above_floor(group: t.Row) -> tuple[bool, float]:
    return group["above_ns"] is None, -(group["above_ns"] or 0)


def _lacks_floors(row: t.Row) -> bool:
    return bool(coverage_mark({"coverage": row["floor_coverage"]}))


def _is_partial(rows: Sequence[t.Row]) -> bool:
    return any(map(coverage_mark, rows))
