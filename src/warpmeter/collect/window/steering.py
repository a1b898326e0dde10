"""Opens and pauses the window as the program runs, to get steady steps both traced and untraced.

Nothing says in advance that a loop is the program's own, and not an autotuner's or one pass through
the layers. So each loop is tried as if it were, and tracing goes on if it breaks off:

1. Trace until the loop has done enough steps.
2. Pause, and time its steps, until it has lasted long enough to be believed.
3. If those traced steps were the loop's very first, trace as many again. The parts of a job always
   do, and begin together.

A program that ends before that leaves the attempt whose loop lasted longest.
"""

import time
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

from warpmeter.collect.job.peers import Moment, Peers
from warpmeter.collect.rows.arrays import Array
from warpmeter.collect.window.loops import SEARCHED_BEATS, Loop, only_loop, present_loop
from warpmeter.collect.window.orders import Orders, Wish
from warpmeter.collect.window.progress import Recorded
from warpmeter.collect.window.untraced import Beating, GraphWatch, Stopwatch
from warpmeter.support.findings import Finding, finding

# The fewest steps in which an analysis finds the loop again, and those that may be slow at first.
FEWEST_STEPS, SPARE_STEPS = 3, 3
# A loop is tried once it has lasted so long, and is believed after so long.
TRIED_NS, BELIEVED_NS = 0.1e9, 3e9
# A meagre loop is believed only after more steps than a model has tensors, or after so long.
MEAGRE_STEPS, MEAGRE_NS = 2000, 60e9
# Caches, allocators and clocks have settled so long after a loop began.
SETTLED_NS = 1e9
# Searching may take this share of one core from the program.
SEARCHING_SHARE = 0.15
# With no loop that lasts in so many launches, there is none.
MOST_LAUNCHES = 1_000_000
# After a window of a fixed duration, its loop is timed for at most so long.
LONGEST_AFTERWARDS_S = 1.5


@dataclass(eq=False)
class _Attempt:
    watches: list[Stopwatch]
    """The first is of the process that launches most, which leads."""
    lasted_ns: int = 0
    launches: int = 0
    traced_from: int | None = None
    """When the traced steps began."""
    is_believed: bool = False


class Steering:
    def __init__(self, orders: Orders) -> None:
        self._orders = orders
        self._sources: dict[Recorded, Beating] = {}

    def _busiest_first(self, processes: Sequence[Recorded]) -> list[Beating]:
        self._sources |= {p: Beating(p) for p in processes if p not in self._sources}
        return sorted(self._sources.values(), key=lambda source: -len(source.beats()))

    def _time(self, watches: Sequence[Stopwatch | GraphWatch]) -> None:
        for watch in watches:
            watch.read()
        self._orders.anchor([watch.anchor for watch in watches])


class AfterDuration(Steering):
    """Times the steps that follow a window: its loop's, or else those that replay a graph."""

    _watches: list[Stopwatch | GraphWatch] | None = None

    def is_done(self, processes: Sequence[Recorded]) -> bool:
        if self._watches is None:
            loops = ((x, only_loop(x.beats())) for x in self._busiest_first(processes))
            self._watches = [
                Stopwatch(source, loop) if loop else GraphWatch(source)
                for source, loop in loops
                if loop or GraphWatch.suits(source)
            ]
            self._deadline = time.monotonic() + LONGEST_AFTERWARDS_S
        self._time(self._watches)
        return time.monotonic() > self._deadline or all(x.has_enough for x in self._watches)

    def finish(self, processes: Sequence[Recorded]) -> tuple[int | None, list[Finding]]:
        for watch in self._watches or ():
            watch.write()
        return None, []


