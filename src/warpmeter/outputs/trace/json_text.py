"""JSON for whole columns at once, so that no launch becomes a Python object."""

import json
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warpmeter.support.columns import Integers

Texts = Any


def joined(*parts: str | Texts) -> Texts:
    """Row by row. A row is NULL where one of its parts is."""
    return pc.binary_join_element_wise(*parts, "")  # type: ignore[call-overload]


def values(column: Any) -> Texts:
    """What is NULL, or no finite number, stays NULL."""
    if isinstance(column, np.ndarray):
        column = pa.array(column)
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    if pa.types.is_string(column.type):
        column = column.dictionary_encode()
    if pa.types.is_dictionary(column.type):
        used = column.indices.dictionary_encode()
        texts = column.dictionary.take(used.dictionary).to_pylist()
        return pa.array(list(map(json.dumps, texts)), pa.string()).take(used.indices)
    if pa.types.is_list(column.type):
        items = values(column.values).fill_null("null")
        offsets = pa.array(np.asarray(column.offsets))
        lists = pa.ListArray.from_arrays(offsets, items, mask=column.is_null())
        return joined("[", pc.binary_join(lists, ","), "]")
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_finite(column), column, None)
    return column.cast(pa.string())


def members(table: pa.Table) -> list[Texts]:
    """For each column `,"name":value`, or nothing where the value is NULL."""
    return [
        joined(f',"{name}":', values(column)).fill_null("")
        for name, column in zip(table.column_names, table.columns, strict=True)
        if column.null_count < len(column)
    ]


def microseconds(ns: Integers) -> Texts:
    """With all three decimals, which a float would lose in a long run."""
    whole, rest = np.divmod(ns, 1000)
    return joined(values(whole), ".", pc.utf8_lpad(values(rest), 3, "0"))


def as_bytes(texts: Texts) -> bytes:
    """The rows that are not NULL, end to end."""
    rows = texts.drop_null()
    whole: Any = pa.ListArray.from_arrays(pa.array([0, len(rows)], pa.int32()), rows)
    text: Any = pc.binary_join(whole, "")
    return bytes(text[0].as_buffer())
