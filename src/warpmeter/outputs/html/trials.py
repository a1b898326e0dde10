"""The table of an experiment's trials."""

from warpmeter.analyses.views import Views
from warpmeter.outputs.html import tables as t

COLUMNS = (
    t.Column("cell", "Program"),
    t.Column("fixes", "Fixes"),
    t.Column("status", "Status", "status"),
    t.time("step_ns", "Step"),
    *(
        t.Column(key, heading, "number", "{:.0%}".format)
        for key, heading in (("saving", "Saves"), ("low", "At least"), ("high", "At most"))
    ),
    t.scaled("peak_memory_bytes", "Memory", "B"),
    t.Column("changes", "Changes"),
    t.Column("reason", "Reason"),
)


def trial_table(views: Views) -> t.Table:
    rows = [{"cell": row["program"], **row} for row in views.rows("trials")]
    best = (row for row in rows if row["best"] and row["patch"])
    notes = [f"For {x['fixes']}, add {line}" for x in best for line in x["patch"].splitlines()]
    return t.Table("trials", COLUMNS, rows, notes)
