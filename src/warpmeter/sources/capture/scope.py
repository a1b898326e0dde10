"""What a run is about, in words."""

from warpmeter.collect.request import Request
from warpmeter.support.quantities import count_text


def scope_text(request: Request) -> str | None:
    """None for the whole program."""
    selection = request.selection
    parts = []
    if selection.delay:
        parts.append(f"after {selection.delay:g} s")
    if request.cell.fixes:
        parts.append("a few steps of a trial, once it was warm")
    elif selection.capture_range or request.range_by == "profiler" or request.cell.replay == "user":
        parts.append("from cudaProfilerStart to Stop")
    if selection.steps:
        parts.append(count_text(selection.steps, "steady step"))
    if selection.duration:
        parts.append(f"for {selection.duration:g} s")
    if selection.nvtx is not None:
        parts.append(f"in the NVTX range '{selection.nvtx}'")
    elif request.range_by == "nvtx":
        parts.append("in NVTX ranges")
    if selection.kernel:
        parts.append(f"kernels that match '{selection.kernel}'")
    if selection.skip or selection.count:
        things = "launches" if request.range_by == "launch" else "ranges"
        last = f"to {selection.skip + selection.count:,}" if selection.count else "onwards"
        parts.append(f"{things} {selection.skip + 1:,} {last}")
    return ", ".join(parts) or None
