"""Why a device was idle in each gap, from what the host did until it queued the next work.

A call that blocks costs twice. The device idles during its end. And the host loses its lead, so the
device idles through host work that the lead would have hidden. Both count against the call.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from warpmeter.support.columns import MISSING, Flags, Integers
from warpmeter.support.cover import overlaps

# From a launch call's return to its kernel's start on an idle device, with room to spare.
LAUNCH_LATENCY_NS = 20_000
# A framework takes tens of microseconds from one launch to the next. Past this, it did other work.
SILENCE_NS = 500_000
# The driver blocks a host that is about this many launches ahead, so no lead is longer.
QUEUE_DEPTH = 1024
NO_CALL = np.iinfo(np.int64).min


class Cause(IntEnum):
    UNKNOWN = 0
    QUEUED = 1
    LAUNCHING = 2
    NO_CUDA_CALL = 3
    COLLECTIVE = 4
    SYNCHRONIZATION = 5
    PAGEABLE_COPY = 6
    ALLOCATION = 7
    LOADING = 8
    OTHER_CALL = 9
    NO_INPUT = 10
    UNSEEN = 11
    """No idle time: see `unseen`."""


CAUSE_NAMES = [cause.name.lower().replace("_", "-") for cause in Cause]
_DRAINING = (Cause.SYNCHRONIZATION, Cause.PAGEABLE_COPY)
_BLOCKING = (*_DRAINING, Cause.ALLOCATION, Cause.LOADING)


@dataclass(frozen=True)
class Waits:
    """The gaps of one device that the work of one process ended, in order."""

    start: Integers
    end: Integers
    queued: Integers
    """When the call that queued that work returned, or NO_CALL."""
    position: Integers
    """How many pieces of work the device had started before."""
    follows_collective: Flags
    precedes_collective: Flags


@dataclass(frozen=True)
class Held:
    """The calls that held up that process's launching threads, in the order of their ends."""

    start: Integers
    end: Integers
    cause: Integers


def find_causes(waits: Waits, held: Held) -> tuple[Integers, Integers]:
    """Each gap's cause, and the position in `held` of the call to blame, or MISSING."""
    known = waits.queued != NO_CALL
    queued = np.where(known, waits.queued, waits.end)
    lag, on_host = waits.end - queued, np.minimum(queued, waits.end) - waits.start
    cause = np.where(known, Cause.QUEUED, Cause.UNKNOWN)
    blamed = np.full(len(cause), MISSING)
    late = np.flatnonzero(known & ((lag <= LAUNCH_LATENCY_NS) | (lag <= on_host)))
    cause[late], blamed[late] = _host_causes(
        waits.start[late], waits.end[late], queued[late], waits.position[late], held
    )
    # The host sets a collective up, waits for one, or has queued work that waits for one.
    collective = waits.precedes_collective & np.isin(cause, (Cause.QUEUED, Cause.LAUNCHING))
    collective |= waits.follows_collective & np.isin(cause, (Cause.QUEUED, Cause.SYNCHRONIZATION))
    return np.where(collective, Cause.COLLECTIVE, cause), blamed


def _host_causes(
    start: Integers, end: Integers, queued: Integers, position: Integers, held: Held
) -> tuple[Integers, Integers]:
    call, gap, overlap = overlaps(held.start, held.end, start, end)
    lead = held.end - held.start - _sums(call, overlap, len(held.end))
    # A call that had not returned when the work was queued, on another thread, delayed nothing.
    delayed = held.end[call] <= queued[gap]
    gap, call, overlap = gap[delayed], call[delayed], overlap[delayed]
    outside = np.maximum(end - start - _sums(gap, overlap, len(start)), 0)

    def has(*causes: Cause) -> Flags:
        return np.bincount(gap[np.isin(held.cause[call], causes)], minlength=len(start)) > 0

    lost, loser = _lost_lead(end, position, outside, held, lead)
    # What precedes the loading of a module is its compilation. And however little a wait took, it
    # is why the queue was empty for the next launch.
    loads = has(Cause.LOADING)
    lost[loads] = 0
    explained = loads | (has(*_DRAINING) & (outside < SILENCE_NS))
    cause = np.where(outside < SILENCE_NS, Cause.LAUNCHING, Cause.NO_CUDA_CALL)
    most, blamed = np.where(explained, 0, outside - lost), np.full(len(start), MISSING)
    loser_cause = np.append(held.cause, MISSING)[loser]
    for each in np.unique(held.cause).tolist():
        own = np.flatnonzero(held.cause[call] == each)
        direct = _sums(gap[own], overlap[own], len(start))
        indirect = np.where(loser_cause == each, lost, 0)
        longest = np.full(len(start), MISSING)
        own = own[np.argsort(overlap[own], kind="stable")]
        longest[gap[own]] = call[own]
        wins = direct + indirect > most
        most[wins], cause[wins] = (direct + indirect)[wins], each
        blamed[wins] = np.where(direct > indirect, longest, loser)[wins]
    return cause, blamed


def _lost_lead(
    end: Integers, position: Integers, outside: Integers, held: Held, lead: Integers
) -> tuple[Integers, Integers]:
    """How much of each gap's host work an earlier call's lead would have hidden, and that call.

    Host work in gaps is laid end to end, and each lead reaches some way along it.
    """
    until = np.append(0, np.cumsum(outside))
    first = np.searchsorted(end, held.end)
    calls = np.flatnonzero(np.isin(held.cause, _BLOCKING) & (lead > 0) & (first < len(end)))
    if not len(calls):
        return np.zeros(len(end), np.int64), np.full(len(end), MISSING)
    first = first[calls]
    expires = np.searchsorted(position, position[first] + QUEUE_DEPTH)
    reach = np.minimum(until[first] + lead[calls], until[expires])
    farthest = np.maximum.accumulate(reach)
    holder = np.maximum.accumulate(np.where(reach == farthest, calls, MISSING))
    latest = np.searchsorted(first, np.arange(len(end)), side="right") - 1
    lost = np.where(latest >= 0, np.clip(farthest[latest] - until[:-1], 0, outside), 0)
    return lost, np.where(lost > 0, holder[latest], MISSING)


def _sums(group: Integers, values: Integers, groups: int) -> Integers:
    return np.bincount(group, values, groups).astype(np.int64)
