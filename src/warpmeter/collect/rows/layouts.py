"""The rows that the collector writes to PID.NAME, as native/rows.hpp declares them.

Times are nanoseconds since 1970, and 0 where there is none. `call` is CUPTI's number of a CUDA
call, which joins the call to the work that it queued. `shape`, `form` and `nest` are the `id` of a
row, and `symbol` and `name` that of a `symbol` or an `nvtx` record.
"""

from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from warpmeter.collect.rows.arrays import Array

CHUNK_ROWS = 1 << 16


def _layout(wide: str, triples: str, narrow: str) -> np.dtype[np.void]:
    fields: list[Any] = [(name, "<i8") for name in wide.split()]
    fields += [(name, "<u4", 3) for name in triples.split()]
    return np.dtype(fields + [(name, "<u4") for name in narrow.split()])


LAYOUTS = {
    # A call to launch a kernel or a graph. `profiler` counts cudaProfilerStart, and is 0 outside.
    "launches": _layout("start end", "", "call thread nest tag profiler shape"),
    # What launch calls can share. A graph has a hash of its kernels' shapes in `registers`.
    "shapes": _layout("", "grid block", "symbol shared registers device id"),
    # A kernel that ran.
    "kernels": _layout("start end", "", "call form"),
    # What kernels that ran can share. Only a graph's have a `node`, and a `tag` of their own.
    "forms": _layout(
        "node",
        "grid block cluster",
        "symbol registers static_shared dynamic_shared local device context stream tag unused id",
    ),
    "copies": _layout("start end bytes", "", "call device stream tag kind from to whole"),
    "memsets": _layout("start end bytes", "", "call device stream tag unused whole"),
    # Any other call that can take long. A copy names the device allocation at one of its ends.
    "calls": _layout(
        "start end allocation allocation_bytes", "", "call thread nest tag profiler symbol"
    ),
    # The next two steer a window, and are in no capture. Any launch call, traced or not. `flags`
    # has 1 after a synchronization or a copy from or to the host, and 2 for a graph.
    "beats": _layout("start", "", "flags identity"),
    # The GPU's time from one row of `beats` to another.
    "intervals": _layout("from to duration", "", "unused whole"),
    # An NVTX range within those around it. `opening` differs each time that a range begins.
    "nests": _layout("opening", "", "parent name unused id"),
    # A call of NCCL's. Those of one group have the times of its last call, which launches.
    "messages": _layout("start end communicator bytes", "", "peer thread unused symbol"),
    # An NVTX range. It has no `thread` if it is the process's. If it stayed open, `end` is 0, or
    # minus the time at which the window closed.
    "ranges": _layout("start end", "", "thread nest"),
}


def sample_layout(metrics: int) -> np.dtype[np.void]:
    """Of PID.DEVICE.samples, as native/pm_file.hpp writes it."""
    return np.dtype([("start", "<i8"), ("end", "<i8"), ("values", "<f4", (metrics,))])


def whole_rows(name: str, file: IO[bytes]) -> Iterator[bytes]:
    """A file grows in zeroed segments, and a row is whole once its last field is not 0."""
    layout = LAYOUTS[name]
    words = layout.itemsize // 4
    while chunk := file.read(CHUNK_ROWS * layout.itemsize):
        rows = np.frombuffer(chunk, "<u4", len(chunk) // layout.itemsize * words).reshape(-1, words)
        whole = rows[:, -1] != 0
        yield chunk[: rows.nbytes] if whole.all() else rows[whole].tobytes()


def read_rows(name: str, file: IO[bytes]) -> Array:
    content = bytearray()
    for chunk in whole_rows(name, file):
        content += chunk
    return np.frombuffer(content, LAYOUTS[name])


def has_time(rows: Array) -> Array:
    """A forced flush hands over unfinished work with a time of 0."""
    timed: Array = (rows["start"] > 0) & (rows["start"] <= rows["end"])
    return timed
