"""Projected times, for each kernel and for each cell as a whole."""

from collections.abc import Sequence

from warpmeter.analyses.views import Views
from warpmeter.outputs.html import tables as t
from warpmeter.outputs.html.cells import ReportCell


def kernel_projections(views: Views, cells: Sequence[ReportCell]) -> t.Table:
    return t.Table("projections", (), _rows(views, "kernel_projections", cells))


def speedups(views: Views, cells: Sequence[ReportCell]) -> t.Table:
    rows = _rows(views, "cell_projections", cells)
    steps = {(row["cell_id"], row["target"]): row for row in views.rows("step_projections")}
    for cell in cells:
        for row in (row for row in rows if row["run_id"] == cell.run_id):
            step = steps.get((cell.row["cell_id"], row["target"]), {})
            row |= {f"step_{name}": step.get(name) for name in ("measured_ns", "projected_ns")}
    sampled = t.Column("sampled", "Counters are", show=lambda v: "sampled" if v else "counted")
    columns = [
        t.CELL,
        t.Column("source", "From"),
        t.Column("target", "To"),
        t.time("step_measured_ns", "Step"),
        t.time("step_projected_ns", "Step, projected"),
        t.time("measured_ns", "Kernel time"),
        t.time("projected_ns", "Projected"),
        t.time("low_ns", "At least"),
        t.time("high_ns", "At most"),
        t.factor("speedup", "Speed-up"),
        t.number("launches", "Launches"),
        t.number("validated_launches", "Of them validated"),
        *[sampled] * any(row["sampled"] for row in rows),
        t.Column("flags", "Flags"),
        t.ORIGIN,
    ]
    return t.Table("speedups", columns, rows)


def _rows(views: Views, view: str, cells: Sequence[ReportCell]) -> list[t.Row]:
    keys = {cell.row["cell_id"]: cell.keys for cell in cells}
    return [
        keys[row["cell_id"]]
        | {name: value for name, value in row.items() if name not in ("experiment", "cell_id")}
        | {"flags": ", ".join(row["flags"])}
        for row in views.rows(view)
        if row["timed"] and row["cell_id"] in keys
    ]
