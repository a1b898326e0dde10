"""The views of an experiment's cells."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from warpmeter.analyses.cells import CELLS
from warpmeter.analyses.cells.groups import cell_groups
from warpmeter.analyses.cells.intervals import median, median_interval, spread
from warpmeter.analyses.cells.ranking import Row, rank
from warpmeter.analyses.cells.repeats import Cell, cells_of
from warpmeter.store.schemas import Piece, from_rows
from warpmeter.store.stored import StoredExperiment
from warpmeter.support.columns import nullable, reals
from warpmeter.support.labels import PARAM, cell_label, varying_axes
from warpmeter.support.progress import with_progress

# The gravest status among a cell's repeats is the cell's.
STATUSES = ("failed", "partial", "empty", "skipped", "ok")


def summarize(experiment: StoredExperiment) -> Iterator[Piece]:
    cells = cells_of(experiment.runs)
    rows = _cell_rows(cells)
    for cell, row in with_progress(
        zip(cells, rows, strict=True), "summing up", len(cells), unit="runs"
    ):
        identity = cell.identity(experiment.number)
        row |= identity
        for view, table in cell_groups(cell, identity):
            if view == "kernels" and len(table):
                launches = reals(table, "launches") + reals(table, "launches_outside")
                row |= {"kernels": len(table), "launches": int(launches.sum())}
                row["counted"] = int(reals(table, "counted").sum())
            yield view, table
    rank(rows)
    yield "cells", from_rows(CELLS, rows)


def _cell_rows(cells: Sequence[Cell]) -> list[Row]:
    by_program = defaultdict(list)
    for cell in cells:
        by_program[cell.axes["program"]].append(cell.axes)
    shown = {program: varying_axes(own) for program, own in by_program.items()}
    cards = {run.row["gpu_type"]: run.row["gpu"] for c in cells for run in c.runs if run.row["gpu"]}
    rows = []
    for cell in cells:
        first = cell.runs[0].row
        known = [run.row["disturbed"] for run in cell.used if run.row["disturbed"] is not None]
        ranges = [run.row["ranges"] for run in cell.runs if run.row["ranges"] is not None]
        row = {axis: value for axis, value in cell.axes.items() if not axis.startswith(PARAM)} | {
            "label": cell_label(cell.axes, shown[cell.axes["program"]]),
            "params": first["params"],
            # A cell that never ran knows only its GPU's type.
            "gpu": cell.axes["gpu"] or cards.get(first["gpu_type"], first["gpu_type"]),
            "scope": cell.typical.row["scope"],
            "status": min((run.row["status"] for run in cell.runs), key=STATUSES.index),
            "runs": len(cell.runs),
            "ranges": min(ranges, default=None),
            "failure": cell.failure,
            "doubt": cell.doubt,
            "usable": all(_has_worked(run.row) for run in cell.used),
            "disturbed": max(known, default=None),
            "run_id": cell.typical.run_id,
            "run_ids": [one.row["run_id"] for r in cell.runs for one in (r.stored, *r.extras)],
            "used_run_ids": [run.run_id for run in cell.used],
        }
        rows.append(row | _time(cell))
    return rows


def _has_worked(run: Row) -> bool:
    return run["status"] != "failed" and run["check_passed"] is not False


def _time(cell: Cell) -> Row:
    """A fault in any repeat keeps a cell out of the ranking."""
    times = np.array([[run.time_ns for run in cell.used]])
    low, high = median_interval(times)
    figures = {"median_ns": median(times), "spread_ns": spread(times)}
    figures |= {"low_ns": low.clip(min=0), "high_ns": high}
    untimed = "not traced: see trials" if cell.typical.is_untraced else "no time was measured"
    runs = [run for run in cell.runs if not run.is_untraced] or cell.runs
    faults = (run.doubt or (untimed if np.isnan(run.time_ns) else None) for run in runs)
    row: Row = {name: nullable(values)[0].as_py() for name, values in figures.items()}
    return row | {"reason": min(filter(None, faults), default=None)}
