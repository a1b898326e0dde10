"""Faults in how a kernel uses memory."""

import numpy as np

from warpmeter.analyses.advice.causes.fault import Fault
from warpmeter.analyses.advice.load import Load, dram_ns
from warpmeter.analyses.advice.readings import Access, Readings
from warpmeter.analyses.resources.peaks import SECTOR_BYTES, WARP_LANES, WAVEFRONT_BYTES
from warpmeter.support.columns import Reals
from warpmeter.support.quantities import count_text, scaled_text
from warpmeter.support.unknowns import first_known, quotient

SECTORS_PER_WAVEFRONT = WAVEFRONT_BYTES // SECTOR_BYTES
WIDEST_BYTES = 16
# Waste below this share of the traffic is no fault.
NOTABLE = 0.1
# With whole lines, the L2's busiest stage is about this much busier than its sector count.
WHOLE_LINES = 1.25
# Instructions that go with an access, for its address and bounds; and that start and end a warp.
PER_ACCESS, PER_WARP = 3, 8


def uncoalesced_access(seen: Readings, load: Load) -> Fault:
    loads, stores = seen.loads, seen.stores
    sectors = loads.sectors + stores.sectors
    # Any request may round up to a whole sector. Nsight Compute counts the excess exactly.
    excess = first_known(
        seen.counters.get("derived__memory_l2_theoretical_sectors_global_excessive")
        / np.where(seen.atomics.requests > 0, np.nan, 1),
        _surely_excess(loads) + _surely_excess(stores),
    )
    needed = loads.needed + stores.needed
    wavefronts = np.maximum(loads.requests + stores.requests, needed / SECTORS_PER_WAVEFRONT)
    local_reads, local_writes = (seen.access(f"local_op_{op}").sectors for op in ("ld", "st"))
    fixed = _with_traffic(
        seen,
        load,
        wavefronts + seen.local.sectors / SECTORS_PER_WAVEFRONT + seen.atomics.sectors,
        np.maximum(seen.l2_reads - loads.sectors, 0).clip(min=local_reads) + loads.needed,
        np.maximum(seen.l2_writes - stores.sectors, 0).clip(min=local_writes) + stores.needed,
    )

    def evidence(row: int) -> str:
        kinds = {"load": loads, "store": stores}
        name = max(kinds, key=lambda kind: kinds[kind].sectors[row] - kinds[kind].needed[row])
        worst = kinds[name]
        used, ideal = (count[row] / worst.requests[row] for count in (worst.sectors, worst.needed))
        share = worst.bytes[row] / (worst.sectors[row] * SECTOR_BYTES)
        most = "" if worst.exact[row] else "at most "
        return (
            f"Global {name}s touch {used:.3g} sectors a request, where {most}{ideal:.2g} would do: "
            f"{most}{share:.0%} of the bytes moved are used."
        )

    wasteful = np.minimum(excess, sectors - needed) > NOTABLE * sectors
    return Fault(wasteful, fixed, evidence)


def _surely_excess(access: Access) -> Reals:
    return np.maximum(access.sectors - access.bytes / SECTOR_BYTES - access.requests, 0)


def _with_traffic(
    seen: Readings, load: Load, wavefronts: Reals, reads: Reals, writes: Reals
) -> Load:
    """With only that much asked of the L1 beside shared memory, and those sectors behind it."""
    reads, writes = np.minimum(reads, seen.l2_reads), np.minimum(writes, seen.l2_writes)
    atomics = seen.atomics.sectors
    kept = quotient(reads + writes + atomics, seen.l2_reads + seen.l2_writes + atomics)
    by_sectors = seen.counters.share_of_peak("lts__t_sectors") * seen.work.elapsed_ns
    whole = quotient(WHOLE_LINES * by_sectors, seen.unit_ns["l2"])
    l2 = kept * np.where(atomics > 0, 1, first_known(whole, 1).clip(max=1))
    dram = np.minimum(seen.dram_reads, reads + atomics)
    dram += np.minimum(seen.dram_writes, writes + atomics)
    l2, dram = (np.where(seen.has_traffic, kept, np.nan) for kept in (l2, dram))
    return load.scaled(
        l1=quotient(seen.shared_wavefronts + wavefronts, seen.wavefronts).clip(max=1),
        link=l2,
        l2=l2,
        dram=quotient(dram, seen.dram_reads + seen.dram_writes),
    )


