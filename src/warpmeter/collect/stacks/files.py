"""The sampler's files, which lie beside the collector's logs."""

import struct
from contextlib import suppress
from enum import IntEnum
from pathlib import Path

# A JSON line for each stack: its caller's line number from 0 or -1, function, file, line and owner.
FRAMES = "stacks.frames"
# A row for each thread that had a stack at a moment. The time is that of CUPTI's records.
SAMPLES = "stacks.samples"
SAMPLE = struct.Struct("<qiiiii")
FIELDS = [
    ("time", "<i8"),
    *((name, "<i4") for name in ("pid", "parent", "thread", "stack", "state")),
]
"""`parent` is the nearest ancestor that uses CUDA, or 0. `stack` is -1 if it could not be read."""
PROBLEMS = "stacks.problems"


class State(IntEnum):
    PYTHON = 0
    """It holds the GIL."""
    NATIVE = 1
    """It runs without the GIL."""
    COLLECTING = 2
    """Python collects garbage."""
    SLEEPING = 3
    WAITING = 4
    """It is asleep on a line that waits for a queue, lock, process or socket."""
    GIL = 5
    """It is asleep on another line, while another thread holds the GIL."""
    BLOCKED = 6
    """It is asleep in any other call, as for a disk."""


def logged_pids(folder: Path) -> set[int]:
    """The processes that use CUDA, as they number themselves."""
    with suppress(OSError):
        return {int(path.stem) for path in folder.glob("*.jsonl") if path.stem.isdecimal()}
    return set()
