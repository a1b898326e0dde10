"""What a sampled thread was doing, and whose stack is to blame for it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from warpmeter.analyses.host_time.stacks import Frame, Stack, Stacks

Row = Mapping[str, Any]

# Others that are at work for less of a wait than this are not what it waits for.
BUSY_SHARE = 0.5
_RUNNING = ("python", "native", "collecting")
_STATES = {"collecting": "garbage-collection", **{s: s for s in ("sleeping", "waiting", "gil")}}
_CALLS = {"launch": "launching", "other": "cuda-call"}


@dataclass(frozen=True)
class Blamed:
    activity: str
    stack: Stack
    ns: float
    samples: float
    waits_at: Frame | None = None
    """Where the launching thread was, if `stack` is another's."""
    loader: str | None = None


def activity_of(row: Row, stack: Stack) -> str:
    """`row` has a moment's `state` and `call`, and the `cause` of its gap if it lies in one."""
    if not stack.frames:
        return "launching" if row.get("cause") == "launching" else "unknown"
    # Reading a value from the GPU is a copy, and what it costs is the wait before it.
    if row["call"] == "copy" and row.get("cause") == "synchronization":
        return "synchronization"
    if row["call"]:
        return _CALLS.get(row["call"], str(row["call"]))
    # A trace without Python's frames shows the loader's range alone.
    if stack.loader == "workers" and (row["state"] == "waiting" or not stack.frames[-1].file):
        return "worker"
    # The autograd engine launches from a thread without Python, which seldom needs the GIL.
    is_held_up = row["state"] == "collecting" or (row["state"], row.get("cause")) == (
        "gil",
        "no-cuda-call",
    )
    if stack.in_backward and not is_held_up:
        return row["cause"] if row.get("cause") in ("allocation", "loading") else "launching"
    if row["state"] in _STATES:
        return _STATES[row["state"]]
    if row.get("cause") == "launching" and not stack.loader:
        return "launching"
    return "blocked" if row["state"] == "blocked" else "computing"


def blame(row: Row, stacks: Stacks, others: Sequence[Row]) -> Iterator[Blamed]:
    """`others` say where the other threads and the helpers were meanwhile."""
    stack = stacks[row["stack"]]
    own = Blamed(activity_of(row, stack), stack, row["ns"], row["samples"], loader=stack.loader)
    if own.activity not in ("worker", "waiting", "gil"):
        yield own
        return
    serves = stack.serves or any(stacks[other["stack"]].serves for other in others)
    if own.activity == "worker":
        busy = [other for other in others if stacks[other["stack"]].loader == "itself"]
    else:
        busy = [other for other in others if other["state"] in _RUNNING]
        if _share(busy) < BUSY_SHARE and not serves:
            # A producer can itself wait, for a disk or a network.
            asleep = (other for other in others if other["state"] in ("sleeping", "blocked"))
            busy += [other for other in asleep if stacks[other["stack"]].is_users]
        if _share(busy) < BUSY_SHARE:
            busy = []
    if not (total := _share(busy)):
        yield replace(own, activity="requests") if serves and own.activity == "waiting" else own
        return
    activity = "gil" if own.activity == "gil" else "worker"
    for other in busy:
        part, theirs = other["share"] / total, stacks[other["stack"]]
        yield Blamed(activity, theirs, own.ns * part, own.samples * part, stack.place, own.loader)


def _share(others: Sequence[Row]) -> float:
    return float(sum(other["share"] for other in others))
