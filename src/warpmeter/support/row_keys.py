"""Numbers for the distinct rows of a table, which is all that grouping needs."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from warpmeter.support.columns import Integers, encoded_text


def row_keys(table: pa.Table, columns: Iterable[str]) -> tuple[Integers, Integers]:
    """Each row's key, from 0 in order of appearance, and each key's first row."""
    return combined_keys(len(table), (part for name in columns for part in _parts(table[name])))


def combined_keys(length: int, parts: Iterable[Integers]) -> tuple[Integers, Integers]:
    """Like `row_keys`, for arrays of numbers that are not negative."""
    key, span = np.zeros(length, np.int64), 1
    for part in parts:
        width = int(part.max(initial=0)) + 1
        if part.min(initial=width) >= width - 1:
            continue
        if span * width >= 2**63:
            (key, span), (part, width) = _dense(key), _dense(part)
        key, span = key * width + part, span * width
    key = _dense(key)[0] if span > 1 else key
    highest = np.maximum.accumulate(key)
    return key, np.searchsorted(highest, np.arange(key.max(initial=-1) + 1))


def groups(*keys: NDArray[Any]) -> Iterator[tuple[tuple[int, ...], Integers]]:
    """Each combination of the keys, in ascending order, with its rows."""
    order = np.lexsort(keys[::-1])
    changes = np.zeros(len(order), bool)
    for key in keys:
        changes[1:] |= np.diff(key[order]) != 0
    for rows in np.split(order, np.flatnonzero(changes)) if len(order) else ():
        yield tuple(int(key[rows[0]]) for key in keys), rows


def _dense(values: Any) -> tuple[Integers, int]:
    encoded: Any = pc.dictionary_encode(pa.array(values), null_encoding="encode")
    return np.asarray(encoded.indices, np.int64), len(encoded.dictionary)


def _parts(column: Any) -> Iterator[Integers]:
    if column.null_count == len(column):
        return
    if pa.types.is_dictionary(column.type) or pa.types.is_string(column.type):
        if len((text := encoded_text(column)).dictionary) > 1 or text.null_count:
            yield np.asarray(text.indices.fill_null(-1), np.int64) + 1
    elif pa.types.is_list(column.type):
        yield from _sides(column.chunk(0) if column.num_chunks == 1 else column.combine_chunks())
    elif not column[1:].equals(column[:-1]):
        yield _dense(column.combine_chunks())[0]


def _sides(lists: Any) -> Iterator[Integers]:
    """Of a grid or block."""
    if lists[1:].equals(lists[:-1]):
        return
    lengths = np.asarray(lists.value_lengths().fill_null(0))
    values = np.asarray(lists.flatten().fill_null(0))
    sides = int(lengths.max())
    if len(values) == sides * len(lengths):
        yield from (np.abs(values[side::sides]) for side in range(sides))
        return
    starts = np.cumsum(lengths) - lengths
    for side in range(sides):
        yield np.where(lengths > side, np.abs(values.take(starts + side, mode="clip")) + 1, 0)
