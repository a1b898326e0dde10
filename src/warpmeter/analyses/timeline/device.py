"""One device's time, split so that each moment counts once.

A process's kernels come first, then its collectives that no kernel hides, then other processes'
kernels, then copies, and the rest is gaps.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from warpmeter.analyses.stretch.names import Names
from warpmeter.analyses.stretch.spans import Spans
from warpmeter.analyses.stretch.work import Kind, Work
from warpmeter.analyses.timeline.causes import CAUSE_NAMES, Cause
from warpmeter.analyses.timeline.gaps import Gaps
from warpmeter.analyses.timeline.rates import Shapes
from warpmeter.support.columns import Flags, Integers
from warpmeter.support.cover import Cover

OUT_OF_SCOPE = "out-of-scope"


class Part(NamedTuple):
    part: str
    detail: str | None = None
    """The bound of kernels, or the cause of idle time."""


@dataclass(frozen=True)
class Device:
    number: int
    work: Work
    """In the order of its starts."""
    spans: Spans
    gaps: Gaps
    host_names: Names

    def parts(
        self, shapes: Shapes, process: int, start: Integers, end: Integers
    ) -> dict[Part, Integers]:
        """The time of each part between each start and end."""
        own = self.work.process == process
        return {part: ns for part, ns in self._parts(shapes, own, start, end) if ns.any()}

    def time_of(self, rows: Flags, start: Integers, end: Integers) -> Integers:
        return Cover.of(self.work.start[rows], self.work.end[rows]).within(start, end)

    def _parts(
        self, shapes: Shapes, own: Flags, start: Integers, end: Integers
    ) -> Iterator[tuple[Part, Integers]]:
        work, gaps = self.work, self.gaps
        left = end - start
        for part, ns in self._kernel_parts(shapes, own, start, end):
            left = left - ns
            yield part, ns
        for name, has_any, rows in (
            ("communication", (work.kind == Kind.COLLECTIVE).any(), work.is_kernel & own),
            ("others", not own.all(), work.is_kernel),
        ):
            if has_any:
                ns = self.time_of(rows, start, end) - (end - start - left)
                left = left - ns
                yield Part(name), ns
        holes = Cover(gaps.start, gaps.end, np.arange(len(gaps.start)))
        for cause in np.flatnonzero(np.bincount(gaps.cause)).tolist():
            ns = holes.take(gaps.cause == cause).within(start, end)
            left = left - ns
            yield Part("unseen") if cause == Cause.UNSEEN else Part("idle", CAUSE_NAMES[cause]), ns
        yield Part("copies"), left

    def _kernel_parts(
        self, shapes: Shapes, own: Flags, start: Integers, end: Integers
    ) -> Iterator[tuple[Part, Integers]]:
        work, details = self.work, [*shapes.bounds, OUT_OF_SCOPE]
        computing = own & (work.kind == Kind.COMPUTE)
        rows = slice(None) if computing.all() else computing
        detail = np.where(work.in_scope, shapes.bound[work.what], len(details) - 1)
        kernels = Cover.of(work.start[rows], work.end[rows])
        detail = detail[rows][kernels.source]
        for number in np.flatnonzero(np.bincount(detail)).tolist():
            yield (
                Part("kernels", details[number]),
                kernels.take(detail == number).within(start, end),
            )
