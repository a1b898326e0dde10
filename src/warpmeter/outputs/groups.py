"""The rows of `kernels` or `groups` and their metrics, looked up by cell and name."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa

from warpmeter.analyses.views import Row, Views
from warpmeter.outputs.formats import GroupBy
from warpmeter.support.columns import Integers, equals
from warpmeter.support.kernel_names import short_names, short_path
from warpmeter.support.quantities import count_text, number_text, scaled_text, time_text
from warpmeter.support.row_keys import row_keys
from warpmeter.support.rows import grouped

NO_VALUE = "n/a"
# A figure that covers this much of its row's time stands for the row.
ENOUGH_COVERAGE = 0.95
# Counted launches whose time differs from their row's mean by more than this are unlike the rest.
UNLIKE = 0.1


class Groups:
    """Of one kind. Whatever the kind, a row has its `name`."""

    def __init__(self, views: Views, kind: GroupBy | Literal["range"]) -> None:
        self.kind = kind
        self._views = views

    def of_cell(self, cell: Row) -> Sequence[Row]:
        """The longest time in the stretch first, and then those that lie wholly outside."""
        return self._by_cell.get(cell["cell_id"], ())

    def metrics(self, group: Row, *sources: str) -> list[Row]:
        """By default the counters and their ratios."""
        rows = self._metric_rows.get((group["cell_id"], group["name"]))
        if rows is None:
            return []
        own = self.all_metrics.take(rows).drop_columns(["name", "cell_id"])
        wanted = [equals(own, "source", source) for source in sources or ("counter", "ratio")]
        return own.filter(np.logical_or.reduce(wanted)).to_pylist()

    def stretch(self, cell: Row) -> Row:
        """Empty for a run without launches."""
        return next(iter(self._views.rows("stretch", cell["run_id"])), {})

    @cached_property
    def all_metrics(self) -> pa.Table:
        return self._table("kernel_metrics", "group_metrics").combine_chunks()

    @cached_property
    def _by_cell(self) -> dict[str, list[Row]]:
        return grouped(self._table("kernels", "groups").to_pylist(), "cell_id")

    @cached_property
    def _metric_rows(self) -> dict[tuple[str, str], Integers]:
        key, first = row_keys(self.all_metrics, ("cell_id", "name"))
        names = (self.all_metrics[name].take(first).to_pylist() for name in ("cell_id", "name"))
        rows = np.split(np.argsort(key, kind="stable"), np.cumsum(np.bincount(key)))
        return dict(zip(zip(*names, strict=True), rows, strict=False))

    def _table(self, of_kernels: str, of_others: str) -> pa.Table:
        if self.kind == "kernel":
            return self._views.encoded(of_kernels).rename_columns({"kernel": "name"})
        table = self._views.encoded(of_others)
        return table.filter(equals(table, "kind", self.kind))


def short_labels(names: Iterable[str], kind: str, width: int) -> dict[str, str]:
    if kind in ("kernel", "operator"):
        return short_names(names, width)
    return {name: short_path(name, width) for name in names}


def described(group: Row) -> tuple[int, float | None]:
    """The launches that a row's mean, bound and metrics are of, and their time."""
    if group["launches"]:
        return group["launches"], group["total_ns"]
    return group["launches_outside"], group["outside_ns"]


def outside_text(stretch: Row) -> str:
    """What a table of kernels or groups leaves out. Empty if nothing."""
    if not stretch.get("launches_outside"):
        return ""
    launches = count_text(stretch["launches_outside"], "launch")
    return (
        f"Left out: {time_text(stretch['kernels_outside_ns'])} in {launches} outside "
        f"{stretch['description']}. The views have them as outside_ns and launches_outside."
    )


def coverage_mark(row: Row) -> str:
    """Follows a figure that covers only a part of its row's time."""
    if row["coverage"] is None or row["coverage"] >= ENOUGH_COVERAGE:
        return ""
    return f" [{_share_text(row['coverage'])}]"


def coverage_text(metric: Row, group: Row) -> str:
    """Which launches a value is of. Empty if it is of all, or of launches like them."""
    if metric["per_launch"] is None:
        return ""
    each, mean = metric["launch_ns"], group["mean_ns"]
    if not metric["complete"]:
        some = f"of {metric['covered']:,} of {count_text(described(group)[0], 'launch')}"
        times = f", which take {_share_text(metric['coverage'])} of the time"
        return some + (f"{times} and {time_text(each)} each" if each and mean else "")
    if each and mean and abs(each / mean - 1) > UNLIKE:
        return f"of launches that take {time_text(each)} each, where the mean is {time_text(mean)}"
    return ""


def _share_text(share: float) -> str:
    return "under 1%" if share < 0.01 else "over 99%" if share > 0.99 else f"{share:.0%}"


def value_text(metric: Row, column: str = "per_launch") -> str:
    """With its unit."""
    value, unit = metric[column], metric["unit"] or ""
    if value is None:
        return NO_VALUE
    if metric["source"] == "ratio" and unit.endswith("/s"):
        return scaled_text(value, unit)
    return f"{number_text(value)} {unit}".rstrip()
