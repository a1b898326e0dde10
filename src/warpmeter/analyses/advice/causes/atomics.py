"""Atomics that queue for a few addresses, in the L2 or in shared memory."""

import numpy as np

from warpmeter.analyses.advice.causes.fault import Fault
from warpmeter.analyses.advice.load import Load
from warpmeter.analyses.advice.readings import Readings
from warpmeter.analyses.resources.peaks import WARP_LANES
from warpmeter.analyses.resources.work import atomic_slices
from warpmeter.support.columns import Flags, Reals
from warpmeter.support.unknowns import first_known, quotient

# A warp's atomics on neighbouring words take 4 sectors. Beyond twice that, they go one by one.
ONE_BY_ONE = 8
# Atomics that land on under this share of the L2's slices have few addresses.
FEW_SLICES = 0.25
# Atomics that DRAM sees at most this share of meet on few addresses.
REUSED = 0.25
# 32 lanes that pick their banks at random take 3.5 wavefronts. More than this is contention.
RANDOM_BANKS = 4
# Shared memory adds floats in a loop of a load, a compare-and-swap and four other instructions.
PER_TRY = 6


def atomic_contention(seen: Readings, load: Load) -> Fault:
    in_l2, in_shared = _contended_in_l2(seen), _shared_repeats(seen)
    is_shared = in_shared > RANDOM_BANKS
    fixed = _fewer_in_shared(seen, _fewer_in_l2(seen, load, in_l2), in_shared, is_shared)

    def variant(row: int) -> str:
        return "global" if in_l2[row] else "shared"

    def evidence(row: int) -> str:
        if not in_l2[row]:
            return (
                f"An atomic in shared memory takes {in_shared[row]:,.0f} rounds, where 1 would do, "
                "because threads want the same address."
            )
        where = "a few addresses" if _has_hot_slices(seen)[row] else "addresses that they share"
        return f"{seen.atomics.sectors[row]:,.0f} global atomic operations queue for {where}."

    return Fault(in_l2 | is_shared, fixed, evidence, variant)


def _contended_in_l2(seen: Readings) -> Flags:
    atomics = seen.atomics
    missed = seen.dram_reads - seen.l2_reads
    shared = (atomics.sectors > ONE_BY_ONE * atomics.requests) & (missed < REUSED * atomics.sectors)
    return np.asarray((atomics.requests > 0) & (_has_hot_slices(seen) | shared))


def _has_hot_slices(seen: Readings) -> Flags:
    return atomic_slices(seen.counters, seen.device) < FEW_SLICES * seen.device.l2_slices


def _fewer_in_l2(seen: Readings, load: Load, contended: Flags) -> Load:
    kept = np.where(contended, 1 / WARP_LANES, 1)
    gone = (1 - kept) * seen.atomics.sectors
    traffic = 1 - quotient(gone, seen.l2_reads + seen.l2_writes + seen.atomics.sectors)
    returning = seen.access("global_op_atom").requests
    return load.scaled(
        atomic=kept,
        link=traffic,
        l2=np.where(seen.work.busy_ns["l2_slice"] > 0, kept, traffic),
        l1=1 - quotient(gone, gone + seen.shared_wavefronts + seen.loads.sectors),
        trips=quotient(seen.loads.requests + kept * returning, seen.loads.requests + returning),
    )


def _shared_repeats(seen: Readings) -> Reals:
    """The wavefronts of one instruction, or the tries of a loop for each value that was loaded."""
    atomics = seen.shared_atomics
    each = quotient(seen.count("l1tex__data_pipe_lsu_wavefronts_mem_shared_op_atom"), atomics)
    tries = atomics / np.maximum(seen.loads.requests, seen.warps)
    return first_known(np.fmax(each, np.where(_retries(seen), tries, np.nan)), 1)


def _retries(seen: Readings) -> Flags:
    """Each try begins with a load, and the lanes that have succeeded wait for the others."""
    loads = seen.count("smsp__sass_inst_executed_op_shared_ld")
    return (loads > seen.shared_atomics / 2) & (seen.working_lanes < 0.75 * seen.launched_lanes)


def _fewer_in_shared(seen: Readings, load: Load, repeats: Reals, contended: Flags) -> Load:
    gone = np.where(contended, 1 - 1 / repeats.clip(1, WARP_LANES), 0)
    tries = np.where(_retries(seen), seen.shared_atomics, 0)
    wavefronts = seen.count("l1tex__data_pipe_lsu_wavefronts_mem_shared_op_atom") + tries
    instructions = 1 - gone * quotient(PER_TRY * tries, seen.instructions).clip(max=1)
    fewer = 1 - gone * quotient(wavefronts, seen.wavefronts).clip(max=1)
    return load.with_instructions(instructions).scaled(l1=fewer)
