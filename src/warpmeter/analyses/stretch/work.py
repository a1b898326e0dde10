"""A run's kernels, copies and memsets: by process, and in the order in which it queued them."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from enum import IntEnum
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from warpmeter.analyses.stretch.names import Codes, Names
from warpmeter.store.schemas.host import WORK_VIEWS
from warpmeter.store.stored import StoredRun
from warpmeter.support.columns import MISSING, Flags, Integers, codes, integers, reals
from warpmeter.support.library_kernels import of_kind
from warpmeter.support.row_keys import groups

Small = NDArray[np.int8]

PHASES = (None, "forward", "backward", "optimizer")
LONG_AGO = -(2**60)
# An idle device starts work within microseconds.
LONG_WAIT_NS = 1_000_000
SHAPE = ("kernel", "symbol", "grid", "block")
_COLUMNS = ("process", "device", "stream", "start_ns", "duration_ns", "in_scope")
_CALL = ("call_start_ns", "call_duration_ns")
_OWN = {"launches": (*SHAPE, "nvtx", "phase", "in_graph"), "transfers": ("direction",)}


class Kind(IntEnum):
    COMPUTE = 0
    COLLECTIVE = 1
    COPY = 2
    """Within the devices, or a memset."""
    HOST_COPY = 3


@dataclass(frozen=True)
class Work:
    """Only what was timed. A graph that a trace shows whole stands for its kernels."""

    names: Names
    process: Codes
    device: Codes
    stream: Codes
    queued: Integers
    """Just after its call began. Where that is not known, its own start or LONG_AGO."""
    waited: Flags
    """Whether it started long after its call had returned."""
    start: Integers
    end: Integers
    kind: Small
    phase: Small
    in_scope: Flags
    in_graph: Flags
    what: Codes
    """In `names`: its SHAPE. For other work than a launch, the kernel is such as `(memset)`."""
    where: Codes
    """In `names`: its NVTX path."""
    row: Codes
    """In `launches`, or MISSING."""

    def take(self, rows: NDArray[Any] | slice) -> Self:
        if not isinstance(rows, slice) and rows.dtype == bool and rows.all():
            return self
        return replace(self, **{name: getattr(self, name)[rows] for name in _ARRAYS})

    def by(self, column: Codes) -> Iterator[tuple[int, Self]]:
        """Rows that lie together are not copied."""
        for value, rows in _parts(column):
            yield value, self.take(rows)

    def by_start(self) -> Self:
        is_in_order = (self.start[1:] >= self.start[:-1]).all()
        return self if is_in_order else self.take(np.argsort(self.start, kind="stable"))

    @cached_property
    def is_kernel(self) -> Flags:
        return self.kind < Kind.COPY

    @cached_property
    def asked(self) -> Flags:
        """The kernels in scope."""
        return self.is_kernel & self.in_scope

    @cached_property
    def kernel_of(self) -> Integers:
        """For each number in `names`: one for its kernel, whatever the grid."""
        kernels = Names()
        return np.array([kernels.add(row[:2]) for row in self.names.rows], np.int64)

    @property
    def seen_from(self) -> int:
        """If the first piece waited, the device was still at work from before the recording."""
        first = self.start.argmin()
        return int(self.start[first]) if self.waited[first] else LONG_AGO

    def queued_by(self, moments: Integers) -> Integers:
        """How many pieces the host had queued by each moment."""
        return np.searchsorted(self.queued, moments, side="right")

    def kernel_ns(self, opened: Integers, closed: Integers) -> Integers:
        """The time of the kernels in scope that were queued in each stretch."""
        added = np.append(0, np.cumsum((self.end - self.start) * self.asked))
        return np.asarray(added[self.queued_by(closed)] - added[self.queued_by(opened)])

    def done(self, moments: Integers) -> Integers:
        """When the host had reached each moment, and the devices had done all queued before."""
        ends = np.append(self.seen_from, np.maximum.accumulate(self.end))
        return np.asarray(np.maximum(moments, ends[self.queued_by(moments)]))


_ARRAYS = [field.name for field in fields(Work)][1:]


def distinct(column: Codes) -> list[int]:
    """Of a column such as the process, which changes seldom if at all."""
    changes = column[1:][column[1:] != column[:-1]]
    return sorted({*column[:1].tolist(), *np.unique(changes).tolist()})


def _parts(column: Codes) -> Iterator[tuple[int, Integers | slice]]:
    if (column[1:] < column[:-1]).any():
        yield from ((value, rows) for (value,), rows in groups(column))
    else:
        for value in distinct(column):
            yield value, slice(*np.searchsorted(column, np.array([value, value + 1], column.dtype)))


def read_work(run: StoredRun) -> Work | None:
    names, size = Names(), sum(map(run.count, WORK_VIEWS))
    arrays: dict[str, NDArray[Any]] = {}
    filled = 0
    for view in WORK_VIEWS:
        read = 0
        for batch in run.batches(view, (*_COLUMNS, *_CALL, *_OWN.get(view, ()))):
            timed = np.isfinite(reals(batch, "start_ns") + reals(batch, "duration_ns"))
            own = _launches(batch, names, read) if view == "launches" else _rest(view, batch, names)
            count, kept = int(timed.sum()), slice(None) if timed.all() else timed
            for name, values in (own | _common(batch)).items():
                if name not in arrays:
                    arrays[name] = np.empty(size, values.dtype)
                arrays[name][filled : filled + count] = values[kept]
            read, filled = read + len(batch), filled + count
    if not filled:
        return None
    arrays = {name: values[:filled] for name, values in arrays.items()}
    if ((process := arrays["process"])[1:] < process[:-1]).any():
        _reorder(arrays, slice(None), np.argsort(process, kind="stable"))
    for _, rows in _parts(process):
        queued, start = arrays["queued"][rows], arrays["start"][rows]
        _place_uncalled(queued, start)
        if (queued[1:] <= queued[:-1]).any():
            _reorder(arrays, rows, np.lexsort((start, queued)))
    return Work(names, *(arrays[name] for name in _ARRAYS))


def _reorder(arrays: dict[str, NDArray[Any]], rows: Integers | slice, order: Integers) -> None:
    for values in arrays.values():
        values[rows] = values[rows][order]


def _place_uncalled(queued: Integers, start: Integers) -> None:
    """Work with no call on record, before any that has one, was queued before the trace began."""
    if (uncalled := queued == LONG_AGO).any():
        later = uncalled & (start >= (LONG_AGO if uncalled.all() else start[~uncalled].min()))
        queued[later] = start[later]


def _common(batch: pa.Table) -> dict[str, NDArray[Any]]:
    start, has_call = integers(batch, "start_ns"), batch["call_start_ns"].is_valid()
    return {
        **{name: integers(batch, name).astype(np.int32) for name in _COLUMNS[:3]},
        "queued": np.where(has_call, integers(batch, "call_start_ns") + 1, LONG_AGO),
        "waited": start - sum(reals(batch, name) for name in _CALL) >= LONG_WAIT_NS,
        "start": start,
        "end": start + integers(batch, "duration_ns"),
        "in_scope": reals(batch, "in_scope") != 0,
    }


def _launches(batch: pa.Table, names: Names, first: int) -> dict[str, NDArray[Any]]:
    (kernel, kernels), (phase, phases) = codes(batch, "kernel"), codes(batch, "phase")
    kinds = np.where(of_kind(kernels, "communication"), Kind.COLLECTIVE, Kind.COMPUTE)
    known = [PHASES.index(name) if name in PHASES else 0 for name in phases]
    return {
        "kind": kinds.astype(np.int8)[kernel],
        "phase": np.array(known, np.int8)[phase],
        "in_graph": reals(batch, "in_graph") == 1,
        "what": names.number(batch, SHAPE),
        "where": names.number(batch, ["nvtx"]),
        "row": np.arange(first, first + len(batch), dtype=np.int32),
    }


def _rest(view: str, batch: pa.Table, names: Names) -> dict[str, NDArray[Any]]:
    code, is_graph = np.zeros(len(batch), np.int64), view == "whole_graphs"
    words, kinds = (
        ["CUDA graph" if is_graph else "memset"],
        [Kind.COMPUTE if is_graph else Kind.COPY],
    )
    if view == "transfers":
        code, directions = codes(batch, "direction")
        words = [f"{way} copy" if way else "copy" for way in directions]
        kinds = [Kind.HOST_COPY if "host" in word else Kind.COPY for word in words]
    what = [names.add((f"({word})", None, None, None)) for word in words]
    return {
        "kind": np.array(kinds, np.int8)[code],
        "phase": np.zeros(len(batch), np.int8),
        "in_graph": np.full(len(batch), is_graph),
        "what": np.array(what, np.int32)[code],
        "where": np.full(len(batch), names.add((None,)), np.int32),
        "row": np.full(len(batch), MISSING, np.int32),
    }
