"""Where each cell's time went: in its step, and on the host while the GPU waited."""

from collections.abc import Sequence
from dataclasses import dataclass

from warpmeter.analyses.views import Row, Views
from warpmeter.outputs import host_words, step_words
from warpmeter.outputs.host_words import host_amount
from warpmeter.outputs.html import tables as t
from warpmeter.outputs.html.cells import ReportCell, by_cell
from warpmeter.support.labels import rank_label
from warpmeter.support.quantities import time_text

# The tables have the other cells' figures.
CELLS_SHOWN = 3
KINDS_SHOWN = 10
_KINDS = (
    t.number("kind", "Kind"),
    t.number("steps", "Steps"),
    t.share("share", "Share of time"),
    t.time("untraced_ns", "Median, tracing off"),
    t.time("median_ns", "Median"),
    t.time("p99_ns", "p99"),
    t.time("kernels_ns", "Mean kernels"),
    t.time("idle_ns", "Mean idle"),
    t.Column("launches", "Launches", "number", "{:,.0f}".format),
    t.Column("description", "What it launches"),
)


@dataclass(frozen=True)
class Account:
    cell: str
    headline: str
    parts: Sequence[Row]
    """Each with its `share` and `description`, and its `amount` and `percent` in words."""
    notes: Sequence[str]
    kinds: t.Table | None = None


@dataclass(frozen=True)
class Accounts:
    shown: Sequence[Account]
    table: t.Table


def steps(views: Views, cells: Sequence[ReportCell]) -> Accounts:
    """Of the process that sets the pace. The table has a row for each cell and process."""
    stepping = by_cell(views, "step_verdicts", cells)
    shown = [_step(cell, own) for cell, own in stepping[:CELLS_SHOWN]]
    rows = [cell.keys | row | {"on": rank_label(row)} for cell, own in stepping for row in own]
    columns = [
        t.CELL,
        t.Column("on", "On"),
        t.time("untraced_ns", "Step, tracing off"),
        t.time("mean_ns", "Step, traced"),
        t.time("kernels_ns", "Kernels"),
        t.time("idle_ns", "Idle"),
        t.time("communication_ns", "Communication"),
        t.share("overlap", "Of it hidden"),
        t.time("waited_for_ns", "Others wait for it"),
    ]
    return Accounts(shown, t.Table("steps", columns, rows))


def _step(cell: ReportCell, verdicts: Sequence[Row]) -> Account:
    first = verdicts[0]
    parts = [
        part | {"amount": time_text(part["time_ns"]), "percent": step_words.part_share(part)}
        for part in step_words.visible_parts(cell.rows("step_parts"), first)
    ]
    slow = step_words.slow_sentences(cell.rows("slow_steps"), first)
    kinds = step_words.of_step(cell.rows("step_kinds"), first)
    return Account(
        cell.label,
        step_words.headline(first, is_alone=len(verdicts) == 1),
        parts,
        [" ".join(step_words.achievements(first)), *slow],
        t.Table("", _KINDS, kinds[:KINDS_SHOWN]) if len(kinds) > 1 else None,
    )


def host_time(views: Views, cells: Sequence[ReportCell]) -> Accounts:
    waiting = by_cell(views, "host_time", cells)
    leading = [
        (cell, own, rows)
        for cell, own in waiting
        if (rows := host_words.leading_rows(own, cell.rows("step_verdicts")))
    ]
    shown = [
        Account(
            cell.label,
            host_words.host_heading(own, cell.rows("step_verdicts")),
            [r | {"amount": host_amount(r), "percent": f"{r['share']:.0%}"} for r in rows],
            [host_words.launching_words(cell.rows("host_groups"), cell.rows("step_verdicts"))],
        )
        for cell, own, rows in leading[:CELLS_SHOWN]
    ]
    every = [cell.keys | row for cell, own in waiting for row in own]
    return Accounts(shown, t.Table("host_time", (), every))
