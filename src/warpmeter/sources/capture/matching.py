"""Pairs the launches of a later pass with those of the timing pass.

Two launches match when they have the same process, device, kernel, shape and occurrence.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from warpmeter.collect.logs import ProcessLog
from warpmeter.collect.rows.arrays import Array, Mask, marked
from warpmeter.collect.rows.process import Shape
from warpmeter.sources.capture.sequences import Calls, Cut, pair_calls
from warpmeter.support.signatures import kernel_name


@dataclass(frozen=True)
class Difference:
    kernel: str
    shape: Shape
    timed: int
    counted: int


@dataclass(frozen=True)
class Matching:
    processes: dict[int, int]
    """From a pid in the later pass to the run's process number."""
    calls: dict[int, Array]
    """By such a pid, each launch call's row in the timing pass, or -1."""
    differences: list[Difference]
    process_counts: tuple[int, int]

    @property
    def differs(self) -> bool:
        return bool(self.differences) or len(self.processes) < self.process_counts[0]


def match_pass(timing: Sequence[ProcessLog], later: Sequence[ProcessLog], cut: Cut) -> Matching:
    """`timing` is the run's processes."""
    first = [(number, log) for number, log in enumerate(timing) if len(log.rows.launches)]
    second = [log for log in later if len(log.rows.launches)]
    matching = Matching({}, {}, [], (len(first), len(second)))
    for rank in dict.fromkeys(log.rank for _, log in first):
        ours = {number: log for number, log in first if log.rank == rank}
        theirs = [log for log in second if log.rank == rank]
        shapes: dict[Shape, int] = {}
        found = _partners([*ours.values()], theirs, cut, shapes)
        known = list(shapes)
        for number, partners in zip(ours, found, strict=False):
            pid = partners.counted.pid
            matching.processes[pid] = number
            matching.calls[pid] = partners.pairs
            matching.differences.extend(partners.differences(known))
    return matching


class _Partners:
    """A process of the timing pass, and the one that repeats it."""

    def __init__(
        self, timed: ProcessLog, counted: ProcessLog, cut: Cut, shapes: dict[Shape, int]
    ) -> None:
        self.timed, self.counted, self._cut = timed, counted, cut
        ours, theirs = (Calls.of(log.rows, shapes) for log in (timed, counted))
        self._shapes = ours.shape, theirs.shape
        self.pairs, self.repeats = pair_calls(ours, theirs, cut, timed.rows)

    def shapes(self, length: int) -> Mask:
        return marked(length, np.concatenate(self._shapes))

    def leave_out(self, shapes: Mask) -> None:
        self.pairs[shapes[self._shapes[1]]] = -1

    def differences(self, shapes: Sequence[Shape]) -> Iterator[Difference]:
        ours, theirs, paired = (
            np.bincount(each, minlength=len(shapes))
            for each in (*self._shapes, self._shapes[1][self.pairs >= 0])
        )
        least, most = np.minimum(ours, theirs), np.maximum(ours, theirs)
        only_cut = self._cut.explains(ours, theirs) & (self.repeats | (least > 0))
        signatures = {**self.timed.signatures, **self.counted.signatures}
        for number in np.flatnonzero(paired < np.where(only_cut, least, most)).tolist():
            shape, sizes = shapes[number], (int(ours[number]), int(theirs[number]))
            yield Difference(kernel_name(signatures[shape.symbol]), shape, *sizes)


def _partners(
    ours: Sequence[ProcessLog], theirs: Sequence[ProcessLog], cut: Cut, shapes: dict[Shape, int]
) -> list[_Partners]:
    """The processes of one rank have nothing but their order to be known by."""

    def short(log: ProcessLog, partner: ProcessLog, with_its_pass: bool) -> bool:
        if log.of("end"):
            # A lone process may exit because it is told to. One of several is taken at its word.
            return with_its_pass and len(ours) == len(theirs) == 1
        # A launcher can hide a crash, and a full disk cuts the log of a process that runs on.
        return with_its_pass or bool(partner.of("end"))

    def paired(timed: Sequence[ProcessLog], counted: Sequence[ProcessLog]) -> Iterator[_Partners]:
        for a, b in zip(timed, counted, strict=False):
            yield _Partners(a, b, Cut(short(a, b, cut.timed), short(b, a, cut.counted)), shapes)

    def shifted() -> Iterator[_Partners]:
        """The partners that there would be if it were earlier processes that are missing."""
        for shift in range(1, abs(len(ours) - len(theirs)) + 1):
            more = len(ours) > len(theirs)
            yield from paired(ours[shift:], theirs) if more else paired(ours, theirs[shift:])

    partners = list(paired(ours, theirs))
    changed = [each for each in partners if not each.repeats]
    # With one missing from the middle, every later process would meet the wrong partner.
    if len(ours) != len(theirs) and (
        changed or not cut.explains(len(ours), len(theirs)) or any(p.repeats for p in shifted())
    ):
        return []
    # Workers that share a queue trade jobs, and with them the launches of a kernel.
    owners = np.sum([each.shapes(len(shapes)) for each in changed], axis=0)
    for each in changed:
        each.leave_out(owners > 1)
    return partners
