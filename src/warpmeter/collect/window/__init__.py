"""The window in which a timing pass records, however the collector got into the program."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from warpmeter.collect.job.peers import Moment, Peers
from warpmeter.collect.passes.part import Settings
from warpmeter.collect.request import Selection
from warpmeter.collect.window.orders import Orders, Wish
from warpmeter.collect.window.progress import Progress, Recorded
from warpmeter.support.findings import Finding

if TYPE_CHECKING:
    from warpmeter.collect.window.steering import AfterDuration, ForSteps

# How often a window that can close is looked at.
LOOK_S = 0.01
# A closing window gives its kernels 5 s to finish, and the end of a graph capture 3 s before that.
LONGEST_CLOSING_S = 10
# How long a rank may lag behind the first that closes its window. Some never open theirs.
LONGEST_LAG_S = 5
# What only steers the window, and stays out of the capture.
_STEERING_FILES = ("*.beats", "*.intervals")


class Window:
    """Each process opens and closes its own, by the plan's schedule and by the orders."""

    def __init__(self, selection: Selection, folder: Path, orders: Path, peers: Peers) -> None:
        self._selection = selection
        self._peers = peers
        self._folder = folder
        self.orders = Orders(orders)
        self.processes = Progress(folder).read
        self._first_closed: float | None = None
        self._has_enough = False
        # A job's parts start at different times, so their delays do not end by the plan.
        self._held_since = time.time_ns() if selection.delay and peers.are_expected else None
        if self._held_since:
            self.orders.give(Wish.PAUSE)
        self._steering: AfterDuration | ForSteps | None = None
        self._tuners: list[str] = []
        if selection.steps or (selection.duration and not selection.capture_range):
            from warpmeter.collect.window import steering
            from warpmeter.support.library_kernels import words_of

            steps, self._tuners = selection.steps, words_of("autotuner")
            self._steering = (
                steering.ForSteps(self.orders, steps, peers)
                if steps
                else steering.AfterDuration(self.orders)
            )

    def settings(self) -> Settings:
        """For a recording that starts now."""
        # Any longer, and a time would not fit the collector's 63 bits.
        delay, duration = (
            round(min(seconds or 0, 1e9) * 1e9)
            for seconds in (self._selection.delay, self._selection.duration)
        )
        return [
            ("orders", str(self.orders.path)),
            ("steered", str(int(self._steering is not None))),
            ("opens_at_ns", str(time.time_ns() + delay if delay and not self._held_since else 0)),
            ("duration_ns", str(duration)),
            *(("tuner", word) for word in self._tuners),
        ]

    def is_over(self) -> bool:
        """Whether it has all that was asked for while the program goes on. Ask it often."""
        self._learn()
        if self._held_since:
            self._release(self._held_since)
        elif self.orders.wish is not Wish.END and self._selection.window_closes:
            self._has_enough = self._has_enough or self._is_done(self.processes())
            if self._has_enough and self._peers.have_reached(Moment.ENOUGH):
                self.close()
        return self.orders.wish is Wish.END

    def close(self) -> None:
        """Has every process write all that it has recorded."""
        if self.orders.wish is Wish.END:
            return
        self.orders.give(Wish.END)
        deadline = time.monotonic() + LONGEST_CLOSING_S
        while any(x.opened_at and x.is_going for x in self.processes()):
            if time.monotonic() > deadline:
                return
            time.sleep(LOOK_S / 2)

    def finish(self) -> list[Finding]:
        """Leaves only what belongs in the capture, once nothing more is recorded."""
        self._learn()
        if not self._steering:
            return []
        from warpmeter.collect.window.trimming import trim

        processes = self.processes()
        start, findings = self._steering.finish(processes)
        for process in processes if start else ():
            trim(process.log, start or 0)
        for path in [path for files in _STEERING_FILES for path in self._folder.glob(files)]:
            path.unlink()
        return findings

    def _learn(self) -> None:
        for process in self.processes() if self._peers.may_learn else ():
            if process.variables:
                self._peers.learn(process.variables)

    def _release(self, since: int) -> None:
        part = self._peers.part
        if part or not self._peers.are_expected:
            waited_s = (time.time_ns() - max(since, part.began if part else 0)) / 1e9
            if waited_s > (self._selection.delay or 0) and self._peers.have_reached(Moment.DELAYED):
                self._held_since = None
                self.orders.give(Wish.TRACE)

    def _is_done(self, processes: Sequence[Recorded]) -> bool:
        # A task that only serves the others never launches.
        if self._peers.any_has_stored and not any(process.launched for process in processes):
            return True
        may_end = self._selection.steps or self._have_closed(processes)
        return bool(may_end) and (not self._steering or self._steering.is_done(processes))

    def _have_closed(self, processes: Sequence[Recorded]) -> bool:
        if not any(process.was_cut for process in processes):
            return False
        self._first_closed = self._first_closed or time.monotonic()
        patient = time.monotonic() - self._first_closed < LONGEST_LAG_S
        awaited = (x for x in processes if x.launched or (x.ranked and patient))
        return not any(not process.was_cut and process.is_going for process in awaited)
