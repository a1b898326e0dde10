"""Which cell and which kernel of one side is which of the other."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from warpmeter.analyses.cells.repeats import Cell
from warpmeter.analyses.cells.sizes import same_work
from warpmeter.support.kernel_names import kernel_keys
from warpmeter.support.labels import SIZE, axis_values, cell_label, varying_axes

T = TypeVar("T")
Stage = tuple[Callable[[T], Hashable], Callable[[T], Hashable]]

# Demanglers differ in spaces, a leading `void`, and the casts and suffixes of literals.
_SPELLING = re.compile(r"^void |\s+|\((?:unsigned |long )*(?:int|long)\)|(?<=\d)[ul]+\b")


@dataclass(frozen=True)
class CellPair:
    label: str
    before: Cell | None
    after: Cell | None


def match_cells(
    before: Sequence[Cell], after: Sequence[Cell]
) -> tuple[list[CellPair], dict[str, tuple[Any, Any]]]:
    """The pairs, and the axes that are the comparison's subject, with their two values.

    Cells match when all their axes are equal, but for any axis that has one value on each side:
    a sweep on CUDA 12.6 matches the same sweep on 13.0.
    """
    sides = [[cell.axes for cell in side] for side in (before, after)]
    varying = dict.fromkeys(axis for side in sides for axis in varying_axes(side))
    subject = {}
    for axis in dict.fromkeys(axis for side in sides for axes in side for axis in axes):
        old, new = (axis_values(side, axis) for side in sides)
        if axis not in varying and old != new:
            subject[axis] = (old.pop(), new.pop())

    def place(cell: Cell) -> str:
        return json.dumps([cell.axes.get(axis) for axis in varying if axis != SIZE])

    def sized(cell: Cell) -> tuple[str, int | None]:
        """Cells that only their problem's size tells apart match where they did the same work."""
        alike = (
            number
            for number, other in enumerate(before)
            if place(other) == place(cell) and same_work(other.typical.work, cell.typical.work)
        )
        return place(cell), next(alike, None)

    stages: list[Stage[Cell]] = [(place, place), *[(sized, sized)] * (SIZE in varying)]
    pairs = [
        CellPair(cell_label(either.axes, varying), first, second)
        for first, second in _pair(before, after, stages)
        if (either := second or first)
    ]
    return pairs, subject


def match_names(before: Collection[str], after: Collection[str]) -> list[tuple[str, str]]:
    known = set(after)
    return [(name, name) for name in before if name in known]


def match_kernels(before: Collection[str], after: Collection[str]) -> list[tuple[str, str]]:
    """By name, then by name however it is spelled, then by the key that survives a sweep."""
    old_keys, new_keys = kernel_keys(before), kernel_keys(after)
    stages: list[Stage[str]] = [
        (str, str),
        (_unspelled, _unspelled),
        (lambda name: _unspelled(old_keys[name]), lambda name: _unspelled(new_keys[name])),
    ]
    return [(old, new) for old, new in _pair(before, after, stages) if old and new]


def _unspelled(name: str) -> str:
    return _SPELLING.sub("", name.replace("(anonymous namespace)", "<unnamed>"))


def _pair(
    before: Iterable[T],
    after: Iterable[T],
    stages: Iterable[Stage[T]],
) -> list[tuple[T | None, T | None]]:
    """Each stage pairs the leftovers whose key is theirs alone on both sides."""
    old, new = dict(enumerate(before)), dict(enumerate(after))
    pairs: list[tuple[T | None, T | None]] = []
    for keys in stages:
        holders: defaultdict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for side, items in enumerate((old, new)):
            for index, item in items.items():
                holders[keys[side](item)][side].append(index)
        pairs += [
            (old.pop(a[0]), new.pop(b[0])) for a, b in holders.values() if len(a) == 1 == len(b)
        ]
    pairs += [(item, None) for item in old.values()]
    return pairs + [(None, item) for item in new.values()]
