"""Numbers for the distinct values of some columns, which hold across the pieces of a view."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from warpmeter.support.columns import MISSING, codes
from warpmeter.support.row_keys import row_keys

Codes = NDArray[np.int32]


class Names:
    def __init__(self) -> None:
        self._numbers: dict[tuple[Any, ...], int] = {}
        self.rows: list[tuple[Any, ...]] = []
        """The values behind each number. A grid or block is a tuple."""

    def number(self, piece: pa.Table, columns: Sequence[str]) -> Codes:
        key, first = row_keys(piece, columns)
        examples = piece.select(columns).take(first)
        rows = zip(*(_values(examples, name) for name in columns), strict=True)
        return np.array(list(map(self.add, rows)), np.int32)[key]

    def add(self, row: tuple[Any, ...]) -> int:
        number = self._numbers.setdefault(row, len(self.rows))
        if number == len(self.rows):
            self.rows.append(row)
        return number

    def __getitem__(self, number: int) -> tuple[Any, ...]:
        return self.rows[number]

    def column(self, numbers: Codes, place: int, kind: pa.DataType) -> Any:
        """One of the values behind each number. MISSING becomes NULL, and text is encoded."""
        used = np.flatnonzero(np.bincount(numbers + 1)[1:])
        values = pa.array([self.rows[number][place] for number in used.tolist()], kind)
        at: Any = pa.array(np.searchsorted(used, numbers), mask=numbers == MISSING)
        return (values.dictionary_encode() if kind == pa.string() else values).take(at)


def _values(table: pa.Table, name: str) -> list[Any]:
    """Rows share their strings, so that a long name is in memory once."""
    if pa.types.is_list(table[name].type):
        return [tuple(sides) if sides else None for sides in table[name].to_pylist()]
    code, words = codes(table, name)
    return [words[one] for one in code.tolist()]
