"""What a launch waits for in the time that no throughput explains.

- `core`: results of earlier instructions. It follows the SM's clock.
- `latency`: trips to an idle memory. It follows the L2's and DRAM's latency.
- `queue`: a memory that is busier than its byte count shows, as under scattered accesses. It
  follows the memory's throughput.
- `l2`: the L2's throughput, where no counter watched it.
- `busiest`: losses of the busiest resource itself, so that the launch keeps its share of peak.
  Counters cannot show these. They are assumed of libraries, and the interval allows for them.
"""

import numpy as np

from warpmeter.analyses.projection.assumptions import WAITS, Waiting
from warpmeter.analyses.projection.breakdown import Breakdown
from warpmeter.analyses.projection.work import Work
from warpmeter.analyses.resources.geometry import Geometry
from warpmeter.analyses.resources.peaks import IN_MEMORY, IN_SM
from warpmeter.analyses.resources.warps import stalled
from warpmeter.analyses.resources.work import l2_read_bytes
from warpmeter.hardware.devices.device import Device
from warpmeter.support.columns import Flags, Reals
from warpmeter.support.unknowns import first_known, quotient

# The clocks that a warp spends on an instruction when it waits for nothing outside the SM: about
# this many in ordinary code, and no more than a load from shared memory takes.
_USUAL_CYCLES = 8
_LONGEST_CYCLES = 30
# What a warp fetches at once: a word for each lane.
_WARP_LOAD_BYTES = 128
# On the chip, time goes to the issue slots, a pipe, the L1 or the L2. Unwatched, each is as likely.
_L2_SHARE = 0.25
# At most this much of a tuned kernel goes to filling its pipeline and storing its last tile.
_RAMP_NS = 10_000


def waiting_shares(
    work: Work, geometry: Geometry, split: Breakdown, source: Device, kind: Waiting, retuned: Flags
) -> dict[str, Reals]:
    """Shares that add up to 1."""
    if kind != "counted":
        return {name: np.full_like(work.duration_ns, name == kind) for name in WAITS}
    counted, guessed = (
        _from_warps(work, split, source),
        _from_traffic(work, geometry, split, source),
    )
    watched = ~np.isnan(counted["core"])
    shares = {name: np.where(watched, counted.get(name, 0), guessed[name]) for name in guessed}
    # A library keeps its share of peak on the target, but for the start and end of a kernel.
    steady = np.maximum(split.busiest(), work.duration_ns - _RAMP_NS) / work.duration_ns
    kept = np.where(retuned & (split.busiest() > 0), steady, 0)
    shares = {name: (1 - kept) * share for name, share in shares.items()}
    # With no counter at all, what a library's matrix product does in the SM is tensor work.
    unseen = shares["core"] * (retuned & work.for_tensors & (split.busiest() == 0))
    return shares | {"core": shares["core"] - unseen, "busiest": kept + unseen}


def _from_traffic(
    work: Work, geometry: Geometry, split: Breakdown, source: Device
) -> dict[str, Reals]:
    """Without counters of the warps. With no count of DRAM's bytes either, half is its queues."""
    memory, sm = (split.side(side) / work.duration_ns for side in (IN_MEMORY, IN_SM))
    busier = first_known(quotient(memory, memory + sm), 0)
    queue = np.where(np.isnan(work.dram_bytes), (1 - sm) / 2, memory * busier)
    blocks = np.minimum(geometry.all_blocks(), source.sm_count * geometry.resident(source))
    # By Little's law, few bytes among many warps cannot have kept them waiting for long.
    trips_ns = work.dram_bytes / _WARP_LOAD_BYTES / (blocks * geometry.warps) * source.dram_latency
    latency = (1 - queue) * first_known(trips_ns / work.duration_ns, 0).clip(0, 1)
    on_chip = 1 - queue - latency
    unwatched = (
        np.isnan(np.fmax(work.busy_ns["l2"], work.busy_ns["l2_requests"]))
        * np.minimum(blocks / source.sm_count, 1)
        * busier
    )
    l2 = _L2_SHARE * unwatched * on_chip
    return {"core": on_chip - l2, "latency": latency, "queue": queue, "l2": l2}


def _from_warps(work: Work, split: Breakdown, source: Device) -> dict[str, Reals]:
    """NaN without counters of how long warps were resident, or of their stalls."""
    memory, sm = split.side(IN_MEMORY), split.side(IN_SM)
    issuing = quotient(*map(work.counters.total, ("sm__inst_executed", "sm__warps_active")))
    loading = stalled_on_memory(work)
    core = first_known(
        np.minimum(1 - loading, first_known(_LONGEST_CYCLES * issuing, 1)),
        (_USUAL_CYCLES * issuing).clip(max=1),
    )
    # Without a count of loads, the busier the memory the more of the wait is in its queues. Where
    # DRAM was not watched, its throughput is itself part of the unexplained time.
    busy = np.where(np.isnan(work.dram_bytes), 1, memory / work.duration_ns)
    latency = first_known(loading * _unqueued(work, source), (1 - core) * (1 - busy))
    queue = np.maximum(1 - core - latency, 0)
    # Stalls other than for loads are in the queues of stores or of an SM's own units.
    other = first_known(1 - loading - core, 0) * first_known(quotient(sm, memory + sm), 0)
    return {"core": core + other, "latency": latency, "queue": queue - other}


def queue_ns(split: Breakdown, device: Device) -> Reals:
    """The memory's busiest resource, with DRAM as slow as scattered accesses make it."""
    scattered = split.parts["dram"] * device.dram_efficiency / device.dram_scatter_efficiency
    return np.maximum(scattered, split.side(tuple(name for name in IN_MEMORY if name != "dram")))


def stalled_on_memory(work: Work) -> Reals:
    """The share of the warps' time. A warp at a barrier waits for whatever the others do."""
    loads, barrier = (stalled(work.counters, reason) for reason in ("long_scoreboard", "barrier"))
    return quotient(loads, 1 - first_known(barrier, 0)).clip(0, 1)


def trip_ns(work: Work, device: Device, extra_dram_bytes: Reals | float = 0) -> Reals:
    """The latency of a read that leaves the SM."""
    reads = first_known(work.counters.total("dram__bytes_read"), work.dram_bytes) + extra_dram_bytes
    missed = first_known(quotient(reads, l2_read_bytes(work.counters)), 1).clip(0, 1)
    return np.asarray(device.l2_latency + missed * max(device.dram_latency - device.l2_latency, 0))


def _unqueued(work: Work, source: Device) -> Reals:
    """The share of the wait for loads that one trip to an idle memory for each accounts for."""
    waited = stalled(work.counters, "long_scoreboard") * work.counters.total("sm__warps_active")
    waited_ns = 1e9 * waited / work.clock_hz
    loads = work.counters.total("l1tex__t_requests_pipe_lsu_mem_global_op_ld")
    # Textures, bulk copies and atomics wait without being counted as loads.
    trips_ns = np.where(loads > 0, loads, np.nan) * trip_ns(work, source)
    return first_known(quotient(trips_ns, waited_ns), 1).clip(0, 1)
