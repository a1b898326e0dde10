"""All the rows of one process."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa

from warpmeter.collect.rows import format_1
from warpmeter.collect.rows.arrays import Array, Index, Mask
from warpmeter.collect.rows.batches import BATCH, Batches, read_batches
from warpmeter.collect.rows.layouts import LAYOUTS, read_rows
from warpmeter.collect.rows.lines import read_lines
from warpmeter.collect.rows.nests import Nests

Records = Mapping[str, Sequence[Mapping[str, Any]]]
Opener = Callable[[], AbstractContextManager[IO[bytes]]]

# What the collector logs as the symbol of a graph launch.
GRAPH = "(graph)"


class Shape(NamedTuple):
    """What two launches share when they are launches of the same kernel in the same way."""

    symbol: str
    grid: tuple[int, ...]
    block: tuple[int, ...]
    shared_bytes: int
    registers: int
    """For a graph, a hash of its kernels' shapes."""


class Rows:
    """Every number in a row leads somewhere: what a log that breaks off cannot explain is left out.

    `shapes` and `forms` begin with a blank row, so that an id is a row's number.
    """

    def __init__(self, rows: Mapping[str, Array], records: Records, batches: Batches) -> None:
        rows = {name: rows.get(name, np.zeros(0, layout)) for name, layout in LAYOUTS.items()}
        self.symbols = {0: ""} | {r["id"]: r["symbol"] for r in records.get("symbol", ())}
        self._names = {r["id"]: r["name"] for r in records.get("nvtx", ())}
        self._nests = _numbered(rows["nests"], "name", self._names)
        if (self._nests["parent"][1:] >= self._nests["id"][1:]).any():
            raise ValueError("an NVTX range lies within itself")
        self.shapes = _numbered(rows["shapes"], "symbol", self.symbols)
        self.forms = _numbered(rows["forms"], "symbol", self.symbols)
        self.batches = batches

        launches, calls, ranges = rows["launches"], rows["calls"], rows["ranges"]
        nests = len(self._nests)
        self.launches = _leading(
            launches, (launches["shape"] < len(self.shapes)) & (launches["nest"] < nests)
        )
        self.calls = _only(
            calls, np.isin(calls["symbol"], list(self.symbols)) & (calls["nest"] < nests)
        )
        self.ranges = _only(ranges, ranges["nest"] < nests)
        messages = rows["messages"]
        self.messages = _only(messages, np.isin(messages["symbol"], list(self.symbols)))

        cuts = {record["open"] for record in records.get("window", ()) if record["cut"]}
        kernels = _only(rows["kernels"], rows["kernels"]["form"] < len(self.forms))
        self.kernels, self.copies, self.memsets = (
            self._queued_within(work, cut_start=True in cuts, cut_end=False in cuts)
            for work in (kernels, rows["copies"], rows["memsets"])
        )

    def _queued_within(self, work: Array, *, cut_start: bool, cut_end: bool) -> Array:
        """The GPU is traced for a little longer than the window, at both ends."""
        if not (cut_start or cut_end):
            return work
        calls = [rows["call"] for rows in (self.launches, self.calls) if len(rows)]
        if not calls:
            return work[:0]
        early = cut_start & (work["call"] < min(each.min() for each in calls))
        late = cut_end & (work["call"] > max(each.max() for each in calls))
        return _only(work, ~(early | late))

    @property
    def has_work(self) -> bool:
        return any(map(len, (self.launches, self.kernels, self.copies, self.memsets)))

    @cached_property
    def nests(self) -> Nests:
        return Nests(self._nests, self._names)

    @cached_property
    def launch_index(self) -> Index:
        """Finds a row of `launches` by its call."""
        return Index(self.launches["call"])

    def symbols_of(self, rows: Array) -> list[str]:
        return [self.symbols[symbol] for symbol in rows["symbol"].tolist()]

    def number_shapes(self, numbers: dict[Shape, int]) -> Array:
        """The shape of each launch call, by numbers that several logs share and add to."""
        shapes = self.shapes[1:]
        grids, blocks, *sizes = (
            shapes[x].tolist() for x in ("grid", "block", "shared", "registers")
        )
        keys = map(Shape, self.symbols_of(shapes), map(tuple, grids), map(tuple, blocks), *sizes)
        by_id = np.array([0, *(numbers.setdefault(key, len(numbers)) for key in keys)], np.int32)
        numbered: Array = by_id[self.launches["shape"]]
        return numbered

    @cached_property
    def launches_graph(self) -> Mask:
        graphs = np.array([symbol == GRAPH for symbol in self.symbols_of(self.shapes)])
        mask: Mask = graphs[self.launches["shape"]]
        return mask


def read_process(log: Opener, row_files: Mapping[str, Opener]) -> tuple[Records, Rows]:
    """`row_files` are by their suffixes."""
    rows = {}
    for name in (name for name in LAYOUTS if name in row_files):
        with row_files[name]() as file:
            rows[name] = read_rows(name, file)
    records: defaultdict[str, list[Mapping[str, Any]]] = defaultdict(list)
    batches: list[pa.Table] = []
    converter = format_1.Converter()
    with log() as file:
        for rare, tables in read_lines(file, {"batch": BATCH, **format_1.SCHEMAS}):
            for record in rare:
                records[record["type"]].append(record)
            for record_type, table in tables.items():
                if record_type == "batch":
                    batches.append(table)
                else:
                    converter.add(record_type, table)
    return dict(records), Rows({**rows, **converter.rows()}, records, read_batches(batches))


def _numbered(rows: Array, field: str, texts: Mapping[int, str]) -> Array:
    in_order = rows["id"] == np.arange(1, len(rows) + 1)
    known = _leading(rows, in_order & np.isin(rows[field], list(texts)))
    return np.concatenate([np.zeros(1, rows.dtype), known])


def _leading(rows: Array, good: Mask) -> Array:
    return rows if good.all() else rows[: np.argmin(good)]


def _only(rows: Array, good: Mask) -> Array:
    return rows if good.all() else rows[good]
