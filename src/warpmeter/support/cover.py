"""Stretches of time, and how much of a window they cover."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from warpmeter.support.columns import Flags, Integers


@dataclass(frozen=True)
class Cover:
    """Stretches in order that do not overlap. `source` is each one's place in the input."""

    start: Integers
    end: Integers
    source: Integers

    @classmethod
    def of(cls, start: Integers, end: Integers) -> Self:
        """Time that several stretches share goes to the one that began first."""
        order = np.argsort(start, kind="stable")
        start, end = start[order], end[order]
        np.maximum.accumulate(end, out=end)
        np.maximum(start[1:], end[:-1], out=start[1:])
        return cls(start, end, order).take(end > start)

    def take(self, rows: Flags) -> Self:
        return self if rows.all() else type(self)(*(values[rows] for values in vars(self).values()))

    def until(self, moments: Integers) -> Integers:
        """The time that it has covered by each moment."""
        if not len(self.start):
            return np.zeros(len(moments), np.int64)
        before = np.zeros(len(self.start) + 1, np.int64)
        np.cumsum(np.subtract(self.end, self.start, out=before[1:]), out=before[1:])
        last = np.maximum(np.searchsorted(self.start, moments, side="right") - 1, 0)
        inside = np.clip(moments, self.start[last], self.end[last]) - self.start[last]
        covered: Integers = before[last] + inside
        return covered

    def within(self, start: Integers, end: Integers) -> Integers:
        until = self.until(np.append(start, end))
        return until[len(start) :] - until[: len(start)]


def overlaps(
    start: Integers, end: Integers, slot_start: Integers, slot_end: Integers
) -> tuple[Integers, Integers, Integers]:
    """Each stretch and slot that share time, and how much. The slots are in order, and apart."""
    first = np.searchsorted(slot_end, start, side="right")
    own, slot = runs_of(first, (np.searchsorted(slot_start, end) - first).clip(min=0))
    shared = np.minimum(end[own], slot_end[slot]) - np.maximum(start[own], slot_start[slot])
    return own, slot, shared


def runs_of(first: Integers, counts: Integers) -> tuple[Integers, Integers]:
    """Counts up from each first number: which run each element is of, and its number."""
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) + (first - (np.cumsum(counts) - counts))[owner]
