"""The times at which a device ran nothing, and which of them lie in the stretch."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from warpmeter.analyses.stretch.names import Codes
from warpmeter.analyses.stretch.spans import Spans, holds, merged
from warpmeter.analyses.stretch.work import Work
from warpmeter.analyses.timeline.host import Explained
from warpmeter.support.columns import Flags, Integers


def holes_of(work: Work, spans: Spans) -> Spans:
    """Between its work, and from there to the ends of the stretch."""
    edges = np.append(spans[0][:1], spans[1][-1:])
    start, end = merged(np.append(work.start, edges), np.append(work.end, edges))
    return end[:-1], start[1:]


@dataclass(frozen=True)
class Gaps:
    """Each lies in the stretch whole, or not at all."""

    start: Integers
    end: Integers
    counted: Flags
    cause: NDArray[np.int8]
    call: Codes
    line: Codes

    @classmethod
    def of(cls, holes: Spans, explained: Explained, spans: Spans) -> Self:
        edges = np.concatenate(spans)
        # A hole is cut by an edge that lies after its start and before its end.
        begun, ended = np.searchsorted(holes[0], edges), np.searchsorted(holes[1], edges, "right")
        start, end = holes
        hole: slice | Integers = slice(None)
        if len(cuts := edges[begun > ended]):
            start, end = (np.sort(np.append(times, cuts), kind="stable") for times in holes)
            hole = np.searchsorted(holes[0], start, side="right") - 1
        why = explained.cause[hole], explained.call[hole], explained.line[hole]
        return cls(start, end, holds(spans, start), *why)

    @cached_property
    def counted_ns(self) -> Integers:
        """Each one's length, or 0 if it lies outside."""
        return np.where(self.counted, self.end - self.start, 0)
