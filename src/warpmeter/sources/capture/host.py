"""The calls and nvtx_ranges views."""

from collections.abc import Iterator

import numpy as np

from warpmeter.collect.counting.launches import Launches
from warpmeter.collect.rows.arrays import Array, Index
from warpmeter.sources.capture.columns import Texts, integers, slices
from warpmeter.sources.capture.tags import Tags
from warpmeter.sources.capture.timeline import Timeline
from warpmeter.store.schemas import Piece, from_columns
from warpmeter.support.cuda_calls import LONG_CALL_NS, plain_name

# The log does not tell cuLaunchKernel from its variants.
LAUNCH_NAMES = ("cuLaunchKernel", "cuGraphLaunch")


def call_pieces(
    launches: Launches, timeline: Timeline, tags: Tags, **constants: object
) -> Iterator[Piece]:
    rows = launches.log.rows
    names = [*LAUNCH_NAMES, *map(plain_name, rows.symbols.values())]
    name = len(LAUNCH_NAMES) + Index(np.array(list(rows.symbols))).find(rows.calls["symbol"])
    queues_only = np.array([text.startswith("cuMemset") for text in names])
    kept = (rows.calls["start"] > 0) & (~queues_only[name] | _is_slow(rows.calls))
    # A graph's kernels have the lines that captured them. Its call has the one that replays it.
    slow = _is_slow(rows.launches) | (rows.launches_graph & (rows.launches["tag"] > 0))
    texts = Texts(names)
    for calls, places in (
        (rows.calls[kept], name[kept]),
        (rows.launches[slow], rows.launches_graph[slow].astype(np.int8)),
    ):
        for piece in slices(len(calls)):
            columns = {
                "thread": integers(calls["thread"][piece]),
                "name": texts.at(places[piece]),
                **timeline.times(calls[piece]),
                **tags.columns(calls["tag"][piece], "python_file", "python_line"),
            }
            yield "calls", from_columns("calls", columns, process=launches.process, **constants)


def range_pieces(launches: Launches, timeline: Timeline, **constants: object) -> Iterator[Piece]:
    """A range that reaches beyond the window has no duration, since its launches are not all in."""
    log = launches.log
    nests = log.rows.nests
    opened = max((r["time"] for r in log.of("window") if r["open"] and r["cut"]), default=0)
    names = Texts(path[-1] if path else None for path in nests.paths)
    paths = Texts(map("/".join, nests.paths))
    depths = np.array([len(path) - 1 for path in nests.paths])
    ranges = log.rows.ranges[np.argsort(log.rows.ranges["start"], kind="stable")]
    for piece in slices(len(ranges)):
        start, end, thread = (ranges[field][piece] for field in ("start", "end", "thread"))
        path = nests.path[ranges["nest"][piece]]
        columns = {
            "thread": integers(thread, thread > 0),
            "name": names.at(path),
            "nvtx": paths.at(path),
            "depth": depths[path],
            "start_ns": start - timeline.origin,
            "duration_ns": integers(end - start, (end >= start) & (start >= opened)),
        }
        table = from_columns("nvtx_ranges", columns, process=launches.process, **constants)
        yield "nvtx_ranges", table


def _is_slow(calls: Array) -> Array:
    slow: Array = calls["end"] - calls["start"] >= LONG_CALL_NS
    return slow
