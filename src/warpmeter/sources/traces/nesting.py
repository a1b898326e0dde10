"""Stretches of time that nest on each thread, such as operators and ranges."""

from collections.abc import Iterator

import numpy as np

from warpmeter.sources.traces.trace import Events, Named, Numbering, Thread
from warpmeter.support.columns import MISSING, Integers


class Nesting:
    """The spans by thread and start. Rounding moves their edges, so middles decide what is inside.

    The arrays end with an entry for no span, which the position MISSING picks.
    """

    def __init__(self, events: Events[Named], threads: Numbering[Thread]) -> None:
        start, end, key, link = events.columns()
        names: Numbering[str] = Numbering()
        thread = np.array([threads[each] for each, _ in events.keys], np.int32)[key]
        name = np.array([names[each] for _, each in events.keys], np.int32)[key]
        order = self.order = np.lexsort((-end, start, thread))
        self.names = list(names)
        self.start, self.end, self.thread = start[order], end[order], thread[order]
        self.name, self.link = np.append(name[order], MISSING), np.append(link[order], MISSING)
        self.parent = np.arange(len(order) + 1) - 1
        self.parent[np.flatnonzero(np.diff(self.thread)) + 1] = self.parent[-1] = MISSING
        # Each span's guess jumps to its guess's guess, which is settled or on its way.
        self._climb(self.parent[:-1], middles(self.start, self.end))

    def innermost(self, thread: Integers, time: Integers) -> Integers:
        """The span around each moment of a thread, or MISSING."""
        found = np.full(len(time), MISSING)
        for rows, low, high in self._by_thread(thread):
            before = np.searchsorted(self.start[low:high], time[rows], side="right")
            found[rows] = np.where(before, low + before - 1, MISSING)
        self._climb(found, time)
        return found

    def paths(self, separator: str) -> tuple[Integers, list[str]]:
        """Each span's position in a list of paths: the names around it, and then its own."""
        numbers: Numbering[tuple[int, int]] = Numbering()
        path = [MISSING] * len(self.parent)
        for span, (parent, name) in enumerate(zip(self.parent[:-1], self.name[:-1], strict=True)):
            path[span] = numbers[path[parent], name]
        texts: list[str] = []
        for outer, name in numbers:
            texts.append((texts[outer] + separator if outer != MISSING else "") + self.names[name])
        return np.array(path), texts

    def depths(self) -> Integers:
        depth, above = np.zeros(len(self.start), np.int64), self.parent[:-1]
        while (inside := above != MISSING).any():
            depth += inside
            above = self.parent[above]
        return depth

    def _by_thread(self, thread: Integers) -> Iterator[tuple[Integers, int, int]]:
        for each in np.unique(thread):
            low, high = np.searchsorted(self.thread, np.array([each, each + 1], np.int32))
            if high > low:
                yield np.flatnonzero(thread == each), low, high

    def _climb(self, found: Integers, time: Integers) -> None:
        """Replaces each span that ended before its moment with the next one around it."""
        rows = np.flatnonzero(found != MISSING)
        while len(rows := rows[self.end[found[rows]] < time[rows]]):
            found[rows] = self.parent[found[rows]]
            rows = rows[found[rows] != MISSING]


def middles(start: Integers, end: Integers) -> Integers:
    return start + (end - start) // 2
