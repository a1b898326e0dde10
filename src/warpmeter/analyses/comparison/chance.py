"""Which changes beyond a limit are only what noise must give.

Among 200 noisy kernels, dozens come out over any small limit, and as many as far under it. A real
slowdown adds to one side only, so the kernels that moved the other way show how far noise reaches.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import bdtr, ndtri, stdtrit

from warpmeter.analyses.cells.intervals import SINGLE_RUN_SHARE
from warpmeter.analyses.comparison import Change
from warpmeter.analyses.comparison.scatter import ENOUGH_KERNELS
from warpmeter.analyses.comparison.statistics import MOST_NOISE, Difference
from warpmeter.support.quantity_names import TIMES

# How often noise alone may put any one of a crowd beyond its reach.
BEYOND_REACH = 0.02
# How often noise alone may put so many more kernels over the limit than as far under it.
LOPSIDED = 0.005
# Noise leaves some interval in one gate of 20, but seldom one that is this much wider.
WIDER = 1.1


def by_chance(changes: Sequence[Change], limit_percent: float, sign: int) -> set[int]:
    """Positions among the changes of one quantity. `sign` is -1 for a limit on a fall."""
    sizes = Counter(change.cell for change in changes)
    crowds: defaultdict[str | None, dict[int, Difference]] = defaultdict(dict)
    for place, change in enumerate(changes):
        if change.difference:
            # The cells of a sweep, each with few kernels, are one crowd.
            is_large = sizes[change.cell] > ENOUGH_KERNELS
            crowds[change.cell if is_large else None][place] = change.difference
    found: set[int] = set()
    for crowd in crowds.values():
        before, after = (
            sum(changes[place].weight * getattr(one, side) for place, one in crowd.items())
            for side in ("before", "after")
        )
        # Noise cancels in a sum.
        adds_up = sign * (after - before * (1 + limit_percent / 100)) > 0
        if not (adds_up and changes[0].metric in TIMES):
            found.update(_within_noise(crowd, limit_percent, sign, BEYOND_REACH / len(changes)))
    return found


def _within_noise(
    crowd: dict[int, Difference], limit_percent: float, sign: int, tail: float
) -> Iterator[int]:
    moves = {
        place: sign * math.log(one.after / one.before)
        for place, one in crowd.items()
        if min(one.before, one.after) > 0
    }
    centre = reach = most = 0.0
    deviations = -float(ndtri(tail))
    if len(moves) > ENOUGH_KERNELS:
        values = np.array(list(moves.values()))
        # So much may move all the kernels of a run alike.
        centre = min(float(np.median(values)), SINGLE_RUN_SHARE)
        other_way, far = values[values <= centre] - centre, abs(limit_percent) / 100
        over, under = int((values - centre > far).sum()), int((other_way < -far).sum())
        if len(other_way) and bdtr(under, over + under, 0.5) > LOPSIDED:
            reach = -float(stdtrit(len(other_way), tail)) * math.sqrt(np.mean(other_way**2))
            most = deviations * math.sqrt(2) * MOST_NOISE
    for place, one in crowd.items():
        excess = sign * (one.after - one.before - abs(one.before) * limit_percent / 100)
        own = min(max(centre, 0) + math.hypot(reach, deviations * one.error), most)
        is_noise = excess <= one.resolution or moves.get(place, math.inf) <= own
        margin = one.after - one.low if sign > 0 else one.high - one.after
        if is_noise and abs(one.after - one.before) <= WIDER * margin:
            yield place
