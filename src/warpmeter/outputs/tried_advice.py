"""Advice whose fix was tried shows the measured saving in the place of its estimate."""

from collections.abc import Sequence

from warpmeter.analyses.views import Row, Views

# The trials whose time says what the advice is worth.
MEASURED = ("faster", "unsettled", "no-gain", "slower")
REFUTED = {
    "failed": "broke the job",
    "out-of-memory": "ran out of memory",
    "wrong": "changed the results",
}


def with_trials(views: Views, advice: Sequence[Row]) -> list[Row]:
    """Such a row also has `tried`, the fix. Of several fixes for one cause, the fastest counts.

    A fix for several causes shows only their joint saving. The first, and so largest, gets that.
    """
    trials = [row for row in views.rows("trials") if "+" not in row["fixes"]]
    cells = {run["run_id"]: run["cell_id"] for run in views.rows("runs")} if trials else {}
    rows, used = [], set()
    for row in advice:
        own = (x for x in trials if x["baseline_cell_id"] == cells[row["run_id"]])
        fitting = [x for x in own if (row["run_id"], x["fixes"]) not in used and _tries(x, row)]
        measured = (x for x in fitting if x["status"] in MEASURED and x["low"] is not None)
        if trial := max(measured, key=lambda x: x["saving"], default=None):
            row = row | {name: trial[name] for name in ("saving", "low", "high")}
            row |= {"program_saving": trial["saving"], "counts_idle": True, "tried": trial["fixes"]}
            row |= {"saved_ns": None, "saved_step_ns": None}
            used.add((row["run_id"], trial["fixes"]))
        for one in (x for x in fitting if x["status"] in REFUTED):
            outcome = f" In a trial, {one['fixes']} {REFUTED[one['status']]}."
            row = row | {"fix": row["fix"] + outcome}
        rows.append(row)
    return rows


def _tries(trial: Row, advice: Row) -> bool:
    # Workers do nothing for the host's work outside a loader.
    is_elsewhere = advice["code"] == "host-work" and "_workers" not in advice["fix"]
    return advice["code"] in trial["advice"] and not (advice["kernel"] or is_elsewhere)
