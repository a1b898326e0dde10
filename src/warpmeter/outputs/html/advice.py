"""The advice of all cells, each with the place of its kernel's row."""

from collections.abc import Sequence
from dataclasses import dataclass

from warpmeter.analyses.views import Views
from warpmeter.outputs.html import tables as t
from warpmeter.outputs.html.cells import ReportCell, by_cell
from warpmeter.outputs.html.overview import Card
from warpmeter.outputs.tried_advice import with_trials
from warpmeter.support.kernel_names import short_name
from warpmeter.support.quantity_names import WHOLE_PROGRAM

# The rest is under each kernel's row, and in the CSV file.
MOST_SHOWN, MOST_OF_A_CELL = 8, 2


@dataclass(frozen=True)
class Entry:
    advice: t.Row
    subject: str
    row: int | None
    """In the table of kernels."""


@dataclass(frozen=True)
class Advice:
    table: t.Table
    entries: Sequence[Entry]
    lacks_counters: bool
    """Whether a lone cell's longest kernel does."""

    @property
    def cards(self) -> list[Card]:
        """Of several cells' advice, none comes first."""
        if len({row["cell"] for row in self.table.rows}) != 1:
            return []
        first = self.entries[0]
        whole = "in all" if first.advice["counts_idle"] else "of the kernels' time"
        saving = f"in {first.subject}, to save about {first.advice['program_saving']:.0%} {whole}"
        return [Card("Fix first", first.advice["code"], saving, is_result=True)]


def ranked_advice(views: Views, cells: Sequence[ReportCell], kernels: t.Table) -> Advice:
    advised = by_cell(views, "advice", cells)
    rows = [{"cell": cell.label, **row} for cell, own in advised for row in with_trials(views, own)]
    most = MOST_OF_A_CELL if len(advised) > 1 else MOST_SHOWN
    listed = {(row["run_id"], row["kernel"]): n for n, row in enumerate(kernels.page_rows)}
    entries = [
        Entry(
            row,
            short_name(row["kernel"], t.NAME_WIDTH) if row["kernel"] else WHOLE_PROGRAM,
            listed.get((row["run_id"], row["kernel"])),
        )
        for row in [row for row in rows if row["rank"] <= most][:MOST_SHOWN]
    ]
    details = cells[0].read("kernel_details").slice(0, 1).to_pylist() if len(cells) == 1 else []
    return Advice(t.Table("advice", (), rows), entries, any(row["command"] for row in details))
