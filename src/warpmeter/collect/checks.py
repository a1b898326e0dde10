"""Refuses a request whose options contradict each other."""

import re

from warpmeter.collect.request import Request
from warpmeter.support.errors import InputError
from warpmeter.support.redaction import as_text


def check_selection(request: Request) -> None:
    selection = request.selection
    for text in filter(None, (selection.kernel, selection.nvtx)):
        if text != as_text(text):
            raise InputError(f"{as_text(text)!r} is not UTF-8", "Use a UTF-8 terminal.")
    try:
        re.compile(selection.kernel or "")
    except (re.error, OverflowError, RecursionError) as error:
        raise InputError(
            f"the kernel pattern {selection.kernel!r} is no regular expression: {error}",
            "Put a backslash before ( ) [ ] * + or ? to match the character itself.",
        ) from None
    if selection.kill and selection.count is None and not selection.window_closes:
        raise InputError(
            "--kill cannot tell when the launches are in",
            "Add --steps N, --count N, --duration SECONDS or --capture-range profiler.",
        )
    if selection.steps and (selection.duration or selection.capture_range):
        other = "--duration" if selection.duration else "--capture-range"
        raise InputError(f"--steps and {other} both say when to record", "Give one or the other.")
    if (selection.delay or selection.duration or selection.steps) and request.reruns:
        raise InputError(
            "exact counters run the program again, and a stretch of time never holds the same "
            "launches twice",
            "Use --sample, or choose launches with --capture-range profiler, --nvtx or --count.",
        )
    if selection.capture_range and request.cell.replay == "user":
        raise InputError(
            "user replay takes every cudaProfilerStart for a repetition, not for a window",
            "Leave out --capture-range, or use another replay mode.",
        )
    if selection.kill and request.warmup:
        raise InputError(
            "a warm-up runs the whole program, which --kill is there to avoid",
            "Leave out --warmup, and run the same command twice.",
        )
    if selection.kill and request.cell.replay == "user":
        raise InputError(
            "under user replay the program repeats its own work, which --kill would cut short",
            "Leave out --kill, or use another replay mode.",
        )
    if request.range_by != "launch" and request.cell.range_mode != "user":
        raise InputError(f"ranges by {request.range_by} are user ranges", "Use range mode 'user'.")
    if request.range_by != "launch" and (selection.kernel or selection.per_kernel or selection.top):
        raise InputError(
            f"a range by {request.range_by} is measured whole, so kernels cannot be left out of it",
            "Choose ranges with --nvtx, --skip and --count, or leave out --range-by.",
        )


def check_running(request: Request) -> None:
    """What cannot be done to a program that warpmeter did not start."""
    if request.reruns or request.warmup:
        raise InputError(
            "exact counters and warm-ups run the program again, and this one is running already",
            "Use --sample, which reads counters as it runs.",
        )
    if request.selection.kill:
        raise InputError("warpmeter stops no program that it did not start", "Leave out --kill.")
