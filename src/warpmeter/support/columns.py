"""Arrow columns as NumPy arrays, and back."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Integers = NDArray[np.int64]
Reals = NDArray[np.float64]
Flags = NDArray[np.bool_]

# What `integers` gives for NULL. Launches, devices and times are never negative.
MISSING = -1
ENCODED_TEXT = pa.dictionary(pa.int32(), pa.string())


def integers(table: pa.Table, name: str) -> Integers:
    column = table[name]
    whole = pc.fill_null(column, pa.scalar(MISSING)) if column.null_count else column
    return np.asarray(whole, dtype=np.int64)


def reals(table: pa.Table, name: str) -> Reals:
    """NULL becomes NaN."""
    return np.asarray(table[name].cast(pa.float64(), safe=False), dtype=np.float64)


def nullable(values: Reals) -> "pa.Array[Any]":
    """The way back: what is not a finite number becomes NULL."""
    return pa.array(values, mask=~np.isfinite(values))


def whole_numbers(values: Reals) -> "pa.Array[Any]":
    """Rounded. What is no count, being negative or no finite number, becomes NULL."""
    known = (values >= 0) & (values < 2.0**63)
    return pa.array(np.where(known, values, 0).round().astype(np.int64), mask=~known)


def codes(table: pa.Table, name: str) -> tuple[Integers, list[Any]]:
    """Each row's position in the list of distinct values, which are in order of appearance."""
    column: Any = table[name]
    words = None
    if pa.types.is_dictionary(column.type) or pa.types.is_string(column.type):
        text = encoded_text(column)
        if len(text.dictionary) == 1 and len(text) and not text.null_count:
            return np.zeros(len(text), np.int64), text.dictionary.to_pylist()
        column, words = pa.chunked_array([text.indices]), text.dictionary
    encoded: Any = pc.dictionary_encode(column.combine_chunks(), null_encoding="encode")
    distinct = encoded.dictionary if words is None else words.take(encoded.dictionary)
    return np.asarray(encoded.indices, dtype=np.int64), distinct.to_pylist()


def encoded_text(column: Any) -> Any:
    """Text, plain or encoded, as one dictionary array whose words are distinct and never NULL."""
    chunks = column.chunks if isinstance(column, pa.ChunkedArray) else [column]
    parts = [_encoded(chunk) for chunk in chunks if len(chunk)]
    if len(parts) == 1:
        return parts[0]
    return pa.chunked_array(parts, ENCODED_TEXT).unify_dictionaries().combine_chunks()  # type: ignore[call-overload]


def _encoded(chunk: Any) -> Any:
    if not pa.types.is_dictionary(chunk.type):
        return chunk.cast(pa.string()).dictionary_encode()
    indices, words = chunk.indices, chunk.dictionary
    if chunk.type == ENCODED_TEXT and len(words) < 2 and not words.null_count:
        return chunk
    if len(words) > len(chunk):
        used = indices.dictionary_encode()
        indices, words = used.indices, words.take(used.dictionary)
    distinct = words.cast(pa.string()).dictionary_encode()
    if len(distinct.dictionary) < len(words):
        indices = distinct.indices.take(indices)
    return pa.DictionaryArray.from_arrays(indices.cast(pa.int32()), distinct.dictionary, safe=False)


def coded_text(code: NDArray[Any], words: Sequence[str | None]) -> Any:
    """The way back from `codes`. MISSING becomes NULL."""
    indices: Any = pa.array(code.astype(np.int32), mask=code == MISSING)
    return encoded_text(pa.DictionaryArray.from_arrays(indices, pa.array(words, pa.string())))


def repeated_text(text: str | None, length: int) -> Any:
    indices: Any = pa.nulls(length, pa.int32()) if text is None else np.zeros(length, np.int32)
    words = pa.array([] if text is None else [text], pa.string())
    return pa.DictionaryArray.from_arrays(indices, words, safe=False)


def equals(table: pa.Table, name: str, text: str) -> Flags:
    code, words = codes(table, name)
    return np.array([word == text for word in words], bool)[code]


def in_scope(work: pa.Table) -> pa.Table:
    """The launches, copies or memsets that the user asked about."""
    kept = reals(work, "in_scope") != 0
    return work.filter(kept) if not kept.all() else work


def selected(launches: pa.Table) -> pa.Table:
    """The launches in scope that were picked for counters or regions."""
    kept = reals(launches, "selected") != 0
    return launches.filter(kept) if not kept.all() else launches


def positions(keys: Integers, wanted: Integers) -> Integers:
    """Where each of `wanted` stands in the distinct `keys`, or MISSING."""
    if not len(keys):
        return np.full(len(wanted), MISSING)
    order = np.argsort(keys)
    found = order[np.searchsorted(keys, wanted, sorter=order).clip(max=len(keys) - 1)]
    return np.where(keys[found] == wanted, found, MISSING)
