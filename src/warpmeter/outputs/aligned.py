"""A run's tables with the times of all its hosts on one clock, for drawing them side by side."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warpmeter.analyses.views import Views
from warpmeter.store.schemas.job import TIMES
from warpmeter.store.stored import StoredRun
from warpmeter.support.columns import integers, positions, reals


def on_one_clock(views: Views, run: StoredRun) -> StoredRun:
    """Drift is left in, since taking it out would make back-to-back kernels overlap."""
    clocks = views.table("clocks", run.row["run_id"])
    return _Shifted(run, clocks) if np.nan_to_num(reals(clocks, "offset_ns")).any() else run


class _Shifted(StoredRun):
    def __init__(self, run: StoredRun, clocks: pa.Table) -> None:
        vars(self).update(vars(run))
        self._clocks = clocks
        self._offsets = np.append(np.nan_to_num(reals(clocks, "offset_ns")), 0).astype(np.int64)

    def batches(self, view: str, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
        every = self._schemas[view].names
        wanted, key = columns or every, "process" if "process" in every else "device"
        if not (times := [name for name in wanted if name in TIMES]):
            yield from super().batches(view, columns)
            return
        for table in super().batches(view, list(dict.fromkeys([*wanted, key]))):
            offset = self._offsets[positions(integers(self._clocks, key), integers(table, key))]
            own = {name: table[name] for name in wanted}
            yield pa.table(own | {name: pc.subtract(own[name], pa.array(offset)) for name in times})
