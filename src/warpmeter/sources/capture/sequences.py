"""Pairs the launch calls of a process with those of the one that repeats it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from warpmeter.collect.manifest import Pass
from warpmeter.collect.rows.arrays import Array, Mask, groups, varies
from warpmeter.collect.rows.layouts import has_time
from warpmeter.collect.rows.process import Rows, Shape

Pairs = tuple[Array, Array]
"""Rows in the timing pass, and those of the same launches in the later one."""

# A shape with this many launches is in a loop. A benchmark or an autotuner ends one by the clock.
LOOP = 8
# Launches do the same work if, but for a twentieth at each end, their times are this close.
ALIKE, ALIKE_NS = 1.3, 2000


class Cut(NamedTuple):
    """Which of two passes was cut short, and so may lack the end of the other's work."""

    timed: bool = False
    counted: bool = False

    def explains(self, timed: int | Array, counted: int | Array) -> Any:
        fewer, more = np.less(timed, counted), np.greater(timed, counted)
        return (self.timed | ~fewer) & (self.counted | ~more)


def cut_between(timed: Pass, counted: Pass) -> Cut:
    """A failure that both passes share is how the program ends, and cuts neither short."""
    shared = (0, timed.exit_code) if timed.exit_code == counted.exit_code else (0,)
    return Cut(*(x.ending != "exited" or x.exit_code not in shared for x in (timed, counted)))


@dataclass(frozen=True)
class Calls:
    row: Array
    shape: Array
    thread: Array
    device: Array

    @classmethod
    def of(cls, rows: Rows, shapes: dict[Shape, int]) -> "Calls":
        calls = rows.launches
        numbers = np.arange(len(calls), dtype=np.int32)
        devices = rows.shapes["device"][calls["shape"]]
        return cls(numbers, rows.number_shapes(shapes), calls["thread"], devices)

    def __len__(self) -> int:
        return len(self.row)

    def __getitem__(self, rows: Array | slice) -> "Calls":
        return Calls(self.row[rows], self.shape[rows], self.thread[rows], self.device[rows])

    def by(self, keys: Array) -> dict[int, "Calls"]:
        if len(keys) and (keys == keys[0]).all():
            return {int(keys[0]): self}
        return {key: self[rows] for key, rows in groups(keys).items()}

    def threads(self) -> list["Calls"]:
        return list(self.by(self.thread).values())


def pair_calls(ours: Calls, theirs: Calls, cut: Cut, timing: Rows) -> tuple[Array, bool]:
    """Our row for each of theirs, or -1, and whether both did the same for as long as both ran."""
    partners = np.full(len(theirs), -1, np.int32)
    repeats = True
    for a, b in _by_device(ours, theirs):
        pairs = _repetition(a, b, cut)
        repeats &= pairs is not None
        for timed, counted in _what_agrees(a, b, cut) if pairs is None else pairs:
            partners[counted] = timed
        if pairs is None:
            for timed, counted in _loops(a, b, partners, timing):
                partners[counted] = timed
    return partners, repeats


def _by_device(ours: Calls, theirs: Calls) -> list[tuple[Calls, Calls]]:
    """A process that uses one device may take whichever is free."""
    a, b = ours.by(ours.device), theirs.by(theirs.device)
    if len(a) == len(b) == 1:
        return [(ours, theirs)]
    return [(a.get(device, ours[:0]), b.get(device, theirs[:0])) for device in a | b]


def _repetition(ours: Calls, theirs: Calls, cut: Cut) -> list[Pairs] | None:
    """Threads race, so occurrences count only where something shows that their order holds."""
    threads = ours.threads(), theirs.threads()
    partners = list(zip(*threads, strict=False))
    if len(threads[0]) == len(threads[1]) and all(_same_shapes(a, b, cut) for a, b in partners):
        # Each thread, in the order of creation, did the same work again.
        return [(a.row[: len(b)], b.row[: len(a)]) for a, b in partners]
    if _same_shapes(ours, theirs, cut):
        # One sequence of work, handed to whichever thread of a pool was free.
        sure = np.flatnonzero(~(_raced(ours)[: len(theirs)] | _raced(theirs)[: len(ours)]))
        return [(ours.row[sure], theirs.row[sure])]
    return None


def _raced(calls: Calls) -> Mask:
    """Where threads launch one kernel back to back, any order looks the same."""
    stretch = np.cumsum(np.diff(calls.shape, prepend=-1) != 0) - 1
    raced: Mask = varies(stretch, calls.thread, len(calls))[stretch]
    return raced


def _what_agrees(ours: Calls, theirs: Calls, cut: Cut) -> Iterator[Pairs]:
    """Of passes that differ, the launches of kernels that the difference does not touch."""
    shapes = int(max(calls.shape.max(initial=0) for calls in (ours, theirs))) + 1
    orderly = cut.explains(*(np.bincount(x.shape, minlength=shapes) for x in (ours, theirs)))
    for calls in (ours, theirs):
        orderly &= ~varies(calls.shape, calls.thread, shapes)
    if not any(cut):
        # With more launches in one pass, there would be no telling which are the extra ones.
        a, b = (calls[orderly[calls.shape]] for calls in (ours, theirs))
        yield a.row[np.argsort(a.shape, kind="stable")], b.row[np.argsort(b.shape, kind="stable")]
        return
    # A cut hides how many launches there would have been, so only a common start counts.
    for a, b in zip(ours.threads(), theirs.threads(), strict=False):
        parting = np.flatnonzero(a.shape[: len(b)] != b.shape[: len(a)])[:1]
        common = int(parting.min(initial=min(len(a), len(b))))
        trusted = orderly.copy()
        trusted[a.shape[parting]] = trusted[b.shape[parting]] = False
        kept = np.flatnonzero(trusted[a.shape[:common]])
        yield a.row[kept], b.row[kept]


def _loops(ours: Calls, theirs: Calls, partners: Array, timing: Rows) -> Iterator[Pairs]:
    """Of loops that differ in length, the first launch, or all if any can stand for another."""
    kernels = timing.kernels
    calls = timing.launch_index.find(kernels["call"])
    is_timed = (calls >= 0) & has_time(kernels)
    ns = np.bincount(
        calls[is_timed], (kernels["end"] - kernels["start"])[is_timed], len(timing.launches)
    )
    later = theirs.by(theirs.shape)
    for shape, a in ours.by(ours.shape).items():
        b = later.get(shape)
        if b is None or len(a) < LOOP or len(a.threads()) + len(b.threads()) > 2:
            continue
        if (partners[b.row] >= 0).any():
            continue
        short, long = np.quantile(ns[a.row], (0.05, 0.95))
        sure = min(len(a), len(b)) if long <= ALIKE * short + ALIKE_NS else int(len(b) >= LOOP)
        yield a.row[:sure], b.row[:sure]


def _same_shapes(ours: Calls, theirs: Calls, cut: Cut) -> bool:
    same_start = np.array_equal(ours.shape[: len(theirs)], theirs.shape[: len(ours)])
    return same_start and bool(cut.explains(len(ours), len(theirs)))
