"""Joins and groupings of columns. A row number of -1 stands for no row."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Array = NDArray[Any]
Mask = NDArray[np.bool_]


def take(values: Array, rows: Array, missing: int = 0) -> Array:
    if not len(values):
        return np.full((len(rows), *values.shape[1:]), missing, values.dtype)
    taken: Array = values.take(rows, axis=0)  # Several times as fast as indexing, on records.
    taken[rows < 0] = missing
    return taken


class Index:
    """Finds rows by a key. Of several with one key, it finds the last."""

    def __init__(self, keys: Array) -> None:
        self._order = np.argsort(keys, kind="stable").astype(np.int32)
        self._sorted = keys[self._order]

    def find(self, keys: Array) -> Array:
        places = np.searchsorted(self._sorted, keys, side="right") - 1
        places[take(self._sorted, places) != keys] = -1
        return take(self._order, places, -1)


def marked(length: int, rows: Array) -> Mask:
    mask = np.zeros(length, bool)
    mask[rows[rows >= 0]] = True
    return mask


def distinct(rows: Array) -> tuple[Array, Array]:
    """Numbers equal rows alike, in order of appearance, and gives the first row of each number."""
    if not len(rows):
        return np.zeros(0, np.int32), np.zeros(0, np.int64)
    content = pa.py_buffer(np.ascontiguousarray(rows).reshape(-1).view(np.uint8).data)
    buffers: list[Any] = [None, content]
    packed = pa.Array.from_buffers(pa.binary(rows[:1].nbytes), len(rows), buffers)
    numbers = packed.dictionary_encode().indices.to_numpy()
    return numbers, np.flatnonzero(np.diff(np.maximum.accumulate(numbers), prepend=-1))


def groups(keys: Array) -> dict[int, Array]:
    """The rows of each key, by ascending key."""
    order = np.argsort(keys, kind="stable")
    parts = np.split(order, np.flatnonzero(np.diff(keys[order])) + 1)
    return {int(keys[part[0]]): part for part in parts if len(part)}


def places_in_groups(sizes: Array) -> Array:
    """0, 1, 0, 1, 2 for the sizes 2 and 3."""
    places: Array = np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return places


def occurrences(numbers: Array) -> Array:
    """How many earlier rows have each row's number."""
    earlier = np.empty(len(numbers), np.int32)
    earlier[np.argsort(numbers, kind="stable")] = places_in_groups(np.bincount(numbers))
    return earlier


def varies(numbers: Array, values: Array, length: int) -> Mask:
    """For each number below `length`, whether its rows have more than one value."""
    some = np.zeros(length, values.dtype)
    some[numbers] = values
    return marked(length, numbers[some[numbers] != values])
