"""A cell's kernels and other groups, and their metrics."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from warpmeter.analyses.cells import GROUP_METRICS, GROUPS, KERNEL_METRICS, KERNELS
from warpmeter.analyses.cells.joined import joined_metrics, with_joined_bounds
from warpmeter.analyses.cells.medians import medians
from warpmeter.analyses.cells.repeats import Cell
from warpmeter.analyses.sql import as_view, query
from warpmeter.store.schemas import Piece
from warpmeter.support.columns import equals

_SHARES = """
SELECT place, finite(total_ns / sum(total_ns) OVER (PARTITION BY kind)) AS share FROM totals
ORDER BY launches = 0, coalesce(total_ns, 0) DESC, place
"""


def cell_groups(cell: Cell, identity: Mapping[str, Any]) -> Iterator[Piece]:
    # These belong with the bound, which has no median.
    of_bound = ("share_of_peak", "coverage")
    tables = [run.groups for run in cell.used]
    rows = medians(
        tables,
        ("kind", "name"),
        preferred="timed = launches",
        of_first=of_bound,
        interval_of="mean_ns",
    )
    if len(tables) > 1:
        totals = rows.select(["kind", "launches", "total_ns"])
        shares = query(
            _SHARES, totals=totals.append_column("place", pa.array(np.arange(len(rows))))
        )
        rows = (
            rows.drop_columns("share").take(shares["place"]).append_column("share", shares["share"])
        )
    kernels, others = _apart(rows)
    constants = {**identity, "run_id": cell.typical.run_id}
    yield "kernels", as_view(KERNELS, with_joined_bounds(cell.typical, kernels), **constants)
    yield "groups", as_view(GROUPS, others, **constants)

    if any(map(len, tables := [joined_metrics(run) for run in cell.used])):
        key = ("kind", "name", "source", "metric")
        kernels, others = _apart(
            medians(tables, key, preferred="complete", interval_of="per_launch")
        )
        yield "kernel_metrics", as_view(KERNEL_METRICS, kernels, **identity)
        yield "group_metrics", as_view(GROUP_METRICS, others, **identity)


def _apart(rows: pa.Table) -> tuple[pa.Table, pa.Table]:
    rows, is_kernel = rows.drop_columns("run_id"), equals(rows, "kind", "kernel")
    return rows.filter(is_kernel).rename_columns({"name": "kernel"}), rows.filter(~is_kernel)
