"""A view's rows within a stretch of time, as numbers. Each text is stored once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from warpmeter.store.stored import StoredRun
from warpmeter.support.columns import MISSING, Integers, codes, integers
from warpmeter.support.redaction.tables import without_homes


class Texts(dict[str, int]):
    def __missing__(self, text: str) -> int:
        number = self[text] = len(self)
        return number

    def numbers(self, column: Any) -> Integers:
        """Of an Arrow array of text."""
        code, texts = codes(pa.table({"text": column}), "text")
        return np.array([MISSING if text is None else self[text] for text in texts])[code]


@dataclass(frozen=True)
class Spans:
    start: Integers
    end: Integers
    columns: dict[str, Integers]
    """NULL is MISSING, and a text is its number."""

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, name: str) -> Integers:
        return self.columns.get(name, np.broadcast_to(MISSING, len(self)))

    def take(self, rows: Any) -> "Spans":
        columns = {name: column[rows] for name, column in self.columns.items()}
        return Spans(self.start[rows], self.end[rows], columns)


def joined(parts: Sequence[Spans]) -> Spans:
    parts = [Spans(np.zeros(0, np.int64), np.zeros(0, np.int64), {}), *parts]
    names = dict.fromkeys(name for part in parts for name in part.columns)
    return Spans(
        np.concatenate([part.start for part in parts]),
        np.concatenate([part.end for part in parts]),
        {name: np.concatenate([part[name] for part in parts]) for name in names},
    )


def read_spans(
    run: StoredRun, view: str, columns: str, window: tuple[int, int], texts: Texts
) -> Spans:
    """The first column becomes `name`. A row with no duration lasts to the window's end."""
    parts, (opens, closes) = [], window
    names = columns.split()
    for batch in map(without_homes, run.batches(view, ["start_ns", "duration_ns", *names])):
        start = np.where(batch["start_ns"].is_valid(), integers(batch, "start_ns"), closes)
        duration = integers(batch, "duration_ns")
        end = np.where(duration == MISSING, closes, start + duration)
        rows = np.flatnonzero((start < closes) & (end >= opens))
        numbers = {
            "name" if name == names[0] else name: _numbers(column, texts)
            for name in names
            if (column := batch[name].take(rows)).null_count < len(rows)
        }
        parts.append(Spans(start[rows], end[rows], numbers))
    return joined(parts)


def _numbers(column: Any, texts: Texts) -> Integers:
    if pa.types.is_integer(column.type) or pa.types.is_boolean(column.type):
        return np.asarray(column.cast(pa.int64()).fill_null(MISSING))
    return texts.numbers(column)
