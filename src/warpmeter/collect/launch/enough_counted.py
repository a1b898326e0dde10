"""Tells, from the logs of a later pass that is still running, that its counts are in."""

import math
import re
import time
from collections.abc import Sequence
from operator import ge
from pathlib import Path

from warpmeter.collect.window.tails import Tails

# Without a number, the process will measure nothing more.
_ALL_IN = re.compile(rb'{"type":"all_in"(?:,"launches":(\d+))?}')
_COUNTS = re.compile(rb'{"type":"(?:batch|sass|sampl)')
# Wide enough for a whole batch of kernel replay, which saves and restores device memory.
LEAST_PATIENCE_S = 300
PATIENCE_IN_TIMING_PASSES = 10


class EnoughCounted:
    """True once each process has measured its total of launches, or has given up.

    A process cannot tell which total is its own, so it reports each one that it reaches.
    A wanted launch may never come again. So this is also true once nothing has been counted for
    much longer than the whole timing pass took.
    """

    def __init__(self, folder: Path, totals: Sequence[int], timing_ns: int) -> None:
        self._patience_s = LEAST_PATIENCE_S + PATIENCE_IN_TIMING_PASSES * timing_ns / 1e9
        self._last_count = time.monotonic()
        self._tails = Tails(folder)
        self._totals = sorted(totals, reverse=True)
        self._reached: dict[Path, float] = {}

    def __call__(self) -> bool:
        for path, news in self._tails.news():
            if _COUNTS.search(news):
                self._last_count = time.monotonic()
            for launches in _ALL_IN.findall(news):
                self._reached[path] = int(launches) if launches else math.inf
        reached = sorted(self._reached.values(), reverse=True)
        all_in = len(reached) >= len(self._totals) and all(map(ge, reached, self._totals))
        return all_in or time.monotonic() - self._last_count > self._patience_s
