"""How an L2 of another size changes a launch's DRAM traffic.

Counters tell how many reads hit the cache, not how far apart the uses of a line were. So this is a
prior, and the interval spans its extremes:

- `spread`: every order of magnitude of that distance is as likely, up to what the source's L2
  holds. A smaller L2 loses the hits beyond its size, and a larger one gains none.
- `near`: all reuse is immediate, and the size does not matter.
- `random`: accesses are uniform over a large table, so hits grow and shrink with the size.
"""

import numpy as np

from warpmeter.analyses.projection.work import Work
from warpmeter.analyses.resources.peaks import DIRTY_SHARE
from warpmeter.analyses.resources.work import l2_bytes, l2_read_bytes
from warpmeter.hardware.devices.device import Device
from warpmeter.support.columns import Reals
from warpmeter.support.unknowns import first_known, quotient

# The nearest reuse that reaches the L2 at all: a few SMs' worth of L1.
_NEAREST_BYTES = 2.0**20


def extra_dram_bytes(work: Work, source: Device, target: Device, reuse: str) -> Reals:
    """What the target moves to and from DRAM beyond what the source did. Negative is a saving."""
    return extra_reads(work, source, target, reuse) + _extra_writes(work, source, target)


def _extra_writes(work: Work, source: Device, target: Device) -> Reals:
    """Writes that are still in the L2 when the launch ends cost it nothing."""
    written = l2_bytes(work.counters) - l2_read_bytes(work.counters)
    flushed = work.dram_bytes - work.counters.total("dram__bytes_read")
    kept = np.clip(written - flushed, 0, DIRTY_SHARE * source.l2_size)
    room = DIRTY_SHARE * target.l2_size
    # An L2 that flushed little was not full, and a smaller one may hold as much.
    kept_there = np.where(
        flushed > kept, kept * target.l2_size / source.l2_size, np.minimum(kept, room)
    )
    return first_known(np.maximum(kept - kept_there, -flushed), 0)


def extra_reads(work: Work, source: Device, target: Device, reuse: str) -> Reals:
    reads = l2_read_bytes(work.counters)
    misses = work.counters.total("dram__bytes_read")
    hits = first_known(np.maximum(reads - misses, 0), 0)
    reach = np.minimum(first_known(reads, 0), source.l2_size).clip(min=2 * _NEAREST_BYTES)
    if reuse == "near" or target.l2_size == source.l2_size:
        return np.zeros_like(hits)
    if target.l2_size > source.l2_size:
        gained = np.minimum(hits * (target.l2_size / source.l2_size - 1), first_known(misses, 0))
        return -gained if reuse == "random" else np.zeros_like(hits)
    if reuse == "random":
        return np.asarray(hits * (1 - target.l2_size / reach).clip(0, 1))
    lost = quotient(np.log(reach / target.l2_size), np.log(reach / _NEAREST_BYTES))
    return np.asarray(hits * lost.clip(0, 1))
