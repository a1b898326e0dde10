"""One process's steps on its devices' clock, and which of them show its steady state."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from warpmeter.analyses.stretch.kinds import FEWEST_OF_A_KIND, kinds_of
from warpmeter.analyses.stretch.repeating import Marks
from warpmeter.analyses.stretch.work import Work
from warpmeter.support.columns import MISSING, Flags, Integers

# Compiling, tuning and capturing a graph slow a program's first steps, not always the very first.
WARMUP_STEPS = 3
SLOW = 1.5
# Compiling can come later too. It takes so many times as long as any step in the second half.
COMPILING = 10
# A pause is part of the step if it recurs, and is this share of the step or more.
FEWEST_PAUSING, LEAST_PAUSE = 3, 0.01
# Where this many later steps are alike, one this far beyond their range is slow as well.
ALIKE_STEPS, BEYOND_RANGES, BEYOND_SHARE = 4, 3, 0.1
# With this share of its steps of other kinds than the usual one, a program mixes them.
MIXED = 0.02


@dataclass(frozen=True)
class Series:
    work: Work
    start: Integers
    end: Integers
    launches: Integers
    kind: Integers
    steady: Flags
    is_mixed: bool
    step: Integers
    """For each piece of work: its step, or MISSING."""

    @classmethod
    def of(cls, work: Work, marks: Marks, run: Mapping[str, Any]) -> Self:
        """A step lasts until its work is done, and begins no sooner than the work before it is."""
        opened, closed = marks.opened, marks.closed
        start, end = work.done(opened), work.done(closed)
        step = np.searchsorted(closed, work.queued)
        inside = (step < len(closed)) & (work.queued > opened[step.clip(max=len(closed) - 1)])
        step[~inside] = MISSING
        if marks.lacks_lead_in:
            start[0] = work.start[step == 0].min()
        launches = np.bincount(step[inside & work.is_kernel], minlength=len(start))
        durations, kind = end - start, kinds_of(work, step, end - start)
        steady = np.bincount(step[inside & work.asked], minlength=len(start)) > 0
        if marks.is_step is not None:
            steady &= marks.is_step
        others = (kind[steady][WARMUP_STEPS:-1] != 0).sum()
        is_mixed = bool(others >= max(FEWEST_OF_A_KIND, MIXED * len(start)))
        if not is_mixed:
            steady &= _is_warm(durations) & _is_whole(launches, kind)
            # What the host did before the very first launch is not on record.
            steady[0] &= not marks.lacks_lead_in or durations[0] >= 0.99 * durations[1:].min()
        if not is_mixed or has_start(run):
            steady[: _compiling_steps(durations)] = False
        return cls(work, start, end, launches, kind, steady, is_mixed, step)

    def within(self, start: int, end: int) -> Self:
        """With only those steady steps that lie mostly in this time."""
        middle = (self.start + self.end) // 2
        return replace(self, steady=self.steady & (start <= middle) & (middle <= end))

    def since(self, step: int) -> Self:
        """That step becomes step 0."""
        names = ("start", "end", "launches", "kind", "steady")
        numbers = np.where(self.step >= step, self.step - step, MISSING)
        return replace(self, step=numbers, **{name: getattr(self, name)[step:] for name in names})

    def last(self, steps: int) -> Self:
        """With only so many steady steps."""
        return replace(self, steady=self.steady & (np.cumsum(self.steady[::-1])[::-1] <= steps))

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


def has_start(run: Mapping[str, Any]) -> bool:
    """Whether it is a whole program, and no window that the user chose."""
    return run["origin"] != "imported" and not run["scope"]


def _is_warm(durations: Integers) -> Flags:
    """A slow step later on, or its like, is part of the program's speed: a loader has run dry."""
    half = len(durations) // 2
    later = durations[half:]
    limit = SLOW * np.median(later)
    if len(later) >= ALIKE_STEPS:
        margin = max(BEYOND_RANGES * np.ptp(later), BEYOND_SHARE * np.median(later))
        limit = min(limit, later.max() + margin)
    slow = np.append(durations[:half] > limit, False)
    for step in np.flatnonzero(slow[:WARMUP_STEPS]):
        slow[step] = (np.abs(later - durations[step]) > BEYOND_SHARE * later).all()
    first = int(np.flatnonzero(slow[:WARMUP_STEPS]).max(initial=-1)) + 1
    return np.arange(len(durations)) >= first + slow[first:].argmin()


def _compiling_steps(durations: Integers) -> int:
    early, later = durations[: len(durations) // 4], durations[len(durations) // 2 :]
    return int(np.flatnonzero(early > COMPILING * later.max()).max(initial=-1)) + 1


def _is_whole(launches: Integers, kind: Integers) -> Flags:
    """A window can open or close within a step, and a prefill comes before the tokens."""
    whole = np.ones(len(kind), bool)
    if len(kind) > 2:
        fewest = launches[1:-1].min()
        whole[[0, -1]] = (launches[[0, -1]] >= fewest - fewest // 10) & np.isin(
            kind[[0, -1]], kind[1:-1]
        )
    return whole
