"""The verdict on groups of launches, from the mean counters of each shape in them."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from warpmeter.analyses.resources import VERDICT
from warpmeter.analyses.resources.units import UNITS, UNWATCHED
from warpmeter.support.columns import Flags, Reals, codes, nullable, reals
from warpmeter.support.row_keys import row_keys
from warpmeter.support.unknowns import quotient

if TYPE_CHECKING:
    from warpmeter.analyses.resources.work import Work
    from warpmeter.hardware.devices.device import Device

# On integrated GPUs, the L2's fills stand in for DRAM's own counters.
_DRAM_PREFIXES = ("dram__", "gpu__dram_", "lts__d_sectors_fill_sysmem")


def watches_dram(metrics: pa.Table) -> bool:
    return any(name.startswith(_DRAM_PREFIXES) for name in codes(metrics, "metric")[1])


def group_verdicts(
    run: Mapping[str, Any], parts: pa.Table, means: pa.Table, device: "Device | None" = None
) -> pa.Table:
    """`owner` and the columns of VERDICT. There are no rows unless DRAM was watched.

    A part is the launches of one shape in one group. `parts` has `part`, its group as `owner`,
    `launches`, `total_ns`, `grid`, and the mean time of the counted launches as `counted_ns`.
    `means` has `part`, `metric` and `value`.
    """
    if len(parts) and watches_dram(means):
        from warpmeter.analyses.resources.work import read_work
        from warpmeter.hardware.devices.cards import device_of_run

        if device := device or device_of_run(run):
            launches = pa.table({"launch": parts["part"], "duration_ns": parts["counted_ns"]})
            metrics = means.select(["metric", "value"]).append_column("launch", means["part"])
            return judge_groups(read_work(launches, metrics, device), parts, device)[0]
    return pa.schema({"owner": parts["owner"].type, **VERDICT}).empty_table()


def judge_groups(
    work: "Work", parts: pa.Table, device: "Device"
) -> tuple[pa.Table, dict[str, Reals]]:
    """A group's bound is that of the shapes which take most of its time. Its shares are of all.

    Also gives each unit's share of its peak, for each row.
    """
    from warpmeter.analyses.resources.geometry import shape_size
    from warpmeter.analyses.resources.operations import flops_of
    from warpmeter.analyses.resources.verdict import judge

    owner, first = row_keys(parts, ["owner"])
    launches, time = reals(parts, "launches"), np.nan_to_num(reals(parts, "total_ns"))
    verdicts = judge(work, shape_size(parts, "grid"), device)

    def added(values: Reals, where: Flags) -> Reals:
        return np.asarray(np.bincount(owner, np.where(where, values, 0)), np.float64)

    def rate(above: Reals, below: Reals) -> Reals:
        known = np.isfinite(above + below)
        return quotient(added(above, known), added(below, known))

    names = [None, *sorted(set(verdicts.bound) - {None})]
    times = [added(time, verdicts.bound == name) * bool(name) for name in names]
    bound = np.array(names, object)[np.argmax(times, axis=0)]
    shares = {unit: rate(time * share, time) for unit, share in verdicts.shares.items()}
    # What has no busy unit is measured against its busiest.
    idles = ~np.isin(bound.astype(str), [*UNITS])
    own = [np.where(idles | (bound == UNITS[unit].bound), shares[unit], -1) for unit in shares]
    ranked, unknown = np.nan_to_num(own, nan=-1), ~bound.astype(bool)
    unwatched = verdicts.bound == UNWATCHED
    idle = {unit: added(time, unwatched & ~seen) == 0 for unit, seen in verdicts.idle.items()}

    flops, estimated = flops_of(work, device)
    flops, traffic = launches * flops, launches * work.dram_bytes
    seconds = launches * work.duration_ns / 1e9
    speed = rate(flops, seconds)
    columns = {
        "bound": bound,
        "share_of_peak": pa.array(ranked.max(axis=0), mask=unknown),
        "resource": pa.array(np.take([*shares], ranked.argmax(axis=0)), mask=unknown),
        "ruled_out": [
            ", ".join(unit for unit in idle if idle[unit][row]) if name == UNWATCHED else None
            for row, name in enumerate(bound)
        ],
        "coverage": pa.array(rate(time * verdicts.bound.astype(bool), time), mask=unknown),
        "flops_per_s": nullable(speed),
        "dram_bytes_per_s": nullable(rate(traffic, seconds)),
        "intensity": nullable(rate(flops, traffic)),
        "flops_estimated": pa.array(
            added(time, estimated & np.isfinite(flops)) > 0, mask=np.isnan(speed)
        ),
    }
    table = pa.table(columns, schema=pa.schema(VERDICT))
    return table.add_column(0, "owner", parts["owner"].take(first)), shares
