"""Puts a counter pass's ranges under the launches that they measured."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from warpmeter.collect.counting.launches import Launches
from warpmeter.collect.logs import ProcessLog
from warpmeter.collect.passes.counters import WITNESS
from warpmeter.collect.rows.arrays import Array, places_in_groups
from warpmeter.collect.rows.batches import Batches
from warpmeter.sources.capture.graphs import align
from warpmeter.sources.capture.slots import Expected, expected_ranges
from warpmeter.support.signatures import kernel_name

LOOK_ALIKES = "a graph has a kernel with as many blocks as a parallel one, or as a memset"
# Why a launch that was counted has no values: findings' codes.
LOSSES = (None, "passes-differ", "ranges-unmatched", "ranges-truncated")
DIFFER, UNMATCHED, TRUNCATED = 1, 2, 3

Repeats = Mapping[int, tuple[Launches, Array]]
"""By pid, the process that it repeats, and there the row of each of its launch calls, or -1."""


@dataclass(frozen=True)
class Counted:
    """What a pass found for one process."""

    values: Array
    """A row for each range, and a column for each metric."""
    range: Array
    """For each launch, the row of the range that holds it, or -1."""
    loss: Array
    """For each launch, a place in `LOSSES`."""


@dataclass(frozen=True)
class Untimed:
    """Kernels that a pass counted and the timing pass never saw."""

    names: Sequence[str]
    name: Array
    values: Array


@dataclass
class PassRanges:
    processes: dict[int, Counted] = field(default_factory=dict)
    untimed: list[Untimed] = field(default_factory=list)
    count: int = 0
    """How many ranges CUPTI gave."""
    evidence: dict[str, str] = field(default_factory=dict)
    """An example for each loss that there was."""

    @property
    def has_losses(self) -> bool:
        return any(counted.loss.any() for counted in self.processes.values())


def read_ranges(
    logs: Sequence[ProcessLog], repeats: Repeats, metrics: Sequence[str], *, auto: bool
) -> PassRanges:
    found = PassRanges()
    witness = metrics.index(WITNESS) if auto and WITNESS in metrics else None
    for log in logs:
        batches = log.rows.batches
        timed, rows = repeats.get(log.pid, (None, np.zeros(0, np.int32)))
        expected = expected_ranges(log.rows, timed, rows, auto=auto)
        places, losses = _places(batches, expected, witness, found.evidence)
        found.count += int(batches.ranges[expected.is_known].sum())
        if timed is not None:
            counted = Counted(
                batches.values, np.full(len(timed), -1, np.int32), np.zeros(len(timed), np.int8)
            )
            counted.range[expected.launches] = places[expected.range]
            counted.loss[expected.launches] = losses[expected.range]
            found.processes[timed.process] = counted
        if (untimed := (expected.untimed >= 0) & (places >= 0)).any():
            symbols, name = np.unique_inverse(expected.untimed[untimed])
            names = [kernel_name(log.signatures[log.rows.symbols[x]]) for x in symbols.tolist()]
            found.untimed.append(Untimed(names, name, batches.values[places[untimed]]))
    return found


def _places(
    batches: Batches, expected: Expected, witness: int | None, evidence: dict[str, str]
) -> tuple[Array, Array]:
    """For each expected range, its row of values or -1, and its loss."""
    batch, real, given = expected.batch, expected.is_real, batches.ranges
    firsts = np.cumsum(given) - given
    all_, reals = (np.bincount(each, minlength=len(batches)) for each in (batch, batch[real]))
    # A launch that the driver refused may or may not leave a range behind.
    within = np.full(len(batch), -1)
    within[real] = places_in_groups(reals)
    within = np.where((given == all_)[batch], places_in_groups(all_), within)
    paired = (given == all_) | (given == reals)

    # A graph adds ranges that nobody expects, above all one that matched no timed launch.
    for number in np.flatnonzero(expected.has_graph) if witness is not None else ():
        start = np.searchsorted(batch, number)
        ours = start + np.flatnonzero(real[start : start + all_[number]])
        seen = [values[witness] for values in batches.values[firsts[number] :][: given[number]]]
        aligned = align([size or None for size in expected.blocks[ours].tolist()], seen)
        paired[number] = aligned is not None
        if aligned is not None:
            within[ours] = [-1 if place is None else place for place in aligned]

    known = expected.is_known
    sure = (paired & known)[batch] & real & expected.certain & (within >= 0)
    rejected = np.select(
        [~batches.whole, given == 0, given >= reals], [DIFFER, 0, UNMATCHED], TRUNCATED
    )
    rejected[paired | ~known] = 0
    losses = rejected[batch]
    if (doubtful := (paired & known)[batch] & ~sure & (expected.blocks > 0)).any():
        losses[doubtful] = UNMATCHED
        evidence.setdefault("ranges-unmatched", LOOK_ALIKES)
    for loss, number in zip(*np.unique(rejected, return_index=True), strict=True):
        if code := LOSSES[loss]:
            sizes = f"CUPTI gave {given[number]} ranges for a batch of {reals[number]}"
            differ = "the passes of one metric did not launch the same kernels"
            evidence.setdefault(code, differ if loss == DIFFER else sizes)
    return np.where(sure, firsts[batch] + within, -1), losses