class ForSteps(Steering):
    def __init__(self, orders: Orders, steps: int, peers: Peers) -> None:
        super().__init__(orders)
        self._peers = peers
        self._asked, self._wanted = steps, max(steps, FEWEST_STEPS) + SPARE_STEPS
        self._attempts: list[_Attempt] = []
        self._present: _Attempt | None = None
        self._next_search, self._searched = 0.0, 0

    def is_done(self, processes: Sequence[Recorded]) -> bool:
        if not (attempt := self._present):
            sources = self._busiest_first(processes)
            return bool(sources) and self._search(sources)
        leader = attempt.watches[0]
        process, beats = leader.source.process, leader.source.beats()
        if leader.loop.is_over(beats) or not process.is_going:
            self._give_up()
            return len(beats) > MOST_LAUNCHES
        if len(bounds := leader.loop.last_steps(beats, 0)):
            attempt.launches = int(bounds[-1]) - leader.loop.first
            attempt.lasted_ns = int(beats["start"][bounds[-1]] - beats["start"][leader.loop.first])
        if self._orders.wish is Wish.TRACE:
            return process.is_open and self._trace(attempt, beats)
        return not process.is_open and self._pause(attempt, beats)

    def finish(self, processes: Sequence[Recorded]) -> tuple[int | None, list[Finding]]:
        """When the part of the recording that is to be kept begins."""
        if not (sources := self._busiest_first(processes)) or not len(beats := sources[0].beats()):
            return None, []
        process, traced = sources[0].process, [x for x in self._attempts if x.traced_from]
        best = max(traced, key=lambda x: x.lasted_ns, default=None)
        since = _since_opening(process, beats)
        is_outdone = best is not self._present and process.is_open
        if not best or (is_outdone and not best.is_believed and len(beats) - since > best.launches):
            evidence = f"--steps {self._asked}, and {len(beats):,} launch calls were seen"
            if len(beats) > MOST_LAUNCHES:
                since = max(since, len(beats) - SEARCHED_BEATS)
            start = int(beats["start"][since]) if 0 < since < len(beats) else None
            return start, [finding("steps-not-reached", evidence)]
        for watch in best.watches:
            watch.read()
            watch.write()
        untimed = finding("steps-all-traced", f"the loop lasted {best.lasted_ns / 1e9:.2g} s")
        return best.traced_from, [] if best.watches[0].kept else [untimed]

    def _search(self, sources: Sequence[Beating]) -> bool:
        started, beats = time.monotonic(), sources[0].beats()
        if started < self._next_search or len(beats) == self._searched:
            return False
        loop, self._searched = present_loop(beats), len(beats)
        self._next_search = started + (time.monotonic() - started) / SEARCHING_SHARE
        if loop and beats["start"][-1] - beats["start"][loop.first] >= TRIED_NS:
            self._try(loop, sources)
        return not self._present and len(beats) > MOST_LAUNCHES

    def _try(self, loop: Loop, sources: Sequence[Beating]) -> None:
        others = ((source, present_loop(source.beats())) for source in sources[1:])
        watches = [Stopwatch(source, own) for source, own in others if own]
        self._present = _Attempt([Stopwatch(sources[0], loop), *watches])
        self._attempts.append(self._present)

    def _is_outgrown(self, attempt: _Attempt, beats: Array) -> bool:
        """By now a longer loop may show, of which this one is a part. That one is tried, then."""
        loop, own = present_loop(beats), attempt.watches[0].loop
        if not loop or loop.period <= own.period or loop.is_like(own):
            return False
        self._give_up()
        self._try(loop, self._busiest_first(()))
        return True

    def _trace(self, attempt: _Attempt, beats: Array) -> bool:
        leader = attempt.watches[0]
        since = _since_opening(leader.source.process, beats)
        bounds = leader.loop.last_steps(beats, self._wanted, since)
        if len(bounds) <= self._wanted:
            return False
        attempt.traced_from = int(beats["start"][bounds[0]])
        if not attempt.is_believed and not self._is_outgrown(attempt, beats):
            self._time(attempt.watches)
            self._orders.give(Wish.PAUSE)
        return attempt.is_believed

    def _pause(self, attempt: _Attempt, beats: Array) -> bool:
        if attempt.is_believed:
            if self._peers.have_reached(Moment.STEADY):
                self._orders.give(Wish.TRACE)
            return False
        self._time(attempt.watches)
        leader = attempt.watches[0]
        is_long = attempt.launches >= MEAGRE_STEPS * leader.loop.period
        needed_ns = MEAGRE_NS if leader.loop.is_meagre and not is_long else BELIEVED_NS
        # A GPU that is far behind its host passes no event for a long time.
        is_timed = leader.has_enough or attempt.lasted_ns > 2 * MEAGRE_NS
        if attempt.lasted_ns < needed_ns or not is_timed or self._is_outgrown(attempt, beats):
            return False
        attempt.is_believed = True
        settled_ns = (attempt.traced_from or 0) - beats["start"][leader.loop.first]
        return bool(settled_ns >= SETTLED_NS) and not self._peers.part

    def _give_up(self) -> None:
        self._present = None
        self._orders.give(Wish.TRACE)


def _since_opening(process: Recorded, beats: Array) -> int:
    """The first beat of the latest window."""
    opened = process.opened_at[-1] if process.opened_at else 0
    return bisect_left(beats["start"], opened)
