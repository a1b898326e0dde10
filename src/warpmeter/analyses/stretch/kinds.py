"""Steps grouped by what they launch: a server's prefill, and each size of its batches."""

import numpy as np

from warpmeter.analyses.stretch.work import Work
from warpmeter.support.columns import MISSING, Flags, Integers, Reals
from warpmeter.support.repetition.levels import scrambled

# Steps of a kind share this much of their kernels and grids, by number and by time. Some grids grow
# with a sequence.
ALIKE = 0.8
# Or one of them has only so many launches more, as when it logs.
EXTRA_LAUNCHES = 2
# Rarer steps, such as prefills of ever new lengths, need share only this much of their kernels.
FEWEST_OF_A_KIND, LEAST_OF_A_KIND, AKIN = 3, 0.01, 0.5
MOST_KINDS = 64


def kinds_of(work: Work, step: Integers, durations: Integers) -> Integers:
    """For each step. Kind 0 has most steps, and then most time."""
    rows = np.flatnonzero((step != MISSING) & work.is_kernel)
    step, what = step[rows], work.what[rows].astype(np.int64)
    ends = np.searchsorted(step, np.arange(len(durations) + 1))
    sums = np.cumsum(np.append(np.uint64(0), scrambled(np.arange(len(work.names.rows)))[what]))
    _, first, content, seen = np.unique(
        np.diff(sums[ends]), return_index=True, return_inverse=True, return_counts=True
    )
    if len(first) == 1:
        return np.zeros(len(durations), np.int64)
    shown = np.flatnonzero(first[content[step]] == step)
    owner, what = content[step[shown]], what[shown]
    # A graph is a kind that the program itself has made.
    is_graph = np.bincount(owner, work.in_graph[rows[shown]], len(seen)) > 0
    fewest = np.where(is_graph, 1, max(FEWEST_OF_A_KIND, LEAST_OF_A_KIND * len(durations)))
    kind = np.full(len(seen), MISSING)
    time = np.bincount(what, (work.end - work.start)[rows[shown]])
    shapes = _Contents(owner, what, len(seen), time / np.maximum(np.bincount(what), 1))
    _gather(kind, shapes, seen, fewest, ALIKE)
    _gather(kind, _Contents(owner, work.kernel_of[what], len(seen)), seen, 0 * fewest, AKIN)
    kind = np.unique(kind, return_inverse=True)[1][content]
    order = np.lexsort((-np.bincount(kind, durations), -np.bincount(kind)))
    return np.asarray(np.argsort(order)[kind])


class _Contents:
    """How often each of some steps launches each item."""

    def __init__(
        self, owner: Integers, item: Integers, owners: int, item_ns: Reals | None = None
    ) -> None:
        self._width, self._owners, self._item_ns = int(item.max()) + 1, owners, item_ns
        pairs, self._count = np.unique(owner * self._width + item, return_counts=True)
        self._owner, self._item = np.divmod(pairs, self._width)

    def like(self, leader: int, share: float) -> Flags:
        own, usual = self._owner == leader, np.zeros(self._width, np.int64)
        usual[self._item[own]] = self._count[own]
        common = np.minimum(self._count, usual[self._item])
        shared, sizes = self._sums(common), self._sums(self._count)
        small, large = np.minimum(sizes, sizes[leader]), np.maximum(sizes, sizes[leader])
        alike = shared >= share * large
        if self._item_ns is not None:
            ns = self._item_ns[self._item]
            times = self._sums(self._count * ns)
            alike &= self._sums(common * ns) >= share * np.maximum(times, times[leader])
        has_extras = (shared == small) & (large - small <= np.minimum(EXTRA_LAUNCHES, small))
        return np.asarray(alike | has_extras)

    def _sums(self, values: Integers | Reals) -> Reals:
        return np.bincount(self._owner, values, self._owners).astype(float)


def _gather(
    kind: Integers, contents: _Contents, seen: Integers, fewest: Integers, share: float
) -> None:
    """The commonest content that has no kind yet gives its number to those like it."""
    tried = np.zeros(len(kind), bool)
    for _ in range(MOST_KINDS):
        if not (free := (kind == MISSING) & ~tried).any():
            return
        leader = int((seen * free).argmax())
        joined = (kind == MISSING) & contents.like(leader, share)
        tried |= joined
        if seen[joined].sum() >= fewest[leader]:
            kind[joined] = leader
