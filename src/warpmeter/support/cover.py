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
        start, end = start[order], np.maximum.accumulate(end[order])
        start[1:] = np.maximum(start[1:], end[:-1])
        kept = end > start
        return cls(start[kept], end[kept], order[kept])

    def take(self, rows: Flags) -> Self:
        return self if rows.all() else type(self)(*(values[rows] for values in vars(self).values()))

    def until(self, moments: Integers) -> Integers:
        """The time that it has covered by each moment."""
        if not len(self.start):
            return np.zeros(len(moments), np.int64)
        before = np.append(0, np.cumsum(self.end - self.start))
        last = np.maximum(np.searchsorted(self.start, moments, side="right") - 1, 0)
        inside = np.clip(moments, self.start[last], self.end[last]) - self.start[last]
        covered: Integers = before[last] + inside
        return covered

    def within(self, start: Integers, end: Integers) -> Integers:
        return self.until(end) - self.until(start)
