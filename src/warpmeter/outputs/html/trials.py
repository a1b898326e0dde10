"""The table of an experiment's trials."""

from warpmeter.analyses.views import Views
from warpmeter.outputs.html import tables as t
from warpmeter.outputs.html.overview import CARDS_OF_A_KIND, Card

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


def trial_cards(views: Views) -> list[Card]:
    best = [row for row in views.rows("trials") if row["best"]]
    return [
        Card(
            "Measured fix",
            t.factor_text(row["baseline_step_ns"] / row["step_ns"]),
            f"{row['program']} with {row['fixes'].replace('+', ', ')}",
            is_result=True,
        )
        for row in best
        if len(best) <= CARDS_OF_A_KIND
    ]


def trial_table(views: Views) -> t.Table:
    rows = [{"cell": row["program"], **row} for row in views.rows("trials")]
    best = (row for row in rows if row["best"] and row["patch"])
    notes = [f"For {x['fixes']}, add {line}" for x in best for line in x["patch"].splitlines()]
    return t.Table("trials", COLUMNS, rows, notes)
