"""The loop that a running process is in, from the bare sequence of its launches."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from warpmeter.collect.rows.arrays import Array
from warpmeter.collect.rows.layouts import CHUNK_ROWS, LAYOUTS
from warpmeter.support.repetition import Repetition, find_repetition

# Searching so many launches takes 15 ms.
SEARCHED_BEATS = 200_000
# A beat's flags.
HANDED_OVER, GRAPH, TUNING = 1, 2, 4
# Two steps are alike if they share so much of their launches. Batches of another length get other
# matrix products from their library.
ALIKE = 0.6
# A loop is over once so many steps' launches, and at least so many, were not its own.
STEPS_MISSED, LAUNCHES_MISSED = 4, 256
NEARLY_ALL = 0.9
# Loading weights is a loop too, with a kernel or two for each tensor.
FEWEST_IN_A_FULL_STEP = 16


class GrowingRows:
    """A file of rows that the collector is still appending to."""

    def __init__(self, log: Path, name: str) -> None:
        self._path, self._layout = log.with_suffix(f".{name}"), LAYOUTS[name]
        self._mapped: Array = np.zeros(0, self._layout)
        self._whole = 0

    def read(self) -> Array:
        room = self._path.stat().st_size // self._layout.itemsize if self._path.exists() else 0
        if room > len(self._mapped):
            self._mapped = np.memmap(self._path, self._layout, "r", shape=room).view(np.ndarray)
        lasts = self._mapped[(self._layout.names or ())[-1]]
        while len(written := lasts[self._whole : self._whole + CHUNK_ROWS] != 0) and written[0]:
            self._whole += len(written) if written.all() else int(written.argmin())
        return self._mapped[: self._whole]


@dataclass(frozen=True, eq=False)
class Loop:
    anchor: int
    """A launch that each step has `per_step` times."""
    per_step: int
    identities: Array
    counts: Array
    """How often a step launches each."""
    first: int
    """The beat at which it began."""
    is_meagre: bool

    @property
    def period(self) -> int:
        return int(self.counts.sum())

    def is_like(self, other: "Loop") -> bool:
        return self.fits(np.repeat(other.identities, other.counts))

    def fits(self, identity: Array, steps: int = 1) -> bool:
        """Whether these launches are so many of its steps."""
        found, counts = np.unique(identity, return_counts=True)
        _, own, theirs = np.intersect1d(self.identities, found, True, return_indices=True)
        shared = np.minimum(steps * self.counts[own], counts[theirs]).sum()
        return bool(shared >= ALIKE * max(len(identity), steps * self.period))

    def last_steps(self, beats: Array, steps: int, since: int = 0) -> Array:
        """The beats that bound up to so many of its latest whole steps."""
        since = max(since, self.first, len(beats) - 2 * (steps + 2) * self.period - LAUNCHES_MISSED)
        anchors = since + np.flatnonzero(beats["identity"][since:] == self.anchor)
        bounds: Array = anchors[:: -self.per_step][: steps + 1][::-1]
        return bounds

    def is_over(self, beats: Array) -> bool:
        bounds = self.last_steps(beats, STEPS_MISSED).tolist()
        missed = len(beats) - (bounds[-1] if bounds else self.first)
        steps = (beats["identity"][a:b] for a, b in pairwise(bounds))
        if missed > max(STEPS_MISSED * self.period, LAUNCHES_MISSED):
            return True
        return len(bounds) > STEPS_MISSED and not any(map(self.fits, steps))


def only_loop(beats: Array) -> Loop | None:
    """The present loop, if there was next to nothing else. A server's graphs take turns."""
    if not (loop := present_loop(beats)):
        return None
    tail = beats[-SEARCHED_BEATS:]
    is_own = np.isin(tail["identity"], loop.identities)
    return loop if is_own.mean() >= NEARLY_ALL and is_own[tail["flags"] & GRAPH > 0].all() else None


def present_loop(beats: Array) -> Loop | None:
    """An earlier loop, such as an autotuner's, can have far more launches than the present one."""
    tuning = np.flatnonzero(beats["flags"][-SEARCHED_BEATS:][::-1] & TUNING)
    searched = int(tuning[0]) if len(tuning) else SEARCHED_BEATS
    while searched >= FEWEST_IN_A_FULL_STEP:
        tail = beats[-searched:]
        handed_over = tail["flags"] & HANDED_OVER > 0
        found = find_repetition(tail["identity"], handed_over) if len(tail) else None
        is_present = found and len(tail) - found.bounds[-1] <= 2 * found.period
        if found and is_present and (loop := _loop(tail, found, len(beats) - len(tail))):
            return loop
        searched = min(searched, len(beats)) // 4
    return None


def _loop(tail: Array, found: Repetition, offset: int) -> Loop | None:
    latest = np.flatnonzero(found.regular)[-STEPS_MISSED:]
    steps = [tail[found.bounds[step] : found.bounds[step + 1]] for step in latest]
    if not steps:
        return None
    identities, counts = np.unique(steps[-1]["identity"], return_counts=True)
    is_constant = np.ones(len(counts), bool)
    for step in steps:
        ordered = np.sort(step["identity"])
        ends = (np.searchsorted(ordered, identities, side) for side in ("right", "left"))
        is_constant &= np.subtract(*ends) == counts
    if not is_constant.any():
        return None
    anchor = np.flatnonzero(is_constant)[counts[is_constant].argmin()]
    is_meagre = len(steps[-1]) < FEWEST_IN_A_FULL_STEP and not any(steps[-1]["flags"] & GRAPH)
    first = offset + int(found.bounds[0])
    return Loop(int(identities[anchor]), int(counts[anchor]), identities, counts, first, is_meagre)
