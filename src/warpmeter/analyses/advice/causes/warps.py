"""Faults in how a kernel's threads fill warps, and its warps the card."""

import numpy as np

from warpmeter.analyses.advice.causes.fault import Fault
from warpmeter.analyses.advice.load import Load
from warpmeter.analyses.advice.readings import Readings
from warpmeter.analyses.resources.peaks import WARP_LANES
from warpmeter.support.columns import Flags, Reals
from warpmeter.support.quantities import count_text, scaled_text
from warpmeter.support.unknowns import first_known, quotient

# Ordinary predicates leave this share of a warp's threads at work.
USUAL_LANES = 0.87
# expf and rsqrtf scale very small values in two instructions, which every thread normally skips.
SKIPPED_PER_SPECIAL, MOST_SKIPPED = 2, 0.25
GOOD_BLOCK = 256
# Blocks come and go, so a full SM holds this share of the warps that it has room for.
USUAL_FILL = 0.85
LOW_OCCUPANCY = 0.67
# A warp of fewer instructions has no work to share out.
SMALLEST_WARP = 40
# After this many waves, blocks no longer move in step, and only idle SMs show a tail.
FEW_WAVES, UNEVEN = 4, 1.1


def divergence(seen: Readings, load: Load) -> Fault:
    special = seen.busy_instructions("special", seen.device.special_per_clock)
    # An integer division uses that pipe too, but comes with no floating-point product.
    special = np.minimum(special, first_known(seen.operations("fmul", "ffma"), 0) / WARP_LANES)
    skipped = quotient(SKIPPED_PER_SPECIAL * special, seen.instructions).clip(max=MOST_SKIPPED)
    used = (seen.working_lanes / seen.launched_lanes / (1 - skipped)).clip(max=1)

    def evidence(row: int) -> str:
        return (
            f"{seen.working_lanes[row]:.3g} of a warp's {seen.launched_lanes[row]:.3g} threads "
            "take part in an average instruction."
        )

    # Around the tensor cores, one lane of a warp gives the orders by design.
    return Fault(
        (used < USUAL_LANES) & ~seen.uses_tensor_cores, load.with_instructions(used), evidence
    )


def partial_warps(seen: Readings, load: Load) -> Fault:
    filled = seen.launched_lanes / WARP_LANES
    warps = _room_for_warps(seen, seen.threads < GOOD_BLOCK / 4)
    fixed = (
        load.with_instructions(filled)
        .scaled(trips=filled, l1=filled, dispatch=(seen.threads / GOOD_BLOCK).clip(max=1))
        .with_warps(warps)
    )

    def evidence(row: int) -> str:
        return (
            f"Blocks of {count_text(int(seen.threads[row]), 'thread')} leave "
            f"{1 - filled[row]:.0%} of their warps' lanes empty."
        )

    return Fault(filled < 1, fixed, evidence)


def _room_for_warps(seen: Readings, limited: Flags) -> Reals:
    """How many times the resident warps a full SM holds, as far as the grid has them."""
    most = np.minimum(USUAL_FILL * seen.device.warps_per_sm, seen.warps / seen.device.sm_count)
    return np.where(limited, quotient(most, seen.resident_warps).clip(min=1), 1)


def low_occupancy(seen: Readings, load: Load) -> Fault:
    device = seen.device
    low = seen.possible_warps < LOW_OCCUPANCY * device.warps_per_sm
    small = seen.threads < GOOD_BLOCK / 2
    starved = small & (seen.resident_warps < LOW_OCCUPANCY * USUAL_FILL * device.warps_per_sm)
    fixed = load.with_warps(_room_for_warps(seen, low | starved)).scaled(
        dispatch=np.where(small, seen.threads / GOOD_BLOCK, 1)
    )

    def limiter(row: int) -> str:
        return seen.limiter(row) if low[row] else "blocks"

    def evidence(row: int) -> str:
        geometry = seen.geometry
        registers = geometry.registers[row] / geometry.warps[row] / WARP_LANES
        shared = scaled_text(geometry.shared_bytes[row], "B")
        limit = {
            "registers": f"{registers:.0f} registers a thread",
            "shared_mem": f"{shared} of shared memory a block",
        }.get(limiter(row), f"blocks of {seen.threads[row]:.0f} threads")
        return (
            f"An SM holds {seen.resident_warps[row]:.2g} of {device.warps_per_sm:.0f} warps, "
            f"limited by {limit}. Too few are left to run while others wait."
        )

    # A kernel for the tensor cores needs its large tiles.
    shown = (low | starved) & (seen.waves > 1) & ~seen.uses_tensor_cores
    return Fault(shown, fixed, evidence, limiter)


def small_grid(seen: Readings, load: Load) -> Fault:
    sms, blocks = seen.device.sm_count, seen.geometry.blocks
    at_once = seen.resident_warps / seen.crowding
    # Blocks can be made smaller at will, but threads only while each has a loop to share out.
    split = (seen.instructions / seen.warps / SMALLEST_WARP).clip(min=1)
    warps = np.minimum(USUAL_FILL * seen.possible_warps / at_once, split).clip(min=1)
    spread = np.minimum(seen.crowding, seen.geometry.warps * split)

    def evidence(row: int) -> str:
        grid = f"{count_text(int(blocks[row]), 'block')} of {seen.threads[row]:.0f} threads"
        if blocks[row] < sms:
            return f"The grid has {grid}, so {sms - blocks[row]:.0f} of {sms:.0f} SMs have no work."
        return f"The grid has {grid}, which fill {seen.waves[row]:.0%} of the card."

    shown = (blocks < sms) | (seen.waves < LOW_OCCUPANCY)
    return Fault(shown, load.with_warps(warps).scaled(crowding=1 / spread), evidence)


def tail_wave(seen: Readings, load: Load) -> Fault:
    sms, blocks, waves = seen.device.sm_count, seen.geometry.blocks, seen.waves
    in_step = np.where(waves > 1, np.ceil(waves) / waves, 1)
    fuller = quotient(seen.possible_warps * seen.crowding, seen.resident_warps)
    warps = np.minimum(fuller, np.maximum(seen.crowding, in_step)).clip(min=1)

    def evidence(row: int) -> str:
        wave = seen.resident_blocks[row] * sms
        last = blocks[row] % (wave if waves[row] > 1 else sms)
        idle = f"The average SM is idle {1 - 1 / seen.crowding[row]:.0%} of the time."
        if not last:
            return f"Some blocks run much longer than others. {idle}"
        if waves[row] > 1:
            return (
                f"{blocks[row]:,.0f} blocks make {waves[row]:.2f} waves of {wave:,.0f}, "
                f"and the last has only {last:,.0f}. {idle}"
            )
        return f"{blocks[row]:,.0f} blocks on {sms:.0f} SMs: {last:.0f} SMs get one more. {idle}"

    fixed = load.with_warps(warps).scaled(crowding=1 / seen.crowding)
    return Fault((blocks > sms) & ((waves < FEW_WAVES) | (seen.crowding > UNEVEN)), fixed, evidence)
