"""When each process was recorded, and its steps outside that time."""

import json
from collections.abc import Iterator

from warpmeter.collect.capture import Capture, pass_folder
from warpmeter.collect.counting.launches import Launches
from warpmeter.collect.logs import UNTRACED_SUFFIX
from warpmeter.store.schemas import Piece, from_rows


def window_pieces(
    capture: Capture, launches: Launches, zero_ns: int, **identity: object
) -> Iterator[Piece]:
    if span := _span(capture, launches):
        row = {"start_ns": span[0] - zero_ns, "end_ns": span[1] - zero_ns}
        yield "windows", from_rows("windows", [row], process=launches.process, **identity)
    if (name := f"{pass_folder(0)}/{launches.log.pid}{UNTRACED_SUFFIX}") in capture.names:
        steps = (
            row | {"step": step, "like_ns": row["like_ns"] - zero_ns if "like_ns" in row else None}
            for step, row in enumerate(json.loads(capture.read(name)))
        )
        yield (
            "untraced_steps",
            from_rows("untraced_steps", steps, process=launches.process, **identity),
        )


def _span(capture: Capture, launches: Launches) -> tuple[int, int] | None:
    """Only of a window that the clock or a block of code bounds, in which idle ends count too."""
    timing, selection = capture.manifest.passes[0], capture.manifest.request.selection
    edges = {record["open"]: record for record in launches.log.of("window")}
    if len(edges) < 2 or not edges[False]["cut"] or selection.steps or selection.capture_range:
        return None
    start, end = edges[True]["time"], edges[False]["time"]
    if timing.attached_at:
        return max(start, timing.attached_at), min(end, timing.attached_at + timing.wall_ns)
    # A duration counts from the first launch.
    calls = launches.log.rows.launches["start"]
    return (int(calls.min()), end) if selection.duration and len(calls) else None
