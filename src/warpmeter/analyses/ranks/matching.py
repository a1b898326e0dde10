"""Which launches of different ranks are one collective.

The ranks of a group launch its collectives in one order, and each ends for all of them at once.
So the pauses from end to end agree, whatever the ranks' clocks say.
"""

from collections.abc import Sequence

import numpy as np

from warpmeter.support.columns import MISSING, Integers, Reals

# How many collectives one rank's recording may have before another's begins.
MOST_SHIFT = 4096
PAUSES_COMPARED = 64
# Fewer fit any shift by chance.
FEWEST_PAUSES = 2
# Pauses that differ by less than this are alike. Within a host, ends are about so far apart.
ALIKE_NS = 5_000
# A shift whose pauses are this many times as far apart as the best one's is ruled out.
WORSE = 1.5
# Ends coincide within so much, and this share of the collective's time.
TOGETHER_NS, TOGETHER_SHARE = 50_000, 0.1
# NTP slews a clock by half of this at most.
MOST_DRIFT = 1e-3
# Without a communicator, ranks are taken for one group if this share of their pauses agree.
MOST = 0.8


def match(members: Sequence[Integers], end: Reals, ns: Reals, *, is_group: bool) -> list[Integers]:
    """For each member's rows, in order: their places among the rows of the member with most.

    All are MISSING if the members are not known to be a group, and do not behave as one.
    """
    longest, places = max(members, key=len), []
    for rows in members:
        place = np.arange(len(rows)) + (0 if rows is longest else _shift(end[longest], end[rows]))
        shared = (place >= 0) & (place < len(longest))
        if not is_group and not _end_together(longest[place[shared]], rows[shared], end, ns):
            return [np.full(len(rows), MISSING) for rows in members]
        places.append(np.where(shared, place, MISSING))
    return places


def _shift(longer: Reals, own: Reals) -> int:
    """Of shifts that fit alike, as a loop's can: the one that leaves out least, and is nearest."""
    spare = max(min(len(own) // 2, len(own) - 1 - FEWEST_PAUSES, MOST_SHIFT), 0)
    shifts = np.arange(-spare, min(len(longer) - len(own), MOST_SHIFT) + spare + 1)
    cost = np.zeros(len(shifts))
    if len(own) > 1:
        at = np.linspace(0, len(own) - 2, min(len(own) - 1, PAUSES_COMPARED)).astype(np.int64)
        theirs = np.pad(np.diff(longer), spare, constant_values=np.nan)[
            shifts[:, None] + spare + at
        ]
        apart = np.log1p(np.abs(theirs - np.diff(own)[at]) / ALIKE_NS)
        known = np.isfinite(apart).sum(axis=1)
        # One more pause that fits badly keeps a few from winning by chance.
        cost = (np.nansum(apart, axis=1) + np.log1p(TOGETHER_NS / ALIKE_NS)) / (known + 1)
    shifts = shifts[cost <= cost.min() + np.log(WORSE)]
    left_out = np.maximum(-shifts, shifts + len(own) - len(longer)).clip(min=0)
    middle = len(own) // 2
    offset = np.abs(longer[(middle + shifts).clip(0, len(longer) - 1)] - own[middle])
    return int(shifts[np.lexsort((offset, left_out))[0]])


def _end_together(first: Integers, second: Integers, end: Reals, ns: Reals) -> bool:
    pause, shortest = np.diff(end[first]), np.minimum(ns[first], ns[second])
    allowed = leeway(np.maximum(shortest[1:], shortest[:-1])) + MOST_DRIFT * np.abs(pause)
    return bool((np.abs(np.diff(end[second]) - pause) > allowed).sum() <= (1 - MOST) * len(pause))


def leeway(ns: Reals) -> Reals:
    """How far apart the ends of a collective that takes so long can be."""
    return TOGETHER_NS + TOGETHER_SHARE * ns
