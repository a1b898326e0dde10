"""Advice whose fix was tried shows the measured saving in the place of its estimate."""

from collections.abc import Sequence

from warpmeter.analyses.views import Row, Views

# The trials whose time says what the advice is worth.
MEASURED = ("faster", "unsettled", "no-gain", "slower")


def with_trials(views: Views, advice: Sequence[Row]) -> list[Row]:
    """Such a row also has `tried`, the fix. Of several fixes for one cause, the fastest counts."""
    trials = [
        row
        for row in views.rows("trials")
        if row["status"] in MEASURED and row["low"] is not None and "+" not in row["fixes"]
    ]
    cells = {run["run_id"]: run["cell_id"] for run in views.rows("runs")} if trials else {}
    rows = []
    for row in advice:
        own = (x for x in trials if x["baseline_cell_id"] == cells[row["run_id"]])
        fitting = [x for x in own if row["code"] in x["advice"] and not row["kernel"]]
        if trial := max(fitting, key=lambda x: x["saving"], default=None):
            row = row | {name: trial[name] for name in ("saving", "low", "high")}
            row |= {"program_saving": trial["saving"], "counts_idle": True, "tried": trial["fixes"]}
            row |= {"saved_ns": None, "saved_step_ns": None}
        rows.append(row)
    return rows
