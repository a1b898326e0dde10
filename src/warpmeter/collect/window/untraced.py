"""Times a program's steps while the window is paused, by CUDA events between them."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from warpmeter.collect.logs import UNTRACED_SUFFIX
from warpmeter.collect.rows.arrays import Array
from warpmeter.collect.window.loops import GRAPH, GrowingRows, Loop
from warpmeter.collect.window.orders import ANY_GRAPH, Anchor
from warpmeter.collect.window.progress import Recorded

# An event costs a few microseconds, so shorter steps are timed several at once.
SHORTEST_NS = 1_000_000
# So many intervals are enough once they add up to so long.
ENOUGH = ((8, 1e9), (4, 10e9))
# A server's graphs are timed for so long. Its summary waits for that.
GRAPHS_NS = 0.3e9


class Beating:
    """A process, with the launches that it has made so far."""

    def __init__(self, process: Recorded) -> None:
        self.process = process
        self.beats = GrowingRows(process.log, "beats").read
        self.intervals = GrowingRows(process.log, "intervals").read

    def write(self, steps: Sequence[Mapping[str, float]]) -> None:
        """Beside the process's log."""
        if steps:
            self.process.log.with_suffix(UNTRACED_SUFFIX).write_text(json.dumps(steps))


@dataclass(frozen=True)
class Interval:
    steps: int
    launch_calls: int
    duration_ns: int


class Stopwatch:
    def __init__(self, source: Beating, loop: Loop) -> None:
        self.source, self.loop = source, loop
        self._steps_at_once = 1
        self._seen = len(source.intervals())
        self._intervals: list[Interval] = []

    @property
    def anchor(self) -> Anchor:
        every = self.loop.per_step * self._steps_at_once
        return Anchor(self.source.process.pid, self.loop.anchor, every)

    @property
    def has_enough(self) -> bool:
        total = sum(interval.duration_ns for interval in self._intervals)
        return any(len(self._intervals) >= count and total >= ns for count, ns in ENOUGH)

    @property
    def kept(self) -> Sequence[Interval]:
        """The later half. A loader that got ahead of the traced steps makes the first too fast."""
        return self._intervals[len(self._intervals) // 2 :] if len(self._intervals) > 2 else []

    def read(self) -> None:
        news, beats = self.source.intervals()[self._seen :], self.source.beats()
        self._seen += len(news)
        for first, last, duration in news[["from", "to", "duration"]].tolist():
            if not (steps := self._steps_in(beats[first : last + 1])):
                continue
            if duration >= SHORTEST_NS / 2:
                self._intervals.append(Interval(steps, last - first, duration))
            elif steps == self._steps_at_once:
                self._steps_at_once = math.ceil(SHORTEST_NS * steps / max(duration, 1000))

    def write(self) -> None:
        """A step's figures for each interval."""
        rows = [
            {
                "duration_ns": one.duration_ns / one.steps,
                "launch_calls": one.launch_calls / one.steps,
            }
            for one in self.kept
        ]
        self.source.write(rows)

    def _steps_in(self, beats: Array) -> int:
        """None unless they are whole steps of the loop, within one pause."""
        identity, opened = beats["identity"][:-1], self.source.process.opened_at
        if len(beats) < 2 or np.ptp(np.searchsorted(opened, beats["start"][[0, -1]])):
            return 0
        steps, rest = divmod(int((identity == self.loop.anchor).sum()), self.loop.per_step)
        return steps if steps and not rest and self.loop.fits(identity, steps) else 0


class GraphWatch:
    """For a program whose steps differ: the time from each replay of a graph to its next."""

    def __init__(self, source: Beating) -> None:
        self._source = source
        self.anchor = Anchor(source.process.pid, ANY_GRAPH, 1)
        self.has_enough = False

    @staticmethod
    def suits(source: Beating) -> bool:
        return bool((source.beats()["flags"] & GRAPH).any())

    def read(self) -> None:
        self.has_enough = bool(self._source.intervals()["duration"].sum() >= GRAPHS_NS)

    def write(self) -> None:
        """`like_ns` is when the same graph was launched in the window, which tells its kind."""
        intervals, beats = self._source.intervals(), self._source.beats()
        if not len(intervals):
            return
        earlier = beats[: intervals["from"][0]]
        earlier = earlier[earlier["flags"] & GRAPH > 0]
        like = {}
        for graph in np.unique(earlier["identity"]).tolist():
            starts = earlier["start"][earlier["identity"] == graph]
            like[graph] = int(starts[len(starts) // 2])
        rows, elapsed, reached = [], 0, None
        last: dict[int, tuple[int, int]] = {}
        for first, beat, duration in intervals[["from", "to", "duration"]].tolist():
            if first != reached:
                last = {int(beats["identity"][first]): (first, elapsed)}
            elapsed, reached, graph = elapsed + duration, beat, int(beats["identity"][beat])
            if graph in last and graph in like:
                calls, ns = beat - last[graph][0], elapsed - last[graph][1]
                rows.append({"duration_ns": ns, "launch_calls": calls, "like_ns": like[graph]})
            last[graph] = beat, elapsed
        self._source.write(rows)
