"""Why a pair of values cannot be relied on, and what would mend that."""

from dataclasses import replace

import numpy as np

from warpmeter.analyses.cells.intervals import median
from warpmeter.analyses.cells.sizes import SAME_WITHIN
from warpmeter.analyses.comparison import Doubt
from warpmeter.analyses.comparison.samples import Samples, is_sampled
from warpmeter.analyses.comparison.statistics import Difference

# Nsight Compute prints 1,024 bytes of shared memory as 1.02 Kbyte.
ROUNDED_BYTES = 5

_ALIKE = "collect both sides with the same options"
_MARK = "run both sides for equally long, or mark their step with an NVTX range"
NO_VALUE = Doubt("a side has no value", "collect the values that are missing", hides=True)
ROUNDED = Doubt("an imported size may be rounded")
# Counting stops the GPU around each kernel, which stretches its cycles.
MIXED = Doubt("a sampled rate cannot be held against a counted one", _ALIKE, hides=True)
OTHER_TRACING = Doubt("tracing slowed one side more than the other", _ALIKE, hides=True)
OTHER_STEP = Doubt("the sides share no step, and differ in their launches", _MARK, hides=True)
OTHER_LENGTH = Doubt("the sides may have run for different lengths, and no kernel tells", _MARK)


class Doubts:
    def __init__(self, old: Samples, new: Samples) -> None:
        self._imported = "imported" in (side.cell.axes["origin"] for side in (old, new))
        self._mixed = is_sampled(old.cell) != is_sampled(new.cell)
        self._of_runs = _of_runs(old, new)

    def about(self, metric: str, found: Difference | None) -> Doubt | None:
        if found is None:
            return NO_VALUE
        if self._imported and metric in ("static_shared_bytes", "dynamic_shared_bytes"):
            rounded = any(size >= 1000 and size % 10 == 0 for size in (found.before, found.after))
            if rounded and 0 < abs(found.after - found.before) <= ROUNDED_BYTES:
                return ROUNDED
        if self._mixed and "__" in metric and not metric.endswith(".sum"):
            return MIXED
        return None if found.noise == "exact" else self._of_runs


def _of_runs(old: Samples, new: Samples) -> Doubt | None:
    """A baseline that was slowed, or a second side that lost launches, can hide a slowdown."""
    sides = {"second": new.cell, "first": old.cell}
    name, cell = next(((name, one) for name, one in sides.items() if one.doubt), (None, None))
    if not cell:
        return None
    how = "on a quiet card" if cell.doubt == "disturbed" else "so that its run is ok"
    doubt = Doubt(f"the {name} side is {cell.doubt}", f"collect the {name} side again, {how}")
    if cell is old.cell and cell.doubt == "disturbed":
        before, after = (median(side.total.values)[0] for side in (old, new))
    elif cell is new.cell and cell.doubt != "disturbed":
        before, after = (np.nansum(side.launches[:, 0]) for side in (old, new))
        if set(new.names) < set(old.names):
            return replace(doubt, hides=True)
    else:
        return doubt
    return replace(doubt, hides=bool(after < (1 - SAME_WITHIN) * before))
