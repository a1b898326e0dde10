"""Spreads spans that overlap over lanes. Kernels of one stream do, in a graph or when chained."""

import numpy as np

from warpmeter.support.columns import Integers


def lanes(start: Integers, end: Integers, *, nest: bool = False) -> Integers:
    """The first lane with room for each span. With `nest`, there is room inside another span."""
    order = np.lexsort((-end, start))
    start, end = start[order], end[order]
    overlaps = np.zeros(len(order) + 1, bool)
    overlaps[1:-1] = start[1:] < np.maximum.accumulate(end)[:-1]
    crowded = np.flatnonzero(overlaps[:-1] | overlaps[1:])
    open_ends: list[list[int]] = []
    chosen = []
    for opens, closes in zip(start[crowded].tolist(), end[crowded].tolist(), strict=True):
        for lane, ends in enumerate(open_ends):  # noqa: B007
            while ends and ends[-1] <= opens:
                ends.pop()
            if not ends or (nest and closes <= ends[-1]):
                break
        else:
            lane = len(open_ends)
            open_ends.append([])
        open_ends[lane].append(closes)
        chosen.append(lane)
    found = np.zeros(len(order), np.int64)
    found[order[crowded]] = chosen
    return found
