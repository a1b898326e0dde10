"""A launch's work as the model takes it: what the counters show, and what its name adds."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from warpmeter.analyses.projection.libraries import Libraries, read_libraries
from warpmeter.analyses.resources import work as counted
from warpmeter.analyses.resources.counters import Counters
from warpmeter.hardware.devices.device import Device
from warpmeter.support.columns import Flags

# Below this share of its clock, a card was locked or throttled rather than merely busy.
_SLOW_CLOCK = 0.7


@dataclass(frozen=True)
class Work(counted.Work):
    libraries: Libraries
    seen: counted.Work
    """By the counters alone. Bounds come from this."""

    def ran_slow(self, device: Device) -> Flags:
        return self.clock_hz < _SLOW_CLOCK * device.sm_clock


def read_work(launches: pa.Table, metrics: pa.Table | Counters, device: Device) -> Work:
    """The busiest unit of an SM is taken to be the tensor cores, in a library's kernel for them."""
    seen, libraries = counted.read_work(launches, metrics, device), read_libraries(launches)
    # No device has a figure by which to scale the L2's unnamed stages.
    busy = {**seen.busy_ns, "l2_other": 0 * seen.busy_ns["l2_other"]}
    by_name = libraries.tensor & np.isnan(busy["tensor"])
    whole = seen.counters.busy_ns(["sm__throughput"], seen.clock_hz, seen.elapsed_ns)
    tensor = counted.tensor_ns(whole, busy["tensor"], seen.elapsed_ns, device)
    busy["tensor"] = np.where(by_name, tensor, busy["tensor"])
    busy["sm"] = np.where(by_name, 0 * whole, busy["sm"])
    return Work(**vars(replace(seen, busy_ns=busy)), libraries=libraries, seen=seen)
