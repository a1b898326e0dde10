"""Tells, from the logs of a timing pass that is still running, that its launches are in."""

import time
from pathlib import Path

import numpy as np

from warpmeter.collect.counting.launches import Launches, executed_launches
from warpmeter.collect.counting.selection import in_scope, spans
from warpmeter.collect.logs import read_logs
from warpmeter.collect.request import Request
from warpmeter.collect.rows.arrays import Mask


class EnoughTimed:
    """True once each process with launches in scope has `count` of them, all with their times."""

    def __init__(self, folder: Path, request: Request) -> None:
        self._folder = folder
        self._request = request
        self._next_look = 0.0

    def __call__(self) -> bool:
        started = time.monotonic()
        if started < self._next_look:
            return False
        logs = read_logs(self._folder)
        ranks = {log.rank for log in logs if log.rank is not None and not log.of("end")}
        counts = []
        for launches in executed_launches(logs):
            if (scope := in_scope(launches, self._request)).any():
                ranks.discard(launches.log.rank)
                if not launches.log.of("end"):
                    counts.append(self._finished(launches, scope))
        # Looks grow dearer with the log. Spacing them out in step keeps the total linear.
        self._next_look = 2 * time.monotonic() - started
        return not ranks and set(counts) == {self._request.selection.count}

    def _finished(self, launches: Launches, scope: Mask) -> int:
        ran = launches.kernel >= 0
        if self._request.range_by == "launch":
            return int((scope & ran).sum())
        # Only a later launch shows that a range has ended.
        latest = np.flatnonzero(ran).max(initial=0)
        return int((spans(launches, scope, self._request).lasts < latest).sum())
