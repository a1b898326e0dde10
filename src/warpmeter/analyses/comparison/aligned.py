"""The repeats' tables side by side, so that a figure's values stand in one row."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from warpmeter.support.columns import Reals, reals
from warpmeter.support.row_keys import row_keys


class Aligned:
    """A row for each distinct key, in order of appearance. Of a run's rows, the first counts."""

    def __init__(self, tables: Sequence[pa.Table], key: Sequence[str]) -> None:
        self._all = pa.concat_tables(tables)
        self._key, first = row_keys(self._all, key)
        self._run = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
        self._shape = len(first), len(tables)
        self.first = self._all if len(first) == len(self._all) else self._all.take(first)

    def matrix(self, column: str) -> Reals:
        values = np.full(self._shape, np.nan)
        values[self._key[::-1], self._run[::-1]] = reals(self._all, column)[::-1]
        return values
