"""All that ran on the devices: launches, and the copies and memsets that samples see as well."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
import pyarrow as pa

from warpmeter.store.stored import StoredRun
from warpmeter.support.columns import MISSING, Flags, Integers, Reals, integers, reals
from warpmeter.support.row_keys import row_keys

WARP_LANES = 32
_TIMES = ("device", "start_ns", "duration_ns")
_ALIKE = {
    "launches": ("kernel", "symbol", "grid", "block", "dynamic_shared_bytes"),
    "transfers": ("direction", "bytes"),
    "memsets": ("bytes",),
}
_WITHIN = "device_to_device"


@dataclass(frozen=True)
class Work:
    """An element for each launch, copy or memset that has a time."""

    start: Integers
    end: Integers
    shape: Integers
    """Equal where the kernel, grid, block and shared memory are, or a copy's way and size."""
    launch: Integers
    """MISSING for what is no launch in scope."""

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, part: Any) -> Self:
        return type(self)(*(getattr(self, field.name)[part] for field in fields(self)))


@dataclass(frozen=True)
class Shapes:
    """An element for each of `Work.shape`."""

    kernel: list[str | None]
    warps: Reals
    on_sms: Flags
    """A copy to or from the host leaves them alone."""


def read_work(run: StoredRun) -> tuple[dict[int, Work], Shapes]:
    """Each device's, in order of start."""
    known: dict[str, tuple[int, dict[str, Any]]] = {}
    parts: dict[int, list[Work]] = {}
    for view, table, launch in _batches(run):
        shape, first = row_keys(table, _ALIKE[view])
        distinct = table.select(_ALIKE[view]).take(first).to_pylist()
        numbers = np.array([known.setdefault(str(one), (len(known), one))[0] for one in distinct])
        start, duration = integers(table, "start_ns"), integers(table, "duration_ns")
        work = Work(start, start + duration, numbers[shape], launch)
        device = integers(table, "device")
        for number in np.unique(device).tolist():
            parts.setdefault(number, []).append(work[(device == number) & (duration > 0)])

    by_device = {}
    while parts:
        number, own = parts.popitem()
        work = Work(*(np.concatenate([getattr(x, f.name) for x in own]) for f in fields(Work)))
        by_device[number] = work[np.argsort(work.start, kind="stable")]
    shapes = [shape for _, shape in known.values()]
    return by_device, Shapes(
        kernel=[one.get("kernel") for one in shapes],
        warps=np.array(list(map(_warps, shapes)), float),
        on_sms=np.array([one.get("direction", _WITHIN) == _WITHIN for one in shapes]),
    )


def _batches(run: StoredRun) -> Iterator[tuple[str, pa.Table, Integers]]:
    for table in run.batches("launches", (*_TIMES, *_ALIKE["launches"], "launch", "in_scope")):
        in_scope = reals(table, "in_scope") != 0
        yield "launches", table, np.where(in_scope, integers(table, "launch"), MISSING)
    for view in ("transfers", "memsets"):
        for table in run.batches(view, (*_TIMES, *_ALIKE[view])):
            yield view, table, np.full(len(table), MISSING)


def _warps(shape: dict[str, Any]) -> int:
    blocks, threads = (math.prod(shape.get(name) or [0]) for name in ("grid", "block"))
    return int(blocks * -(-threads // WARP_LANES))
