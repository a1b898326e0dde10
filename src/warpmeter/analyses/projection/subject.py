"""A run's launches in scope, and the few among them that the model is worked out for.

Every other launch follows one of these: the one of its kernel and shape that is nearest in time.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from warpmeter.analyses.projection.basis import SHAPES, TIME_ONLY, basis_of
from warpmeter.analyses.projection.launches import Launches
from warpmeter.analyses.projection.needed import with_needs
from warpmeter.analyses.projection.work import Work, read_work
from warpmeter.analyses.resources.counters import Counters
from warpmeter.analyses.resources.geometry import Geometry, read_geometry
from warpmeter.hardware.devices.device import Device
from warpmeter.support.columns import MISSING, Integers, integers, positions, reals
from warpmeter.support.row_keys import combined_keys, row_keys

SHAPE = ("kernel", "grid", "block")
# The model takes about 50 us and 2 kB for a launch. Beyond this many, launches of one shape
# whose times differ by less than _ALIKE are worked out once.
MOST_MODELLED = 20_000
_ALIKE = 1.02
_LAUNCHES_AT_ONCE = 50_000
# More than the logarithm of any time in nanoseconds, so that shapes never meet on one scale.
_SHAPES_APART = 128


Metrics = Callable[[Sequence[str]], Iterable[pa.Table]]
"""Reads these columns of `metrics`, a piece at a time."""


@dataclass(frozen=True)
class Batch:
    rows: Integers
    launches: pa.Table
    work: Work
    geometry: Geometry


class Subject:
    def __init__(
        self,
        run: Mapping[str, Any],
        launches: Launches,
        metrics: Metrics,
        device: Device,
        needs: pa.Table | None = None,
    ) -> None:
        """`needs` is the view `launch_floors`."""
        self.identity = {name: run[name] for name in ("run_id", "origin")}
        self.device = device
        self.launches = launches
        self.duration_ns = launches.duration_ns
        self._counted = _with_a_value(launches, metrics(("launch", "value")))
        self._counters = Counters(
            pa.table({"launch": launches.number[self._counted]}),
            metrics(("launch", "metric", "value", "method")),
        )
        shape_of_kind, first = row_keys(launches.kinds, SHAPE)
        self.shapes = launches.kinds.take(first)
        self.shape = shape_of_kind[launches.kind]
        self._needs = needs.filter(needs["bytes"].is_valid()) if needs else None
        known = integers(self._needs, "launch") if self._needs else np.empty(0, np.int64)
        self._need = positions(known, launches.number)

    def work_for(self, batch: Batch, target: Device) -> Work:
        if not self._needs:
            return batch.work
        rows: Any = pa.array(row := self._need[batch.rows], mask=row == MISSING)
        return with_needs(batch.work, self._needs.take(rows), self.device, target)

    def batches(self, rows: Integers | None = None) -> Iterator[Batch]:
        """Of all launches, unless `rows` names some."""
        count = len(self.launches if rows is None else rows)
        for start in range(0, count, _LAUNCHES_AT_ONCE):
            part = np.arange(start, min(start + _LAUNCHES_AT_ONCE, count))
            part = part if rows is None else rows[part]
            place = np.searchsorted(self._counted, part)
            has_counters = np.searchsorted(self._counted, part, side="right") > place
            counters = self._counters.take(np.where(has_counters, place, MISSING))
            launches = self.launches.take(part)
            work = read_work(launches, counters, self.device)
            yield Batch(part, launches, work, read_geometry(launches, counters))

    @cached_property
    def basis(self) -> NDArray[np.int8]:
        basis = np.full(len(self.launches), TIME_ONLY, np.int8)
        for batch in self.batches(self._counted):
            basis[batch.rows] = basis_of(batch.work)
        # Counters of a launch of the same kernel and shape say more than the operator's shapes.
        is_counted = np.bincount(self.shape, basis != TIME_ONLY, len(self.shapes)) > 0
        basis[(self._need != MISSING) & ~is_counted[self.shape]] = SHAPES
        return basis

    @cached_property
    def modelled(self) -> Integers:
        """Those with counters or needs, and those of a shape of which none has any."""
        timed = ~np.isnan(self.duration_ns)
        counted = timed & (self.basis != TIME_ONLY)
        shape_is_counted = np.bincount(self.shape, counted, len(self.shapes)) > 0
        rows = np.flatnonzero(counted | (timed & ~shape_is_counted[self.shape]))
        if len(rows) <= MOST_MODELLED:
            return rows
        steps = (np.log(self.duration_ns[rows]) / np.log(_ALIKE)).astype(np.int64)
        basis = self.basis[rows].astype(np.int64)
        key, _ = combined_keys(len(rows), (self.shape[rows], basis, steps))
        # The middle one of each, since a kernel's first launch is the least like its others.
        sizes = np.bincount(key)
        return np.sort(rows[np.argsort(key, kind="stable")[np.cumsum(sizes) - (sizes + 1) // 2]])

    @cached_property
    def follows(self) -> Integers:
        """Each launch's place in `modelled`. MISSING for one without a time."""
        place = np.log(self.duration_ns) + _SHAPES_APART * self.shape
        if not len(self.modelled):
            return np.full(len(place), MISSING)
        order = np.argsort(place[self.modelled])
        marks = place[self.modelled][order]
        follows = order[np.searchsorted((marks[:-1] + marks[1:]) / 2, place)]
        follows[self.modelled] = np.arange(len(self.modelled))
        return np.where(np.isnan(place), MISSING, follows)


def _with_a_value(launches: Launches, metrics: Iterable[pa.Table]) -> Integers:
    # The last entry serves metrics without a launch, and of launches beyond those in scope.
    has_one = np.zeros(launches.number.max(initial=0) + 2, bool)
    for piece in metrics:
        numbers = integers(piece, "launch")[np.isfinite(reals(piece, "value"))]
        has_one[numbers.clip(max=len(has_one) - 1)] = True
    return np.flatnonzero(has_one[launches.number])
