"""Finds a graph's kernels among the ranges that kernel replay gives for it.

CUPTI replays the nodes in the order of their creation, and adds a range for each memset or copy
that the driver runs as a kernel. Neither is promised, so every pairing is checked against the
number of blocks that the range counted.
"""

from collections.abc import Sequence

import numpy as np

from warpmeter.collect.rows.arrays import Array, Mask, distinct, varies


def blocks(forms: Array) -> Array:
    counts: Array = forms["grid"].prod(axis=1, dtype=np.int64)
    return counts


def is_chain(nodes: Array) -> bool:
    """Of the forms of a graph's kernels: whether it has no parallel branches."""
    return len(np.unique(nodes["stream"])) == 1


def replay_order(nodes: Array) -> Array:
    """Of the forms of a graph's kernels. A chain can only run in the order that was timed."""
    return np.arange(len(nodes)) if is_chain(nodes) else np.argsort(nodes["node"], kind="stable")


def is_distinct(nodes: Array) -> Mask:
    """Whether no kernel of a node's size is on another branch, and could take its place."""
    size, _ = distinct(blocks(nodes))
    alone: Mask = ~varies(size, nodes["stream"], len(nodes))[size]
    return alone


def align(wanted: Sequence[int | None], seen: Sequence[float | None]) -> list[int | None] | None:
    """Each wanted size's place among the seen ones, or None for one that has several.

    A wanted None fits anything. The result is None if the sizes do not occur in that order.
    """
    earliest = _earliest(wanted, seen)
    latest = _earliest(wanted[::-1], seen[::-1])
    if earliest is None or latest is None:
        return None
    pairs = zip(earliest, reversed(latest), strict=True)
    return [first if first == len(seen) - 1 - last else None for first, last in pairs]


def _earliest(wanted: Sequence[int | None], seen: Sequence[float | None]) -> list[int] | None:
    remaining = enumerate(seen)
    places = []
    for size in wanted:
        place = next((place for place, found in remaining if size in (None, found)), None)
        if place is None:
            return None
        places.append(place)
    return places
