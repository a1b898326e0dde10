"""What bounds each launch. No other code decides that."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from warpmeter.analyses.resources.peaks import CLOCKS_AN_ADDRESS, per_clock, results_each
from warpmeter.analyses.resources.units import (
    BUSY,
    LATENCY,
    LAUNCH,
    PIPES,
    TO_RULE_OUT,
    UNITS,
    UNWATCHED,
)
from warpmeter.analyses.resources.work import FMA_HEAVY, Work, dispatch_ns
from warpmeter.hardware.devices.device import Device
from warpmeter.support.columns import Flags, Reals
from warpmeter.support.unknowns import first_known, sum_known

# A pipe that is this busy, beside the issue slots, is the reason that they are.
_FILLS_ISSUE = 0.8
# A launch shorter than this many times the card's shortest is mostly its start.
_MOSTLY = 2.0
_HEAVY_LANES = 64


@dataclass(frozen=True)
class Verdicts:
    bound: NDArray[np.object_]
    """None for a launch without a time, or without a counter of any unit."""
    shares: dict[str, Reals]
    """Of each unit's peak. Passes that differ a little can push one past 1, where it is cut."""
    idle: dict[str, Flags]
    """For the units of TO_RULE_OUT, where they are shown not to be busy."""


def judge(work: Work, blocks: Reals, device: Device) -> Verdicts:
    shares = {unit: ns / work.duration_ns for unit, ns in work.unit_ns().items()}
    ranked = dict(shares)
    for pipe in PIPES:
        fills = shares[pipe] >= _FILLS_ISSUE * shares["issue"]
        ranked[pipe] = np.where(fills, np.maximum(shares[pipe], shares["issue"]), shares[pipe])
    table = np.nan_to_num(np.stack([*ranked.values()]), nan=-1)
    busiest = np.array([UNITS[unit].bound for unit in ranked], object)[table.argmax(axis=0)]
    idle = _idle(work, shares, device)
    starting = (_MOSTLY * device.launch_floor > work.duration_ns) | (
        dispatch_ns(blocks, work, device) >= BUSY * work.duration_ns
    )
    bound = np.select(
        [table.max(axis=0) >= BUSY, starting, np.all([*idle.values()], axis=0)],
        [busiest, LAUNCH, LATENCY],
        UNWATCHED,
    )
    bound[table.max(axis=0) < 0] = None
    return Verdicts(bound, {unit: share.clip(max=1) for unit, share in shares.items()}, idle)


def _idle(work: Work, shares: dict[str, Reals], device: Device) -> dict[str, Flags]:
    """A unit without a counter is idle only if all the work that may have reached it is little."""

    def instructions(pipe: str) -> Reals:
        return shares[pipe] * per_clock(device, pipe) / results_each(pipe)

    # The FP16 pipe is left out, since on some chips the FP32 pipe's counter includes it.
    placed = sum_known(*(instructions(pipe) for pipe in PIPES if pipe != "fp16"))
    unplaced = shares["issue"] * device.issue_per_clock - first_known(placed, 0)
    most = {pipe: unplaced * results_each(pipe) / per_clock(device, pipe) for pipe in PIPES}
    most["fp16"] = most["fp16"] + first_known(shares["fp32"], 0)
    most["atomic"] = CLOCKS_AN_ADDRESS * device.l2_slices * shares["l2"]
    # Nsight Compute's figure for the whole of an SM, or of the L2, is that of its busiest unit.
    whole = dict.fromkeys(("issue", "tensor", *PIPES), shares["sm"])
    whole["atomic"] = work.counters.share_of_peak("lts__throughput")
    ceilings = {
        unit: first_known(shares[unit], whole.get(unit, np.nan), most.get(unit, np.nan))
        for unit in TO_RULE_OUT
    }
    # Only half of a wide FP32 pipe multiplies integers and halves, and that half can be full.
    half_unseen = np.isnan(np.fmax(work.counters.share_of_peak(FMA_HEAVY), shares["sm"]))
    halves = max(device.fp32_per_clock / _HEAVY_LANES, 1)
    ceilings["fp32"] = ceilings["fp32"] * np.where(half_unseen & (shares["fp32"] > 0), halves, 1)
    return {unit: share < BUSY for unit, share in ceilings.items()}
