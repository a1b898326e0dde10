"""What operators' shapes add to the counters: the work that any kernel for them must do."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from warpmeter.analyses.operators.floors import dram_bytes, sustained_flops
from warpmeter.analyses.projection.work import Work
from warpmeter.hardware.devices.device import Device
from warpmeter.support.columns import codes, reals
from warpmeter.support.unknowns import first_known, sum_known

NEED_COLUMNS = ("launch", "flops", "bytes", "cold_bytes", "precision")


def with_needs(work: Work, needs: pa.Table, source: Device, target: Device) -> Work:
    """`needs` has a row for each launch. They stand in for counters that are missing.

    Where a library picks another kernel, the needed arithmetic also replaces the counted one,
    which includes the padding of the source's kernel.
    """
    moved, cold = reals(needs, "bytes"), reals(needs, "cold_bytes")
    here, there = (dram_bytes(moved, cold, device) for device in (source, target))
    uncounted = np.isnan(work.dram_bytes)
    busy, by_type = dict(work.busy_ns), dict(work.tensor_ns)
    busy["dram"] = np.where(uncounted, 1e9 * here / source.dram_bandwidth, busy["dram"])
    busy["l2"] = first_known(
        busy["l2"], np.where(uncounted, 1e9 * moved / source.l2_bandwidth, np.nan)
    )
    other_kernel = work.retuned & (source.compute_capability != target.compute_capability)
    untyped, (unit, units) = np.isnan(sum_known(*by_type.values())), codes(needs, "precision")
    full_power = np.zeros(len(needs), bool)
    for number, name in enumerate(units):
        if name:
            ns = 1e9 * reals(needs, "flops") / sustained_flops(source, name)
            own, pipe = (unit == number) & work.maybe_retuned, name.partition("_")[0]
            busy[pipe] = np.where(own & (other_kernel | np.isnan(busy[pipe])), ns, busy[pipe])
            if pipe == "tensor":
                by_type[name] = np.where(own & untyped, ns, by_type.get(name, np.nan))
                full_power |= own & (ns > busy["dram"])
    return replace(
        work,
        busy_ns=busy,
        tensor_ns=by_type,
        at_full_power=full_power,
        dram_bytes=first_known(work.dram_bytes, here),
        uncached_bytes=first_known(np.where(uncounted, there - here, 0), 0),
    )
