"""Cuts a recording that was paused and resumed down to the one window that is kept."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from warpmeter.collect.rows.arrays import Array, Mask
from warpmeter.collect.rows.layouts import LAYOUTS, sample_layout
from warpmeter.support.atomic import atomic_file

# Records that each closing writes, of its own window.
_OF_A_WINDOW = ("memory", "overhead")
_TIMED_ROWS = ("launches", "calls", "kernels", "copies", "memsets")
_NEVER = 1 << 62


def trim(log: Path, start: int) -> None:
    """Keeps what a process recorded from `start` to the next closing.

    Every file is replaced, not changed, since the process may still have it open.
    """
    lines = [line for line in log.read_bytes().splitlines(keepends=True) if line.endswith(b"\n")]
    records = [json.loads(line.decode(errors="replace")) for line in lines]
    edges = [(at, record) for at, record in enumerate(records) if record["type"] == "window"]
    closing = next((at for at, x in edges if not x["open"] and x["time"] > start), len(records))
    opening = max((at for at, x in edges if x["open"] and at < closing), default=None)
    if opening is None:
        return
    end = next((x["time"] for at, x in edges if at > closing), _NEVER)
    if start > records[opening]["time"]:
        cut = records[opening] | {"cut": True, "time": start}
        lines[opening] = json.dumps(cut, separators=(",", ":")).encode() + b"\n"
    start = max(start, records[opening]["time"])

    def is_kept(at: int) -> bool:
        return opening <= at <= closing or records[at]["type"] not in ("window", *_OF_A_WINDOW)

    with atomic_file(log) as scratch:
        scratch.write_bytes(b"".join(line for at, line in enumerate(lines) if is_kept(at)))

    def begins_within(rows: Array) -> Mask:
        return np.logical_and(rows["start"] >= start, rows["start"] < end)

    def ends_within(rows: Array) -> Mask:
        return np.logical_and(abs(rows["end"]) >= start, abs(rows["end"]) < end)

    for name in _TIMED_ROWS:
        _filter(log.with_suffix(f".{name}"), LAYOUTS[name], begins_within)
    _filter(log.with_suffix(".ranges"), LAYOUTS["ranges"], ends_within)
    samplers = {x["device"]: len(x["metrics"]) for x in records if x["type"] == "sampler"}
    for device, metrics in samplers.items():
        _filter(log.with_suffix(f".{device}.samples"), sample_layout(metrics), ends_within)


def _filter(path: Path, layout: np.dtype[Any], keep: Callable[[Array], Mask]) -> None:
    if path.exists() and (count := path.stat().st_size // layout.itemsize):
        rows = np.memmap(path, layout, "r", shape=count)
        with atomic_file(path) as scratch:
            rows[keep(rows)].tofile(scratch)
