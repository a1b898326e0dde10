"""What accounts for a change between two cells: kernels, or lines of the host's code."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from warpmeter.analyses.cells.intervals import median
from warpmeter.analyses.cells.repeats import Cell
from warpmeter.analyses.comparison import Change, Comparison
from warpmeter.analyses.comparison.samples import Samples
from warpmeter.analyses.views import Views
from warpmeter.support.quantity_names import DURATION, STEP, STEP_NAME, TIMES

# Less of a change than this is not its reason.
LEAST_SHARE = 0.25
_CHECKOUT = re.compile(r".*/checkouts/[0-9a-f]{12}/")


@dataclass(frozen=True)
class KernelReason:
    name: str
    rows: list[Change]
    """Of its time and every other quantity."""
    share: float | None = None
    """Of the change, where that is of a total."""


@dataclass(frozen=True)
class HostReason:
    description: str
    before_ns: float
    after_ns: float
    """How long the GPU waits for it, from sampled stacks."""
    share: float


def reasons(
    views: Views, old: Cell, new: Cell, comparison: Comparison, own: Change
) -> list[KernelReason | HostReason]:
    """Largest first."""
    rows = defaultdict(list)
    for change in comparison.changes:
        rows[change.kernel].append(change)
    if own.metric not in TIMES or own.metric == DURATION:
        return [KernelReason(own.kernel, rows[own.kernel])]
    growth, stepped = (own.after or 0) - (own.before or 0), own.kernel == STEP_NAME
    before, after = (_kernel_times(cell, stepped) for cell in (old, new))
    found: list[KernelReason | HostReason] = []
    for name in after:
        if any(row.verdict not in ("same", "unclear") for row in rows[name]):
            earlier = before.get(rows[name][0].kernel_before or name, 0)
            found.append(KernelReason(name, rows[name], (after[name] - earlier) / growth))
    found += [
        KernelReason(name, rows[name], -ns / growth)
        for name, ns in before.items()
        if any(row.verdict == "gone" for row in rows[name])
    ]
    if own.metric == STEP:
        found += _host_reasons(views, old, new, growth, stepped)
    large = (one for one in found if (one.share or 0) >= LEAST_SHARE)
    return sorted(large, key=lambda one: -(one.share or 0))


def _kernel_times(cell: Cell, stepped: bool) -> dict[str, float]:
    side = Samples(cell, "kernel", per_step=stepped)
    times = side.quantities[DURATION].values * (side.each_step if stepped else side.launches)
    return dict(zip(side.names, median(times).tolist(), strict=True))


def _host_reasons(
    views: Views, old: Cell, new: Cell, growth: float, stepped: bool
) -> Iterator[HostReason]:
    """Lines move between commits, so functions are held against each other."""
    waits: list[list[Counter[tuple[str, ...]]]] = [[], []]
    words: dict[tuple[str, ...], tuple[float, str]] = {}
    for side, cell in zip(waits, (old, new), strict=True):
        for run in cell.used:
            rows = views.rows("host_time", run.run_id)
            slowest = max(rows, key=lambda row: row["share"])["process"] if rows else None
            side.append(Counter())
            for row in (row for row in rows if row["process"] == slowest and row["function"]):
                file = _CHECKOUT.sub("", row["file"] or "")
                key: tuple[str, ...] = (
                    file,
                    row["function"],
                    row["activity"],
                    row["library_function"],
                )
                side[-1][key] += (ns := (row["step_ns"] or 0) if stepped else row["idle_ns"])
                if cell is (new if growth > 0 else old):
                    words[key] = max(words.get(key, (0, "")), (ns, row["description"]))
    if all(any(side) for side in waits):
        for key, (_, text) in words.items():
            before, after = (float(np.median([run[key] for run in side])) for side in waits)
            yield HostReason(text, before, after, (after - before) / growth)
