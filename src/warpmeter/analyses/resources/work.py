"""What each launch asked of each unit, as the time that the unit needs at its peak.

Counters come in three forms: counts, shares of peak from Nsight Compute's sections, and its
coarse throughput figures. Each limit takes the most exact form that a launch has.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from warpmeter.analyses.resources.counters import Counters
from warpmeter.analyses.resources.operations import (
    accumulated_in_fp16,
    counted_results,
    tensor_operations,
)
from warpmeter.analyses.resources.peaks import (
    CLOCKS_AN_ADDRESS,
    DIRTY_SHARE,
    IN_L1,
    IN_MEMORY,
    IN_SM,
    SECTOR_BYTES,
    per_clock,
    results_each,
)
from warpmeter.analyses.resources.units import BUSY, PIPES, UNITS
from warpmeter.hardware.devices.device import Device
from warpmeter.support.columns import Reals, reals
from warpmeter.support.unknowns import first_known, quotient, sum_known

# A measured clock outside this share of the device's is an artefact of a very short range.
_CLOCK_RANGE = (0.1, 1.3)
# Two figures for one unit, taken in different passes, agree to about this ratio.
_SAME_UNIT = 0.9
# How far above its peak a counter can read, since its cycles and the clock's are taken apart.
_ABOVE_PEAK = 1.04
# A slice of the L2 with this many times the average load holds a contended address.
_HOT = 2
# Atomics that fill fewer slices than this meet on one address, and keep it nearly always busy.
_ONE_SLICE, _NEARLY_ALL = 1.6, 0.97
# A time taken by the counters, as Nsight Compute's are, includes their starting and stopping. On an
# H100, its shortest kernels take this much longer than the floor.
_PROFILER_NS = 850
# The `fma` pipe also multiplies integers, and the `alu` pipe also compares and moves floats.
_PIPE_NAMES = {
    "fp64": ("fp64",),
    "fp32": ("fma",),
    "fp16": ("fma_type_fp16", "fp16"),
    "integer": ("alu",),
    "special": ("xu",),
}
FMA_HEAVY = "sm__pipe_fmaheavy_cycles_active"
# Further stages, each of which can fill up first. An FFMA2, for one, keeps its pipe for two clocks.
_STAGES = {
    "issue": ("sm__issue_active", "sm__inst_issued", "sm__inst_executed"),
    "fp64": ("sm__pipe_fp64_cycles_active",),
    "fp32": ("sm__pipe_fma_cycles_active", FMA_HEAVY),
    "integer": ("sm__pipe_alu_cycles_active",),
    "lsu": ("sm__inst_executed_pipe_lsu",),
    "link": ("l1tex__m_l1tex2xbar_req_cycles_active", "l1tex__m_xbar2l1tex_read_sectors"),
}
_L2_STAGES = ("lts__t_sectors", "lts__xbar2lts_cycles_active", "lts__lts2xbar_cycles_active")
ATOMICS = "lts__d_atomic_input_cycles_active"


@dataclass(frozen=True)
class Work:
    """One value a launch in each array, and NaN where the counters do not tell."""

    duration_ns: Reals
    elapsed_ns: Reals
    """As the counters saw it. Their own shares of peak are shares of this."""
    clock_hz: Reals
    dram_bytes: Reals
    busy_ns: Mapping[str, Reals]
    """For the limits of IN_SM and IN_MEMORY."""
    tensor_ns: Mapping[str, Reals]
    """The tensor cores' time, by type."""
    counters: Counters

    def unit_ns(self) -> dict[str, Reals]:
        """For each of UNITS, the time of its tightest limit."""
        limits = self.busy_ns.items()
        return {
            unit: np.fmax.reduce([ns for name, ns in limits if name.partition("_")[0] == unit])
            for unit in UNITS
        }


def read_work(launches: pa.Table, metrics: pa.Table | Counters, device: Device) -> Work:
    counters = metrics if isinstance(metrics, Counters) else Counters(launches, metrics)
    duration = reals(launches, "duration_ns")
    elapsed = first_known(counters.elapsed_ns(), duration)
    clock = first_known(counters.clock_hz(), device.sm_clock)
    clock = clock.clip(_CLOCK_RANGE[0] * device.sm_clock, _CLOCK_RANGE[1] * device.sm_clock)

    def at_peak(amount: Reals, resource: str) -> Reals:
        return np.asarray(1e9 * amount / (per_clock(device, resource) * device.sm_count * clock))

    def from_share(*bases: str) -> Reals:
        return counters.busy_ns(bases, clock, elapsed)

    def pipe(name: str) -> Reals:
        counted = at_peak(pipe_instructions(counters, name) * results_each(name), name)
        return first_known(counted, from_share(*_pipe_counters(name)))

    saved = 1 - 1 / device.fp16_accumulate_speedup
    tensor = {
        kind: at_peak(ops - saved * accumulated_in_fp16(counters, kind), kind)
        for kind, ops in tensor_operations(counters).items()
    }
    tensor_pipe = from_share(
        "sm__pipe_tensor_cycles_active",
        "sm__pipe_tensor_cycles_active_v2",
        "sm__pipe_tensor_op_hmma_cycles_active",
    )
    busy = {
        "issue": at_peak(counters.total("sm__inst_executed"), "issue"),
        **{name: pipe(name) for name in PIPES},
        "tensor": tensor_ns(tensor_pipe, sum_known(*tensor.values()), elapsed, device),
        "l1": first_known(
            at_peak(counters.total("l1tex__data_pipe_lsu_wavefronts"), "l1"),
            from_share("l1tex__data_pipe_lsu_wavefronts", "l1tex__throughput"),
        ),
    }
    for name, stages in _STAGES.items():
        busy[name] = np.fmax(busy.get(name, np.nan), np.fmax.reduce([*map(from_share, stages)]))
    for kind in ("fp64", "fp32", "fp16"):
        busy[kind] = first_known(busy[kind], at_peak(counted_results(counters, kind), kind))
    dram_bytes = first_known(
        counters.total("dram__bytes_read") + counters.total("dram__bytes_write"),
        counters.total("dram__bytes"),
        counters.share_of_peak("gpu__dram_throughput", "dram__throughput", "dram__cycles_active")
        * (elapsed * device.dram_bandwidth / 1e9),
        _through_l2(counters, device) if "integrated" in device.features else np.nan,
    )
    busy["dram"] = 1e9 * dram_bytes / device.dram_bandwidth
    timed = np.where(duration > 0, duration, np.nan)
    busy |= _l2_ns(counters, elapsed, device)
    # The figure for the whole stands for a part that has no counter of its own in this run.
    for name, whole, parts in (
        ("l1_other", "l1tex", IN_L1),
        ("sm", "sm", IN_SM),
        ("l2_other", "lts", IN_MEMORY),
    ):
        known = np.fmax.reduce([busy[part] for part in parts if part != name])
        busiest = from_share(f"{whole}__throughput")
        busy[name] = np.where(known >= _SAME_UNIT * busiest, 0 * busiest, busiest)
    # The L2's figure includes the stages that serve DRAM, and those are busy whenever DRAM is.
    busy["l2_other"][busy["dram"] >= BUSY * elapsed] = 0
    return Work(timed, elapsed, clock, dram_bytes, busy, tensor, counters)


