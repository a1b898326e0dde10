"""A launch's work as the model takes it: what the counters show, and what its name adds."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from warpmeter.analyses.resources import work as counted
from warpmeter.analyses.resources.counters import Counters
from warpmeter.hardware.devices.device import Device
from warpmeter.support.columns import Flags, Reals, codes
from warpmeter.support.library_kernels import of_kind

# Below this share of its clock, a card was locked or throttled rather than merely busy.
_SLOW_CLOCK = 0.7
# The `special` pipe holds attention's exponentials. `sm` stands for a pipe that was not counted.
_OF_THE_PROBLEM = ("tensor", "fp64", "fp32", "fp16", "special", "sm", "dram")


@dataclass(frozen=True)
class Work(counted.Work):
    seen: counted.Work
    """By the counters alone. Bounds come from this."""
    library: Flags
    retuned: Flags
    maybe_retuned: Flags
    for_tensors: Flags
    """support/library_kernels.toml says what these four mean."""
    uncached_bytes: Reals | float = 0
    """What the target's L2 adds to DRAM's traffic, where only the shapes tell."""
    at_full_power: Flags | bool = False
    """The shapes call for more tensor time than memory time."""

    def ran_slow(self, device: Device) -> Flags:
        return self.clock_hz < _SLOW_CLOCK * device.sm_clock

    def as_problem(self, retuned: Flags) -> "Work":
        """Only the arithmetic and the DRAM traffic of those launches belong to their problem.

        Instructions, and L1 and L2 traffic, belong to the kernel that the library chose for the
        source. The target gets another.
        """
        own = (name for name in self.busy_ns if name not in _OF_THE_PROBLEM and retuned.any())
        unknown = {name: np.where(retuned, np.nan, self.busy_ns[name]) for name in own}
        return replace(self, busy_ns={**self.busy_ns, **unknown})


def read_work(launches: pa.Table, metrics: pa.Table | Counters, device: Device) -> Work:
    seen, (rows, names) = counted.read_work(launches, metrics, device), codes(launches, "kernel")
    library, retuned, maybe, tensor = (
        of_kind(names, kind)[rows] for kind in ("library", "retuned", "maybe-retuned", "tensor")
    )
    tuned = retuned | maybe
    # No device has a figure by which to scale the L2's unnamed stages.
    busy = {**seen.busy_ns, "l2_other": 0 * seen.busy_ns["l2_other"]}
    # In a library's kernel for the tensor cores, the SM's busiest unit is taken to be those.
    by_name = tuned & tensor & np.isnan(busy["tensor"])
    whole = seen.counters.busy_ns(["sm__throughput"], seen.clock_hz, seen.elapsed_ns)
    guess = counted.tensor_ns(whole, busy["tensor"], seen.elapsed_ns, device)
    busy["tensor"] = np.where(by_name, guess, busy["tensor"])
    busy["sm"] = np.where(by_name, 0 * whole, busy["sm"])
    return Work(
        **vars(replace(seen, busy_ns=busy)),
        seen=seen,
        library=library | tuned,
        retuned=retuned,
        maybe_retuned=tuned,
        for_tensors=tuned & tensor,
    )
