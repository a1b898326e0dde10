"""The `counter_samples` view, from the sampler's files: pass-0/PID.DEVICE.samples."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from warpmeter.collect.capture import Capture, pass_folder
from warpmeter.collect.logs import ProcessRecords
from warpmeter.collect.rows.layouts import sample_layout
from warpmeter.sources.capture.timeline import Timeline
from warpmeter.store.schemas import from_columns
from warpmeter.support.columns import Reals, coded_text
from warpmeter.support.findings import Finding, finding
from warpmeter.support.sampled_names import DRAM_CYCLES, DRAM_SHARES, split_name

SAMPLES_PER_PIECE = 1 << 15
# Around a loss, CUPTI can give a sample any times. None that the collector writes is this long.
LONGEST_SAMPLE_NS = 1_000_000_000
# Every 4 s CUPTI sets its clock anew, which puts a few nanoseconds between two samples. No sample
# is as short as this, so none can be missing there.
WIDEST_SEAM_NS = 900
SAMPLER_CALLS = ("cuptiPmSampling", "cuptiProfiler", "cuptiDeviceGetChipName")
# Each bit of DRAM's bus is used twice a cycle, at the clock that NVIDIA states for HBM and GDDR.
BYTES_PER_BUS_BIT = 2 / 8

# By name: the unit, and each sample's value.
_Counters = dict[str, tuple[str, Reals]]


@dataclass(frozen=True)
class _File:
    name: str
    device: int
    metrics: list[str]
    units: list[str]
    began: int
    bus_bits: int


def counter_samples(capture: Capture, timeline: Timeline, **identity: object) -> Iterator[pa.Table]:
    """One device after the other, in order of time. A lost sample has no rows."""
    reached: dict[int, int] = {}
    for file in sorted(_files(capture, timeline), key=lambda file: (file.device, file.began)):
        for rows in _rows(capture, file):
            rows = _without_seams(rows, reached.get(file.device, 0))
            rows = _believable(rows, max(reached.get(file.device, 0), file.began))
            if len(rows):
                reached[file.device] = int(rows["end"][-1])
                counters = _counters(rows, file, capture.manifest.request.sample_metrics)
                yield _table(rows, counters, timeline.origin, device=file.device, **identity)


def sampler_findings(logs: Sequence[ProcessRecords]) -> Iterator[Finding]:
    for log in logs:
        errors = [error for error in log.of("error") if error["call"].startswith(SAMPLER_CALLS)]
        if errors and log.of("sampler"):
            who = "" if log.rank is None else f"rank {log.rank}: "
            said = f"{errors[0]['call']} returned {errors[0]['name']} ({errors[0]['code']})"
            yield finding("sampling-refused", who + said)


def _files(capture: Capture, timeline: Timeline) -> Iterator[_File]:
    for log in capture.logs(0):
        firsts = {record["device"]: record for record in reversed(log.of("sampler"))}
        buses = {record["device"]: record["memory_bus_bits"] for record in log.of("device")}
        for ordinal, record in firsts.items():
            name = f"{pass_folder(0)}/{log.pid}.{ordinal}.samples"
            device = timeline.device(log, ordinal)
            if name in capture.names and device is not None:
                began, bus = record.get("time", 0), buses.get(ordinal, 0)
                yield _File(name, device, record["metrics"], record["units"], began, bus)


def _rows(capture: Capture, file: _File) -> Iterator[np.ndarray[Any, Any]]:
    """A process that is killed can leave half a row."""
    layout = sample_layout(len(file.metrics))
    size = layout.itemsize
    with capture.open(file.name) as stream:
        while content := stream.read(SAMPLES_PER_PIECE * size):
            yield np.frombuffer(content, layout, len(content) // size)


def _without_seams(rows: np.ndarray[Any, Any], reached: int) -> np.ndarray[Any, Any]:
    before, rows = np.append(reached, rows["end"])[:-1], rows.copy()
    rows["start"] = np.where(
        np.abs(rows["start"] - before) <= WIDEST_SEAM_NS, before, rows["start"]
    )
    return rows


def _believable(rows: np.ndarray[Any, Any], after: int) -> np.ndarray[Any, Any]:
    """Those that have values, and follow each other in time."""
    lengths = rows["end"] - rows["start"]
    has_values = (np.isfinite(rows["values"]) & (rows["values"] >= 0)).all(axis=1)
    joined = rows["start"] == np.append(after, rows["end"])[:-1]
    in_a_run = joined | np.append(joined, False)[1:]
    rows = rows[(lengths > 0) & (lengths <= LONGEST_SAMPLE_NS) & has_values & in_a_run]
    reached = np.maximum.accumulate(np.concatenate([[after], rows["end"]]))
    onward: np.ndarray[Any, Any] = rows[rows["start"] >= reached[:-1]]
    return onward


def _counters(rows: np.ndarray[Any, Any], file: _File, asked: Sequence[str]) -> _Counters:
    """DRAM's bytes take the place of what was sampled in their stead, unless that was asked for."""
    sampled = zip(file.units, rows["values"].astype(np.float64).T, strict=True)
    counters = dict(zip(file.metrics, sampled, strict=True))
    if DRAM_CYCLES not in counters or not file.bus_bits:
        return counters
    peak = counters[DRAM_CYCLES][1] * file.bus_bits * BYTES_PER_BUS_BIT
    spent = set()
    for name, share in DRAM_SHARES.items():
        if share in counters and name not in counters:
            counters[name] = "byte", counters[share][1] / 100 * peak
            spent |= {share, DRAM_CYCLES}
    named = {split_name(name)[0] for name in asked}
    return {k: v for k, v in counters.items() if k not in spent or split_name(k)[0] in named}


def _table(
    rows: np.ndarray[Any, Any], counters: _Counters, start: int, **identity: object
) -> pa.Table:
    width = len(counters)
    metric = np.tile(np.arange(width), len(rows))
    units, values = zip(*counters.values(), strict=True)
    columns = {
        "start_ns": np.repeat(rows["start"] - start, width),
        "duration_ns": np.repeat(rows["end"] - rows["start"], width),
        "metric": coded_text(metric, list(counters)),
        "value": np.stack(values, axis=1).ravel(),
        "unit": coded_text(metric, units),
    }
    return from_columns("counter_samples", columns, **identity)