def narrow_access(seen: Readings, load: Load) -> Fault:
    requests = seen.loads.requests + seen.stores.requests
    lanes = np.fmin(seen.working_lanes, seen.launched_lanes)
    width = quotient(seen.loads.bytes + seen.stores.bytes, requests * lanes)
    kept = (width / WIDEST_BYTES).clip(1 / WIDEST_BYTES, 1)
    overhead = quotient(PER_ACCESS * requests + PER_WARP * seen.warps, seen.instructions)
    instructions = 1 - overhead.clip(max=0.8) * (1 - kept)
    lsu = seen.busy_instructions("lsu", WARP_LANES / 2)
    wavefronts = quotient(
        requests * (1 - (width * lanes / WAVEFRONT_BYTES).clip(max=1)), seen.wavefronts
    )
    fixed = load.scaled(
        issue=instructions,
        integer=instructions,
        sm=instructions,
        core=instructions,
        lsu=1 - quotient(requests, lsu).clip(max=1) * (1 - kept),
        l1=(1 - wavefronts).clip(min=kept),
        trips=kept,
        dispatch=kept,
        # Whole lines are what DRAM serves best, so it loses nothing beyond its usual share.
    ).with_units(dram=dram_ns(seen))
    sectors = seen.loads.sectors + seen.stores.sectors
    dense = seen.loads.bytes + seen.stores.bytes > (1 - 3 * NOTABLE) * SECTOR_BYTES * sectors

    def evidence(row: int) -> str:
        each = count_text(max(round(width[row]), 1), "byte")
        moved = scaled_text(width[row] * lanes[row], "B")
        return (
            f"A thread moves {each} at a time, where it could move {WIDEST_BYTES}: "
            f"a request carries {moved}, and DRAM runs at {seen.share('dram')[row]:.0%} of peak."
        )

    # A kernel that works in shared memory gives each block a tile, whatever the width.
    streaming = seen.shared_requests < requests / 2
    return Fault(dense & streaming & (width < 0.4 * WIDEST_BYTES), fixed, evidence)


def bank_conflicts(seen: Readings, load: Load) -> Fault:
    counted = sum(
        seen.count(f"l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_{op}") for op in ("ld", "st")
    )
    # The hardware also counts clashes with the cache's own traffic, which no layout cures.
    exact = seen.counters.get("derived__memory_l1_wavefronts_shared_excessive")
    # Nsight Compute's exact count includes atomics, whose conflicts are another cause.
    excess = first_known(np.where(seen.shared_atomics > 0, np.fmin(exact, counted), exact), counted)
    needed = np.maximum(seen.shared_wavefronts - excess, 1)

    def evidence(row: int) -> str:
        return (
            f"Shared memory takes {seen.shared_wavefronts[row] / needed[row]:.3g} times the "
            f"wavefronts that it needs, and is {seen.share('l1')[row]:.0%} busy."
        )

    fixed = load.scaled(l1=(1 - quotient(excess, seen.wavefronts)).clip(min=0))
    return Fault(excess > NOTABLE * seen.shared_wavefronts, fixed, evidence)


def local_memory(seen: Readings, load: Load) -> Fault:
    local, others = seen.local, seen.access("global_op_ld", "global_op_st")
    local_loads = seen.access("local_op_ld").requests
    wavefronts = np.maximum(others.requests, others.sectors / SECTORS_PER_WAVEFRONT)
    fixed = _with_traffic(
        seen, load, wavefronts + seen.atomics.sectors, seen.loads.sectors, seen.stores.sectors
    ).scaled(
        lsu=1 - quotient(local.requests, seen.busy_instructions("lsu", WARP_LANES / 2)).clip(max=1),
        trips=quotient(seen.loads.requests, seen.loads.requests + local_loads),
    )

    def evidence(row: int) -> str:
        share = local.sectors[row] / (local.sectors[row] + others.sectors[row])
        return (
            f"A thread makes {local.requests[row] / seen.warps[row]:,.0f} accesses to local "
            f"memory, which are {share:.0%} of the sectors that the L1 is asked for."
        )

    return Fault(local.sectors > NOTABLE * others.sectors, fixed, evidence)
