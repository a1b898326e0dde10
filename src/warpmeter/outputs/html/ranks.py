"""The ranks of the first cell that has several: who is late in which step, and why."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from warpmeter.analyses.views import Views
from warpmeter.outputs import rank_words as words
from warpmeter.outputs.html import tables as t
from warpmeter.outputs.html.cells import ReportCell, by_cell
from warpmeter.support.columns import integers
from warpmeter.support.labels import rank_label

# Any more rows would be too thin to see. More steps would make the page large.
MOST_ROWS, MOST_STEPS = 128, 400


@dataclass(frozen=True)
class Ranks:
    cell: str
    sentences: Sequence[str]
    tables: Sequence[t.Table]
    chart: dict[str, Any] | None


def ranks(views: Views, cells: Sequence[ReportCell]) -> Ranks | None:
    for cell, spread in by_cell(views, "rank_spread", cells)[:1]:
        late = words.straggler_sentences(cell.rows("stragglers"), cell.rows("step_verdicts"))
        sentences = [*late, words.clock_sentence(cell.rows("clocks"))]
        texts = words.spread_cells(spread), words.collective_cells(cell.rows("collective_totals"))
        tables = [_table(one) for one in texts if len(one) > 1]
        return Ranks(cell.label, sentences, tables, _chart(cell.read("rank_steps")))
    return None


def _table(cells: Sequence[Sequence[str]]) -> t.Table:
    headings, *rows = cells
    columns = [t.Column(str(at), heading.capitalize()) for at, heading in enumerate(headings)]
    return t.Table("", columns, [{str(at): one for at, one in enumerate(row)} for row in rows])


def _chart(table: pa.Table) -> dict[str, Any] | None:
    """A row that stands for several ranks shows the latest of them."""
    if not len(table):
        return None
    table = table.sort_by([(name, "ascending") for name in ("rank", "process", "device", "step")])
    own = table.select(["process", "rank", "device"])
    steps = len(table) // len(own.group_by(["process", "device"]).aggregate([]))
    late = integers(table, "late_ns").reshape(-1, steps)[:, -MOST_STEPS:]
    names = list(map(rank_label, own.take(np.arange(0, len(own), steps)).to_pylist()))
    each = -(-len(names) // MOST_ROWS)
    firsts = range(0, len(names), each)
    lasts = (names[first : first + each][-1].rpartition(" ")[2] for first in firsts)
    return {
        "ranks": [names[n] + f" to {x}" * (each > 1) for n, x in zip(firsts, lasts, strict=True)],
        "steps": integers(table, "step")[:steps][-MOST_STEPS:].tolist(),
        "late": (np.maximum.reduceat(late, list(firsts)) / 1e6).round(3).tolist(),
    }
