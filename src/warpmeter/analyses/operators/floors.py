"""The least time in which a device does some work, at the best rates that it sustains."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from warpmeter.analyses.resources.peaks import memory_rate, per_clock
from warpmeter.hardware.devices.device import Device
from warpmeter.support.columns import Reals

Amount = TypeVar("Amount", float, Reals)

# The L2 of these is in two halves, and each keeps a copy of what it reads from the other.
_SPLIT_L2 = ("8.0", "9.0", "10.0", "10.3")
# The quickest kernels take this share of an empty kernel's usual time.
_QUICKEST_LAUNCH = 0.8


@dataclass(frozen=True)
class Need:
    """Of one call. Each input is read once, and each result written once."""

    family: str
    flops: float
    bytes: float
    precision: str = "fp32"
    """The unit that does the arithmetic, as `Device.roofs` names it."""
    cold_bytes: float = 0
    """Those of `bytes` that the L2 cannot hold from an earlier call, as a large model's weights."""
    repeated_flops: float = 0
    """Those of `flops` that an earlier call did already, and did not keep."""
    shortcut: float = 1
    """How many times fewer operations the algorithm in use executes."""


def floor_ns(need: Need, device: Device) -> float:
    return floor_and_limit(need, device)[0]


def floor_and_limit(need: Need, device: Device) -> tuple[float, str]:
    flops_per_s = sustained_flops(device, need.precision)
    if need.precision.startswith("tensor"):
        flops_per_s *= _gain_of_best(device.library_efficiency)
    bytes_per_s = memory_rate(device, "dram") * _gain_of_best(device.dram_efficiency)
    times = {
        "arithmetic": 1e9 * need.flops / need.shortcut / flops_per_s,
        "dram": 1e9 * dram_bytes(need.bytes, need.cold_bytes, device) / bytes_per_s,
        "l2": 1e9 * need.bytes / memory_rate(device, "l2"),
    }
    limit = max(times, key=times.__getitem__)
    work_ns, launch_ns = float(times[limit]), _QUICKEST_LAUNCH * device.launch_floor
    return launch_ns + work_ns, limit if work_ns > launch_ns else "launch"


def _gain_of_best(efficiency: float) -> float:
    """A device's figures are those of a good kernel. The best ones lose half as much."""
    return (1 + efficiency) / 2 / efficiency


def sustained_flops(device: Device, precision: str) -> float:
    """Busy tensor cores draw so much power that the clock drops."""
    share = device.tensor_clock_share * device.library_efficiency
    return peak_flops(device, precision) * (share if precision.startswith("tensor") else 1)


def peak_flops(device: Device, precision: str) -> float:
    """A multiply-add is two. A type that the tensor cores lack is left to the next best unit."""
    each = 1 if precision.startswith("tensor") else 2
    return each * per_clock(device, precision) * device.sm_count * device.sm_clock


def dram_bytes(moved: Amount, cold: Amount, device: Device) -> Amount:
    """What fits in the L2 can be there already, and stay. More than that pushes itself out."""
    room = device.l2_size / (2 if device.compute_capability in _SPLIT_L2 else 1)
    warm = moved - cold
    return moved - np.minimum(warm, room * room / np.maximum(warm, room))  # type: ignore[no-any-return]
