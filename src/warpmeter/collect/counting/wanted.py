"""Tells the collector which launches to measure, from what the timing pass saw."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from warpmeter.collect.counting.launches import Launches, executed_launches
from warpmeter.collect.counting.selection import select, spans
from warpmeter.collect.logs import ProcessLog, ProcessRecords
from warpmeter.collect.manifest import CAPTURE_FORMAT
from warpmeter.collect.request import Request
from warpmeter.collect.rows.arrays import Array, Mask, groups, take, varies
from warpmeter.collect.rows.process import Rows, Shape
from warpmeter.support.library_kernels import words_of

Settings = list[tuple[str, str]]
Merged = dict[tuple[int | None, int], Array]
"""By rank and shape, a mark for each occurrence."""

SKIP, CONTINUE, CLOSE = b".ox"
# Stopping and starting again costs about as much as counting this many launches and dropping them.
LONGEST_BRIDGE = 8
# CUDA_ERROR_CONTAINED, ILLEGAL_ADDRESS to LAUNCH_FAILED, and TENSOR_MEMORY_LEAK.
GPU_FAULTS = frozenset({226, *range(700, 720), 721})


@dataclass(frozen=True)
class Wanted:
    settings: Settings
    totals: tuple[int, ...]
    """How many launch calls to measure, for each process that has any."""
    largest_graph: int
    """The most kernels, copies and memsets in one selected graph launch; 0 without any."""
    shared_device: bool
    """Processes use one card at the same time."""
    ambiguous: bool
    """Launches of different processes or threads cannot be told apart while they run."""

    @property
    def launches(self) -> int:
        return max(self.totals, default=0)


def find_wanted(logs: Sequence[ProcessLog], request: Request, *, graphs: bool) -> Wanted:
    """With `graphs` false, graph launches are left out because the pass could not survive them."""
    processes: list[ProcessLog] = []
    shapes: dict[Shape, int] = {}
    merged: Merged = {}
    counts: list[dict[int, int]] = []
    largest_graph = 0
    for launches in executed_launches(logs):
        log = launches.log
        _, selected = select(launches, request, CAPTURE_FORMAT)
        marks = _marks(launches, selected, request, graphs)
        by_shape = groups(log.rows.number_shapes(shapes))
        for shape, calls in by_shape.items():
            merged[log.rank, shape] = _union(marks[calls], merged.get((log.rank, shape), marks[:0]))
        processes.append(log)
        counts.append({shape: len(calls) for shape, calls in by_shape.items()})
        largest_graph = max(largest_graph, _largest_graph(launches, selected) * graphs)

    totals = [
        sum(int((merged[log.rank, shape][:n] != SKIP).sum()) for shape, n in of_process.items())
        for log, of_process in zip(processes, counts, strict=True)
    ]
    measuring = [log for log, total in zip(processes, totals, strict=True) if total]
    return Wanted(
        settings=_settings(processes, list(shapes), merged, totals),
        totals=tuple(filter(None, totals)),
        largest_graph=largest_graph,
        shared_device=share_a_device(measuring),
        ambiguous=len({log.rank for log in measuring}) < len(measuring)
        or any(from_several_threads(log.rows).any() for log in measuring),
    )


def _marks(launches: Launches, selected: Mask, request: Request, graphs: bool) -> Array:
    """One for each launch call. A graph is measured whole or not at all."""
    barred = launches.calls_of(launches.is_collective)
    # A kernel that faults takes its whole batch with it.
    if any(error["code"] in GPU_FAULTS for error in launches.log.of("error")):
        barred |= launches.calls_of(~launches.timed)
    graph_calls = launches.log.rows.launches_graph
    ranges = spans(launches, selected, request)
    allowed = ~ranges.any(take(barred if graphs else barred | graph_calls, launches.call))
    marks = np.full(len(barred), SKIP, np.uint8)
    members = ranges.launches[np.repeat(allowed, ranges.sizes)]
    for mark, chosen in ((CONTINUE, members), (CLOSE, ranges.lasts[allowed])):
        calls = launches.call[chosen]
        marks[calls[calls >= 0]] = mark
    if request.cell.range_mode == "auto" and request.cell.replay == "application":
        _bridge(marks, barred | graph_calls)
    return marks


def _bridge(marks: Array, barred: Mask) -> None:
    """Measures short gaps between wanted launches too, so that they do not end a batch."""
    wanted = np.flatnonzero(marks != SKIP)
    before, after = wanted[:-1], wanted[1:]
    bars = np.cumsum(barred)
    bridged = (after - before <= LONGEST_BRIDGE + 1) & (bars[after - 1] == bars[before])
    for step in range(1, LONGEST_BRIDGE + 1):
        marks[before[bridged & (before + step < after)] + step] = CLOSE


def _union(first: Array, second: Array) -> Array:
    """A process knows its rank and no more, so those of one rank get the union of their marks."""
    short, long = sorted((first, second), key=len)
    return np.concatenate([np.maximum(short, long[: len(short)]), long[len(short) :]])


def _largest_graph(launches: Launches, selected: Mask) -> int:
    rows = launches.log.rows
    chosen = rows.launches["call"][launches.calls_of(selected & launches.in_graph)]
    if not len(chosen):
        return 0
    work = np.concatenate([each["call"] for each in (rows.kernels, rows.copies, rows.memsets)])
    return int(np.unique_counts(work[np.isin(work, chosen)]).counts.max())


def _settings(
    processes: Sequence[ProcessLog], shapes: Sequence[Shape], merged: Merged, totals: Sequence[int]
) -> Settings:
    def spelled(rank: int | None) -> int:
        return -1 if rank is None else rank

    settings = [("never", part) for part in words_of("communication")]
    for (rank, number), marks in merged.items():
        shape = shapes[number]
        sizes = (*shape.grid, *shape.block, shape.shared_bytes, shape.registers)
        key = " ".join(map(str, (spelled(rank), *sizes, shape.symbol)))
        settings += [("want", key), ("marks", marks.tobytes().decode())]
    for log, total in zip(processes, totals, strict=True):
        settings.append((f"total {spelled(log.rank)}", str(total)))
    return settings


def share_a_device(processes: Sequence[ProcessRecords]) -> bool:
    return any(_overlap(first, second) for first, second in combinations(processes, 2))


def _overlap(first: ProcessRecords, second: ProcessRecords) -> bool:
    """A process holds the counters until it ends, so living at the same time is enough."""
    devices = [{record["uuid"] for record in log.of("device")} for log in (first, second)]
    starts = [record for log in (first, second) for record in log.of("process")]
    became_by_exec = first.rank == second.rank and len({start["pid"] for start in starts}) == 1
    if became_by_exec or not devices[0] & devices[1]:
        return False
    # A process that logged no end may have lived to the last.
    ends = [record["time"] for log in (first, second) for record in log.of("end")]
    return all(start["time"] < end for start in starts for end in ends)


def from_several_threads(rows: Rows) -> Mask:
    """For each launch call, whether more than one thread launches its shape."""
    shapes: dict[Shape, int] = {}
    numbers = rows.number_shapes(shapes)
    several: Mask = varies(numbers, rows.launches["thread"], len(shapes))[numbers]
    return several
