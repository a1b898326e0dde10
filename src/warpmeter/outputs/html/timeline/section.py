"""Which runs the timeline shows, and which stretch of each fits on the page."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from warpmeter.outputs.aligned import on_one_clock
from warpmeter.outputs.html.cells import ReportCell
from warpmeter.outputs.html.timeline.modules import Module, module_tree
from warpmeter.outputs.html.timeline.rows import VIEWS, RunRows
from warpmeter.store.schemas.host import WORK_VIEWS
from warpmeter.store.stored import StoredRun
from warpmeter.support.columns import Integers, integers

MOST_CELLS = 12
# With the charts' library, this keeps the page under 15 MB.
PAGE_BYTES = 9_000_000
# Kernels, copies and memsets. It bounds the memory that drawing takes, here and in the browser.
PAGE_SPANS = 1_200_000
STEPS_AT_FIRST = 2
# Of the first view's length, on each side of it.
MARGIN = 0.02

Stretch = tuple[int, int]


@dataclass(frozen=True)
class Panel:
    cell: ReportCell
    packed: dict[str, Any]
    """The rows, the `whole` stretch that they cover, and the one to show `first`."""
    is_cut: bool
    left_out: Sequence[str]
    modules: Sequence[Module]


@dataclass(frozen=True)
class Timelines:
    panels: Sequence[Panel]
    further_cells: int


def timelines(cells: Sequence[ReportCell]) -> Timelines:
    panels, shown = [], cells[:MOST_CELLS]
    for cell in shown:
        run = cell.views.run(cell.run_id, *VIEWS, "stretch_spans")
        if run and (focus := _focus(run := on_one_clock(cell.views, run))):
            panels.append(_panel(cell, run, focus, 1 / len(shown)))
    return Timelines(panels, len(cells) - len(shown))


def _extent(run: StoredRun) -> tuple[Integers, int]:
    """The starts of all work, in order, and its end."""
    starts, last = [np.zeros(0, np.int64)], 0
    for view in WORK_VIEWS:
        for batch in run.batches(view, ["start_ns", "duration_ns"]):
            timed = batch.drop_null()
            starts.append(integers(timed, "start_ns"))
            last = int((starts[-1] + integers(timed, "duration_ns")).max(initial=last))
    return np.sort(np.concatenate(starts), kind="stable"), last


def _panel(cell: ReportCell, run: StoredRun, focus: Stretch, share: float) -> Panel:
    """A run that is too long is shown from its first view on, as far as there is room."""
    starts, end = _extent(run)
    spans = min(len(starts), round(PAGE_SPANS * share))
    while True:
        first = min(int(np.searchsorted(starts, focus[0])), len(starts) - spans)
        closes = (
            int(starts[first + spans]) if first + spans < len(starts) else max(end, focus[1]) + 1
        )
        window = min(int(starts[first]), focus[0]), closes
        rows = RunRows(run, window)
        packed = rows.packed()
        room = PAGE_BYTES * share / len(packed["bytes"])
        if room >= 1 or spans == 1:
            break
        spans = max(int(spans * room * 0.9), 1)
    opens, closes = focus[0], min(focus[1], window[1])
    margin = (closes - opens) * MARGIN
    packed |= {"whole": window, "first": (opens - margin, closes + margin)}
    modules = module_tree(cell.rows("module_tree"))
    return Panel(cell, packed, spans < len(starts), sorted(rows.left_out), modules)


def _focus(run: StoredRun) -> Stretch | None:
    """Two steady steps from the middle, or else the stretch. None where nothing has a time."""
    steps = run.read("steps")
    steady = steps.filter(steps["steady"])
    process = integers(steady, "process")
    if len(own := np.flatnonzero(process == process[:1])) >= STEPS_AT_FIRST:
        middle = steady.take(own[(len(own) - STEPS_AT_FIRST) // 2 :][:STEPS_AT_FIRST]).to_pylist()
        return middle[0]["start_ns"], middle[-1]["start_ns"] + middle[-1]["duration_ns"]
    if not len(spans := run.read("stretch_spans")):
        return None
    return int(integers(spans, "start_ns").min()), int(integers(spans, "end_ns").max())
