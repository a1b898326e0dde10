"""Where each cell's time went: in its step, and on the host while the GPU waited."""

from collections.abc import Sequence
from dataclasses import dataclass

from warpmeter.analyses.views import Row, Views
from warpmeter.outputs import host_words, step_words
from warpmeter.outputs.html import tables as t
from warpmeter.outputs.html.cells import ReportCell
from warpmeter.support.quantities import time_text

# The tables have the other cells' figures.
CELLS_SHOWN = 3


@dataclass(frozen=True)
class Account:
    cell: str
    headline: str
    parts: Sequence[Row]
    """Each with an `amount` in words, a `share` and a `description`."""
    notes: Sequence[str]


@dataclass(frozen=True)
class Accounts:
    shown: Sequence[Account]
    table: t.Table


def steps(views: Views, cells: Sequence[ReportCell]) -> Accounts:
    """Of the process that sets the pace. The table has a row for each cell and process."""
    stepping = _by_cell(views, "step_verdicts", cells)
    shown = [
        Account(
            cell.label,
            step_words.headline(first, is_alone=not others),
            [
                part | {"amount": time_text(part["time_ns"])}
                for part in step_words.visible_parts(cell.read("step_parts").to_pylist(), first)
            ],
            list(step_words.achievements(first)),
        )
        for cell, (first, *others) in stepping[:CELLS_SHOWN]
    ]
    rows = [cell.keys | row | {"on": step_words.who(row)} for cell, own in stepping for row in own]
    columns = [
        t.CELL,
        t.Column("on", "On"),
        t.time("mean_ns", "Step"),
        t.time("kernels_ns", "Kernels"),
        t.time("idle_ns", "Idle"),
        t.time("communication_ns", "Communication"),
        t.share("overlap", "Of it hidden"),
        t.time("waited_for_ns", "Others wait for it"),
    ]
    return Accounts(shown, t.Table("steps", columns, rows))


def host_time(views: Views, cells: Sequence[ReportCell]) -> Accounts:
    waiting = _by_cell(views, "host_time", cells)
    leading = [(cell, own, rows) for cell, own in waiting if (rows := host_words.leading_rows(own))]
    shown = [
        Account(
            cell.label,
            host_words.host_heading(own),
            [row | {"amount": host_words.host_amount(row)} for row in rows],
            [host_words.launching_words(cell.read("host_groups").to_pylist())],
        )
        for cell, own, rows in leading[:CELLS_SHOWN]
    ]
    every = [cell.keys | row for cell, own in waiting for row in own]
    return Accounts(shown, t.Table("host_time", (), every))


def _by_cell(
    views: Views, view: str, cells: Sequence[ReportCell]
) -> list[tuple[ReportCell, list[Row]]]:
    by_run: dict[str, list[Row]] = {}
    for row in views.rows(view):
        by_run.setdefault(row["run_id"], []).append(row)
    return [(cell, by_run[cell.run_id]) for cell in cells if cell.run_id in by_run]
