"""One process's steps on its devices' clock, and which of them show its steady state."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from warpmeter.analyses.stretch.work import Work
from warpmeter.support.columns import MISSING, Flags, Integers

# Compiling, tuning and capturing a graph slow a program's first steps, not always the very first.
WARMUP_STEPS = 3
SLOW = 1.5
# A pause is part of the step if it recurs, and is this share of the step or more.
FEWEST_PAUSING, LEAST_PAUSE = 3, 0.01
# Where this many later steps are alike, one this far beyond their range is slow as well.
ALIKE_STEPS, BEYOND_RANGES, BEYOND_SHARE = 4, 3, 0.1


@dataclass(frozen=True)
class Series:
    work: Work
    start: Integers
    end: Integers
    launches: Integers
    steady: Flags
    step: Integers
    """For each piece of work: its step, or MISSING."""

    @classmethod
    def of(cls, work: Work, opened: Integers, closed: Integers) -> Self:
        """A step lasts until its work is done, and begins no sooner than the work before it is."""
        start, end = work.done(opened), work.done(closed)
        step = np.searchsorted(closed, work.queued)
        inside = (step < len(closed)) & (work.queued > opened[step.clip(max=len(closed) - 1)])
        step[~inside] = MISSING
        launches = np.bincount(step[inside & work.is_kernel], minlength=len(start))
        steady = _steady(end - start, launches)
        return cls(work, start, end, launches, steady, step)

    @cached_property
    def durations(self) -> Integers:
        """Of the steady steps."""
        return (self.end - self.start)[self.steady]

    @cached_property
    def in_steady(self) -> Flags:
        """For each piece of work."""
        return np.append(self.steady, False)[self.step]

    @property
    def pauses(self) -> bool:
        """Whether time keeps passing between its steps, and not for work that is out of scope."""
        if len(self.start) < FEWEST_PAUSING:
            return False
        work = self.work
        others = ~work.in_scope & work.is_kernel
        if (others & (self.start[0] < work.start) & (work.start < self.end[-1])).any():
            return False
        pause = np.median(self.start[1:] - self.end[:-1])
        return bool(pause > LEAST_PAUSE * np.median(self.durations))

    @property
    def between_ns(self) -> float | None:
        pauses = self.start[self.steady][1:] - self.end[self.steady][:-1]
        return float(pauses.mean()) if len(pauses) else None


def _steady(durations: Integers, launches: Integers) -> Flags:
    """A slow step later on is part of the program's speed, as when a data loader runs dry."""
    half = len(durations) // 2
    later = durations[half:]
    limit = SLOW * np.median(later)
    if len(later) >= ALIKE_STEPS:
        margin = max(BEYOND_RANGES * np.ptp(later), BEYOND_SHARE * np.median(later))
        limit = min(limit, later.max() + margin)
    slow = durations[:half] > limit
    first = int(np.flatnonzero(slow[:WARMUP_STEPS]).max(initial=-1)) + 1
    while first < half and slow[first]:
        first += 1
    steady = np.arange(len(durations)) >= first
    if len(durations) > 2:
        # The scope can begin or end in the middle of a step.
        steady[[0, -1]] &= launches[[0, -1]] >= launches[1:-1].min() - (launches[1:-1].min() // 10)
    return steady
