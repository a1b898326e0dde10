"""Sampled values against exact counts of the same launches, from another execution."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from warpmeter.support.columns import Flags, Reals, integers, positions, reals

INSTRUCTIONS = "smsp__inst_executed.sum"
READ, WRITTEN = "dram__bytes_read.sum", "dram__bytes_write.sum"
TENSOR = "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_elapsed"
CYCLES = "sm__cycles_elapsed.avg"
# What is sampled by default, under the names that count it.
COUNTERS = (INSTRUCTIONS, READ, WRITTEN, TENSOR, CYCLES)
CLOSE = 0.05
LENGTHS_NS = {
    "under 3 us": (0, 3e3),
    "3 to 10 us": (3e3, 10e3),
    "10 to 50 us": (10e3, 50e3),
    "50 us or more": (50e3, np.inf),
    "all": (0, np.inf),
}


@dataclass(frozen=True)
class Side:
    launches: pa.Table
    metrics: pa.Table

    def column(self, metric: str, name: str = "value") -> Reals:
        rows = self.metrics.filter(pc.field("metric") == metric)
        found = np.full(len(self.launches), np.nan)
        found[positions(integers(self.launches, "launch"), integers(rows, "launch"))] = reals(
            rows, name
        )
        return found


def peer_side(launches: Sequence[Mapping[str, Any]]) -> Side:
    """Of Nsight Compute's launches, as `read_peer` gives them."""
    numbered = [{**launch, "launch": number} for number, launch in enumerate(launches)]
    metrics = [
        {"launch": launch["launch"], "metric": metric, "value": launch[metric]}
        for launch in numbered
        for metric in (INSTRUCTIONS, READ, WRITTEN)
    ]
    return Side(pa.Table.from_pylist(numbered), pa.Table.from_pylist(metrics))


@dataclass(frozen=True)
class Accuracy:
    launches: int
    time: float
    """Their share of all the kernels' time."""
    withheld: float
    """The share of their time that lacks a value."""
    instructions_close: float
    """The share of their time whose instructions are within 5%. A withheld value is not."""
    dram_points: float
    """The error in DRAM's share of peak, averaged over their time."""
    inside: dict[str, float]
    """The share of the exact values that lie inside their intervals, by metric."""


def accuracy(sampled: Side, counted: Side, dram_bytes_per_s: float) -> dict[str, Accuracy]:
    """By the launches' length."""
    launched = [side.launches.select(["symbol", "grid"]).to_pylist() for side in (sampled, counted)]
    if launched[0] != launched[1]:
        raise SystemExit("the two executions did not launch the same kernels")
    time = reals(sampled.launches, "duration_ns")
    close = abs(sampled.column(INSTRUCTIONS) / counted.column(INSTRUCTIONS) - 1) <= CLOSE
    ours, exact = (side.column(READ) + side.column(WRITTEN) for side in (sampled, counted))
    points = 100 * abs(ours - exact) / (dram_bytes_per_s * time / 1e9)
    known = ~np.isnan(points + sampled.column(INSTRUCTIONS))

    def inside(metric: str, which: Flags) -> float:
        low, high, true = (
            *(sampled.column(metric, end) for end in ("low", "high")),
            counted.column(metric),
        )
        return float(((low <= true) & (true <= high))[which & ~np.isnan(low)].mean())

    def of(which: Flags) -> Accuracy:
        return Accuracy(
            launches=int(which.sum()),
            time=time[which].sum() / time.sum(),
            withheld=np.average(~known[which], weights=time[which]),
            instructions_close=np.average(close[which], weights=time[which]),
            dram_points=np.average(points[which & known], weights=time[which & known]),
            inside={metric: inside(metric, which) for metric in (INSTRUCTIONS, READ, WRITTEN)},
        )

    lengths = {name: (low <= time) & (time < high) for name, (low, high) in LENGTHS_NS.items()}
    return {name: of(which) for name, which in lengths.items() if (which & known).any()}


def print_accuracy(by_length: dict[str, Accuracy]) -> None:
    print("  length         launches   time  withheld  within 5%  DRAM points  inside: inst, DRAM")
    for name, one in by_length.items():
        inside = " ".join(f"{share:5.1%}" for share in one.inside.values())
        print(
            f"  {name:14} {one.launches:8} {one.time:6.1%} {one.withheld:9.1%} "
            f"{one.instructions_close:10.1%} {one.dram_points:12.2f}  {inside}"
        )
