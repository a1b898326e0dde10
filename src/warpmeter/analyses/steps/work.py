"""A run's kernels, copies and memsets, in the order in which the host queued them."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from enum import IntEnum
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from warpmeter.store.schemas.host import WORK_VIEWS
from warpmeter.store.stored import StoredRun
from warpmeter.support.columns import MISSING, Integers, codes, integers, reals
from warpmeter.support.library_kernels import is_kind

Small = NDArray[np.int8]
Numbers = NDArray[np.int32]

PHASES = (None, "forward", "backward", "optimizer")
_COLUMNS = ("process", "device", "start_ns", "duration_ns", "call_start_ns")


class Kind(IntEnum):
    COMPUTE = 0
    COLLECTIVE = 1
    COPY = 2


@dataclass(frozen=True)
class Work:
    process: Numbers
    device: Numbers
    queued: Integers
    start: Integers
    end: Integers
    kind: Small
    phase: Small
    member: Numbers
    """Its position among the launches in scope, or MISSING."""

    def take(self, rows: NDArray[Any]) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def by_process(self) -> dict[int, Self]:
        processes = np.unique(self.process).tolist()
        if len(processes) == 1:
            return {processes[0]: self}
        return {process: self.take(self.process == process) for process in processes}

    def queued_by(self, moments: Integers) -> Integers:
        """How many pieces the host had queued by each moment."""
        return np.searchsorted(self.queued, moments, side="right")

    def kernel_ns(self, opened: Integers, closed: Integers) -> Integers:
        """The time of the launches in scope that were queued in each stretch."""
        added = self._kernel_ns
        return added[self.queued_by(closed)] - added[self.queued_by(opened)]

    def done(self, moments: Integers) -> Integers:
        """When the host had reached each moment, and the devices had done all queued before."""
        ends = np.append(np.iinfo(np.int64).min, np.maximum.accumulate(self.end))
        return np.asarray(np.maximum(moments, ends[self.queued_by(moments)]))

    @cached_property
    def _kernel_ns(self) -> Integers:
        return np.append(0, np.cumsum((self.end - self.start) * (self.member != MISSING)))


def read_work(run: StoredRun) -> Work:
    """Only what was timed. Where the call is not known, its work's start stands for it."""
    pieces: dict[str, list[NDArray[Any]]] = {field.name: [] for field in fields(Work)}
    for batch, own in _batches(run):
        timed = np.isfinite(reals(batch, "start_ns") + reals(batch, "duration_ns"))
        start, has_call = integers(batch, "start_ns"), batch["call_start_ns"].is_valid()
        own |= {
            "process": integers(batch, "process").astype(np.int32),
            "device": integers(batch, "device").astype(np.int32),
            "queued": np.where(has_call, integers(batch, "call_start_ns"), start),
            "start": start,
            "end": start + integers(batch, "duration_ns"),
        }
        for name, values in own.items():
            pieces[name].append(values[timed])
    order = np.lexsort((np.concatenate(pieces["start"]), np.concatenate(pieces["queued"])))
    return Work(*(np.concatenate(pieces.pop(field.name))[order] for field in fields(Work)))


def _batches(run: StoredRun) -> Iterator[tuple[pa.Table, dict[str, NDArray[Any]]]]:
    members = 0
    for batch in run.batches("launches", (*_COLUMNS, "kernel", "phase", "in_scope")):
        (kernel, kernels), (phase, phases) = codes(batch, "kernel"), codes(batch, "phase")
        kinds = [
            Kind.COLLECTIVE if is_kind(name or "", "communication") else Kind.COMPUTE
            for name in kernels
        ]
        known = [PHASES.index(name) if name in PHASES else 0 for name in phases]
        inside = reals(batch, "in_scope") != 0
        own: dict[str, NDArray[Any]] = {
            "kind": np.array(kinds, np.int8)[kernel],
            "phase": np.array(known, np.int8)[phase],
            "member": np.where(inside, members + np.cumsum(inside) - 1, MISSING).astype(np.int32),
        }
        members += int(inside.sum())
        yield batch, own
    for view in (view for view in WORK_VIEWS if view != "launches"):
        for batch in run.batches(view, _COLUMNS):
            kind = Kind.COMPUTE if view == "whole_graphs" else Kind.COPY
            own = {
                "kind": np.full(len(batch), kind, np.int8),
                "phase": np.zeros(len(batch), np.int8),
                "member": np.full(len(batch), MISSING, np.int32),
            }
            yield batch, own
