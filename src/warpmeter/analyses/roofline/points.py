"""The verdict, a row a launch, for `kernels.bounds`."""

import pyarrow as pa

from warpmeter.analyses.resources.geometry import shape_size
from warpmeter.analyses.resources.operations import flops_of
from warpmeter.analyses.resources.verdict import judge
from warpmeter.analyses.resources.work import read_work
from warpmeter.hardware.devices.cards import device_of_run
from warpmeter.hardware.devices.device import Device

BUSY = "busy_"


def roofline(run: pa.Table, launches: pa.Table, metrics: pa.Table, card: Device | None) -> pa.Table:
    if not (device := card or device_of_run(run.to_pylist()[0])):
        numbers = dict.fromkeys(("launch", "flops", "dram_bytes", "flops_estimated"), pa.int64())
        return pa.schema({"bound": pa.string(), **numbers}).empty_table()
    work = read_work(launches, metrics, device)
    found = judge(work, shape_size(launches, "grid"), device)
    flops, estimated = flops_of(work, device)
    return pa.table(
        {"launch": launches["launch"], "bound": pa.array(found.bound, pa.string())}
        | {"flops": flops, "flops_estimated": estimated, "dram_bytes": work.dram_bytes}
        | {BUSY + unit: share for unit, share in found.shares.items()}
    )