def dispatch_ns(blocks: Reals, work: Work, device: Device) -> Reals:
    return np.asarray(1e9 * blocks / (device.dispatch_per_clock * work.clock_hz))


def floor_ns(work: Work, device: Device) -> Reals:
    """Starting a kernel, one trip to memory before work flows, and one to drain it."""
    by_counters = work.counters.get("gpu__time_duration.sum") == work.duration_ns
    return np.asarray(device.launch_floor + 2 * device.dram_latency + _PROFILER_NS * by_counters)


def pipe_instructions(counters: Counters, pipe: str) -> Reals:
    """Instructions of whole warps."""
    return counters.total(*_pipe_counters(pipe))


def l2_bytes(counters: Counters) -> Reals:
    """What the SMs read from and wrote to the L2."""
    return counters.total("lts__t_bytes_srcunit_tex", "lts__t_bytes")


def l2_read_bytes(counters: Counters) -> Reals:
    return counters.total("lts__t_bytes_srcunit_tex_op_read")


def atomic_slices(counters: Counters, device: Device) -> Reals:
    """How many slices of the L2 the atomics would fill, at the load of the busiest."""
    shares = (counters.share_of_peak(ATOMICS, of=which) for which in ("avg", "max"))
    counted = quotient(counters.total(ATOMICS), counters.get(f"{ATOMICS}.max"))
    requests = quotient(counters.total("lts__t_tag_requests"), counters.get(f"{ATOMICS}.max"))
    return first_known(device.l2_slices * quotient(*shares), counted, requests)


def tensor_ns(pipe: Reals, counted: Reals, elapsed: Reals, device: Device) -> Reals:
    """Where a card pauses its tensor cores to slow them, their counter calls the pauses idle."""
    if not device.fp16_accumulate_speedup > 1:
        return first_known(pipe, counted)
    # Only work that is not slowed, such as INT8, can read more than the slowed peak.
    slowed = pipe <= _ABOVE_PEAK * device.tensor_counter_peak * elapsed
    return first_known(counted, np.where(slowed, pipe / device.tensor_counter_peak, pipe))


def _l2_ns(counters: Counters, elapsed: Reals, device: Device) -> dict[str, Reals]:
    """More slices do nothing for work that all lands on one."""

    def busiest_slice(base: str) -> Reals:
        counted = 1e9 * counters.get(f"{base}.max") / device.l2_clock
        return first_known(counters.share_of_peak(base, of="max") * elapsed, counted)

    requests = first_known(
        1e9 * counters.total("lts__t_tag_requests") / (device.l2_slices * device.l2_clock),
        counters.share_of_peak("lts__t_tag_requests", "lts__throughput") * elapsed,
    )
    stages = np.fmax.reduce([*map(counters.share_of_peak, _L2_STAGES)]) * elapsed
    hottest, atomic = busiest_slice("lts__t_tag_requests"), busiest_slice(ATOMICS)
    in_turn = np.maximum(np.minimum(CLOCKS_AN_ADDRESS * atomic, _NEARLY_ALL * elapsed), atomic)
    average = np.fmax(requests, stages)
    return {
        "l2": 1e9 * l2_bytes(counters) / device.l2_bandwidth,
        "l2_requests": average,
        "l2_slice": np.where(hottest > _HOT * average, hottest, np.nan),
        "atomic": np.where(atomic_slices(counters, device) < _ONE_SLICE, in_turn, atomic),
    }


def _through_l2(counters: Counters, device: Device) -> Reals:
    """DRAM traffic without its counters: the L2's fills, and the writes that it cannot keep."""
    fills = (counters.total(f"lts__d_sectors_fill_{origin}") for origin in ("sysmem", "device"))
    written = counters.total("lts__t_bytes_op_write")
    return SECTOR_BYTES * sum_known(*fills) + np.maximum(written - DIRTY_SHARE * device.l2_size, 0)


def _pipe_counters(pipe: str) -> list[str]:
    return [f"sm__inst_executed_pipe_{name}" for name in _PIPE_NAMES[pipe]]
