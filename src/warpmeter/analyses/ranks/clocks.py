"""How each host's clock runs against the first one's, by the ends of their collectives."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from warpmeter.support.columns import Integers, Reals

# The ends of one host's ranks are this far apart, so a smaller offset is none.
LEAST_OFFSET_NS = 5_000
# A trace can have its times in microseconds.
LEAST_ERROR_NS = 1_000
# The error is the distance within which so many percent of the ends lie.
WITHIN = 90
FEWEST_FOR_DRIFT = 4


@dataclass(frozen=True)
class Clock:
    reference: int
    """The clock that it is set by. Those that share no collective have different ones."""
    collectives: int
    offset_ns: float = 0
    at_ns: float = 0
    drift: float = 0
    error_ns: float | None = 0

    def aligned(self, times: Reals) -> Reals:
        return times - self.offset_ns - self.drift * (times - self.at_ns)


def fit_clocks(rows: Mapping[int, Integers], collective: Integers, end: Reals) -> dict[int, Clock]:
    """`rows` are each clock's matched ones. A clock that is set sets others, and errors add up."""
    agreed, doubt = np.full((2, collective.max(initial=0) + 1), np.nan)
    found: dict[int, Clock] = {}
    waiting, reference = [clock for clock in rows if len(rows[clock])], None
    while waiting:
        ready = [one for one in waiting if np.isfinite(agreed[collective[rows[one]]]).any()]
        if not ready or reference is None:
            ready = [reference := waiting[0]]
        for clock in ready:
            own, which = end[rows[clock]], collective[rows[clock]]
            known = np.isfinite(agreed[which])
            found[clock] = one = (
                _fit(reference, own[known], which[known], agreed, doubt)
                if known.any()
                else Clock(reference, len(np.unique(which)))
            )
            agreed[which[~known]], doubt[which[~known]] = one.aligned(own[~known]), one.error_ns
        waiting = [clock for clock in waiting if clock not in found]
    return found


def _fit(reference: int, end: Reals, which: Integers, agreed: Reals, doubt: Reals) -> Clock:
    """By medians, so that a few collectives which end apart do not count."""
    order, count = np.argsort(end), len(np.unique(which))
    at, ahead = float(np.median(end)), (end - agreed[which])[order]
    time, half = end[order] - at, (len(end) + 1) // 2

    def line(drift: float) -> tuple[float, float, float]:
        offset = float(np.median(ahead - drift * time))
        offset = offset if drift or abs(offset) > LEAST_OFFSET_NS else 0
        scatter = np.percentile(np.abs(ahead - drift * time - offset), WITHIN)
        return offset, drift, max(float(scatter), LEAST_ERROR_NS)

    best = line(0)
    if count >= FEWEST_FOR_DRIFT:
        rise, span = (each[half:] - each[:-half] for each in (ahead, time))
        sloped = line(float(np.median(rise / span.clip(min=1))))
        if abs(sloped[1]) * np.ptp(time) > max(2 * sloped[2], LEAST_OFFSET_NS):
            best = sloped
    offset, drift, scatter = best
    error = scatter + np.median(doubt[which])
    return Clock(reference, count, offset, at, drift, error if count > 1 and error > 0 else None)
