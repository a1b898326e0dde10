"""A run's sampled counters within a stretch of time, at a resolution that fits the page."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from warpmeter.outputs.trace.counters import CounterTrack, counter_track
from warpmeter.store.stored import StoredRun
from warpmeter.support.columns import Integers, Reals, codes, integers, reals
from warpmeter.support.row_keys import groups

# Of each metric and device. Beyond it, neighbours are drawn as one sample.
MOST_SAMPLES = 100_000


@dataclass(frozen=True)
class Series:
    device: int
    metric: str
    track: CounterTrack
    start: Integers
    end: Integers
    height: Reals


def read_series(run: StoredRun, window: tuple[int, int]) -> Iterator[Series]:
    opens, closes = window
    found: dict[tuple[int, str], list[tuple[Integers, Integers, Reals]]] = {}
    for table in run.batches("counter_samples"):
        start, duration = integers(table, "start_ns"), integers(table, "duration_ns")
        (metric, metrics), value = codes(table, "metric"), reals(table, "value")
        kept = np.flatnonzero((start < closes) & (start + duration > opens) & np.isfinite(value))
        for (device, number), rows in groups(integers(table, "device")[kept], metric[kept]):
            part = start[kept[rows]], duration[kept[rows]], value[kept[rows]]
            found.setdefault((device, metrics[number]), []).append(part)
    for (device, name), parts in found.items():
        start, duration, value = map(np.concatenate, zip(*parts, strict=True))
        order, track = np.argsort(start, kind="stable"), counter_track(name)
        heights = track.heights(value, duration).clip(min=0)
        yield Series(device, name, track, *_merged(start[order], duration[order], heights[order]))


def _merged(start: Integers, duration: Integers, height: Reals) -> tuple[Integers, Integers, Reals]:
    """A merged sample has the mean height over its time, and never spans a lost one."""
    end, begins = start + duration, np.zeros(len(start), bool)
    begins[:: -(-len(start) // MOST_SAMPLES)] = True
    begins[1:] |= start[1:] != end[:-1]
    firsts = np.flatnonzero(begins)
    length = np.add.reduceat(duration, firsts)
    mean = np.add.reduceat(height * duration, firsts) / length.clip(min=1)
    return start[firsts], start[firsts] + length, mean
