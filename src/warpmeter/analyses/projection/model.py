"""Each part of a measured time, scaled by what the target has of that resource.

Every scale falls as the target gets better, and the parts are put together by a rising function.
So a better device is never slower, and the source itself gives the measured time.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from warpmeter.analyses.projection.assumptions import Assumptions
from warpmeter.analyses.projection.breakdown import Breakdown, break_down
from warpmeter.analyses.projection.cache import extra_dram_bytes, extra_reads
from warpmeter.analyses.projection.waiting import queue_ns, trip_ns, waiting_shares
from warpmeter.analyses.projection.work import Work
from warpmeter.analyses.resources import work as counted
from warpmeter.analyses.resources.geometry import Geometry
from warpmeter.analyses.resources.peaks import IN_MEMORY, IN_SM, memory_rate, per_clock
from warpmeter.hardware.devices.device import Device
from warpmeter.support.columns import Flags, Reals
from warpmeter.support.unknowns import first_known, quotient, sum_known

# Issuing on every clock draws about this share of the power that busy tensor cores do.
_ISSUE_POWER = 0.75
# What one SM can exchange with the L2.
_SM_BYTES_PER_CLOCK = 64


@dataclass(frozen=True)
class Estimate:
    ns: Reals
    source: Breakdown
    target: Breakdown
    seen: Callable[[], counted.Work]
    """What the same counters would show on the target."""


def estimate(
    work: Work, geometry: Geometry, source: Device, target: Device, assume: Assumptions
) -> Estimate:
    retuned = work.maybe_retuned if assume.templates_retuned else work.retuned
    retuned = retuned & (source.compute_capability != target.compute_capability)
    # A library sizes a grid for its card.
    work, geometry = work.as_problem(retuned), replace(geometry, resized=retuned)
    if assume.unknown_grid == "small":
        geometry = replace(geometry, blocks=first_known(geometry.blocks, _least_sms(work, source)))
    before = break_down(work, geometry, source, assume)
    clock = _clock(work, source)
    if assume.target_clock == "full" and source != target:
        clock = np.where(work.ran_slow(source), np.minimum(work.clock_hz, clock), clock)
    slower_clock = clock / _clock(work, target)
    more_turns, more_waves = (
        count(target, source, assume.tail) / count(source, source, assume.tail)
        for count in (geometry.turns, geometry.waves)
    )
    slower = {
        name: slower_clock * _narrower(work, name, source, target, assume, retuned)
        for name in IN_SM
    }
    scales: dict[str, Reals | float] = {
        **{name: factor * more_turns for name, factor in slower.items()},
        **{name: memory_rate(source, name) / memory_rate(target, name) for name in IN_MEMORY},
        "dispatch": slower_clock * source.dispatch_per_clock / target.dispatch_per_clock,
        "floor": counted.floor_ns(work, target) / counted.floor_ns(work, source),
    }
    # Atomics that are spread over the whole L2 gain from more slices.
    spread = counted.atomic_slices(work.counters, source) > source.l2_slices / 2
    scales["atomic"] = np.where(spread, scales["l2_requests"], scales["atomic"])
    parts = {name: before.parts[name] * scale for name, scale in scales.items()}

    extra = extra_dram_bytes(work, source, target, assume.reuse) + work.uncached_bytes
    missed = extra_reads(work, source, target, assume.reuse)
    parts["dram"] = np.maximum(parts["dram"] + 1e9 * extra / memory_rate(target, "dram"), 0)
    busy = Breakdown(parts, before.overlap)
    queues = queue_ns(busy, target), queue_ns(before, source)
    busiest = busy.busiest(), before.busiest()
    waits = {
        "core": more_waves * slower_clock,
        "latency": more_waves * trip_ns(work, target, missed) / trip_ns(work, source),
        "l2": scales["l2"],
        "queue": first_known(quotient(*queues), scales["dram"]),
        "busiest": first_known(
            quotient(*busiest), np.where(work.for_tensors, scales["tensor"], scales["fp32"])
        ),
    }
    shares = waiting_shares(work, geometry, before, source, assume.waiting, retuned)
    parts["latency"] = before.parts["latency"] * sum(shares[kind] * waits[kind] for kind in shares)
    ns = before.time_with(parts)

    def seen() -> counted.Work:
        rates = scales | {name: slower[name] * source.sm_count / target.sm_count for name in IN_SM}
        rates["sm"] = np.where(work.for_tensors, rates["tensor"], rates["sm"])
        rates["l2"] = source.l2_bandwidth / target.l2_bandwidth
        # What is no part of a retuned launch's problem stays NaN.
        there = {n: (work.seen.busy_ns[n] + 0 * own) * rates[n] for n, own in work.busy_ns.items()}
        there["dram"] = 1e9 * np.maximum(work.seen.dram_bytes + extra, 0) / target.dram_bandwidth
        clock_hz = work.clock_hz / slower_clock
        return replace(work.seen, duration_ns=ns, clock_hz=clock_hz, busy_ns=there)

    return Estimate(ns, before, busy, seen)


def _least_sms(work: Work, source: Device) -> Reals:
    """The fewest SMs that can have done the work, with one block each."""
    in_sm = np.fmax.reduce([work.busy_ns[name] for name in IN_SM]) * source.sm_count
    fetching = 1e9 * work.dram_bytes / (_SM_BYTES_PER_CLOCK * work.clock_hz)
    return np.ceil(first_known(np.fmax(in_sm, fetching) / work.duration_ns, 1)).clip(min=1)


def _clock(work: Work, device: Device) -> Reals:
    """A card lowers its clock when the work draws more than its power limit."""
    busy = sum_known(work.busy_ns["tensor"], _ISSUE_POWER * work.busy_ns["issue"])
    power = np.where(work.at_full_power, 1, first_known(busy / work.duration_ns, 0))
    power = power.clip(device.tensor_clock_share, 1)
    return np.asarray(device.sm_clock * device.tensor_clock_share / power)


def _narrower(
    work: Work, resource: str, source: Device, target: Device, assume: Assumptions, retuned: Flags
) -> Reals | float:
    """How many times as many clocks the target's SM needs."""

    def ratio(name: str) -> float:
        return per_clock(source, name) / per_clock(target, name)

    if resource != "tensor":
        return ratio("fp32" if resource == "sm" else resource)
    scaled = sum_known(*(ns * ratio(kind) for kind, ns in work.tensor_ns.items()))
    assumed = assume.tensor_kind if source.figure(f"{assume.tensor_kind}_per_clock") else None
    by_type = first_known(
        quotient(scaled, sum_known(*work.tensor_ns.values())), ratio(assumed or "tensor_fp16")
    )
    # Hopper and later reach their peak only with instructions of several warps at once.
    by_one_warp = (
        sum_known(*(work.counters.pipe_use(pipe) for pipe in ("tensor_op_gmma", "tc"))) == 0
    )
    same_code = np.where(by_one_warp, source.warp_mma_share / target.warp_mma_share, 1)
    tuned = source.library_efficiency / target.library_efficiency
    return by_type * np.where(retuned, tuned, same_code)
